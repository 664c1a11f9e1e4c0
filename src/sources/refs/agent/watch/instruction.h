/* What the atomic instruction before a trap did, which memory cannot show once threads race. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

struct pk_atomic_write {
    enum {
        PK_WRITE_OTHER,
        PK_WRITE_CHANGE, /* it added `value`, which is 0 for a swap that failed */
        PK_WRITE_FETCH,  /* it added something to `value` */
    } kind;
    int32_t value;
    uintptr_t pc;
};

struct pk_atomic_write pk_atomic_write_before(const ucontext_t *context);
