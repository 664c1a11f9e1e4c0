/* Reads the kernel's descriptions of its tracepoints. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/*
 * The top folder of tracefs, or -1 with errno set. Where it is not mounted, root gets a mount that
 * no process can see, and that ends with the descriptor.
 */
int tracefs_open(void);

struct tracepoint_field {
    uint64_t id;     /* of the tracepoint */
    uint32_t offset; /* in its raw data */
};

/* `tracepoint` is such as "sched/sched_waking". False if it cannot be read, or has no such field.
 */
bool tracefs_find_field(const char *tracepoint, const char *field, struct tracepoint_field *out);
/* The same, but says why it fails, for the `option` that needs it: with EACCES or ENOTSUP. */
pk_error *tracepoint_need(const char *option, const char *tracepoint, const char *field,
                          struct tracepoint_field *out);
