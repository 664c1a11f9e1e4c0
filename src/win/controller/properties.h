/* EVENT_TRACE_PROPERTIES to a session's settings, and its status back. */
#pragma once

#include "record/control.h"
#include "win/common/result.h"

/* The caller's struct, and the form of the strings that follow it. */
struct properties {
    EVENT_TRACE_PROPERTIES *fields;
    bool is_wide;
};

ULONG properties_check(struct properties properties);
/* Leaves the name alone. */
ULONG properties_read(struct properties properties, struct session_settings *out);
/* Whether StartTrace made it a kernel logger, and with which EnableFlags; 0 for any other. */
bool settings_are_of_kernel(const struct session_settings *settings);
ULONG settings_enable_flags(const struct session_settings *settings);
/* ERROR_NOT_SUPPORTED unless the session is already as they ask. */
ULONG properties_check_update(struct properties properties, const struct session_status *status);

/* These give ERROR_MORE_DATA if a string has no room. The numbers are written even then. */
ULONG properties_write_name(struct properties properties, const char *name);
ULONG properties_write(struct properties properties, const struct session_status *status);
void properties_write_numbers(struct properties properties, const struct session_status *status);
