/* What the user chose on the timeline, which applies to every view: a range, and some threads. */
#pragma once

#include "viewer/server/request.h"

enum {
    SELECTION_MAX_THREADS = 512
};

struct thread_set {
    struct thread_choice {
        int32_t pid;
        int32_t tid;
        bool is_whole_process;
    } items[SELECTION_MAX_THREADS];
    size_t count;
};

struct selection {
    int64_t from; /* both included, as --from and --to; INT64_MIN and INT64_MAX if open */
    int64_t to;
    struct thread_set hidden;
    struct thread_set only; /* empty keeps all */
};

/* From a parameter such as "12,14:15": process 12, and thread 15 of process 14. */
pk_error *thread_set_read(const struct request *request, const char *name, struct thread_set *out);
/* From the parameters from, to, hide and only. The times come out as events have them. */
pk_error *selection_read(const struct request *request, int64_t origin, struct selection *out);
bool selection_keeps_thread(const struct selection *selection, int32_t pid, int32_t tid);
