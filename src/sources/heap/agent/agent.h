/* What the heap hooks share: the provider, and writing its events. */
#pragma once

#include "agent/allocator/allocator.h"
#include "base/bytes.h"
#include "base/macros.h"
#include "runtime/stack.h"
#include "sources/heap/events.h"
#include "wire/clock.h"

#include <unistd.h>

#pragma GCC visibility push(hidden)

struct pk_heap {
    struct pikes_provider provider;
    pid_t pid; /* 0 if the agent is off; stale in a child that ran no fork handlers */
    bool was_forked_from_threads; /* it or an ancestor */
    struct pk_extent libc, libpthread;
    struct pikes_event events[PK_HEAP_EVENTS];
};

extern struct pk_heap pk_heap;

extern const struct pk_block_observer pk_heap_observer;

void pk_heap_prepare_exit(void);
void pk_heap_before_exit(int status);
void pk_heap_before_death(int signal, const ucontext_t *context);

/* `text` is NULL unless the event ends in a string. False if no session has the event. */
bool pk_heap_write(enum pk_heap_event id, struct bytes fixed, const char *text, pk_stack stack);
#define PK_HEAP_WRITE(id, payload, text) \
    pk_heap_write(id, bytes_of(&(payload), sizeof(payload)), text, PK_STACK_NONE)

#pragma GCC visibility pop

static inline bool pk_heap_is_on(void)
{
    return __atomic_load_n(&pk_heap.provider.gate, __ATOMIC_RELAXED)[PIKES_INFO] != 0;
}

/* Zeroes the registers that a function which is called from here would save on the stack. */
static ALWAYS_INLINE void pk_heap_forget_registers(void)
{
#if defined(__x86_64__)
    __asm__ volatile("xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d;"
                     "xor %%r14d, %%r14d; xor %%r15d, %%r15d" ::
                         : "rbx", "r12", "r13", "r14", "r15", "memory");
#endif
}
