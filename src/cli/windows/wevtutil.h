/* What wevtutil's verbs share. */
#pragma once

#include "cli/commands/channels.h"

struct wevtutil_flag {
    const char *name;
    const char *long_name;
    bool needs_value; /* otherwise it alone means "true" */
};

enum {
    WEVTUTIL_FLAGS = 6
};

struct wevtutil_call {
    const char *operand;
    const struct wevtutil_flag *flags;
    const char *values[WEVTUTIL_FLAGS];
};

/* By its short name. NULL if it was not given. */
const char *wevtutil_value(const struct wevtutil_call *call, const char *name);
/* False if it was not given. */
pk_error *wevtutil_switch(const struct wevtutil_call *call, const char *name, bool *out);

pk_error *wevtutil_enum_logs(const struct wevtutil_call *call);
pk_error *wevtutil_get_log(const struct wevtutil_call *call);
pk_error *wevtutil_enum_publishers(const struct wevtutil_call *call);
pk_error *wevtutil_get_publisher(const struct wevtutil_call *call);
pk_error *wevtutil_query_events(const struct wevtutil_call *call);
