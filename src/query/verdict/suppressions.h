/* Suppression files: lines of "KIND:PATTERN", as LeakSanitizer has, and blocks, as valgrind has. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"
#include "schema/stack.h"

/* The kind of line that accepts a program which was not checked. */
#define SUPPRESSION_OF_UNOBSERVED "unobserved"

enum {
    MOST_SUPPRESSION_BYTES = 16 << 20 /* in a file */
};

struct suppression {
    const char *kind; /* one that a check lists, "unobserved", "*" for any defect, or "valgrind" */
    const char *pattern; /* as it was written; or a block's name */
    struct bytes glob;
    const struct suppression_block *block; /* in place of the glob; or NULL */
};

/* The errors of valgrind's that pikes reports too. */
enum memcheck_kind {
    MEMCHECK_NONE,
    MEMCHECK_LEAK,
    MEMCHECK_FREE,
    MEMCHECK_ADDRESS
};

/* A defect, as a block sees it. */
struct suppression_target {
    const char *kind;
    const struct stack *stack; /* or NULL */
    const char *class_name;    /* or NULL */
    enum memcheck_kind memcheck;
    const char *leak_kind; /* "definite" and so on, or NULL */
};

/* A zeroed list is empty. */
struct suppressions {
    ARRAY(struct suppression) list;
    bool has_blocks;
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
 * The first line of that kind, or of "*", that matches a function, a source file or a module of any
 * frame; or NULL. The list may be NULL.
 */
const struct suppression *suppressions_match(const struct suppressions *suppressions,
                                             const char *kind, const struct stack *stack);
/* The first block that matches, or NULL. The list may be NULL. */
const struct suppression *suppressions_match_block(const struct suppressions *suppressions,
                                                   const struct suppression_target *target);
