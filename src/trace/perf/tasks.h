/* Follows processes and threads through perf records: their names, and the code they have mapped.
 */
#pragma once

#include "symbols/jit/code.h"
#include "trace/perf/images.h"
#include "trace/perf/space.h"

enum {
    TASK_NAME_SIZE = 16
};

struct perf_process {
    uint32_t pid;
    uint32_t threads;      /* that are known, and have not ended */
    bool is_known;         /* its mappings were followed from its start, or have been listed */
    bool has_program_name; /* as an exec gave it */
    char name[TASK_NAME_SIZE];
    perf_space space;
    struct perf_region program; /* the first code that it mapped from a file, which stays */
    const char *dump_path;      /* of its jitdump file, or NULL */
    struct jit_code *generated; /* NULL until it is needed */
    int64_t generated_time;     /* of the sample for which that was last updated */
};

/* A thread and its process each stay at one address, and are used again with their number. */
struct perf_thread {
    uint32_t tid;
    bool is_alive;
    struct perf_process *process;
    char name[TASK_NAME_SIZE];
    void *data; /* the caller's */
};

/* A zeroed one is ready to use. */
struct perf_tasks {
    struct perf_images images;
    perf_space kernel;
    struct map processes_by_id, threads_by_id;
    ARRAY(struct perf_process *) processes;
    struct arena arena;
};

void perf_tasks_deinit(struct perf_tasks *tasks);

/* Takes records in time order. *out is the thread that the record is about, or NULL. */
pk_error *perf_tasks_follow(struct perf_tasks *tasks, const struct perf_record *record,
                            struct perf_thread **out);
/* From the mapping of a running program's first page, since its code may be a copy by now. */
pk_error *perf_tasks_note_program(struct perf_tasks *tasks, struct perf_process *process,
                                  const struct perf_record *record);
