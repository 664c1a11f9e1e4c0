/* A source of events beside a program's own providers, such as CPU samples or heap tracing. */
#pragma once

#include "record/environment.h"

#include <sys/types.h>

struct pk_process_message;
struct recorder;

/* What is being recorded. With no command and no pids it is everything. */
struct probe_target {
    char *const *command;
    struct environment *environment; /* for the agents; NULL if it is everything */
    const uint32_t *pids;            /* with their present descendants, if those are wanted */
    size_t pid_count;
    struct warning_sink notes;
};

/*
 * The hooks are listed in the order of their calls, and any may be NULL. All run on the recorder's
 * thread, the only one that may use recorder->writer. pool_ring(&recorder->pool) brings `work`
 * forward.
 */
struct probe {
    const char *provider; /* its agent's, which is recorded whatever else is; or NULL */
    uint64_t buffer_size; /* in place of the usual where writers wait, unless one is given; or 0 */
    bool stops_last;      /* its `stop` does things to the processes that are not to be measured */
    bool is_background;   /* every recording has it, so the user did not ask for it */

    /* Takes a modest share of what `start` of another probe may use up, such as locked memory. */
    pk_error *(*reserve)(struct probe *probe, struct recorder *recorder,
                         const struct probe_target *target);
    /* The session is running, and the command has not been started. */
    pk_error *(*start)(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target);
    /* The command's process exists, and calls exec when this has returned. */
    pk_error *(*attach)(struct probe *probe, struct recorder *recorder, pid_t child);
    /*
     * In its place with -p: the agents are in, so what is measured from now on has none of the work
     * of joining. The target's pids are up to date. `work` has already been called.
     */
    pk_error *(*joined)(struct probe *probe, struct recorder *recorder,
                        const struct probe_target *target);
    /* For each message of the process log, and one for each process that the tool collects. */
    pk_error *(*hear)(struct probe *probe, const struct pk_process_message *message);
    /* After each pass over the pool: at least every RECORDER_FLUSH_INTERVAL. */
    pk_error *(*work)(struct probe *probe, struct recorder *recorder);
    /* The recording is about to end, and programs can still write. Not called after an error. */
    pk_error *(*stop)(struct probe *probe, struct recorder *recorder);
    /* The pool has been emptied, and the file is still open. Not called after an error. */
    pk_error *(*finish)(struct probe *probe, struct recorder *recorder);
    /* Always, also if it was never started, and before the recorder is destroyed. */
    void (*destroy)(struct probe *probe);
};

typedef ARRAY(struct probe *) probe_list;

/* Calls one hook of each probe that has it, and returns from the caller at the first error. */
#define PROBES_CALL(list, hook, ...)                    \
    do {                                                \
        for (size_t i_ = 0; i_ < (list)->count; i_++) { \
            struct probe *probe_ = (list)->items[i_];   \
            if (probe_->hook)                           \
                TRY(probe_->hook(probe_, __VA_ARGS__)); \
        }                                               \
    } while (0)

static inline bool probes_were_asked_for(const probe_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!list->items[i]->is_background)
            return true;
    }
    return false;
}

static inline void probes_deinit(probe_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i]->destroy)
            list->items[i]->destroy(list->items[i]);
    }
    ARRAY_DEINIT(list);
}
