/* The hook at the start of an allocator's own function. */
#pragma once

#include "agent/allocator/call.h"

struct pk_allocator_hook {
    struct pk_call_hook detour;
    const struct pk_allocator_function *function;
    struct pk_allocator *allocator;
    const uint8_t *start;
    size_t size;
    bool has_returned;
    bool is_wrapper; /* an operator new that calls malloc */
};

bool pk_allocator_hook_handle(struct pk_call_hook *detour, struct pk_hooked_call *call)
    __attribute__((visibility("hidden")));
