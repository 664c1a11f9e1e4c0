/* Memory for the arguments of an exec, which the child of a vfork can have without leaking it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct pk_exec_memory {
    uint32_t pid;       /* of the process that uses it, or 0 */
    const void *thread; /* whose thread pointer that process has */
    void *data;
    size_t size;
};

/* NULL if there is none. It may change errno. */
struct pk_exec_memory *pk_exec_memory_take(size_t size);
/* After an exec that failed. */
void pk_exec_memory_release(struct pk_exec_memory *memory);

#pragma GCC visibility pop
