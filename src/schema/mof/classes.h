/* The classes of a MOF file, as they are written. Names match in any letter case. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "schema/manifest.h"

/* Guid("..."), EventType{1, 2} or Pointer. Numbers and words are kept as text. */
struct qualifier {
    const char *name;
    const char *const *values;
    size_t count;
    const struct qualifier *next;
};

struct property {
    const char *name;
    const char *type;
    const struct mof_class *embedded; /* if the type names an earlier class */
    const struct qualifier *qualifiers;
    bool is_array;
    const char *array_size; /* or NULL */
    uint32_t line;
    const struct property *next;
};

struct mof_class {
    const char *name;
    const struct mof_class *parent; /* NULL if it is not in the file, as EventTrace is not */
    const struct qualifier *qualifiers;
    const struct property *properties;
    unsigned ancestors;
    bool is_replaced; /* by a later one of its name */
    uint32_t line;
};

/* Zeroed and given its arena, it is ready to use. */
struct mof {
    struct arena *arena;
    ARRAY(struct mof_class *) classes;
    struct map by_name;
    ARRAY(struct manifest_problem) problems;
    size_t work; /* grows with each property that is looked at */
};

void mof_deinit(struct mof *mof);
/* A class that cannot be read is a problem, and the others are still read. */
pk_error *mof_read_classes(struct mof *mof, const char *text);

/* Both fail only when memory runs out. */
pk_error *mof_report(struct mof *mof, bool is_error, uint32_t line, const char *format, ...)
    PRINTF(4, 5);
/* Makes the error, which may be NULL, a problem at its `position`. */
pk_error *mof_report_error(struct mof *mof, pk_error *error);
/* An error for that. */
pk_error *mof_error(uint32_t line, const char *format, ...) PRINTF(2, 3) RETURNS_ERROR;

#ifdef __clang_analyzer__
#define mof_error(...) error_not_null((mof_error)(__VA_ARGS__))
#endif

/* NULL if there is none, or it says false. */
const struct qualifier *qualifier_find(const struct qualifier *list, const char *name);
/* Its first value, or "". */
const char *qualifier_text(const struct qualifier *list, const char *name);
/* Decimal, hex, octal or binary, and perhaps negative. */
bool mof_number(const char *text, uint64_t *out);
