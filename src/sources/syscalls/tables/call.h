/* Reads a system call's event. */
#pragma once

#include "schema/event.h"
#include "sources/syscalls/events.h"
#include "sources/syscalls/wire/signatures.h"

struct system_call {
    const char *name; /* it lasts as long as the event's type */
    const struct pk_signature *signature;
    struct pk_syscall_event fixed;
    uint64_t arguments[6];
    struct bytes path;
    struct bytes texts[2];
};

bool is_system_call(const struct event_type *type);
/* False if the payload is damaged. */
bool system_call_read(const struct event *event, struct system_call *out);

/* The errno with which it failed, or 0. */
int system_call_errno(const struct system_call *call);

/* Whether a `path` is that of a socket. */
bool path_is_peer(struct bytes path);
