/* One scan of a process, from outside: stop it, catch up with its events, mark, and let it go. */
#pragma once

#include "record/recorder.h"
#include "sources/heap/probe/targets.h"

#define SCAN_WAS_KILLED "it was killed before it could be scanned, or ended without the C library"

/* What the scan of a forked child leaves for the next, which is often of a sibling. */
struct scan_leftovers {
    struct targets targets;
    struct memory_cache cache;
};

void scan_leftovers_deinit(struct scan_leftovers *leftovers);

struct scan {
    struct recorder *recorder;
    struct heap_process *process;
    uint32_t exiting;  /* the thread that has asked for it, or 0 */
    bool is_joined;    /* so it has blocks that are not known */
    int64_t frozen_at; /* its later events must not reach the tracker; 0 until it has stopped */

    bool needs_holding; /* the refusal is only that ptrace may not stop its threads */
    pk_error *refusal;  /* why the blocks got no verdicts, or NULL. The caller owns it. */
    const char *doubt;  /* why its verdicts may miss leaks, or NULL */
};

/* It makes passes over the pool, which reach the tracker. An error is the recording's own, and
 * leaves no refusal. */
pk_error *scan_process(struct scan *scan, struct scan_leftovers *leftovers);
