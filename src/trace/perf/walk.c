/* Gives the unwinder a process's regions, and the sample's memory. */
#include "trace/perf/walk.h"

#include "base/text.h"
#include "base/timestamp.h"

#define UPDATE_INTERVAL (2 * NS_PER_MS)

enum {
    KERNEL_CHAIN_LIMIT = 127 /* kernel.perf_event_max_stack, as it is by default */
};

const struct pk_thunk *perf_live_thunks;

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

/* A running process's files are read again, but not for every sample. */
static pk_error *update_generated(struct perf_walker *walker, struct perf_process *process)
{
    struct perf_images *images = &walker->tasks->images;
    if (!process->generated)
        TRY(jit_code_create(process->pid, process->dump_path, perf_images_search(images),
                            &process->generated));
    else if (!images->is_live || walker->time < process->generated_time + UPDATE_INTERVAL)
        return NULL;
    process->generated_time = walker->time;
    return jit_code_update(process->generated);
}

/* Which of the functions that have been at an address was there at the time of the sample. */
static pk_error *find_version(struct perf_walker *walker, struct perf_process *process,
                              uint64_t address, uint64_t *out)
{
    TRY(update_generated(walker, process));
    int64_t time = walker->has_monotonic_times ? walker->time : 0;
    if (walker->tasks->images.is_live && process->dump_path)
        time = walker->time + clock_now(CLOCK_MONOTONIC) - clock_now(CLOCK_BOOTTIME);
    return jit_code_version(process->generated, address, (uint64_t)time, out);
}

static pk_error *find_module(struct perf_walker *walker, struct perf_process *process,
                             uint64_t address, struct perf_module **out)
{
    struct perf_region *region;
    uint64_t version;
    TRY(find_region(walker->tasks, process, address, &region));
    *out = region ? region->module : NULL;
    if (!region || region->image->kind != MODULE_JIT || !process || !process->dump_path)
        return NULL;
    TRY(find_version(walker, process, address, &version));
    return perf_images_vary(&walker->tasks->images, process->dump_path, version, out);
}

/* With no process, the frame is the kernel's. */
static pk_error *add_frame(struct perf_walker *walker, struct perf_process *process,
                           uint64_t address, bool is_return, perf_stack *out)
{
    struct perf_module *module;
    TRY(find_module(walker, process, address - is_return, &module));
    uint32_t flags = (is_return ? FRAME_RETURN : 0) | (process ? 0 : FRAME_KERNEL);
    TRY_ALLOC(ARRAY_PUSH(out, (struct perf_frame){address, module, flags}));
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
                            image->segments ? &image->tables : NULL,
                            image->number,
                            1};
    return true;
}

static bool read_code(void *context, uint64_t address, uint8_t out[PK_CODE_WINDOW])
{
    struct stack_walk *walk = context;
    const struct perf_region *region = perf_space_find(&walk->process->space, address);
    const struct jit_function *function = NULL;
    uint64_t version = 0;
    if (walk->error || !region || region->image->kind != MODULE_JIT)
        return false;
    walk->error = find_version(walk->walker, walk->process, address, &version);
    if (!walk->error)
        walk->error = jit_code_find(walk->process->generated, address, version, &function);
    if (!function || !function->code.size)
        return false;
    size_t offset = address - function->start;
    memset(out, 0, PK_CODE_WINDOW);
    memcpy(out, function->code.data + offset,
           MIN(function->code.size - offset, (size_t)PK_CODE_WINDOW));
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
        {{.reach = reach},
         find_code,
         &walk,
         walker->cache,
         .read_code = read_code,
         .thunks = walker->tasks->images.is_live ? perf_live_thunks : NULL},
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

/* What has been read of a sample's call chain. */
struct chain_walk {
    struct perf_walker *walker;
    struct perf_process *process;
    uint32_t tid;
    size_t length; /* as the kernel counts it against its limit */
    bool has_user; /* the kernel has followed the user's frame pointers too */
    bool is_cut;
};

static pk_error *walk_chain(struct chain_walk *walk, struct bytes chain, uint64_t context,
                            perf_stack *out)
{
    bool is_return = false;
    for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
        uint64_t entry = load_u64(chain.data + at);
        if (entry == PERF_CHAIN_IS_DEFERRED) {
            bool has_cookie = chain.size - at == 2 * sizeof entry && !walk->has_user;
            chain = has_cookie ? perf_deferred_find(walk->walker->deferred, walk->tid,
                                                    load_u64(chain.data + at + sizeof entry))
                               : (struct bytes){0};
            walk->has_user = true;
            walk->is_cut = !chain.size;
            return walk_chain(walk, chain, PERF_CONTEXT_USER, out);
        }
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            context = entry;
            is_return = false;
            continue;
        }
        walk->length++;
        if (entry && (context == PERF_CONTEXT_KERNEL || context == PERF_CONTEXT_USER)) {
            walk->has_user |= context == PERF_CONTEXT_USER;
            TRY(add_frame(walk->walker, context == PERF_CONTEXT_USER ? walk->process : NULL, entry,
                          is_return, out));
            is_return = true;
        }
    }
    return NULL;
}

/*
 * Frame pointers end in the first function that keeps none. That is the end of the stack only if
 * it is an entry point, or the part of the C library that calls main or a thread's routine.
 */
static bool ends_early(struct perf_walker *walker, const perf_stack *stack)
{
    size_t count = stack->count;
    while (count && !stack->items[count - 1].module)
        count--;
    const struct perf_frame *last = count ? &stack->items[count - 1] : NULL;
    if (!last || walker->is_foreign)
        return false;
    const struct perf_image *image = last->module->image;
    bool is_return = last->flags & FRAME_RETURN;
    const char *name = basename(image->path);
    if (is_return && (starts_with(name, "libc.") || starts_with(name, "libc-") ||
                      starts_with(name, "libpthread") || starts_with(name, "ld-")))
        return false;
    struct pk_step step = pk_step_find(walker->cache, image->number, &image->tables,
                                       last->address - is_return - last->module->description.bias);
    return step.kind != PK_STEP_UNKNOWN && step.kind != PK_STEP_OUTERMOST;
}

pk_error *perf_walk_sample(struct perf_walker *walker, struct perf_process *process,
                           const struct perf_record *record, const struct perf_memory *beyond,
                           perf_stack *out)
{
    const struct perf_sample *sample = &record->sample;
    bool is_in_kernel = perf_record_is_in_kernel(record);
    walker->time = record->time;
    out->count = walker->missed = 0;
    walker->ending = PK_REACHED_ENTRY;
    struct chain_walk chain = {.walker = walker, .process = process, .tid = record->tid};
    TRY(walk_chain(&chain, sample->chain, is_in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER,
                   out));
    if (!out->count && (is_in_kernel || chain.has_user))
        TRY(add_frame(walker, is_in_kernel ? NULL : process, sample->address, false, out));
    size_t limit = record->layout->chain_limit ? record->layout->chain_limit : KERNEL_CHAIN_LIMIT;
    if (chain.is_cut || chain.length == limit || (chain.has_user && ends_early(walker, out)))
        return add_cut(out);
    if (chain.has_user)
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
    /* With "--call-graph lbr" the callers are among the branches, which are not read. */
    bool has_callers_elsewhere = record->layout->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    return wants_unwinding || (has_callers_elsewhere && record->pid) ? add_cut(out) : NULL;
}

pk_error *perf_stack_copy(perf_stack *to, const perf_stack *from)
{
    TRY_ALLOC(ARRAY_RESERVE(to, from->count));
    to->count = from->count;
    if (from->count)
        memcpy(to->items, from->items, from->count * sizeof *from->items);
    return NULL;
}
