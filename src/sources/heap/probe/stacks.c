/*
 * Finds the parts of threads' stacks that are in use. A mapping may hold several stacks, and other
 * things too, so each thread's bounds come from glibc's descriptor of it. A stack whose bounds are
 * not certain stays in use as a whole.
 */
#include "sources/heap/probe/stacks.h"

#include "base/bytes.h"
#include "record/thread_stack.h"
#include "runtime/side_call.h"

#include <stddef.h>
#include <ucontext.h>

enum {
    WORD = sizeof(uint64_t),
    ROBUST_FUTEX_OFFSET = -32,
    SAVED_BY_SIDE_CALL = 96,
    MOST_HANDLER_BYTES = 256 << 10,
    FRAME_ALIGNMENT = 16,
    LARGEST_SIGNAL_FRAME = 32 << 10,
    LARGEST_SIGNAL_STACK = 1 << 30,
    MOST_STACK_SWITCHES = 8,
};

#if defined(__x86_64__)
#define DESCRIPTOR_OF(thread_pointer) (thread_pointer)
#define SAVED_SP_OFFSET offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define RED_ZONE 128
#define DESCRIPTOR_ALIGNMENT 64
#else
#define DESCRIPTOR_OF(thread_pointer) ((thread_pointer)-THREAD_DESCRIPTOR_ROOM / 2)
#define SAVED_SP_OFFSET offsetof(ucontext_t, uc_mcontext.sp)
#define RED_ZONE 0
#define DESCRIPTOR_ALIGNMENT 16
#endif

void stack_use_deinit(struct stack_use *use)
{
    ranges_deinit(&use->whole);
    ranges_deinit(&use->below);
    ranges_deinit(&use->unused);
    ranges_deinit(&use->on_side);
}

static bool holds(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static bool read_descriptor(struct remote_memory *memory, uint64_t descriptor,
                            struct thread_stack *out)
{
    for (uint64_t at = descriptor; at < descriptor + THREAD_DESCRIPTOR_ROOM; at += WORD) {
        const uint64_t words[] = {memory_word(memory, at), memory_word(memory, at + WORD),
                                  memory_word(memory, at + 2 * (uint64_t)WORD)};
        if (thread_stack_is_described(words, at, descriptor, out) &&
            mappings_gapless_end(&memory->mappings, out->range) == out->range.end)
            return true;
    }
    return false;
}

static struct range signal_stack_of(struct remote_memory *memory, uint64_t context)
{
    uint64_t start = memory_word(memory, context + offsetof(ucontext_t, uc_stack.ss_sp));
    return (struct range){
        start, start + memory_word(memory, context + offsetof(ucontext_t, uc_stack.ss_size))};
}

static bool is_switch_to_signal_stack(struct remote_memory *memory, uint64_t context, uint64_t sp)
{
    struct range stack = signal_stack_of(memory, context);
    if (!holds(stack, sp + RED_ZONE) || stack.end - context > LARGEST_SIGNAL_FRAME ||
        stack.end - stack.start > LARGEST_SIGNAL_STACK)
        return false;
#if defined(__x86_64__)
    uint64_t vectors = memory_word(memory, context + offsetof(ucontext_t, uc_mcontext.fpregs));
    if (!holds((struct range){context, stack.end}, vectors))
        return false;
#endif
    uint64_t saved = memory_word(memory, context + SAVED_SP_OFFSET);
    return saved && !holds(stack, saved) &&
           mappings_gapless_end(&memory->mappings, stack) == stack.end &&
           !memory_word(memory, context + offsetof(ucontext_t, uc_link));
}

/* With `sp` on an alternate signal stack, the context that the kernel saved at its top; or 0. */
static uint64_t find_signal_frame(struct remote_memory *memory, const struct mapping *mapping,
                                  uint64_t sp)
{
    uint64_t end = mapping ? MIN(mapping->range.end, sp + MOST_HANDLER_BYTES) : 0;
    for (uint64_t at = sp + -sp % FRAME_ALIGNMENT; at + SAVED_SP_OFFSET < end;
         at += FRAME_ALIGNMENT) {
        if (is_switch_to_signal_stack(memory, at, sp))
            return at;
    }
    return 0;
}

/* Moves *sp to the stack from which the thread came to this one, or makes it 0. */
static pk_error *leave_stack(struct stack_use *use, struct remote_memory *memory, uint64_t *sp)
{
    const struct mapping *mapping = mappings_find(&memory->mappings, *sp + RED_ZONE);
    bool is_ours = mapping && mapping->kind == MAPPING_REGION;
    uint64_t frame = find_signal_frame(memory, mapping, *sp);
    if (frame) {
        struct range stack = signal_stack_of(memory, frame);
        TRY_ALLOC(is_ours ? ranges_add(&use->on_side, (struct range){*sp, stack.end})
                          : ranges_add(&use->unused, (struct range){stack.start, *sp}));
        *sp = memory_word(memory, frame + SAVED_SP_OFFSET) - RED_ZONE;
    } else if (is_ours && *sp < mapping->range.start + PK_SIDE_STACK_SIZE) {
        /* Its guard starts the mapping, and pk_side_call leaves its caller's frame at the top. */
        uint64_t top = mapping->range.start + PK_SIDE_STACK_SIZE;
        TRY_ALLOC(ranges_add(&use->on_side, (struct range){*sp, top}));
        *sp = memory_word(memory, top - 2 * (uint64_t)WORD) - SAVED_BY_SIDE_CALL;
    } else {
        *sp = 0;
    }
    return NULL;
}

static struct range main_stack(const struct remote_memory *memory)
{
    for (size_t i = memory->mappings.all.count; i--;) {
        if (memory->mappings.all.items[i].kind == MAPPING_MAIN_STACK)
            return memory->mappings.all.items[i].range;
    }
    return (struct range){0};
}

static pk_error *add_thread(struct stack_use *use, struct remote_memory *memory,
                            const struct held_thread *thread, bool is_first)
{
    struct thread_stack stack;
    if (!read_descriptor(memory, DESCRIPTOR_OF(thread->thread_pointer), &stack)) {
        stack.range = main_stack(memory);
        use->has_unknown |= !is_first;
    }
    /* A signal stack may be cut from the thread's own, and then its lowest frame counts. */
    uint64_t lowest = UINT64_MAX, sp = thread->stack_start;
    for (int i = 0; sp && i < MOST_STACK_SWITCHES; i++) {
        lowest = holds(stack.range, sp) ? MIN(lowest, sp) : lowest;
        TRY(leave_stack(use, memory, &sp));
    }
    TRY_ALLOC(ranges_add(&use->whole, stack.range));
    TRY_ALLOC(lowest == UINT64_MAX ||
              ranges_add(&use->below, (struct range){stack.range.start, lowest}));
    return NULL;
}

struct ended_search {
    struct stack_use *use;
    struct remote_memory *memory;
    size_t without_bounds; /* descriptors, of which the first thread's may be one */
    bool is_out_of_memory;
};

/* Each descriptor has the kernel's list of the robust mutexes that the thread holds. */
static bool is_empty_robust_list(struct remote_memory *memory, uint64_t at)
{
    return memory_word(memory, at) == at &&
           memory_word(memory, at + WORD) == (uint64_t)ROBUST_FUTEX_OFFSET;
}

static bool has_empty_robust_list(struct remote_memory *memory, uint64_t descriptor)
{
    for (uint64_t at = descriptor; at < descriptor + THREAD_DESCRIPTOR_ROOM; at += WORD) {
        if (is_empty_robust_list(memory, at))
            return true;
    }
    return false;
}

/* For a word that holds its own address. On AArch64, what is before the list points to no block. */
static bool starts_descriptor(struct remote_memory *memory, uint64_t at)
{
#if defined(__x86_64__)
    return memory_word(memory, at + 2 * (uint64_t)WORD) == at;
#else
    return is_empty_robust_list(memory, at);
#endif
}

/*
 * glibc keeps the stack of a thread that has ended, and uses only its descriptor. Memory that the
 * program provided is its own again.
 */
static void find_ended(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    struct ended_search *search = context;
    for (size_t i = -address % DESCRIPTOR_ALIGNMENT; i + WORD <= size; i += DESCRIPTOR_ALIGNMENT) {
        uint64_t at = address + i;
        struct thread_stack stack;
        if (load_u64(bytes + i) != at || !starts_descriptor(search->memory, at) ||
            ranges_hold(&search->use->whole, at))
            continue;
        if (!read_descriptor(search->memory, at, &stack))
            search->without_bounds += has_empty_robust_list(search->memory, at);
        else if (stack.guard_size)
            search->is_out_of_memory |=
                !ranges_add(&search->use->unused, (struct range){stack.range.start, at});
    }
}

pk_error *stack_use_find(struct stack_use *use, struct remote_memory *memory,
                         const struct held_threads *threads, const range_set *candidates)
{
    for (size_t i = 0; i < threads->all.count; i++) {
        const struct held_thread *thread = &threads->all.items[i];
        if (thread->stack_start)
            TRY(add_thread(use, memory, thread, thread->tid == threads->pid));
    }
    struct ended_search search = {use, memory};
    for (size_t i = 0; i < candidates->count; i++)
        memory_visit(memory, candidates->items[i], PAGES_WRITTEN, find_ended, &search);
    TRY_ALLOC(!search.is_out_of_memory);
    use->has_unknown |= search.without_bounds > 1;
    return NULL;
}
