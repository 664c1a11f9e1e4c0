/*
 * Patches `syscall` on x86-64. It is too short for a jump, so the jump replaces an instruction of
 * five bytes or more that leads straight to it, and the stub repeats all from there on. What
 * follows the jump stays as it was, so a thread that is there, or a branch that we do not know of,
 * comes to no harm. Only where there is no such instruction does the jump cover several.
 */
#include "agent/syscalls/sites.h"

#ifdef __x86_64__

#include "agent/patch/x86_length.h"
#include "agent/syscalls/entry_x86_64.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "unwind/description.h"

#include <emmintrin.h>

enum {
    SYSCALL_SIZE = 2,
    JUMP_SIZE = 5,
    LOAD_EAX = 0xb8,
    CALL = 0xe8,
    LONGEST_RUN = 32, /* of instructions that a stub repeats, in bytes */
    LONGEST_FUNCTION = 4 << 20,
};

/* What is known of each byte of a function. */
enum {
    IS_START = 1,
    IS_ENTRY = 2, /* it is reached in some other way than from the instruction before */
};

struct function {
    uint8_t *start;
    uint8_t *end;
    uint8_t *marks;
};

/* The instructions that a stub takes over. */
struct run {
    uint8_t *start;
    uint8_t *call;
    uint8_t *end;
};

static bool is_syscall(const uint8_t *at)
{
    return at[0] == 0x0f && at[1] == 0x05;
}

uint8_t *pk_sites_next(uint8_t *at, uint8_t *end)
{
    for (; end - at > 16; at += 16) {
        __m128i first = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)at), _mm_set1_epi8(0x0f));
        __m128i second = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(at + 1)), _mm_set1_epi8(5));
        int found = _mm_movemask_epi8(_mm_and_si128(first, second));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
    while (end - at > 1 && !is_syscall(at))
        at++;
    return end - at > 1 ? at : end;
}

static uint8_t *mark_of(const struct function *function, const uint8_t *at)
{
    return &function->marks[at - function->start];
}

/* Calls, jumps, returns, traps and landing pads, which a stub cannot repeat or pass. */
static bool ends_run(struct pk_x86_instruction instruction)
{
    unsigned opcode = instruction.opcode, kind = instruction.operand >> 3 & 7;
    return (opcode & ~0xfu) == 0xe0 || (opcode == 0xff && kind >= 2 && kind <= 5) ||
           opcode == 0xc2 || opcode == 0xc3 || opcode == 0xcc || opcode == 0xf4 ||
           opcode == 0x10b || opcode == 0x11e;
}

static bool mark(const struct function *function)
{
    memset(function->marks, 0, (size_t)(function->end - function->start) + 1);
    *function->marks = IS_ENTRY;
    *mark_of(function, function->end) = IS_START | IS_ENTRY;
    bool follows_end = false;
    struct pk_x86_instruction instruction;
    for (uint8_t *at = function->start; at < function->end; at += instruction.length) {
        instruction = pk_x86_decode(at);
        if (!instruction.length || instruction.length > function->end - at)
            return false;
        *mark_of(function, at) |= follows_end ? IS_START | IS_ENTRY : IS_START;
        /* Padding may be what is left of an instruction that a detour has moved. */
        follows_end = ends_run(instruction) || (follows_end && instruction.opcode == 0x90);
        const uint8_t *target = instruction.is_branch ? pk_x86_target(at, instruction) : NULL;
        if (target >= function->start && target < function->end)
            *mark_of(function, target) |= IS_ENTRY;
    }
    return true;
}

static uint8_t *previous(const struct function *function, uint8_t *at)
{
    while (!(*mark_of(function, --at) & IS_START)) {
    }
    return at;
}

/* Takes in what follows the call until the jump fits. */
static bool extend(const struct function *function, struct run *run)
{
    while (run->end - run->start < JUMP_SIZE) {
        if (*mark_of(function, run->end) & IS_ENTRY || is_syscall(run->end))
            return false;
        run->end += pk_x86_decode(run->end).length;
    }
    return true;
}

/* `floor` is the end of the function's previous run. */
static bool choose_run(const struct function *function, const uint8_t *floor, struct run *run)
{
    run->start = run->call;
    run->end = run->call + SYSCALL_SIZE;
    while (run->start > floor && !(*mark_of(function, run->start) & IS_ENTRY)) {
        uint8_t *earlier = previous(function, run->start);
        if (run->call - earlier > LONGEST_RUN)
            break;
        bool holds_jump = run->start - earlier >= JUMP_SIZE;
        run->start = earlier;
        if (holds_jump)
            return true;
    }
    /* Nothing else leads to the test of a call's result. */
    struct run with_test = {run->call, run->call, run->end};
    if (function->end - run->end >= 6 && load_u16(run->end) == 0x3d48 &&
        extend(function, &with_test))
        *run = with_test;
    return extend(function, run);
}

static bool move_all(struct pk_code_buffer *stub, const uint8_t *at, const uint8_t *end)
{
    enum {
        ROOM_FOR_ENTRY = 96
    };
    for (; at < end; at += pk_x86_decode(at).length) {
        if (!pk_code_put_moved(stub, at) || stub->size > sizeof stub->bytes - ROOM_FOR_ENTRY)
            return false;
    }
    return true;
}

/* lea TARGET(%rip) into rcx, or into r11. `syscall` overwrites both. */
static void put_address(struct pk_code_buffer *stub, bool is_r11, const uint8_t *target)
{
    uint8_t bytes[7] = {is_r11 ? 0x4c : 0x48, 0x8d, is_r11 ? 0x1d : 0x0d};
    store_u32(bytes + 3, (uint32_t)(target - (stub->address + stub->size + sizeof bytes)));
    pk_code_put(stub, bytes, sizeof bytes);
}

enum {
    ENTRY_SIZE = 7 + 7 + 14
};

static void put_entry(struct pk_code_buffer *stub, const struct run *run, const uint8_t *then,
                      void (*entry)(void))
{
    put_address(stub, false, run->call + SYSCALL_SIZE);
    put_address(stub, true, then);
    pk_code_put_far_jump(stub, (const void *)entry);
}

/* The part of a stub that makes a call itself. It starts JUMP_SIZE after where the entry goes on.
 */
static void put_own_call(struct pk_code_buffer *stub, const struct run *run,
                         const struct pk_entries *entries)
{
    /* syscall; mov %rax, %rcx; jrcxz past the entry */
    static const uint8_t call[] = {0x0f, 0x05, 0x48, 0x89, 0xc1, 0xe3, ENTRY_SIZE};
    const uint8_t *end = stub->address + stub->size + JUMP_SIZE + sizeof call + ENTRY_SIZE;
    pk_code_put_near_jump(stub, end);
    pk_code_put(stub, call, sizeof call);
    put_entry(stub, run, end, entries->returned);
}

/* -1 unless the instruction before the call sets it, and nothing else leads to the call. */
static long fixed_number(const struct function *function, uint8_t *call)
{
    if (*mark_of(function, call) & IS_ENTRY)
        return -1;
    const uint8_t *before = previous(function, call);
    return *before == LOAD_EAX ? (long)load_u32(before + 1) : -1;
}

static bool plan_run(const struct run *run, long number, const struct pk_entries *entries,
                     struct pk_batch *batch)
{
    struct pk_code_buffer stub = pk_batch_next_stub(batch), jump = {.address = run->start};
    struct pk_code_buffer trial = stub;
    const uint8_t *after = run->call + SYSCALL_SIZE;
    if (!move_all(&trial, run->start, run->call) || !move_all(&trial, after, run->end))
        return false;
    move_all(&stub, run->start, run->call);
    bool may_call_itself = number < 0 || pk_syscall_needs_own_stack(number);
    bool has_more = may_call_itself || run->end > after;
    put_entry(&stub, run, has_more ? stub.address + stub.size + ENTRY_SIZE : after, entries->enter);
    if (may_call_itself)
        put_own_call(&stub, run, entries);
    for (const uint8_t *at = after; at < run->end; at += pk_x86_decode(at).length)
        pk_code_put_moved(&stub, at);
    if (has_more)
        pk_code_put_near_jump(&stub, run->end);

    pk_code_put_near_jump(&jump, stub.address);
    pk_code_pad_jump(&jump);
    pk_batch_add(batch, &stub, &jump);
    return true;
}

static pk_cancel_bridge *cancel_bridge;

static long hook_cancel_bridge(void *flags, long number, long a, long b, long c, long d, long e,
                               long f)
{
    struct pk_system_call call = {number, {a, b, c, d, e, f}, .caller = PK_CALLER};
    return pk_syscall_cancellable(&call, cancel_bridge, flags);
}

/*
 * From 2.41, glibc cancels a blocked thread only if it is inside one small function, which starts
 * by testing the thread's flags. So that function stays whole, and the calls of it are patched.
 */
static bool is_cancel_bridge(const struct function *function)
{
    size_t size = (size_t)(function->end - function->start);
    return size < 80 && memmem(function->start, MIN(size, 12), "\xf6\x07\x08", 3);
}

static bool plan_cancel_bridge(const struct pk_segment *segment, uint8_t *bridge,
                               struct pk_batch *batch)
{
    unsigned count = 0;
    cancel_bridge = (pk_cancel_bridge *)bridge;
    const uint8_t *last = segment->end - JUMP_SIZE;
    for (uint8_t *at = segment->start; (at = memchr(at, CALL, (size_t)(last - at))); at++) {
        if (!pk_is_direct_call((uintptr_t)at + JUMP_SIZE, bridge))
            continue;
        if (count++ == PK_SPARE_PATCHES)
            return false;
        struct pk_code_buffer stub = pk_batch_next_stub(batch), call = {.address = at};
        pk_code_put_far_jump(&stub, (const void *)hook_cancel_bridge);
        pk_code_put_near_jump(&call, stub.address);
        call.bytes[0] = CALL;
        pk_batch_add(batch, &stub, &call);
    }
    return count;
}

static void plan_function(const struct pk_segment *segment, const struct function *function,
                          struct pk_batch *batch, struct pk_site_counts *counts)
{
    const struct pk_entries *entries = pk_entries_for(segment->is_baseline);
    const uint8_t *floor = function->start;
    for (uint8_t *at = function->start; (at = pk_sites_next(at, function->end)) < function->end;
         at++) {
        if (!(*mark_of(function, at) & IS_START))
            continue;
        struct run run = {.call = at};
        long number = fixed_number(function, at);
        counts->found++;
        if (segment->is_baseline && is_cancel_bridge(function))
            counts->missed += !plan_cancel_bridge(segment, function->start, batch);
        else if (number < 0 || pk_syscall_is_wanted(number))
            counts->missed +=
                !choose_run(function, floor, &run) || !plan_run(&run, number, entries, batch);
        floor = MAX(run.end, at + SYSCALL_SIZE);
    }
}

/* libc's clone ends its entry in the tables just before the call, which has two callers after it.
 */
static bool find_function(const struct pk_segment *segment, uint8_t *at, struct function *out)
{
    struct pk_description entry;
    uint64_t address = (uintptr_t)at - segment->bias;
    if (!pk_description_find(segment->tables, address, &entry) &&
        !pk_description_find(segment->tables, address - 1, &entry))
        return false;
    /* That of a signal's return starts one byte early. */
    out->start = (uint8_t *)(segment->bias + entry.bounds.start) + entry.is_signal_frame;
    out->end = MAX((uint8_t *)(segment->bias + entry.bounds.end), at + SYSCALL_SIZE);
    return out->start >= segment->start && out->end <= segment->end &&
           out->end - out->start < LONGEST_FUNCTION;
}

/* For bytes outside any known function, which may be data. A call's number is loaded first. */
static bool looks_like_call(const struct pk_segment *segment, const uint8_t *at)
{
    if (at - segment->start < 7)
        return false;
    bool loads_rax = load_u32(at - 7) << 8 == 0xc0c74800;
    return (at[-5] == LOAD_EAX || loads_rax) && load_u32(at - 4) < PK_SYSTEM_CALLS;
}

struct pk_site_counts pk_sites_plan(const struct pk_segment *segment, struct pk_batch *batch)
{
    struct pk_site_counts counts = {0};
    size_t marks_size = MIN((size_t)(segment->end - segment->start), LONGEST_FUNCTION) + 1;
    struct function function = {.marks = pk_region_map(marks_size)};
    for (uint8_t *at = segment->start; (at = pk_sites_next(at, segment->end)) < segment->end;) {
        if (function.marks && find_function(segment, at, &function) && mark(&function)) {
            plan_function(segment, &function, batch, &counts);
            at = function.end;
        } else {
            bool is_call = looks_like_call(segment, at++);
            counts.found += is_call;
            counts.missed += is_call;
        }
    }
    if (function.marks)
        pk_region_unmap(function.marks, marks_size);
    return counts;
}

#endif
