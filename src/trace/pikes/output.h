/* A .pikes file being written: a sink that appends chunks, and ends the file with their index. */
#pragma once

#include "base/file_claim.h"
#include "trace/pikes/index.h"

struct output {
    struct chunk_sink sink;
    int fd;
    const char *path;
    char *target;            /* the name that it will get: `path`, or where that links to */
    char *temporary;         /* its name until it is placed; NULL for a device or a pipe */
    struct file_claim claim; /* on `target`, until then */
    uint64_t size;           /* up to the end of the last whole chunk */
    uint64_t reserved;       /* the disk has set this much aside for it */
    bool is_ending;          /* set it to use the room that is kept for one small losses chunk */
    struct chunk_index index;
};

/*
 * Creates the file under a temporary name. It fails with EBUSY if something is writing `path`,
 * which must outlive it. Call output_deinit regardless.
 */
pk_error *output_init(struct output *output, const char *path);
/* The same, for a caller that holds the claim on the name itself. */
pk_error *output_init_claimed(struct output *output, const char *path);
/* Takes over the descriptor of a fresh output that another process made, and will place. */
void output_adopt(struct output *output, int fd, const char *path);
/* Gives it its name. A file that had the name is kept, with ".old" added. */
pk_error *output_place(struct output *output);
/* Gives it its name, in place of an earlier state of the same recording. */
pk_error *output_supersede(struct output *output);
pk_error *output_finish(struct output *output, int64_t end_time);
/* A file that was never placed is removed. */
void output_deinit(struct output *output);

/* Whether a name in a folder is that of a replaced file, or of one that is not yet placed. */
bool output_is_set_aside(const char *name);
