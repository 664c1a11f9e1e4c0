/* Filters, suppresses, counts a block that several processes inherited once, and groups. */
#include "sources/heap/tables/leaks.h"

#include "sources/heap/tables/frames.h"
#include "base/buffer.h"

const char *const verdict_names[PK_VERDICTS] = {"definite", "indirect", "possible", "reachable",
                                                "unsorted"};

/* What is worked out once for each stack. */
struct stack_facts {
    uint32_t place; /* equal for stacks that read the same, as in two runs of a program; from 1 */
    struct leak_suppression *suppression;
};

struct grouping {
    struct leak_report *report;
    ARRAY(struct stack_facts) facts; /* by stack id */
    struct map places, sites, suppressed_leaders;
    struct buffer key;
};

static void grouping_deinit(struct grouping *grouping)
{
    ARRAY_DEINIT(&grouping->facts);
    map_deinit(&grouping->places);
    map_deinit(&grouping->sites);
    map_deinit(&grouping->suppressed_leaders);
    buffer_deinit(&grouping->key);
}

void leak_report_deinit(struct leak_report *report)
{
    ARRAY_DEINIT(&report->sites);
}

static pk_error *facts_of(struct grouping *grouping, const struct stack *stack,
                          struct stack_facts *out)
{
    size_t id = stack ? stack->id : 0;
    TRY_ALLOC(ARRAY_RESERVE(&grouping->facts, id + 1));
    *out = grouping->facts.items[id];
    if (out->place)
        return NULL;
    buffer_clear(&grouping->key);
    buffer_append_byte(&grouping->key, 0);
    for (const struct stack *at = stack_below_allocator(stack); at; at = at->caller) {
        const struct stack_frame *frame = at->frame;
        uint64_t offset = frame->address - (frame->module ? frame->module->bias : 0);
        uint64_t words[] = {(uintptr_t)(frame->module ? frame->module->path : NULL),
                            (uintptr_t)frame->function, (uintptr_t)frame->file,
                            frame->line ? frame->line : offset};
        buffer_append(&grouping->key, words, sizeof words);
    }
    TRY(buffer_check(&grouping->key));
    uintptr_t place = (uintptr_t)map_get(&grouping->places, buffer_bytes(&grouping->key));
    if (!place) {
        place = grouping->places.count + 1;
        TRY_ALLOC(map_put(&grouping->places, buffer_bytes(&grouping->key), (void *)place));
    }
    *out = (struct stack_facts){(uint32_t)place,
                                leak_suppressions_match(grouping->report->suppressions, stack)};
    grouping->facts.items[id] = *out;
    return NULL;
}

/* What a suppressed block leads to is suppressed with it, as LeakSanitizer has it. */
static pk_error *find_suppressed_leaders(struct grouping *grouping, const survivor_list *blocks)
{
    for (size_t i = 0; i < blocks->count && grouping->report->suppressions->list.count; i++) {
        const struct survivor *block = &blocks->items[i];
        struct stack_facts facts;
        TRY(facts_of(grouping, block->stack, &facts));
        uint64_t key[] = {block->process, block->address};
        if (facts.suppression && block->verdict == PK_DEFINITE)
            TRY_ALLOC(map_put(&grouping->suppressed_leaders, MAP_KEY(key), facts.suppression));
    }
    return NULL;
}

static void count_in(struct heap_amount *amount, const struct survivor *block, int sign)
{
    amount->blocks += sign;
    amount->bytes = (int64_t)((uint64_t)amount->bytes + (uint64_t)sign * block->size);
}

static pk_error *site_for(struct grouping *grouping, const struct survivor *block, uint32_t place,
                          struct leak_site **out)
{
    struct leak_report *report = grouping->report;
    enum pk_verdict verdict = report->is_growth ? PK_UNSORTED : block->verdict;
    const char *heap = block->heap && *block->heap ? block->heap : NULL;
    uint64_t key[] = {place, verdict, (uintptr_t)heap};
    uintptr_t number = (uintptr_t)map_get(&grouping->sites, MAP_KEY(key));
    if (!number) {
        TRY_ALLOC(
            ARRAY_PUSH(&report->sites,
                       (struct leak_site){verdict, stack_below_allocator(block->stack), heap}));
        number = report->sites.count;
        TRY_ALLOC(map_put(&grouping->sites, MAP_KEY(key), (void *)number));
    }
    *out = &report->sites.items[number - 1];
    return NULL;
}

/* `process` is NULL for a block of the baseline, which counts against the rest. */
static pk_error *add_block(struct grouping *grouping, const struct survivor *block,
                           struct surveyed_process *process, bool is_repeat)
{
    struct leak_report *report = grouping->report;
    int64_t age = process ? (int64_t)((uint64_t)process->time - (uint64_t)block->time) : 0;
    if (block->time < report->allocated_from || (report->least_age && age < report->least_age))
        return NULL;
    struct stack_facts facts;
    TRY(facts_of(grouping, block->stack, &facts));
    uint64_t leader[] = {block->process, block->leader};
    if (!facts.suppression && block->verdict == PK_INDIRECT && !report->is_growth)
        facts.suppression = map_get(&grouping->suppressed_leaders, MAP_KEY(leader));
    if (process && !facts.suppression)
        count_in(&process->totals[block->verdict], block, 1);
    if (is_repeat || (facts.suppression && !process))
        return NULL;
    if (facts.suppression) {
        facts.suppression->blocks++;
        facts.suppression->bytes += block->size;
        count_in(&report->suppressed, block, 1);
        return NULL;
    }
    struct leak_site *site;
    TRY(site_for(grouping, block, facts.place, &site));
    count_in(&site->amount, block, process ? 1 : -1);
    count_in(&report->growth, block, process ? 1 : -1);
    site->oldest = MAX(site->oldest, age);
    site->process = site->process ? site->process : process;
    if (process)
        count_in(&report->totals[block->verdict], block, 1);
    return NULL;
}

/* The copies of one allocation come together: the worst first, and among equals the original. */
static int compare_copies(const void *first, const void *second)
{
    const struct survivor *a = first, *b = second;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->verdict != b->verdict ? COMPARE(a->verdict, b->verdict) : COMPARE(a->flags, b->flags);
}

static pk_error *add_blocks(struct grouping *grouping, survivor_list *blocks,
                            struct surveyed_process *processes)
{
    bool has_copies = false;
    for (size_t i = 0; i < blocks->count; i++)
        has_copies |= (blocks->items[i].flags & PK_BLOCK_INHERITED) != 0;
    if (has_copies)
        ARRAY_SORT(blocks, compare_copies);
    for (size_t i = 0; i < blocks->count; i++) {
        const struct survivor *block = &blocks->items[i];
        bool is_repeat =
            has_copies && i && block[-1].time == block->time && block[-1].address == block->address;
        TRY(add_block(grouping, block, processes ? &processes[block->process] : NULL, is_repeat));
    }
    return NULL;
}

static int compare_sites(const void *first, const void *second)
{
    const struct leak_site *a = first, *b = second;
    if (a->verdict != b->verdict)
        return COMPARE(a->verdict, b->verdict);
    if (a->amount.bytes != b->amount.bytes)
        return COMPARE(b->amount.bytes, a->amount.bytes);
    return COMPARE(b->oldest, a->oldest);
}

pk_error *leak_report_build(struct leak_report *report)
{
    struct survivors *survivors = report->survivors;
    CLEANUP(grouping_deinit) struct grouping grouping = {report};
    TRY(find_suppressed_leaders(&grouping, &survivors->blocks));
    TRY(add_blocks(&grouping, &survivors->blocks, survivors->processes.items));
    TRY(add_blocks(&grouping, &survivors->at_baseline, NULL));

    size_t kept = 0;
    for (size_t i = 0; i < report->sites.count; i++) {
        if (report->sites.items[i].amount.blocks || report->sites.items[i].amount.bytes)
            report->sites.items[kept++] = report->sites.items[i];
    }
    report->sites.count = kept;
    ARRAY_SORT(&report->sites, compare_sites);
    for (size_t i = 0; i < survivors->processes.count; i++) {
        const struct pk_heap_counts *counts = &survivors->processes.items[i].counts;
        report->counts.allocations += counts->allocations;
        report->counts.frees += counts->frees;
        report->counts.bytes += counts->bytes;
        report->counts.peak_bytes = MAX(report->counts.peak_bytes, counts->peak_bytes);
    }
    return NULL;
}
