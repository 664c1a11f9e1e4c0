/* What detour.c needs to know of a processor. */
#pragma once

#include "agent/patch/detour.h"

#pragma GCC visibility push(hidden)

/* Machine code that is being put together, and will run at `address`. */
struct pk_code_buffer {
    uint8_t *address;
    size_t size;
    uint8_t bytes[160];
};

/* How far the jump at a function's start can go. */
extern const uintptr_t pk_jump_reach;

void pk_code_put(struct pk_code_buffer *code, const void *bytes, size_t size);

/* Memory for code that a jump from `code` can reach, or NULL. `size` is in whole pages. */
uint8_t *pk_code_map_near(const uint8_t *code, size_t size);
bool pk_code_write(uint8_t *address, const void *bytes, size_t size);

/* The function from where its jump goes, which is after a landing pad. No start if none fits. */
struct pk_function pk_code_patch_site(struct pk_function function);
void pk_code_put_near_jump(struct pk_code_buffer *code, const void *target);
/* Fills up the last instruction that the jump overwrites, so that the code can still be read. */
void pk_code_pad_jump(struct pk_code_buffer *jump);
void pk_code_put_far_jump(struct pk_code_buffer *code, const void *target);
/* Code that saves the registers and calls the hook's `handle`. */
void pk_code_put_hook_entry(struct pk_code_buffer *code, struct pk_call_hook *hook);
/* The instructions that the jump replaces, and a jump back. False if they cannot be moved. */
bool pk_code_put_moved_start(struct pk_code_buffer *code, struct pk_function site);
/* On x86-64, one instruction that does what the one at `at` does. False if there is none. */
bool pk_code_put_moved(struct pk_code_buffer *code, const uint8_t *at);

#pragma GCC visibility pop
