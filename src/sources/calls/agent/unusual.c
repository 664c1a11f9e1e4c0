/* The calls that need more than usual.c does: a new thunk, a text, or a write that may wait. */
#include "sources/calls/agent/hook.h"

#include "agent/agent.h"
#include "agent/syscalls/syscalls.h"
#include "base/bytes.h"
#include "runtime/stack_bounds.h"
#include "runtime/write.h"

#ifdef __x86_64__

enum {
    PAGE = 4096,
    LONGEST_TAIL_CALLS = 16,
    MOST_PASSED_THUNKS = 8,
    /* glibc's jmp_buf */
    SAVED_STACK_POINTER = 6,
    MANGLING_BITS = 17,
};

/* In place of a hook: another process has that thunk, so it stays unused here. */
#define PASSED_OVER ((struct pk_hook *)1)

struct pk_calls_shared *pk_calls_shared;
static __thread uint8_t writes_under_way;
static __thread bool is_cancelled;    /* or has called pthread_exit */
static __thread uint64_t thrown_from; /* a stack pointer, or 0 after a catch */
static struct pikes_event events[] = {PK_EACH_CALLS_EVENT(PK_AS_EVENT)};

static const struct pk_own_thunk *thunk_returned_to(uintptr_t address)
{
    uintptr_t offset = address - (uintptr_t)pk_thunk_code;
    return offset < (uintptr_t)PK_THUNKS * PK_THUNK_SIZE ? &pk_own_thunks()[offset / PK_THUNK_SIZE]
                                                         : NULL;
}

/* False if another process has that thunk for another caller. */
static bool try_publishing(size_t index, uintptr_t caller)
{
    uint64_t *shared = &pk_calls_shared->thunks[index].caller;
    return SWAP_IF(shared, 0, caller) || LOAD(shared) == caller;
}

static void publish(size_t index, uintptr_t caller)
{
    if (!try_publishing(index, caller))
        STORE(&pk_calls_shared->thunks[index].caller, PK_THUNK_NO_CALLER);
}

void pk_thunks_publish(void)
{
    for (size_t i = 0; i < PK_THUNKS; i++) {
        if (pk_own_thunks()[i].caller)
            publish(i, pk_own_thunks()[i].caller);
    }
}

static struct pk_own_thunk *take_thunk(struct pk_hook *hook, uintptr_t back)
{
    uintptr_t caller = back;
    size_t depth = 0, passed = 0;
    for (const struct pk_own_thunk *outer; (outer = thunk_returned_to(caller)); depth++)
        caller = outer->back;
    size_t i = pk_thunk_home(hook, back);
    for (size_t tries = 0; tries < PK_THUNKS / 8 && depth < LONGEST_TAIL_CALLS;
         i = (i + 1) % PK_THUNKS, tries++) {
        struct pk_own_thunk *thunk = &pk_own_thunks()[i];
        if (LOAD_ACQUIRE(&thunk->back) == back && thunk->hook == hook)
            return thunk;
        if (LOAD(&thunk->hook))
            continue;
        bool is_usable = try_publishing(i, caller) || passed++ == MOST_PASSED_THUNKS;
        if (!SWAP_IF(&thunk->hook, NULL, is_usable ? hook : PASSED_OVER) || !is_usable)
            continue;
        publish(i, caller);
        thunk->caller = caller;
        thunk->self = thunk;
        STORE_RELEASE(&thunk->back, back);
        return thunk;
    }
    pk_agent_unobserved("calls", depth < LONGEST_TAIL_CALLS
                                     ? "its calls come from too many places, so some are not timed"
                                     : "a chain of tail calls was timed only 16 calls deep");
    return NULL;
}

static bool is_readable(uint64_t address)
{
    return address && pk_is_readable(address & -sizeof(uint64_t));
}

/* What cannot be read is 0. */
static uint64_t read_value(const struct pk_value *value, const struct pk_hook_frame *frame)
{
    uint64_t bits = pk_value_sum(value, frame->registers);
    uint64_t address = bits + (value->is_in_module ? frame->hook->bias : 0);
    if (value->is_in_memory) {
        bits = 0;
        if (is_readable(address) && is_readable(address + value->size - 1))
            for (size_t i = value->size; i--;)
                bits = bits << 8 | ((const volatile uint8_t *)address)[i];
    }
    return pk_value_widen(value, bits);
}

/* The function may never read it, so it need not be a text at all. */
static size_t measure_text(uint64_t address)
{
    size_t length = 0;
    while (length < PK_LONGEST_VALUE_TEXT &&
           ((length && (address + length) % PAGE) || is_readable(address + length)) &&
           ((const volatile char *)address)[length])
        length++;
    return length;
}

/* Another thread may have shortened it since it was measured. */
static void copy_text(unsigned char *to, uint64_t address, size_t length)
{
    for (size_t at = 0; at < length; at++)
        to[at] = ((const volatile unsigned char *)address)[at] ?: '?';
    to[length] = 0;
}

/* `first` opens the payload, unless it is 0. False if the event was dropped. */
static bool write_values(const struct pk_hook_frame *frame, struct pikes_event *event,
                         uint64_t first, const struct pk_value *values, size_t count)
{
    uint64_t bits[PK_POINT_VALUES];
    uint16_t sizes[PK_POINT_VALUES];
    size_t size = first ? sizeof first : 0;
    for (size_t i = 0; i < count; i++) {
        bits[i] = read_value(&values[i], frame);
        sizes[i] = (uint16_t)(values[i].kind == PK_VALUE_TEXT ? measure_text(bits[i]) + 1
                                                              : pk_value_stored_size(&values[i]));
        size += sizes[i];
    }
    const struct pk_own_thunk *outer = thunk_returned_to(frame->back);
    const void *origin = (const void *)(outer ? outer->caller : frame->back);
    struct pikes_write write;
    bool is_written = false;
    for (unsigned char *to =
             pk_write_begin_for(&write, frame->hook->provider, event, size, NULL, NULL, origin);
         to; to = pikes_write_next(&write)) {
        is_written = true;
        to = first ? pikes_put(to, &first, sizeof first) : to;
        for (size_t i = 0; i < count; to += sizes[i++]) {
            if (values[i].kind == PK_VALUE_TEXT)
                copy_text(to, bits[i], sizes[i] - 1);
            else
                pikes_put(to, &bits[i], sizes[i]);
        }
    }
    return is_written;
}

static void write_unwind(const struct pk_hook_frame *frame)
{
    uint64_t highest = frame->registers[PK_RSP], lowest = thrown_from;
    if (frame->hook->point.kind == PK_POINT_LONGJMP) {
        uint64_t guard, saved = ((const uint64_t *)frame->registers[PK_RDI])[SAVED_STACK_POINTER];
        __asm__("mov %%fs:0x30, %0" : "=r"(guard));
        lowest = highest;
        highest = ((saved >> MANGLING_BITS | saved << (64 - MANGLING_BITS)) ^ guard) - sizeof saved;
    }
    thrown_from = 0;
    struct pk_value second = {.kind = PK_VALUE_ADDRESS,
                              .size = sizeof lowest,
                              .base = PK_NO_REGISTER,
                              .index = PK_NO_REGISTER,
                              .offset = lowest <= highest ? (int64_t)lowest : 0};
    write_values(frame, &events[PK_CALLS_UNWIND], highest, &second, 1);
}

struct writing {
    int saved_errno;
    uint8_t outer_writes;
};

/* errno is itself a call into libc, which may be timed. */
static struct writing begin_writing(void)
{
    struct writing writing = {.outer_writes = writes_under_way};
    STORE(&writes_under_way, writing.outer_writes + 1);
    writing.saved_errno = errno;
    return writing;
}

static void end_writing(const struct writing *writing)
{
    errno = writing->saved_errno;
    STORE(&writes_under_way, writing->outer_writes);
}

#define WRITING \
    CLEANUP(end_writing) __attribute__((unused)) struct writing writing_ = begin_writing()

/* A write calls libc, and the program may have replaced that function with one that is timed. Any
 * other hook that is reached during one write is in a signal handler. */
static bool is_called_by_write(const struct pk_hook *hook)
{
    return writes_under_way > (hook->is_in_libc ? 0 : 1);
}

static bool is_on(const struct pk_hook *hook)
{
    pk_leave_if_over();
    return !pk_are_agents_quiet && LOAD_RELAXED(&hook->provider->gate)[PIKES_INFO];
}

/* A timed function has jumped to dlopen or dlsym, which searches from its return address. */
static void restore_caller(struct pk_hook_frame *frame)
{
    const struct pk_own_thunk *outer = thunk_returned_to(frame->back);
    if (!outer)
        return;
    frame->back = outer->caller;
    WRITING;
    if (!is_on(frame->hook))
        return;
    write_values(frame, &events[PK_CALLS_ABANDON], frame->registers[PK_RSP], NULL, 0);
    pk_agent_unobserved("calls", "a call that ends by jumping to dlopen or dlsym is not timed");
}

/* Without its start, the stop would be paired with an earlier call whose own stop was dropped. */
static struct pk_own_thunk *begin_call(const struct pk_hook_frame *frame)
{
    struct pk_hook *hook = frame->hook;
    struct pk_own_thunk *thunk = take_thunk(hook, frame->back);
    return thunk && write_values(frame, &hook->start, frame->registers[PK_RSP], hook->point.values,
                                 hook->point.value_count)
               ? thunk
               : NULL;
}

uintptr_t pk_hook_write_start(void *argument)
{
    struct pk_hook_frame *frame = argument;
    struct pk_hook *hook = frame->hook;
    if (hook->point.kind == PK_POINT_THREAD_END && !is_cancelled)
        return 0;
    if (hook->point.kind == PK_POINT_THROW || hook->point.kind == PK_POINT_CANCEL) {
        is_cancelled |= hook->point.kind == PK_POINT_CANCEL;
        thrown_from = frame->registers[PK_RSP];
        return 0;
    }
    if (hook->point.kind == PK_POINT_LOADER) {
        restore_caller(frame);
        return 0;
    }
    /* Only a signal handler jumps during a write, and it then leaves that too. */
    if (hook->point.kind == PK_POINT_LONGJMP)
        writes_under_way = 0;
    if (is_called_by_write(hook) || (hook->is_in_libc && pk_syscalls_are_own))
        return 0;
    WRITING;
    if (!is_on(hook))
        return 0;
    if (hook->point.kind == PK_POINT_FUNCTION)
        return (uintptr_t)begin_call(frame);
    write_unwind(frame);
    return 0;
}

uintptr_t pk_hook_write_stop(void *argument)
{
    const struct pk_hook_frame *frame = argument;
    struct pk_hook *hook = frame->hook;
    WRITING;
    if (is_on(hook))
        write_values(frame, &hook->stop, frame->registers[PK_RSP], &hook->point.result,
                     hook->point.has_result);
    return 0;
}

uintptr_t pk_hook_write_probe(void *argument)
{
    const struct pk_hook_frame *frame = argument;
    struct pk_hook *hook = frame->hook;
    if (is_called_by_write(hook))
        return 0;
    WRITING;
    if (is_on(hook))
        write_values(frame, &hook->start, 0, hook->point.values, hook->point.value_count);
    return 0;
}

#endif
