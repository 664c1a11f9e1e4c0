/* What each source adds to a verdict. */
#pragma once

#include "query/verdict/verdict.h"

struct check_rules {
    const char *source;     /* as the notes of a trace name it */
    bool needs_every_event; /* its events pass through the buffer, where they can be lost */
    pk_error *(*add)(struct verdict *verdict, const struct event *event, bool is_wanted);
    /* Counts its defects, and adds what it did not check. */
    pk_error *(*finish)(struct verdict *verdict, uint64_t *defects);
    bool (*has_seen_any)(const struct verdict *verdict);
    const char *if_none_seen;
};

extern const struct check_rules check_rules[CHECKS];
