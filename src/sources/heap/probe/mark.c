/*
 * Marks a process's blocks from its roots. A block is reachable through a chain of pointers to the
 * starts of blocks, and possibly lost if each chain has one into the middle, or a disguised one. Of
 * the rest, the oldest in each cycle and those that nothing points to are definitely lost, and what
 * they lead to is indirectly lost.
 */
#include "sources/heap/probe/mark.h"

#include "sources/heap/probe/disguised.h"

#include <sys/mman.h>

enum {
    WORD = sizeof(uint64_t),
    GLIBC_ALIGNMENT = 16,
    GLIBC_OVERLAP = 8,   /* a chunk's header starts in the last word of the block before it */
    GLIBC_IS_MAPPED = 2, /* in a chunk's size: it has a mapping to itself */
    GLIBC_MOST_PADDING = 64,
    /* A request to io_uring has its own data, and perhaps a buffer that nothing else points to. */
    BLOCKS_PER_REQUEST = 2,
    STRING_HEADER = 3 * WORD, /* length, capacity and a count of references */
    VTABLE_ENTRIES_TRIED = 20,
    VTABLE_ENTRIES_NEEDED = 2,
};

struct marking {
    struct remote_memory *memory;
    struct targets *targets;
    struct roots roots;
    struct range libc;     /* empty unless its malloc is in use */
    bool is_certain;       /* the words being read are themselves reachable */
    struct target *leader; /* the lost block whose descendants are being found, or NULL */
    bool has_unknown_heap;
};

static void marking_deinit(struct marking *marking)
{
    roots_deinit(&marking->roots);
}

static bool is_all_reachable(const struct marking *marking)
{
    return marking->targets->with_verdict[PK_REACHABLE] == marking->targets->count;
}

/* It is in a file, and so are the functions that it starts with. An entry may be null. */
static bool is_vtable(struct remote_memory *memory, uint64_t address)
{
    if (address % WORD || !mappings_have_file(&memory->mappings, address, PROT_READ))
        return false;
    int functions = 0;
    for (uint64_t i = 0; i < VTABLE_ENTRIES_TRIED && functions < VTABLE_ENTRIES_NEEDED; i++) {
        uint64_t entry = memory_word(memory, address + i * WORD);
        if (entry && !mappings_have_file(&memory->mappings, entry, PROT_EXEC))
            return false;
        functions += entry != 0;
    }
    return functions == VTABLE_ENTRIES_NEEDED;
}

/*
 * C++ and some allocators keep a pointer into a block in place of its start. These are the four
 * cases that valgrind's memcheck knows.
 */
static NOINLINE bool interior_pointer_holds(struct remote_memory *memory, struct range block,
                                            uint64_t pointer)
{
    if (pointer % WORD || block.start % WORD)
        return false;
    uint64_t size = block.end - block.start, offset = pointer - block.start;
    uint64_t first = memory_word(memory, block.start);
    /* After the length of what follows, or after the count that new[] keeps. */
    if (offset == WORD && first && (size - WORD) % first == 0)
        return true;
    /* The characters of a std::string of the old ABI. */
    if (offset == STRING_HEADER) {
        uint64_t capacity = memory_word(memory, block.start + WORD);
        if (capacity == size - STRING_HEADER - 1 && first <= capacity)
            return true;
    }
    /* A base class other than the first. */
    return is_vtable(memory, first) && is_vtable(memory, memory_word(memory, pointer));
}

static ALWAYS_INLINE void reach(struct marking *marking, struct target *target, uint64_t pointer)
{
    bool is_unreached = target->verdict == PK_DEFINITE;
    if (marking->leader) {
        if (is_unreached && target != marking->leader) {
            target->leader = targets_link_to(marking->targets, marking->leader);
            targets_set_verdict(marking->targets, target, PK_INDIRECT);
        }
    } else if (target->verdict != PK_REACHABLE && marking->is_certain &&
               (pointer == target->range.start ||
                interior_pointer_holds(marking->memory, target->range, pointer))) {
        targets_set_verdict(marking->targets, target, PK_REACHABLE);
    } else if (is_unreached) {
        targets_set_verdict(marking->targets, target, PK_POSSIBLE);
    }
}

static bool is_chunk_pointer(const struct marking *marking, uint64_t place,
                             const struct target *target, uint64_t pointer)
{
    return place >= marking->libc.start && place < marking->libc.end &&
           pointer % GLIBC_ALIGNMENT == 0 && pointer != target->range.start &&
           target->range.end - pointer <= GLIBC_OVERLAP;
}

static ALWAYS_INLINE void follow_words(struct marking *marking, uint64_t address,
                                       const uint8_t *bytes, size_t size)
{
    struct range span = marking->targets->span;
    for (size_t i = -address % WORD; i + WORD <= size; i += WORD) {
        uint64_t word = load_u64(bytes + i);
        if (word - span.start >= span.end - span.start)
            continue;
        for (enum target_kind kind = 0; kind < TARGET_KINDS; kind++) {
            struct target *target = targets_find_before(marking->targets, kind, word);
            if (target && word < target->range.end &&
                !is_chunk_pointer(marking, address + i, target, word))
                reach(marking, target, word);
        }
    }
}

static void read_words(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    follow_words(context, address, bytes, size);
}

/* Most blocks are small, and calls would cost more than their words. */
static void read_pending(struct marking *marking)
{
    struct targets *targets = marking->targets;
    for (const struct target *target;
         !is_all_reachable(marking) && (target = targets_take_pending(targets));) {
        marking->is_certain = target->verdict == PK_REACHABLE;
        uint8_t bytes[MEMORY_SMALL];
        if (!targets->pooled.count && memory_copy_small(marking->memory, target->range, bytes))
            follow_words(marking, target->range.start, bytes,
                         target->range.end - target->range.start);
        else
            targets_visit(targets, target, marking->memory, read_words, marking);
    }
}

static void read_roots(struct marking *marking, enum root_class class)
{
    if (is_all_reachable(marking))
        return;
    marking->is_certain = true;
    roots_visit(&marking->roots, marking->memory, class, read_words, marking);
    read_pending(marking);
}

static void keep_unjudged(struct marking *marking, const struct heap_process *process)
{
    /* What the parent's other threads held is out of a child's reach, and for the parent to judge.
     */
    unsigned kept = (process->has_protected ? PK_BLOCK_PROTECTED : 0) |
                    (process->start.had_threads ? PK_BLOCK_INHERITED : 0);
    for (size_t i = 0; kept && i < marking->targets->count; i++) {
        struct target *target = &marking->targets->all[i];
        if (blocks_read(&process->blocks, target->block).flags & kept)
            targets_set_verdict(marking->targets, target, PK_REACHABLE);
    }
}

/* Then the free chunks around it are roots, and what they once held may hide a leak. */
static bool is_in_unknown_heap(struct marking *marking, struct range block)
{
    if (!marking->libc.end || !ranges_hold(&marking->roots.ranges, block.start - WORD))
        return false;
    uint64_t header = memory_word(marking->memory, block.start - WORD);
    uint64_t padding = header - header % GLIBC_ALIGNMENT - (block.end - block.start);
    return !(header & GLIBC_IS_MAPPED) && padding >= WORD && padding < GLIBC_MOST_PADDING;
}

static pk_error *remove_blocks(struct marking *marking)
{
    struct targets *targets = marking->targets;
    range_set *ranges = &marking->roots.ranges;
    for (size_t i = 0; i < targets->count;) {
        struct range range = targets->all[i++].range;
        /* A joined process has all of its heaps as roots, and knows the freed blocks instead. */
        marking->has_unknown_heap |= i <= targets->pooled_from &&
                                     !marking->roots.has_unknown_blocks &&
                                     is_in_unknown_heap(marking, range);
        TRY_ALLOC(ranges_remove(ranges, range));
        if (i >= targets->pooled_from)
            continue;
        /* Those before the next root take nothing away. */
        size_t next = ranges_search(ranges, range.end);
        uint64_t root = next < ranges->count ? ranges->items[next].start : UINT64_MAX;
        const struct target *last = targets_find_before(targets, TARGETS_ALLOCATED, root);
        i = last ? MAX(i, (size_t)(last - targets->all)) : i;
    }
    return NULL;
}

static pk_error *find_reachable(struct marking *marking, const struct heap_process *process,
                                const struct held_threads *threads)
{
    TRY(roots_find(&marking->roots, marking->memory, process, threads));
    TRY(remove_blocks(marking));
    /* An older block that is being moved may have come to lie in freed memory. */
    if (process->freed && !process->open_resizes)
        TRY_ALLOC(freed_remove_from(process->freed, &marking->roots.ranges));
    marking->is_certain = true;
    for (size_t i = 0; i < threads->all.count; i++) {
        const struct held_thread *thread = &threads->all.items[i];
        read_words(marking, 0, (const uint8_t *)thread->words, thread->word_count * WORD);
    }
    for (size_t i = 0; i < process->resizings.count; i++) {
        const struct heap_block *block = &process->resizings.items[i].block;
        memory_visit(marking->memory, (struct range){block->address, block->address + block->size},
                     PAGES_IN_USE, read_words, marking);
    }
    read_roots(marking, ROOTS_USUAL);
    read_roots(marking, ROOTS_RARE);
    return NULL;
}

struct lost_block {
    int64_t time;
    struct target *target;
};

static int compare_ages(const void *first, const void *second)
{
    const struct lost_block *a = first, *b = second;
    return a->time != b->time ? COMPARE(a->time, b->time)
                              : COMPARE(a->target->range.start, b->target->range.start);
}

static pk_error *find_indirect(struct marking *marking, const struct block_table *blocks)
{
    struct targets *targets = marking->targets;
    AUTO_ARRAY ARRAY(struct lost_block) lost = {0};
    TRY_ALLOC(lost.items = calloc(targets->with_verdict[PK_DEFINITE] + 1, sizeof *lost.items));
    for (struct target *target = targets->all; target < targets->all + targets->count; target++) {
        if (target->verdict == PK_DEFINITE)
            lost.items[lost.count++] =
                (struct lost_block){blocks_read(blocks, target->block).time, target};
    }
    ARRAY_SORT(&lost, compare_ages);
    for (size_t i = 0; i < lost.count; i++) {
        if (lost.items[i].target->verdict != PK_DEFINITE)
            continue;
        marking->leader = lost.items[i].target;
        targets_set_verdict(targets, marking->leader, PK_DEFINITE);
        read_pending(marking);
    }
    return NULL;
}

static pk_error *find_lost(struct marking *marking, const struct heap_process *process,
                           const struct held_threads *threads)
{
    struct targets *targets = marking->targets;
    uint64_t hidden_requests;
    TRY(disguised_pointers_follow(targets, &marking->roots, marking->memory, process, threads,
                                  &hidden_requests));
    TRY(find_indirect(marking, &process->blocks));
    if (targets->with_verdict[PK_DEFINITE] > hidden_requests * BLOCKS_PER_REQUEST)
        return NULL;
    for (struct target *target = targets->all; target < targets->all + targets->count; target++) {
        target->verdict = MAX(target->verdict, PK_POSSIBLE);
        target->leader = 0;
    }
    return NULL;
}

/* A leader may itself have been reached from a later one. The path is shortened on the way. */
static uint64_t last_leader(const struct targets *targets, struct target *target)
{
    struct target *last = target;
    while (last->leader)
        last = &targets->all[last->leader - 1];
    for (struct target *at = target, *next; at->leader; at = next) {
        next = &targets->all[at->leader - 1];
        at->leader = targets_link_to(targets, last);
    }
    return last == target ? 0 : last->range.start;
}

/* A page of reachable blocks that a child has inherited stays shared. */
static pk_error *store_verdicts(const struct targets *targets, struct block_table *blocks)
{
    blocks->inherited_verdict = PK_REACHABLE;
    for (struct target *target = targets->all; target < targets->all + targets->count; target++) {
        if (target->verdict == PK_REACHABLE && blocks_is_on_inherited_page(blocks, target->block))
            continue;
        struct heap_block *block = blocks_edit(blocks, target->block);
        TRY_ALLOC(block);
        block->verdict = target->verdict;
        block->note = last_leader(targets, target);
    }
    return NULL;
}

pk_error *mark_blocks(struct remote_memory *memory, struct heap_process *process,
                      const struct held_threads *threads, struct targets *targets, bool is_joined,
                      const char **doubt)
{
    CLEANUP(marking_deinit) struct marking marking = {memory, targets};
    marking.roots.has_unknown_blocks = is_joined || process->window;
    if (process->start.uses_libc_malloc)
        marking.libc = (struct range){process->start.libc_start, process->start.libc_end};
    TRY(targets_update(targets, &process->blocks));
    keep_unjudged(&marking, process);
    if (!is_all_reachable(&marking))
        TRY(find_reachable(&marking, process, threads));
    if (targets->with_verdict[PK_DEFINITE])
        TRY(find_lost(&marking, process, threads));
    if (memory->is_abandoned)
        return error_new("its scan was interrupted");
    if (marking.roots.stacks.has_unknown)
        *doubt = "the bounds of a thread's stack are not known, so it may have more leaks";
    else if (marking.has_unknown_heap)
        *doubt = "the bounds of malloc's heap are not known, so it may have more leaks";
    TRY(store_verdicts(targets, &process->blocks));
    /* The next scan may be of a sibling. */
    TRY_ALLOC(!process->start.parent || blocks_copy(&targets->made_from, &process->blocks));
    return NULL;
}
