/* Samples blocked threads. The kernel tells only sp and pc, so a frame pointer is worked out. */
#include "sources/cpu/probe/peek.h"

#include "base/timestamp.h"
#include "record/perf/procfs.h"
#include "sources/cpu/probe/frame_size.h"

enum {
    STACK_COPY = 128 << 10,
    COPIES_PER_ROUND = 32,
};

/* perf's numbers for the stack pointer, and after it the address of the code. */
const struct perf_layout peek_layout = {
    .registers = UINT64_C(3) << (PK_HAS_LINK_REGISTER ? 31 : 7),
};

void peeker_deinit(struct peeker *peeker)
{
    map_deinit(&peeker->sleepers);
    ARRAY_DEINIT(&peeker->listed);
    buffer_deinit(&peeker->stack);
    arena_deinit(&peeker->arena);
}

pk_error *peeker_note(struct peeker *peeker, uint32_t pid, uint32_t tid, int64_t time,
                      bool is_blocked)
{
    struct sleeper *sleeper = map_get(&peeker->sleepers, MAP_KEY(tid));
    if (!sleeper) {
        sleeper = ARENA_NEW(&peeker->arena, struct sleeper, 1);
        TRY_ALLOC(sleeper && map_put(&peeker->sleepers, MAP_KEY(tid), sleeper));
    }
    if (time < sleeper->last_switch)
        return NULL;
    if (is_blocked && !sleeper->is_listed)
        TRY_ALLOC(ARRAY_PUSH(&peeker->listed, sleeper));
    *sleeper = (struct sleeper){pid, tid, time, is_blocked, is_blocked || sleeper->is_listed};
    return NULL;
}

/* Copies the next thread that has blocked since its last copy. */
static pk_error *copy_next(struct record_maker *maker, struct perf_record **out)
{
    struct peeker *peeker = CONTAINER_OF(maker, struct peeker, maker);
    for (*out = NULL; peeker->listed.count && !*out && peeker->copies < COPIES_PER_ROUND;) {
        struct sleeper *sleeper = peeker->listed.items[--peeker->listed.count];
        sleeper->is_listed = false;
        if (!sleeper->is_blocked)
            continue;
        struct stopping_place stop;
        int64_t start = clock_now(CLOCK_BOOTTIME);
        if (!procfs_stopping_place(sleeper->tid, &stop))
            continue;
        uint64_t place[] = {stop.sp, stop.pc};
        TRY(procfs_read_memory(sleeper->tid, place[0], STACK_COPY, &peeker->stack));
        int64_t end = clock_now(CLOCK_BOOTTIME);
        struct perf_record record = {
            .type = PERF_RECORD_SAMPLE,
            .layout = &peek_layout,
            .time = end - peeker->clock_offset,
            .pid = sleeper->pid,
            .tid = sleeper->tid,
            .sample = {.address = stop.argument,
                       .id = (uint64_t)stop.call,
                       .period = (uint64_t)(end - start),
                       .abi = PERF_SAMPLE_REGS_ABI_64,
                       .registers = bytes_of(place, sizeof place),
                       .stack = buffer_bytes(&peeker->stack)},
        };
        TRY_ALLOC(*out = perf_record_copy(&record));
    }
    peeker->copies = *out ? peeker->copies + 1 : 0;
    return NULL;
}

pk_error *peek_walk(struct perf_walker *walker, struct perf_process *process,
                    const struct perf_record *copy, perf_stack *out)
{
    struct pk_registers registers;
    out->count = 0;
    if (!perf_sample_registers(copy, &registers))
        return NULL;
    TRY(perf_walk_user(walker, process, &registers, copy->sample.stack, NULL, out));
    struct bytes stack = copy->sample.stack;
    uint64_t at;
    if (walker->ending != PK_CUT_NO_RULE || out->count < 2 ||
        !frame_pointer_distance(process, out->items, out->count - 1, &at) || at > stack.size ||
        stack.size - at < 2 * sizeof(uint64_t) ||
        !frame_may_return_to(process, &out->items[out->count - 2],
                             load_u64(stack.data + at + sizeof(uint64_t))))
        return NULL;
    registers.known |= PK_KNOWN(PK_FP);
    registers.value[PK_FP] = registers.value[PK_SP] + at;
    out->count = 0;
    return perf_walk_user(walker, process, &registers, stack, NULL, out);
}

static pk_error *note_switch(struct record_maker *maker, const struct perf_record *record)
{
    struct peeker *peeker = CONTAINER_OF(maker, struct peeker, maker);
    bool is_blocked = record->misc & PERF_RECORD_MISC_SWITCH_OUT &&
                      !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    return record->type == PERF_RECORD_SWITCH && peeker->follows_switches
               ? peeker_note(peeker, record->pid, record->tid, record->time, is_blocked)
               : NULL;
}

static bool has_work(const struct record_maker *maker)
{
    const struct peeker *peeker = CONTAINER_OF(maker, const struct peeker, maker);
    return (peeker->follows_switches && !peeker->takes_its_time) || peeker->listed.count;
}

void peeker_init(struct peeker *peeker, bool follows_switches, int64_t clock_offset)
{
    *peeker = (struct peeker){
        .maker = {.note = note_switch, .next = copy_next, .needs_short_rounds = has_work},
        .follows_switches = follows_switches,
        .clock_offset = clock_offset};
}
