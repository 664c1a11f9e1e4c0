/* Joins the facts about each process into the events of the programs that it ran. */
#pragma once

#include "base/pair_map.h"
#include "sources/processes/probe/facts.h"
#include "trace/pikes/writer.h"

/* Zeroed and given its first two members, it is ready to use. */
struct lives {
    struct writer *writer;
    int64_t time_offset; /* trace time, less the facts' */

    struct encoder_type *types[PK_PROGRAM_END + 1];
    ARRAY(struct life *) all;
    struct pair_map by_pid;
    struct buffer payload;
};

void lives_deinit(struct lives *lives);

/* Facts come oldest first. It may take over the command. */
pk_error *lives_follow(struct lives *lives, struct fact *fact);
/* Writes what will not change any more, now that all facts up to `time` have come. */
pk_error *lives_write(struct lives *lives, int64_t time, bool is_last);
