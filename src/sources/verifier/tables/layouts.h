/* How the structs of verifier/events.h become fields, for writing and reading. */
#pragma once

#include "sources/verifier/events.h"

/* The values are TraceLogging's type codes. */
enum verifier_field_type {
    VERIFIER_STRING = 2,
    VERIFIER_SIGNED = 9,
    VERIFIER_UNSIGNED = 10,
    VERIFIER_HEX = 21,
};

struct verifier_field {
    const char *name; /* NULL ends a list */
    enum verifier_field_type type;
    size_t offset;
};

struct verifier_layout {
    const char *name;
    size_t size; /* of the struct */
    const struct verifier_field *fields;
};

/* NULL if there is no such event. */
const struct verifier_layout *verifier_layout(unsigned id);
