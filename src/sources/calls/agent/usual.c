/*
 * The usual call: its thunk exists, its values are numbers, and the thread has room for the event.
 * This file is compiled to use no vector register and calls no library, so none need be saved.
 */
#ifdef __x86_64__
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("no-sse,no-mmx"))), apply_to = function)
#else
#pragma GCC target("general-regs-only")
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#endif
#endif

#include "sources/calls/agent/hook.h"

#include "agent/patch/x86_vectors.h"
#include "base/bytes.h"
#include "runtime/write.h"

#ifdef __x86_64__

enum {
    /* A probe's frame ends this far below the site's stack pointer. */
    PROBE_GAP = 128
};

static ALWAYS_INLINE void prepare(struct pk_hook_frame *frame, const struct pk_hook *hook,
                                  uintptr_t stack_pointer)
{
    frame->registers[PK_RSP] = stack_pointer;
    frame->registers[PK_NO_REGISTER] = 0;
    if (UNLIKELY(hook->has_floats))
        __asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
                         "movq %%xmm\\n, 8 * \\n(%0)\n"
                         ".endr"
                         :
                         : "r"(&frame->registers[PK_XMM0])
                         : "memory");
}

static ALWAYS_INLINE unsigned char *put_value(unsigned char *to, const struct pk_value *value,
                                              const uint64_t *registers)
{
    uint64_t bits = pk_value_sum(value, registers);
    if (UNLIKELY(value->is_in_memory))
        bits = load_u64((const void *)bits);
    bits = pk_value_widen(value, bits);
    if (UNLIKELY(pk_value_stored_size(value) < sizeof bits))
        store_u32(to, (uint32_t)bits);
    else
        store_u64(to, bits);
    return to + pk_value_stored_size(value);
}

static ALWAYS_INLINE void put_values(unsigned char *to, const struct pk_point *point,
                                     const uint64_t *registers)
{
    for (size_t i = 0; i < point->value_count; i++)
        to = put_value(to, &point->values[i], registers);
}

static ALWAYS_INLINE struct pk_own_thunk *find_thunk(const struct pk_hook *hook, uintptr_t back)
{
    for (size_t i = pk_thunk_home(hook, back), tries = 0; tries < PK_THUNKS;
         i = (i + 1) % PK_THUNKS, tries++) {
        struct pk_own_thunk *thunk = &pk_own_thunks()[i];
        /* Pairs with the store that completes it. */
        if (LIKELY(LOAD_ACQUIRE(&thunk->back) == back && thunk->hook == hook))
            return thunk;
        if (!LOAD_RELAXED(&thunk->hook))
            break;
    }
    return NULL;
}

void pk_hook_entered(struct pk_hook_frame *frame)
{
    struct pk_hook *hook = frame->hook;
    prepare(frame, hook, (uintptr_t)&frame->back);
    struct pk_own_thunk *thunk = hook->is_plain ? find_thunk(hook, frame->back) : NULL;
    struct pikes_room_ room;
    unsigned char *to =
        thunk ? pk_room_take(&room, hook->provider, &hook->start, hook->payload_size, PK_STACK_NONE)
              : NULL;
    if (LIKELY(to)) {
        store_u64(to, (uintptr_t)&frame->back);
        put_values(to + sizeof(uint64_t), &hook->point, frame->registers);
        pikes_publish_(room.lock, room.published);
    } else {
        thunk = (struct pk_own_thunk *)pk_call_keeping_vectors(frame, pk_hook_write_start);
    }
    frame->thunk =
        thunk ? (void *)(pk_thunk_code + (thunk - pk_own_thunks()) * PK_THUNK_SIZE) : NULL;
    frame->original = hook->original;
}

void pk_hook_returned(struct pk_hook_frame *frame)
{
    struct pk_hook *hook = frame->hook = frame->thunk->hook;
    const struct pk_value *result = hook->point.has_result ? &hook->point.result : NULL;
    prepare(frame, hook, (uintptr_t)&frame->back);
    struct pikes_room_ room;
    size_t size = sizeof(uint64_t) + (result ? pk_value_stored_size(result) : 0);
    unsigned char *to = result && result->kind == PK_VALUE_TEXT
                            ? NULL
                            : pk_room_take(&room, hook->provider, &hook->stop, size, PK_STACK_NONE);
    if (UNLIKELY(!to)) {
        pk_call_keeping_vectors(frame, pk_hook_write_stop);
        return;
    }
    store_u64(to, (uintptr_t)&frame->back);
    if (result)
        put_value(to + sizeof(uint64_t), result, frame->registers);
    pikes_publish_(room.lock, room.published);
}

void pk_hook_reached(struct pk_hook_frame *frame)
{
    struct pk_hook *hook = frame->hook;
    prepare(frame, hook, (uintptr_t)(frame + 1) + PROBE_GAP);
    struct pikes_room_ room;
    unsigned char *to = hook->is_plain ? pk_room_take(&room, hook->provider, &hook->start,
                                                      hook->payload_size, PK_STACK_NONE)
                                       : NULL;
    if (UNLIKELY(!to)) {
        pk_call_keeping_vectors(frame, pk_hook_write_probe);
        return;
    }
    put_values(to, &hook->point, frame->registers);
    pikes_publish_(room.lock, room.published);
}

#ifdef __clang__
#pragma clang attribute pop
#endif

#endif
