/* Suppression files in LeakSanitizer's form: lines of "leak:PATTERN". */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "schema/stack.h"

/* The kind of line that accepts a program which was not checked. */
#define SUPPRESSION_OF_UNOBSERVED "unobserved"

struct leak_suppression {
    const char *pattern;
    uint64_t blocks; /* what it has kept out of the report */
    uint64_t bytes;
    const char *kind; /* NULL for "leak" */
};

/* A zeroed list is empty. */
struct leak_suppressions {
    ARRAY(struct leak_suppression) list;
    struct arena arena;
    /* If set, lines may also have these kinds. NULL after the last. */
    const char *(*other_kind)(size_t index);
};

void leak_suppressions_deinit(struct leak_suppressions *suppressions);

pk_error *leak_suppressions_read(struct leak_suppressions *suppressions, const char *path);
/* The content of a file, in UTF-8 or UTF-16. `name` is for errors. */
pk_error *leak_suppressions_parse(struct leak_suppressions *suppressions, struct bytes content,
                                  const char *name);

/* Anywhere in the text. * is any run of characters, and ^ and $ tie it to the start and the end. */
bool leak_pattern_matches(const char *pattern, const char *text);
/* The first "leak:" or "*:" that matches a function, a source file or a module of any frame; or NULL. */
struct leak_suppression *leak_suppressions_match(const struct leak_suppressions *suppressions,
                                                 const struct stack *stack);
