/* What a recorder says about a run as a whole: its sources, what they missed, and how it ended. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "base/map.h"

/* The numbers are stored in traces. */
enum note_kind {
    NOTE_SOURCE = 1,       /* `source` was on */
    NOTE_UNOBSERVED = 2,   /* `source` did not wholly check `program`, because of `reason` */
    NOTE_CHILD_KILLED = 3, /* signal `number` ended a descendant of the command */
    NOTE_EXITED = 4,       /* the command ended with status `number` */
    NOTE_KILLED = 5,       /* signal `number` ended the command */
    NOTE_TIME_UP = 6,      /* the recorder ended the command after --duration */
};

/* No text is NULL. */
struct trace_note {
    enum note_kind kind;
    uint32_t number;
    const char *source; /* such as "heap"; "" for all that were on */
    const char *program;
    const char *reason;
    uint32_t pid;       /* the first process that it is about, or 0 */
    uint32_t processes; /* how many it is about */
};

/* Notes that differ only in their processes are one. Start it zeroed. */
struct note_set {
    ARRAY(struct trace_note) notes;
    struct map numbers; /* from 1, by all but the processes */
    struct arena arena;
};

void note_set_deinit(struct note_set *set);
/* Copies the texts, of which any may be NULL. A set stays small: the excess is counted unnamed. */
pk_error *note_set_add(struct note_set *set, struct trace_note note);
