/*
 * A block is reachable through a chain of pointers to the starts of blocks, and possibly lost if
 * each chain has one into the middle, or a disguised one. Of the rest, the oldest in each cycle and
 * those that nothing points to are definitely lost, and what they lead to is indirectly lost.
 */
#include "sources/heap/probe/mark.h"

#include "sources/heap/probe/disguised.h"
#include "sources/heap/probe/interior.h"

enum {
    WORD = sizeof(uint64_t),
    GLIBC_ALIGNMENT = 16,
    GLIBC_OVERLAP = 8, /* a chunk's header starts in the last word of the block before it */
    /* A request to io_uring has its own data, and perhaps a buffer that nothing else points to. */
    BLOCKS_PER_REQUEST = 2,
};

struct marking {
    struct remote_memory *memory;
    struct targets targets;
    struct roots roots;
    struct range libc;     /* empty unless its malloc is in use */
    bool is_certain;       /* the words being read are themselves reachable */
    struct target *leader; /* the lost block whose descendants are being found, or NULL */
};

static void marking_deinit(struct marking *marking)
{
    targets_deinit(&marking->targets);
    roots_deinit(&marking->roots);
}

static bool is_all_reachable(const struct marking *marking)
{
    return marking->targets.with_verdict[PK_REACHABLE] == marking->targets.count;
}

static void reach(struct marking *marking, struct target *target, uint64_t pointer)
{
    bool is_unreached = target->verdict == PK_DEFINITE;
    if (marking->leader) {
        if (is_unreached && target != marking->leader) {
            target->leader = marking->leader;
            targets_set_verdict(&marking->targets, target, PK_INDIRECT);
        }
    } else if (target->verdict != PK_REACHABLE && marking->is_certain &&
               (pointer == target->range.start ||
                interior_pointer_holds(marking->memory, target->range, pointer))) {
        targets_set_verdict(&marking->targets, target, PK_REACHABLE);
    } else if (is_unreached) {
        targets_set_verdict(&marking->targets, target, PK_POSSIBLE);
    }
}

static bool is_chunk_pointer(const struct marking *marking, uint64_t place,
                             const struct target *target, uint64_t pointer)
{
    return place >= marking->libc.start && place < marking->libc.end &&
           pointer % GLIBC_ALIGNMENT == 0 && pointer != target->range.start &&
           target->range.end - pointer <= GLIBC_OVERLAP;
}

static void read_words(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    struct marking *marking = context;
    struct range span = marking->targets.span;
    for (size_t i = -address % WORD; i + WORD <= size; i += WORD) {
        uint64_t word = load_u64(bytes + i);
        if (word - span.start >= span.end - span.start)
            continue;
        for (enum target_kind kind = 0; kind < TARGET_KINDS; kind++) {
            struct target *target = targets_find_before(&marking->targets, kind, word);
            if (target && word < target->range.end &&
                !is_chunk_pointer(marking, address + i, target, word))
                reach(marking, target, word);
        }
    }
}

static void read_pending(struct marking *marking)
{
    for (const struct target *target;
         !is_all_reachable(marking) && (target = targets_take_pending(&marking->targets));) {
        marking->is_certain = target->verdict == PK_REACHABLE;
        targets_visit(&marking->targets, target, marking->memory, read_words, marking);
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
    unsigned kept = PK_BLOCK_PROTECTED | (process->start.had_threads ? PK_BLOCK_INHERITED : 0);
    for (size_t i = 0; i < marking->targets.count; i++) {
        if (marking->targets.all[i].block->flags & kept)
            targets_set_verdict(&marking->targets, &marking->targets.all[i], PK_REACHABLE);
    }
}

static pk_error *remove_blocks(struct marking *marking)
{
    range_set *ranges = &marking->roots.ranges;
    uint64_t next_root = 0;
    for (size_t i = 0; i < marking->targets.count; i++) {
        struct range range = marking->targets.all[i].range;
        if (range.end <= next_root && i < marking->targets.pooled_from)
            continue;
        TRY_ALLOC(ranges_remove(ranges, range));
        size_t next = ranges_search(ranges, range.end);
        next_root = next < ranges->count ? ranges->items[next].start : UINT64_MAX;
    }
    return NULL;
}

static pk_error *find_reachable(struct marking *marking, const struct heap_process *process,
                                const struct held_threads *threads)
{
    TRY(roots_find(&marking->roots, marking->memory, process, threads));
    TRY(remove_blocks(marking));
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

static int compare_ages(const void *first, const void *second)
{
    const struct target *a = *(struct target *const *)first, *b = *(struct target *const *)second;
    return a->block->time != b->block->time ? COMPARE(a->block->time, b->block->time)
                                            : COMPARE(a->range.start, b->range.start);
}

static pk_error *find_indirect(struct marking *marking)
{
    struct targets *targets = &marking->targets;
    ARRAY(struct target *) lost = {0};
    TRY_ALLOC(lost.items = calloc(targets->with_verdict[PK_DEFINITE] + 1, sizeof *lost.items));
    for (size_t i = 0; i < targets->count; i++) {
        if (targets->all[i].verdict == PK_DEFINITE)
            lost.items[lost.count++] = &targets->all[i];
    }
    ARRAY_SORT(&lost, compare_ages);
    for (size_t i = 0; i < lost.count; i++) {
        if (lost.items[i]->verdict != PK_DEFINITE)
            continue;
        marking->leader = lost.items[i];
        targets_set_verdict(targets, marking->leader, PK_DEFINITE);
        read_pending(marking);
    }
    ARRAY_DEINIT(&lost);
    return NULL;
}

static pk_error *find_lost(struct marking *marking, const struct heap_process *process,
                           const struct held_threads *threads)
{
    struct targets *targets = &marking->targets;
    uint64_t hidden_requests;
    TRY(disguised_pointers_follow(targets, &marking->roots, marking->memory, process, threads,
                                  &hidden_requests));
    TRY(find_indirect(marking));
    if (targets->with_verdict[PK_DEFINITE] > hidden_requests * BLOCKS_PER_REQUEST)
        return NULL;
    for (struct target *target = targets->all; target < targets->all + targets->count; target++) {
        target->verdict = MAX(target->verdict, PK_POSSIBLE);
        target->leader = NULL;
    }
    return NULL;
}

/* A leader may itself have been reached from a later one. The path is shortened on the way. */
static uint64_t last_leader(struct target *target)
{
    struct target *last = target;
    while (last->leader)
        last = last->leader;
    for (struct target *at = target, *next; (next = at->leader); at = next)
        at->leader = last;
    return last == target ? 0 : last->range.start;
}

pk_error *mark_blocks(struct remote_memory *memory, struct heap_process *process,
                      const struct held_threads *threads)
{
    CLEANUP(marking_deinit) struct marking marking = {memory};
    if (process->start.uses_libc_malloc)
        marking.libc = (struct range){process->start.libc_start, process->start.libc_end};
    TRY(targets_init(&marking.targets, process));
    keep_unjudged(&marking, process);
    if (!is_all_reachable(&marking))
        TRY(find_reachable(&marking, process, threads));
    if (marking.targets.with_verdict[PK_DEFINITE])
        TRY(find_lost(&marking, process, threads));
    if (memory->is_abandoned)
        return error_new("its scan was interrupted");
    for (size_t i = 0; i < marking.targets.count; i++) {
        struct target *target = &marking.targets.all[i];
        target->block->verdict = target->verdict;
        target->block->note = last_leader(target);
    }
    return NULL;
}
