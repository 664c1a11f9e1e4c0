/*
 * The bounds of a thread's stack, from glibc's descriptor of the thread. Mappings do not give them:
 * from glibc 2.42 a guard is no mapping of its own, so neighbouring stacks may share one.
 */
#pragma once

#include "base/ranges.h"

enum {
    /* The descriptor is at the top of the stack, and smaller than this. */
    THREAD_DESCRIPTOR_ROOM = 4096
};

struct thread_stack {
    struct range range;  /* with the guard */
    uint64_t guard_size; /* 0 if the program provided the memory */
};

/* `words` are the three at `at`, which is in the descriptor. The first thread's never has them. */
static inline bool thread_stack_is_described(const uint64_t words[3], uint64_t at,
                                             uint64_t descriptor, struct thread_stack *out)
{
    const uint64_t smallest = 16 << 10;
#if defined(__x86_64__)
    const uint64_t most_above = 64 << 10; /* padding */
#else
    const uint64_t most_above = 1 << 20; /* the thread-local variables */
#endif
    uint64_t start = words[0], size = words[1];
    *out = (struct thread_stack){{start, start + size}, words[2]};
    return start && start < descriptor && size >= smallest && out->guard_size < size &&
           out->range.end > at && out->range.end - descriptor <= most_above;
}
