/* Records reference counts: from a program's macros and its GObjects, or through watchpoints. */
#pragma once

#include "record/probe.h"

/* The texts must outlive the probe. */
struct refs_options {
    const char *classes; /* in the forms of wire/refs_choice.h; "" for all */
    const char *serials;
    const char *site; /* to watch, in place of classes; or NULL */
    int64_t offset;   /* of the counter there, or -1 to take only known kinds */
};

pk_error *refs_probe_create(const struct refs_options *options, struct probe **out);
