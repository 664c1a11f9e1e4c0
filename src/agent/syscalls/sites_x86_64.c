/* Patches `syscall` on x86-64, where it is too short for a jump. */
#include "agent/syscalls/sites.h"

#ifdef __x86_64__

#include "agent/patch/x86_run.h"
#include "agent/syscalls/entry_x86_64.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "unwind/description.h"

#include <emmintrin.h>

enum {
    SYSCALL_SIZE = 2,
    LOAD_EAX = 0xb8,
    CALL = 0xe8,
    ROOM_FOR_ENTRIES = 96,
};

enum site_kind {
    PLAIN_SITE,
    MAY_CALL_ITSELF, /* its stub makes the calls that need their own stack */
    CANCEL_BRIDGE,   /* the site is the start of that function */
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

static void put_entry(struct pk_code_buffer *stub, const struct pk_x86_run *run,
                      const uint8_t *then, void (*entry)(void))
{
    put_address(stub, false, run->after_site);
    put_address(stub, true, then);
    pk_code_put_far_jump(stub, (const void *)entry);
}

/* The part of a stub that makes a call itself. It starts PK_X86_JUMP_SIZE after where the entry
 * goes on.
 */
static void put_own_call(struct pk_code_buffer *stub, const struct pk_x86_run *run,
                         const struct pk_entries *entries)
{
    /* syscall; mov %rax, %rcx; jrcxz past the entry */
    static const uint8_t call[] = {0x0f, 0x05, 0x48, 0x89, 0xc1, 0xe3, ENTRY_SIZE};
    const uint8_t *end = stub->address + stub->size + PK_X86_JUMP_SIZE + sizeof call + ENTRY_SIZE;
    pk_code_put_near_jump(stub, end);
    pk_code_put(stub, call, sizeof call);
    put_entry(stub, run, end, entries->returned);
}

/* -1 unless the instruction before the call sets it, and nothing else leads to the call. */
static long fixed_number(const struct pk_x86_function *function, uint8_t *call)
{
    if (*pk_x86_mark(function, call) & PK_X86_IS_ENTRY)
        return -1;
    const uint8_t *before = pk_x86_previous(function, call);
    return *before == LOAD_EAX ? (long)load_u32(before + 1) : -1;
}

static bool plan_run(const struct pk_x86_run *run, bool may_call_itself,
                     const struct pk_entries *entries, struct pk_batch *batch)
{
    struct pk_code_buffer stub = pk_batch_next_stub(batch);
    const uint8_t *after = run->after_site;
    if (!pk_x86_run_fits(run, stub, ROOM_FOR_ENTRIES))
        return false;
    pk_x86_put_moved(&stub, run->start, run->site);
    bool has_more = may_call_itself || run->end > after;
    put_entry(&stub, run, has_more ? stub.address + stub.size + ENTRY_SIZE : after, entries->enter);
    if (may_call_itself)
        put_own_call(&stub, run, entries);
    pk_x86_put_moved(&stub, after, run->end);
    if (has_more)
        pk_code_put_near_jump(&stub, run->end);
    struct pk_code_buffer jump = pk_x86_run_jump(run, stub.address);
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
static bool is_cancel_bridge(const struct pk_x86_function *function)
{
    size_t size = (size_t)(function->end - function->start);
    return size < 80 && memmem(function->start, MIN(size, 12), "\xf6\x07\x08", 3);
}

static bool plan_cancel_bridge(const struct pk_segment *segment, uint8_t *bridge,
                               struct pk_batch *batch)
{
    unsigned count = 0;
    cancel_bridge = (pk_cancel_bridge *)bridge;
    const uint8_t *last = segment->end - PK_X86_JUMP_SIZE;
    for (uint8_t *at = segment->start; (at = memchr(at, CALL, (size_t)(last - at))); at++) {
        if (!pk_is_direct_call((uintptr_t)at + PK_X86_JUMP_SIZE, bridge))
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

bool pk_site_plan(const struct pk_segment *segment, struct pk_site site, struct pk_batch *batch)
{
    uint8_t *at = segment->start + site.offset;
    if (site.kind == CANCEL_BRIDGE)
        return plan_cancel_bridge(segment, at, batch);
    struct pk_x86_run run = {.start = at - site.before,
                             .site = at,
                             .after_site = at + SYSCALL_SIZE,
                             .end = at + site.after};
    return plan_run(&run, site.kind == MAY_CALL_ITSELF, pk_entries_for(segment->is_baseline),
                    batch);
}

static void find_in_function(const struct pk_segment *segment,
                             const struct pk_x86_function *function, struct pk_site_list *out)
{
    const uint8_t *floor = function->start;
    for (uint8_t *at = function->start; (at = pk_sites_next(at, function->end)) < function->end;
         at++) {
        if (!(*pk_x86_mark(function, at) & PK_X86_IS_START))
            continue;
        struct pk_x86_run run = {.site = at};
        const uint8_t *next = pk_sites_next(at + 1, function->end);
        long number = fixed_number(function, at);
        bool is_wanted = number < 0 || pk_syscall_is_wanted(number);
        out->counts.found++;
        if (segment->is_baseline && is_cancel_bridge(function))
            out->items[out->count++] =
                (struct pk_site){.offset = (uint32_t)(function->start - segment->start),
                                 .after = (uint8_t)(at - function->start),
                                 .kind = CANCEL_BRIDGE};
        else if (is_wanted && pk_x86_run_choose(function, floor, next, true, &run))
            out->items[out->count++] = (struct pk_site){
                .offset = (uint32_t)(at - segment->start),
                .before = (uint8_t)(at - run.start),
                .after = (uint8_t)(run.end - at),
                .kind = number < 0 || pk_syscall_needs_own_stack(number) ? MAY_CALL_ITSELF
                                                                         : PLAIN_SITE};
        else
            out->counts.missed += is_wanted;
        floor = MAX(run.end, at + SYSCALL_SIZE);
    }
}

/* libc's clone ends its entry in the tables just before the call, which has two callers after it.
 */
static bool find_function(const struct pk_segment *segment, uint8_t *at,
                          struct pk_x86_function *out)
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
           out->end - out->start < PK_X86_LONGEST_FUNCTION;
}

/* For bytes outside any known function, which may be data. A call's number is loaded first. */
static bool looks_like_call(const struct pk_segment *segment, const uint8_t *at)
{
    if (at - segment->start < 7)
        return false;
    bool loads_rax = load_u32(at - 7) << 8 == 0xc0c74800;
    return (at[-5] == LOAD_EAX || loads_rax) && load_u32(at - 4) < PK_SYSTEM_CALLS;
}

void pk_sites_find(const struct pk_segment *segment, struct pk_site_list *out)
{
    size_t marks_size = MIN((size_t)(segment->end - segment->start), PK_X86_LONGEST_FUNCTION) + 1;
    struct pk_x86_function function = {.marks = pk_region_map(marks_size)};
    for (uint8_t *at = segment->start; (at = pk_sites_next(at, segment->end)) < segment->end;) {
        if (function.marks && find_function(segment, at, &function) &&
            pk_x86_function_read(&function)) {
            find_in_function(segment, &function, out);
            at = function.end;
        } else {
            bool is_call = looks_like_call(segment, at++);
            out->counts.found += is_call;
            out->counts.missed += is_call;
        }
    }
    if (function.marks)
        pk_region_unmap(function.marks, marks_size);
}

#endif
