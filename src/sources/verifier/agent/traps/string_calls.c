/*
 * Opens the pages that a common string function is given for the whole call. Its hook has checked
 * the bounds, and each of its vector instructions would otherwise take a step.
 */
#include "sources/verifier/agent/traps/traps.h"

#include <string.h>

/* Each takes at most three integers or pointers, of which only the first two can be pointers. */
typedef uintptr_t string_function(uintptr_t first, uintptr_t second, uintptr_t third);

/* clang-format off */
#define EACH_FUNCTION(X) \
    X(memcpy) X(memmove) X(mempcpy) X(memset) X(memcmp) X(bcmp) X(memchr) X(strnlen) X(strncmp) \
    X(strcpy) X(stpcpy) X(strncpy) X(strcat) X(strchr) X(strrchr) X(strstr) X(strspn) X(strcspn)
/* clang-format on */

struct detoured {
    struct pk_next_slot *slot;
    string_function *real;
};

static struct trapped_block *block_to_open(uintptr_t address)
{
    struct trapped_block *block = pages_find(address);
    return block && !block->is_lent && pages_cover(block, address) ? block : NULL;
}

static void open_for_call(struct trapped_block *block, uintptr_t address)
{
    if (!block || !block->is_trapped)
        return;
    pages_open(block, address);
    pages_charge(block, COST_OF_OPENING);
}

/* Signals are not blocked during the call, which may fault. A page that is closed early just traps.
 */
static uintptr_t call(const struct detoured *function, uintptr_t first, uintptr_t second,
                      uintptr_t third)
{
    if (!traps.is_on) {
        STORE_RELAXED(&function->slot->found, (void *)function->real);
        return function->real(first, second, third);
    }
    struct trapped_block *one = block_to_open(first), *other = block_to_open(second);
    if (!one && !other)
        return function->real(first, second, third);
    uint64_t mask = traps_block_signals();
    open_for_call(one, first);
    open_for_call(other, second);
    traps_restore_signals(mask);
    uintptr_t result = function->real(first, second, third);
    mask = traps_block_signals();
    if (one)
        pages_close(one, first);
    if (other)
        pages_close(other, second);
    traps_restore_signals(mask);
    return result;
}

#define AS_WRAPPER(name)                                                                \
    static struct detoured name##_detoured;                                             \
    static uintptr_t name##_opening(uintptr_t first, uintptr_t second, uintptr_t third) \
    {                                                                                   \
        return call(&name##_detoured, first, second, third);                            \
    }
#define AS_ENTRY(name) {#name, &name##_detoured, name##_opening},

EACH_FUNCTION(AS_WRAPPER)

/* The linker defines these. */
extern struct pk_next_slot __start_pk_next_slots[], __stop_pk_next_slots[];

/* They take the place of libc's functions behind the hooks, which so pay nothing once the traps
 * stop. */
void string_calls_start(void)
{
    static const struct {
        const char *name;
        struct detoured *function;
        string_function *wrapper;
    } entries[] = {EACH_FUNCTION(AS_ENTRY)};
    for (struct pk_next_slot *slot = __start_pk_next_slots; slot < __stop_pk_next_slots; slot++) {
        for (size_t i = 0; i < COUNT_OF(entries); i++) {
            if (*slot->name != *entries[i].name || strcmp(slot->name, entries[i].name) != 0 ||
                !slot->found || entries[i].function->slot)
                continue;
            *entries[i].function = (struct detoured){slot, (string_function *)slot->found};
            STORE_RELEASE(&slot->found, (void *)entries[i].wrapper);
        }
    }
}
