/* The ways in which WPP shows a value. A message asks for one as in "%1!s:status!". */
#pragma once

#include "schema/value.h"

/* Of a FILETIME, which counts from 1601. */
#define WPP_TICKS_PER_SECOND INT64_C(10000000)
#define WPP_SECONDS_BEFORE_1970 INT64_C(11644473600)

/* Their names are stored in traces. */
enum wpp_style {
    STYLE_NONE,
    STYLE_STATUS,
    STYLE_LIST,
    STYLE_SET,
    STYLE_ENUM,
    STYLE_FLAGS,
    STYLE_TIME,
    STYLE_FINE_TIME,
    STYLE_DELTA,
    STYLE_WAIT,
    STYLE_TAG,
    STYLE_MAC,
    STYLE_DUMP,
    STYLE_LINE,
    STYLE_COUNT
};

extern const char *const wpp_style_names[STYLE_COUNT];

/* A value that does not suit the style is shown in its own way. */
void wpp_style_append(struct buffer *out, enum wpp_style style, const struct value *value);
