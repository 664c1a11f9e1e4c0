/*
 * Compares what a function of the C library may touch with the bounds of heap blocks. The checks
 * take no lock, since a block that the program may use is one that nobody is changing.
 */
#pragma once

#include "sources/verifier/agent/pool/span.h"

#include <stdarg.h>

#pragma GCC visibility push(hidden)

#define UNBOUNDED SIZE_MAX

/* How many bytes the program owns from the address on: UNBOUNDED if it is not in the heap. */
static ALWAYS_INLINE size_t bounds_room(const void *address)
{
    size_t offset;
    struct slot slot = slot_and_offset_of((uintptr_t)address, &offset);
    if (UNLIKELY(!slot.span))
        return UNBOUNDED;
    size_t room;
    if (UNLIKELY(
            __builtin_sub_overflow((size_t)slot.block->size, offset - slot.block->offset, &room)) ||
        UNLIKELY(!(slot.block->state & BLOCK_LIVE))) {
        /* A branch that is never taken costs less than a conditional move. */
        __asm__ volatile("");
        return 0;
    }
    return room;
}

/* For a call that goes beyond the room at the address. */
__attribute__((cold)) void bounds_report(const char *function, const void *address, bool is_write);

static ALWAYS_INLINE void bounds_check_read(const char *function, const void *address, size_t size)
{
    if (UNLIKELY(size > bounds_room(address)))
        bounds_report(function, address, false);
}

static ALWAYS_INLINE void bounds_check_write(const char *function, const void *address, size_t size)
{
    if (UNLIKELY(size > bounds_room(address)))
        bounds_report(function, address, true);
}

/* It is read up to its terminator, or for `most` characters. */
void bounds_check_string(const char *function, const char *text, size_t most);
void bounds_check_wide(const char *function, const wchar_t *text, size_t most);
/* A format of printf, and the strings that it prints. The list is left as it is. */
void bounds_check_format(const char *function, const char *format, va_list list);

static inline size_t bounds_product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
/*
 * Starts a hook, under a name of its own in C: the compiler and the headers have ideas about the
 * real one. LIBC(name) is then the function that it hides.
 */
#define BOUNDS_HOOK(type, name, parameters)                        \
    static struct pk_next_slot next_##name                         \
        __attribute__((section("pk_next_slots"), used)) = {#name}; \
    PK_HOOK type hook_##name parameters __asm__(#name);            \
    PK_HOOK __attribute__((used, noinline)) type hook_##name parameters
/* NOLINTEND(bugprone-macro-parentheses) */

__attribute__((cold)) void *bounds_find_next(struct pk_next_slot *slot);

#define LIBC(name) \
    ((__typeof__(&hook_##name))(LOAD_RELAXED(&next_##name.found) ?: bounds_find_next(&next_##name)))

/*
 * For the functions that are called before the loader can be asked: by the look-up itself, and by
 * another library's IFUNC resolver, when this one is not even relocated.
 */
#define LIBC_OR_EARLY(name, early) \
    ((__typeof__(&hook_##name))LOAD_RELAXED(&next_##name.found) ?: (early))

void *early_memmove(void *to, const void *from, size_t size);
void *early_memset(void *to, int byte, size_t size);
int early_memcmp(const void *left, const void *right, size_t size);
size_t early_strnlen(const char *text, size_t most);
size_t early_strlen(const char *text);
int early_strncmp(const char *left, const char *right, size_t most);
int early_strcmp(const char *left, const char *right);
char *early_strchr(const char *text, int byte);
char *early_strstr(const char *text, const char *part);

#pragma GCC visibility pop
