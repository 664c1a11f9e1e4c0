/* The tool's side of the memory that it shares with verified processes. */
#pragma once

#include "base/array.h"
#include "record/environment.h"
#include "sources/verifier/probe/process_slot.h"

#include <sys/types.h>

struct bank {
    struct pk_verifier_bank shape; /* a copy, which the processes cannot change */
    char *first_page;              /* it keeps the bank in being; NULL in another's segment */
    char *memory;                  /* NULL while it is not attached */
};

struct segment {
    struct pk_verifier_header *header; /* NULL until it is attached */
    int id;
    ARRAY(struct bank) banks;
    size_t largest_bank; /* in bytes */
    bool is_cramped;     /* the tool attaches one bank at a time */
    void *padding;       /* and keeps the addresses for the largest meanwhile */
    size_t padding_size;
    struct pk_verifier_settings settings; /* a copy */
};

/* The command that repeats a run is `options`, any options that a process adds, and `program`. */
struct reproduction {
    const char *options;
    const char *program;
};

/* What `standard` means. */
void verifier_default_settings(struct pk_verifier_settings *settings);

/* `start_time` is now, in the trace's terms. Call segment_deinit regardless. */
pk_error *segment_init(struct segment *segment, const struct pk_verifier_settings *settings,
                       struct reproduction reproduction, int64_t start_time);
/* Of a process that is being verified. *slot is its own. */
pk_error *segment_init_from_process(struct segment *segment, pid_t pid, struct process_slot *slot);
void segment_deinit(struct segment *segment);

/* Has a command load the agent, and find the segment. */
pk_error *segment_export(const struct segment *segment, struct environment *environment);

/*
 * Steps to the next slot that has an owner. Start with a zeroed slot; false after the last. A
 * slot's memory may be unmapped at the next step.
 */
bool segment_next_slot(struct segment *segment, struct process_slot *slot);

/* Whether its process has filled it in. */
static inline bool process_slot_is_ready(const struct process_slot *slot)
{
    return slot->process && LOAD(&slot->process->number);
}

/* Unless it is known already, finding that out costs a system call. */
bool segment_slot_has_ended(const struct segment *segment, const struct process_slot *slot);
/* Frees its memory, for another process to take. */
void segment_empty_slot(const struct segment *segment, const struct process_slot *slot);
/* Makes banks for the processes that wait for one. */
void segment_serve(struct segment *segment);

void segment_set_hang(const struct process_slot *slot, struct pk_hang_settings hang);
