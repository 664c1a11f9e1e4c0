/* Suppression files: lines of "KIND:PATTERN", of which LeakSanitizer's are one kind. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "schema/stack.h"

/* The kind of line that accepts a program which was not checked. */
#define SUPPRESSION_OF_UNOBSERVED "unobserved"

struct suppression {
    const char *kind; /* one that a check lists, "unobserved", or "*" for any defect */
    const char *pattern;
};

/* A zeroed list is empty. */
struct suppressions {
    ARRAY(struct suppression) list;
    struct arena arena;
};

void suppressions_deinit(struct suppressions *suppressions);

pk_error *suppressions_read(struct suppressions *suppressions, const char *path);
/* The content of a file, in UTF-8 or UTF-16. `name` is for errors. */
pk_error *suppressions_parse(struct suppressions *suppressions, struct bytes content,
                             const char *name);

/* Anywhere in the text. * is any run of characters, and ^ and $ tie it to the start and the end. */
bool suppression_pattern_matches(const char *pattern, const char *text);
/*
 * The first of that kind, or of "*", that matches a function, a source file or a module of any
 * frame; or NULL. The list may be NULL.
 */
const struct suppression *suppressions_match(const struct suppressions *suppressions,
                                             const char *kind, const struct stack *stack);
