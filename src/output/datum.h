/* A value as databases and datasets hold it. */
#pragma once

#include "base/bytes.h"

enum datum_type {
    DATUM_NULL,
    DATUM_INTEGER,
    DATUM_TIME, /* nanoseconds since 1970 UTC */
    DATUM_REAL,
    DATUM_TEXT, /* valid UTF-8 */
};

struct datum {
    enum datum_type type;
    union {
        int64_t number;
        double real;
        struct bytes text;
    };
};

struct datum_column {
    const char *name;
    enum datum_type type;
    bool ascends; /* its values are times, or otherwise mostly rise */
};
