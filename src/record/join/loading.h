/* Has a borrowed thread call the loader, without waiting for it and without leaving a trace. */
#pragma once

#include "record/join/borrow.h"

/* Addresses in the process. */
struct loader {
    uint64_t dlopen, dlerror, try_lock, unlock;
    uint64_t lock;      /* that dlopen and dlsym take */
    uint64_t list_lock; /* that dl_iterate_phdr takes */
    /* From the thread pointer, or 0. */
    int64_t errno_offset, message_offset;
};

/* It fails for a process that cannot load the library. */
pk_error *loading_inspect(const struct process_image *image, struct loader *out);
/* The address of the state in the process's copy of this very library, or 0. */
pk_error *loading_find(const struct process_image *image, const char *library, uint64_t *out);

/*
 * Adds a call that is made only if the loader's locks are free, and under the first of them. The
 * thread's errno and dlerror are as before afterwards. *out gets the step.
 */
pk_error *loading_add_call(const struct loader *loader, struct borrowing *borrowing,
                           struct stub_step call, const struct stub_step **out);

/* The thread must be at a safe point. */
pk_error *loading_load(const struct loader *loader, struct hold *hold, struct held *thread,
                       const char *library);
