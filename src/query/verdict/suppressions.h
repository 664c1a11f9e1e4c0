/* Suppression files: lines of "KIND:PATTERN", of which LeakSanitizer's are one kind. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"
#include "schema/stack.h"

/* The kind of line that accepts a program which was not checked. */
#define SUPPRESSION_OF_UNOBSERVED "unobserved"

struct suppression {
    const char *kind;    /* one that a check lists, "unobserved", or "*" for any defect */
    const char *pattern; /* as it was written */
    struct bytes glob;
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

/* A pattern matches anywhere in a text. Only * is a wildcard, and ^ and $ tie it to the ends. */
void suppression_append_glob(struct buffer *out, const char *pattern);
bool suppression_matches(const struct suppression *suppression, const char *text);
/*
 * The first of that kind, or of "*", that matches a function, a source file or a module of any
 * frame; or NULL. The list may be NULL.
 */
const struct suppression *suppressions_match(const struct suppressions *suppressions,
                                             const char *kind, const struct stack *stack);
