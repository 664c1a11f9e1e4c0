/* Suppressions in valgrind's form: a name, a kind and a list of frames, between braces. */
#pragma once

#include "query/verdict/suppressions.h"

/* The tool that a block names if it is pikes' own. */
#define SUPPRESSION_TOOL "pikes"

/* A block that is being read. A zeroed one is between blocks. */
struct block_reader {
    enum {
        BLOCK_OUTSIDE,
        BLOCK_AT_NAME,
        BLOCK_AT_KIND,
        BLOCK_AT_FRAMES,
        BLOCK_FOREIGN /* it is about something that pikes does not report */
    } place;
    uint32_t first_line;
    struct suppression suppression;
    struct suppression_block *block;
};

/* Takes each line from a "{" to its "}". */
pk_error *block_reader_add(struct block_reader *reader, struct suppressions *suppressions,
                           const char *line, uint32_t number);

/* The kind that a check lists, in its own spelling; or NULL. */
const char *suppression_kind_named(const char *text);

/* A block of pikes' own that matches the target, whatever its line numbers and folders. */
void suppression_append_block(struct buffer *out, const char *name,
                              const struct suppression_target *target);
