/*
 * Finds disguised pointers. Every six bytes in a row are tried as an address, which covers packing,
 * high tags and shifts.
 */
#include "sources/heap/probe/disguised.h"

#include "sources/heap/probe/kernel.h"

#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    WORD = sizeof(uint64_t),
    ADDRESS_BYTES = 6,
    /* An aligned address has room for a tag that is smaller than this. */
    TAG_LIMIT = 16,
    FILTER_BITS = 18,
    GRAIN_BITS = 16,
    /* What a switch of stacks pushes before it saves the stack pointer. */
    MOST_PUSHED = 24 * WORD,
    /* A stack that is cut from another has at least this much that is unused. */
    LEAST_UNUSED = 1024,
    /* Of a thread that is inside realloc: the part of its stack that has the new address. */
    REALLOC_FRAMES = 1024,
};

#if defined(__x86_64__)
#define ADDRESS_MASK ((UINT64_C(1) << 47) - 1)
#else
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#endif

struct search {
    struct targets *targets;
    const struct block_table *blocks;
    const struct roots *roots;
    struct remote_memory *memory;
    struct range libc;
    uint64_t pointer_guard; /* of setjmp; 0 if it mangles no pointer to a block */
    /* The last bytes that were read, how many of them there are, and where they end. */
    uint64_t window, window_size, window_end;
    range_set frames; /* under stack pointers, and still in use */
    bool has_new_frames;
    bool is_out_of_memory;
    /* Set for each grain of addresses that a lost block or an unused stack touches. */
    uint8_t filter[1 << FILTER_BITS];
};

static void search_destroy(struct search **search)
{
    if (*search)
        ranges_deinit(&(*search)->frames);
    free(*search);
}

static uint8_t *filter_entry(struct search *search, uint64_t address)
{
    return &search->filter[(address >> GRAIN_BITS) * 0x9e3779b97f4a7c15 >> (64 - FILTER_BITS)];
}

static void add_to_filter(struct search *search, struct range range)
{
    uint64_t first = range.start >> GRAIN_BITS, last = (range.end + TAG_LIMIT) >> GRAIN_BITS;
    if (last - first >= sizeof search->filter) {
        memset(search->filter, 1, sizeof search->filter);
        return;
    }
    for (uint64_t grain = first; grain <= last; grain++)
        *filter_entry(search, grain << GRAIN_BITS) = 1;
}

/* Where one block ends and another starts, the address is that of the second. */
static void try_address(struct search *search, uint64_t address, bool is_aligned)
{
    for (enum target_kind kind = 0; kind < TARGET_KINDS; kind++) {
        struct target *target = targets_find_before(search->targets, kind, address);
        if (!target || target->verdict != PK_DEFINITE)
            continue;
        uint64_t offset = address - target->range.start;
        /* An ordinary number is too easily taken for a low address. */
        bool holds =
            !is_aligned && address <= UINT32_MAX
                ? offset == 0
                : offset <= blocks_read(search->blocks, target->block).size ||
                      (offset < TAG_LIMIT && offset < (target->range.start & -target->range.start));
        if (holds)
            targets_set_verdict(search->targets, target, PK_POSSIBLE);
    }
}

static uint64_t demangle(const struct search *search, uint64_t word)
{
    return (word >> 17 | word << 47) ^ search->pointer_guard;
}

static bool is_code(const struct search *search, uint64_t address)
{
    return mappings_have_file(&search->memory->mappings, address, PROT_EXEC);
}

/* Stacks are full of old pointers to their unused parts, so only a saved context counts there. */
static bool is_saved_context(struct search *search, uint64_t place, uint64_t sp, bool is_mangled)
{
    uint64_t next = memory_word(search->memory, place + WORD);
    if (is_mangled)
        return is_code(search, demangle(search, next));
    if (is_code(search, next) && next == memory_word(search->memory, sp - WORD))
        return true;
    if (ranges_hold(&search->roots->stacks.whole, place))
        return false;
    for (uint64_t at = sp; at < sp + MOST_PUSHED; at += WORD) {
        if (is_code(search, memory_word(search->memory, at)))
            return true;
    }
    return false;
}

/* A thread may run on a coroutine's stack that lies in one of its own frames. */
static void try_stack_pointer(struct search *search, uint64_t place, uint64_t sp, bool is_mangled)
{
    const range_set *below = &search->roots->stacks.below;
    size_t i = ranges_search(below, sp);
    if (!place || i == below->count || below->items[i].start > sp || sp % WORD ||
        below->items[i].end - sp < LEAST_UNUSED || ranges_hold(&search->frames, sp) ||
        !is_saved_context(search, place, sp, is_mangled))
        return;
    search->has_new_frames = true;
    search->is_out_of_memory |=
        !ranges_add(&search->frames, (struct range){sp, below->items[i].end});
}

static void try_word(struct search *search, uint64_t place, uint64_t word)
{
    if (*filter_entry(search, word))
        try_stack_pointer(search, place, word, false);
    uint64_t plain = demangle(search, word);
    if (search->pointer_guard && plain <= ADDRESS_MASK && *filter_entry(search, plain)) {
        try_address(search, plain, true);
        try_stack_pointer(search, place, plain, true);
    }
}

static void read_bytes(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    struct search *search = context;
    /* glibc points to the free memory that follows a block, and disguises nothing. */
    if (address >= search->libc.start && address < search->libc.end) {
        size_t skipped = MIN(size, search->libc.end - address);
        address += skipped;
        bytes += skipped;
        size -= skipped;
    }
    bool continues = address && address == search->window_end;
    uint64_t window = continues ? search->window : 0, filled = continues ? search->window_size : 0;
    for (size_t i = 0; i < size; i++) {
        window = window >> 8 | (uint64_t)bytes[i] << (ADDRESS_BYTES - 1) * 8;
        if (++filled >= ADDRESS_BYTES && window && *filter_entry(search, window & ADDRESS_MASK))
            try_address(search, window & ADDRESS_MASK, (address + i + 1) % WORD == ADDRESS_BYTES);
    }
    search->window = window;
    search->window_size = filled;
    search->window_end = address + size;
    for (size_t i = -address % WORD; i + WORD <= size; i += WORD) {
        if (load_u64(bytes + i))
            try_word(search, address ? address + i : 0, load_u64(bytes + i));
    }
}

/* What swapcontext saves may itself be in the suspended frame. It points into itself. */
static void find_contexts(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
#if defined(__x86_64__)
    struct search *search = context;
    for (size_t i = -address % WORD; i + WORD <= size; i += WORD) {
        uint64_t start = address + i - offsetof(ucontext_t, uc_mcontext.fpregs);
        uint64_t place = start + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]);
        if (load_u64(bytes + i) == start + offsetof(ucontext_t, __fpregs_mem))
            try_stack_pointer(search, place, memory_word(search->memory, place), false);
    }
#else
    (void)context, (void)address, (void)bytes, (void)size;
#endif
}

static bool has_lost(const struct search *search)
{
    return search->targets->with_verdict[PK_DEFINITE] != 0;
}

static void read_found(struct search *search)
{
    for (;;) {
        for (const struct target *target; (target = targets_take_pending(search->targets));) {
            if (has_lost(search))
                targets_visit(search->targets, target, search->memory, read_bytes, search);
        }
        if (!search->has_new_frames)
            return;
        search->has_new_frames = false;
        for (size_t i = 0; i < search->frames.count; i++)
            memory_visit(search->memory, search->frames.items[i], PAGES_IN_USE, read_bytes, search);
    }
}

static void read_if_new_place(struct search *search, uint64_t address, uint64_t size)
{
    const struct target *target = targets_find_before(search->targets, TARGETS_ALLOCATED, address);
    if (address % WORD == 0 && mappings_find(&search->memory->mappings, address) &&
        !ranges_hold(&search->roots->ranges, address) &&
        !ranges_hold(&search->roots->stacks.whole, address) &&
        (!target || address >= target->range.end))
        memory_visit(search->memory, (struct range){address, address + size + TAG_LIMIT},
                     PAGES_IN_USE, read_bytes, search);
}

/* realloc may have copied a block and freed the old one, and only its thread knows where to. */
static void read_moved_blocks(struct search *search, const struct heap_process *process,
                              const struct held_thread *thread)
{
    for (size_t i = 0; i < process->resizings.count; i++) {
        const struct resizing *resizing = &process->resizings.items[i];
        if (resizing->tid != thread->own_tid)
            continue;
        for (size_t k = 0; k < thread->word_count; k++)
            read_if_new_place(search, thread->words[k], resizing->block.size);
        for (uint64_t at = 0; at < REALLOC_FRAMES; at += WORD)
            read_if_new_place(search, memory_word(search->memory, thread->stack_start + at),
                              resizing->block.size);
    }
}

static bool uses_aio(const struct remote_memory *memory)
{
    for (size_t i = 0; i < memory->mappings.all.count; i++) {
        if (memory->mappings.all.items[i].kind == MAPPING_AIO)
            return true;
    }
    return false;
}

/* The kernel does not list the requests that it has, so they are known by their looks. */
static void find_aio_requests(struct search *search)
{
    enum {
        SEARCHED_BYTES = 4096
    };
    for (size_t i = 0; i < search->targets->count; i++) {
        struct target *target = &search->targets->all[i];
        uint64_t end = MIN(target->range.end, target->range.start + SEARCHED_BYTES);
        for (uint64_t at = target->range.start;
             target->verdict == PK_DEFINITE && at + AIO_REQUEST_SIZE <= end; at += WORD) {
            if (kernel_is_aio_request(search->memory, at))
                targets_set_verdict(search->targets, target, PK_POSSIBLE);
        }
    }
}

static uint64_t read_pointer_guard(struct remote_memory *memory, const struct held_thread *thread)
{
#if defined(__x86_64__)
    enum {
        GUARD_OFFSET = 0x30 /* in each thread's descriptor */
    };
    return memory_word(memory, thread->thread_pointer + GUARD_OFFSET);
#else
    (void)memory;
    (void)thread;
    return 0;
#endif
}

pk_error *disguised_pointers_follow(struct targets *targets, const struct roots *roots,
                                    struct remote_memory *memory,
                                    const struct heap_process *process,
                                    const struct held_threads *threads, uint64_t *hidden_requests)
{
    CLEANUP(search_destroy) struct search *search = calloc(1, sizeof *search);
    TRY_ALLOC(search);
    search->targets = targets;
    search->blocks = &process->blocks;
    search->roots = roots;
    search->memory = memory;
    search->libc = (struct range){process->start.libc_start, process->start.libc_end};
    for (size_t i = 0; i < targets->count; i++) {
        if (targets->all[i].verdict == PK_DEFINITE)
            add_to_filter(search, targets->all[i].range);
    }
    for (size_t i = 0; i < roots->stacks.below.count; i++) {
        add_to_filter(search, roots->stacks.below.items[i]);
        memory_visit(memory, roots->stacks.below.items[i], PAGES_WRITTEN, find_contexts, search);
    }

    pid_t live_tid = 0;
    for (size_t i = 0; i < threads->all.count; i++) {
        const struct held_thread *thread = &threads->all.items[i];
        if (!thread->stack_start)
            continue;
        live_tid = thread->tid;
        search->pointer_guard = search->pointer_guard ?: read_pointer_guard(memory, thread);
        read_bytes(search, 0, (const uint8_t *)thread->words, thread->word_count * WORD);
        read_moved_blocks(search, process, thread);
    }
    *hidden_requests = kernel_visit_held(threads->pid, live_tid, read_bytes, search);
    if (uses_aio(memory))
        find_aio_requests(search);
    roots_visit(roots, memory, ROOTS_USUAL | ROOTS_RARE | ROOTS_STALE, read_bytes, search);
    for (size_t i = 0; i < targets->count && has_lost(search); i++) {
        if (targets->all[i].verdict != PK_DEFINITE && !targets->all[i].is_pending)
            targets_visit(targets, &targets->all[i], memory, read_bytes, search);
    }
    read_found(search);
    TRY_ALLOC(!search->is_out_of_memory);
    return NULL;
}
