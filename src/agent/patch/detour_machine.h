/* What detour.c needs to know of a processor. */
#pragma once

#include "agent/patch/detour.h"

#pragma GCC visibility push(hidden)

/* Machine code that is being put together, and will run at `address`. */
struct pk_code_buffer {
    uint8_t *address;
    size_t size;
    uint8_t bytes[96];
};

/* How far the jump at a function's start can go. */
extern const uintptr_t pk_jump_reach;

void pk_code_put(struct pk_code_buffer *code, const void *bytes, size_t size);

/* The function from where its jump goes, which is after a landing pad. No start if none fits. */
struct pk_function pk_code_patch_site(struct pk_function function);
void pk_code_put_near_jump(struct pk_code_buffer *code, const void *target);
void pk_code_put_far_jump(struct pk_code_buffer *code, const void *target);
/* Code that saves the registers and calls the hook's `handle`. */
void pk_code_put_hook_entry(struct pk_code_buffer *code, struct pk_call_hook *hook);
/* The instructions that the jump replaces, and a jump back. False if they cannot be moved. */
bool pk_code_put_moved_start(struct pk_code_buffer *code, struct pk_function site);

#pragma GCC visibility pop
