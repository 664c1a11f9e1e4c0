/* Gives the unwinder a process's regions, and the sample's memory. */
#include "trace/perf/walk.h"

enum {
    KERNEL_CHAIN_LIMIT = 127 /* kernel.perf_event_max_stack, as it is by default */
};

struct stack_walk {
    struct pk_unwinder unwinder;
    struct perf_walker *walker;
    struct perf_process *process;
    struct perf_memory parts[2];
    pk_error *error;
};

void perf_walker_deinit(struct perf_walker *walker)
{
    free(walker->cache);
    free(walker->frames);
}

static pk_error *find_region(struct perf_tasks *tasks, struct perf_process *process,
                             uint64_t address, struct perf_region **out)
{
    *out = perf_space_find(process ? &process->space : &tasks->kernel, address);
    if (!*out || (*out)->module)
        return NULL;
    return perf_images_place(&tasks->images, process ? process->pid : 0, *out);
}

/* With no process, the frame is the kernel's. */
static pk_error *add_frame(struct perf_walker *walker, struct perf_process *process,
                           uint64_t address, bool is_return, perf_stack *out)
{
    struct perf_region *region;
    TRY(find_region(walker->tasks, process, address - is_return, &region));
    uint32_t flags = (is_return ? FRAME_RETURN : 0) | (process ? 0 : FRAME_KERNEL);
    TRY_ALLOC(ARRAY_PUSH(out, (struct perf_frame){address, region ? region->module : NULL, flags}));
    return NULL;
}

static pk_error *add_cut(perf_stack *out)
{
    TRY_ALLOC(ARRAY_PUSH(out, (struct perf_frame){.flags = FRAME_CUT}));
    return NULL;
}

static bool find_code(void *context, uint64_t address, struct pk_code *out)
{
    struct stack_walk *walk = context;
    struct perf_region *region = NULL;
    if (!walk->error)
        walk->error = find_region(walk->walker->tasks, walk->process, address, &region);
    if (walk->error || !region)
        return false;
    const struct perf_image *image = region->image;
    *out = (struct pk_code){region->start,
                            region->end,
                            region->module->description.bias,
                            image->tables.frames.size ? &image->tables : NULL,
                            image->number,
                            1};
    return true;
}

static bool reach(struct pk_memory *memory, uint64_t address)
{
    struct stack_walk *walk = CONTAINER_OF(memory, struct stack_walk, unwinder.memory);
    for (size_t i = 0; i < COUNT_OF(walk->parts); i++) {
        const struct perf_memory *part = &walk->parts[i];
        if (part->content.size >= sizeof(uint64_t) &&
            address - part->address <= part->content.size - sizeof(uint64_t)) {
            /* The sample's own copy stays the first choice, so the window is one word of the rest.
             */
            size_t skipped = i ? address - part->address : 0;
            struct bytes window = {part->content.data + skipped,
                                   i ? sizeof(uint64_t) : part->content.size};
            *memory = pk_memory_of_copy(window, part->address + skipped);
            memory->reach = reach;
            return true;
        }
    }
    walk->walker->missed = address;
    return false;
}

pk_error *perf_walk_user(struct perf_walker *walker, struct perf_process *process,
                         const struct pk_registers *registers, struct bytes stack,
                         const struct perf_memory *beyond, perf_stack *out)
{
    enum {
        MOST_FRAMES = STACK_MAX_DEPTH - KERNEL_CHAIN_LIMIT - 2
    };
    if (!walker->cache)
        walker->cache = calloc(1, sizeof *walker->cache);
    if (!walker->frames)
        walker->frames = malloc(MOST_FRAMES * sizeof *walker->frames);
    TRY_ALLOC(walker->cache && walker->frames);
    struct stack_walk walk = {
        {{.reach = reach}, find_code, &walk, walker->cache},
        walker,
        process,
        {{registers->value[PK_SP], stack}, beyond ? *beyond : (struct perf_memory){0}},
    };
    walker->missed = 0;
    size_t count =
        pk_unwind(&walk.unwinder, registers, walker->frames, MOST_FRAMES, &walker->ending);
    TRY(walk.error);
    for (size_t i = 0; i < count; i++) {
        const struct pk_frame *frame = &walker->frames[i];
        /* A signal handler returns to the first instruction of code that never called it. */
        bool is_trampoline = i + 1 < count && !frame[1].is_return;
        TRY(add_frame(walker, process, frame->address, frame->is_return && !is_trampoline, out));
    }
    return walker->ending == PK_REACHED_ENTRY ? NULL : add_cut(out);
}

bool perf_sample_registers(const struct perf_record *record, struct pk_registers *out)
{
    uint64_t values[PK_PERF_COUNT] = {0}, given[PK_PERF_COUNT] = {0};
    uint64_t mask = record->layout->registers;
    if (record->sample.abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    size_t i = 0;
    for (uint64_t wanted = PK_PERF_REGISTERS; wanted; wanted &= wanted - 1, i++) {
        uint64_t bit = wanted & -wanted;
        size_t position = (size_t)__builtin_popcountll(mask & (bit - 1));
        given[i] = mask & bit;
        if (given[i])
            values[i] = load_u64(record->sample.registers.data + position * sizeof(uint64_t));
    }
    struct pk_registers presence;
    pk_registers_from_perf(&presence, given);
    pk_registers_from_perf(out, values);
    for (i = 0; i < PK_REGISTERS; i++)
        out->known &= presence.value[i] ? UINT64_MAX : ~PK_KNOWN(i);
    return presence.pc && presence.value[PK_SP];
}

/* *has_user: the kernel has followed the user's frame pointers too. */
static pk_error *walk_chain(struct perf_walker *walker, struct perf_process *process,
                            const struct perf_record *record, perf_stack *out, bool *has_user)
{
    struct bytes chain = record->sample.chain;
    uint64_t context = perf_record_is_in_kernel(record) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    bool is_return = false;
    for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
        uint64_t entry = load_u64(chain.data + at);
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            context = entry;
            is_return = false;
        } else if (entry && (context == PERF_CONTEXT_KERNEL || context == PERF_CONTEXT_USER)) {
            *has_user |= context == PERF_CONTEXT_USER;
            TRY(add_frame(walker, context == PERF_CONTEXT_USER ? process : NULL, entry, is_return,
                          out));
            is_return = true;
        }
    }
    return *has_user && out->count == KERNEL_CHAIN_LIMIT ? add_cut(out) : NULL;
}

pk_error *perf_walk_sample(struct perf_walker *walker, struct perf_process *process,
                           const struct perf_record *record, const struct perf_memory *beyond,
                           perf_stack *out)
{
    const struct perf_sample *sample = &record->sample;
    bool is_in_kernel = perf_record_is_in_kernel(record), has_user = false;
    out->count = walker->missed = 0;
    walker->ending = PK_REACHED_ENTRY;
    TRY(walk_chain(walker, process, record, out, &has_user));
    if (is_in_kernel && !out->count)
        TRY(add_frame(walker, NULL, sample->address, false, out));
    if (has_user)
        return NULL;

    struct pk_registers registers;
    bool wants_unwinding = sample->abi && record->layout->sample_type & PERF_SAMPLE_STACK_USER;
    if (wants_unwinding && !walker->is_foreign && perf_sample_registers(record, &registers)) {
        /* During exec and exit, the registers are those of a program that is gone. */
        if (is_in_kernel &&
            (!sample->stack.size || !perf_space_find(&process->space, registers.pc)))
            return NULL;
        return perf_walk_user(walker, process, &registers, sample->stack, beyond, out);
    }
    if (!is_in_kernel)
        TRY(add_frame(walker, process, sample->address, false, out));
    return wants_unwinding ? add_cut(out) : NULL;
}

size_t perf_stack_shared(const perf_stack *a, const perf_stack *b)
{
    size_t count = 0;
    while (count < MIN(a->count, b->count) &&
           perf_frame_equal(&a->items[a->count - 1 - count], &b->items[b->count - 1 - count]))
        count++;
    return count;
}

pk_error *perf_stack_copy(perf_stack *to, const perf_stack *from)
{
    TRY_ALLOC(ARRAY_RESERVE(to, from->count));
    to->count = from->count;
    if (from->count)
        memcpy(to->items, from->items, from->count * sizeof *from->items);
    return NULL;
}
