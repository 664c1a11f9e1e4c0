/* The leak check: filters and suppresses the live blocks, and groups them into sites. */
#include "sources/heap/tables/leaks.h"

#include "base/buffer.h"
#include "query/verdict/verdict.h"
#include "sources/heap/tables/frames.h"

#include <signal.h>

const char *const verdict_names[PK_VERDICTS] = {"definite", "indirect", "possible", "reachable",
                                                "unsorted"};

struct suppression_target leak_target(const struct stack *stack, enum pk_verdict verdict)
{
    return (struct suppression_target){
        .kind = "leak",
        .stack = stack,
        .memcheck = MEMCHECK_LEAK,
        .leak_kind = verdict_names[verdict == PK_UNSORTED ? PK_REACHABLE : verdict]};
}

/* A line of source is one place, in whichever program it is linked. */
static pk_error *find_place(struct leak_report *report, const struct stack *stack, uint32_t *out)
{
    buffer_clear(&report->key);
    buffer_append_byte(&report->key, 0);
    for (const struct stack *at = stack_below_new(stack); at; at = at->caller) {
        const struct stack_frame *frame = at->frame;
        uint64_t offset = frame->address - (frame->module ? frame->module->bias : 0);
        uint64_t words[] = {(uintptr_t)(frame->module && !frame->line ? frame->module->path : NULL),
                            (uintptr_t)frame->function, (uintptr_t)frame->file,
                            frame->line ? frame->line : offset};
        buffer_append(&report->key, words, sizeof words);
        if (frame->line && frame->function && strcmp(frame->function, "main") == 0)
            break;
    }
    TRY(buffer_check(&report->key));
    uintptr_t place = (uintptr_t)map_get(&report->places, buffer_bytes(&report->key));
    if (!place) {
        place = report->places.count + 1;
        TRY_ALLOC(map_put(&report->places, buffer_bytes(&report->key), (void *)place));
    }
    *out = (uint32_t)place;
    return NULL;
}

static pk_error *facts_of(struct leak_report *report, const struct live_block *block,
                          struct stack_facts *out)
{
    const struct suppressions *list = report->scope.suppressions;
    size_t id = block->stack ? block->stack->id : 0;
    TRY_ALLOC(ARRAY_RESERVE(&report->facts, id + 1));
    struct stack_facts *facts = &report->facts.items[id];
    if (!facts->place || (facts->verdict != block->verdict && list && list->has_blocks)) {
        struct suppression_target target = leak_target(block->stack, block->verdict);
        facts->verdict = block->verdict;
        facts->suppression = suppressions_match(list, target.kind, block->stack)
                                 ?: suppressions_match_block(list, &target);
    }
    if (!facts->place)
        TRY(find_place(report, block->stack, &facts->place));
    *out = *facts;
    return NULL;
}

/* What a suppressed block leads to is suppressed with it, as LeakSanitizer has it. */
static pk_error *find_suppressed_leaders(struct leak_report *report, const live_block_list *blocks)
{
    for (size_t i = 0; i < blocks->count && report->by_suppression.count; i++) {
        const struct live_block *block = &blocks->items[i];
        struct stack_facts facts;
        TRY(facts_of(report, block, &facts));
        uint64_t key[] = {block->process, block->address};
        if (facts.suppression && block->verdict == PK_DEFINITE)
            TRY_ALLOC(map_put(&report->suppressed_leaders, MAP_KEY(key), facts.suppression));
    }
    return NULL;
}

static void count_in(struct heap_amount *amount, const struct live_block *block, int sign)
{
    amount->blocks += sign * (int64_t)block->weight.blocks;
    amount->bytes = (int64_t)((uint64_t)amount->bytes + (uint64_t)sign * block->weight.bytes);
}

/* NULL if memory ran out. */
static struct leak_site *site_for(struct leak_report *report, const struct live_block *block,
                                  uint32_t place)
{
    enum pk_verdict verdict = report->is_growth ? PK_UNSORTED : block->verdict;
    const char *heap = block->heap && *block->heap ? block->heap : NULL;
    uint64_t key[] = {place, verdict, (uintptr_t)heap,
                      report->scope.is_by_process ? block->process : 0};
    uintptr_t number = (uintptr_t)map_get(&report->site_numbers, MAP_KEY(key));
    if (number)
        return &report->sites.items[number - 1];
    struct leak_site site = {
        .verdict = verdict, .stack = stack_below_new(block->stack), .heap = heap};
    bool is_added = ARRAY_PUSH(&report->sites, site) &&
                    map_put(&report->site_numbers, MAP_KEY(key), (void *)report->sites.count);
    return is_added ? &report->sites.items[report->sites.count - 1] : NULL;
}

static pk_error *count_process(struct leak_report *report, struct leak_site *site,
                               const struct scanned_process *process)
{
    if (!process || site->latest == process)
        return NULL;
    site->process = site->process ? site->process : process;
    site->latest = process;
    uintptr_t key[] = {(uintptr_t)(site - report->sites.items), (uintptr_t)process};
    site->processes += !map_get(&report->site_processes, MAP_KEY(key));
    TRY_ALLOC(map_put(&report->site_processes, MAP_KEY(key), process));
    return NULL;
}

/* `process` is NULL for a block of the baseline, which counts against the rest. */
static pk_error *add_block(struct leak_report *report, const struct live_block *block,
                           struct scanned_process *process, bool is_repeat)
{
    int64_t age = process ? (int64_t)((uint64_t)process->time - (uint64_t)block->time) : 0;
    if ((!report->is_growth && block->time < report->scope.range.from) ||
        (report->least_age && age < report->least_age))
        return NULL;
    struct stack_facts facts = {0};
    TRY(facts_of(report, block, &facts));
    uint64_t leader[] = {block->process, block->leader};
    if (!facts.suppression && block->verdict == PK_INDIRECT && !report->is_growth)
        facts.suppression = map_get(&report->suppressed_leaders, MAP_KEY(leader));
    if (process && !facts.suppression)
        count_in(&process->totals[block->verdict], block, 1);
    if (is_repeat || (facts.suppression && !process))
        return NULL;
    if (facts.suppression) {
        ptrdiff_t rule = facts.suppression - report->scope.suppressions->list.items;
        count_in(&report->by_suppression.items[rule], block, 1);
        count_in(&report->suppressed, block, 1);
        return NULL;
    }
    struct leak_site *site = site_for(report, block, facts.place);
    TRY_ALLOC(site);
    count_in(&site->amount, block, process ? 1 : -1);
    count_in(&report->growth, block, process ? 1 : -1);
    site->oldest = MAX(site->oldest, age);
    TRY(count_process(report, site, process));
    if (process)
        count_in(&report->totals[block->verdict], block, 1);
    return NULL;
}

/* The copies of one allocation come together: the worst first, and among equals the original. */
static int compare_copies(const void *first, const void *second)
{
    const struct live_block *a = first, *b = second;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->verdict != b->verdict ? COMPARE(a->verdict, b->verdict) : COMPARE(a->flags, b->flags);
}

/* A copy counts only in the totals of its process. `processes` is NULL for the baseline. */
static pk_error *drop_copies(struct leak_report *report, live_block_list *blocks,
                             struct scanned_process *processes)
{
    bool has_copies = false;
    for (size_t i = 0; i < blocks->count; i++)
        has_copies |= (blocks->items[i].flags & PK_BLOCK_INHERITED) != 0;
    if (!has_copies)
        return NULL;
    ARRAY_SORT(blocks, compare_copies);
    struct live_block *last = blocks->items;
    for (const struct live_block *block = last + 1; block < blocks->items + blocks->count;
         block++) {
        if (last->time != block->time || last->address != block->address)
            *++last = *block;
        else if (processes)
            TRY(add_block(report, block, &processes[block->process], true));
    }
    blocks->count = (size_t)(last - blocks->items) + 1;
    return NULL;
}

static pk_error *add_blocks(struct leak_report *report, live_block_list *blocks,
                            struct scanned_process *processes)
{
    TRY(drop_copies(report, blocks, processes));
    for (size_t i = 0; i < blocks->count; i++) {
        const struct live_block *block = &blocks->items[i];
        TRY(add_block(report, block, processes ? &processes[block->process] : NULL, false));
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

static pk_error *group_into_sites(struct leak_report *report)
{
    struct live_blocks *live = &report->live;
    TRY(find_suppressed_leaders(report, &live->blocks));
    TRY(add_blocks(report, &live->blocks, live->processes.items));
    TRY(add_blocks(report, &live->at_baseline, NULL));

    size_t kept = 0;
    for (size_t i = 0; i < report->sites.count; i++) {
        if (report->sites.items[i].amount.blocks || report->sites.items[i].amount.bytes)
            report->sites.items[kept++] = report->sites.items[i];
    }
    report->sites.count = kept;
    ARRAY_SORT(&report->sites, compare_sites);
    for (size_t i = 0; i < live->processes.count; i++) {
        const struct pk_heap_counts *counts = &live->processes.items[i].counts;
        report->counts.allocations += counts->allocations;
        report->counts.frees += counts->frees;
        report->counts.bytes += counts->bytes;
        report->counts.peak_bytes = MAX(report->counts.peak_bytes, counts->peak_bytes);
    }
    return NULL;
}

static void deinit(void *state)
{
    struct leak_report *report = state;
    ARRAY_DEINIT(&report->sites);
    ARRAY_DEINIT(&report->by_suppression);
    ranges_deinit(&report->spans);
    live_blocks_deinit(&report->live);
    ARRAY_DEINIT(&report->facts);
    map_deinit(&report->places);
    map_deinit(&report->site_processes);
    map_deinit(&report->site_numbers);
    map_deinit(&report->suppressed_leaders);
    buffer_deinit(&report->key);
}

/* A scan repeats the command of its process, but a killed one's is only where it started. */
static bool has_killed_process(const struct reader *reader)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        for (size_t k = 0; k < trace->note_count; k++) {
            const struct trace_note *note = &trace->notes[k];
            if ((note->kind == NOTE_KILLED || note->kind == NOTE_CHILD_KILLED) &&
                note->number == SIGKILL)
                return true;
        }
    }
    return false;
}

/* The recorder's scans are enough, unless the question is about a moment at which it made none. */
static pk_error *begin(void *state, const struct reader *reader, struct check_scope scope)
{
    struct leak_report *report = state;
    struct live_blocks *live = &report->live;
    struct reader_totals totals = reader_totals(reader);
    int64_t from = MIN(MAX(totals.start, scope.range.from), totals.end);
    int64_t to = MAX(MIN(totals.end, scope.range.to), from);
    bool ends_early = to < totals.end;
    report->scope = scope;
    report->commands = reader_commands(reader);
    size_t rules = scope.suppressions ? scope.suppressions->list.count : 0;
    TRY_ALLOC(ARRAY_RESERVE(&report->by_suppression, rules));
    report->by_suppression.count = rules;
    live->pid = scope.pid;
    live->until = scope.pid ? report->scan_time : to;
    live->last = scope.pid || ends_early ? live->until : INT64_MAX;
    live->baseline = report->is_growth ? from : 0;
    live->replays = report->is_growth || ends_early ||
                    (!scope.pid && !live_blocks_find_scans(reader, &report->spans));
    uint64_t last = (uint64_t)live->last;
    bool reads_all = live->replays || (!scope.pid && has_killed_process(reader));
    if (reads_all || scope.pid)
        TRY_ALLOC(ranges_add(&report->spans,
                             (struct range){.start = reads_all ? 0 : last, .end = last + 1}));
    return NULL;
}

static const range_set *spans(const void *state)
{
    return &((const struct leak_report *)state)->spans;
}

/* Copies are dropped now and then between scans, so that memory does not grow with children. */
static pk_error *add(void *state, const struct event *event, bool is_wanted)
{
    enum {
        FEW_BLOCKS = 1 << 14
    };
    struct leak_report *report = state;
    struct live_blocks *live = &report->live;
    TRY(live_blocks_add(live, event, is_wanted));
    if (live->claimed < live->blocks.count || live->claimed < 2 * report->distinct + FEW_BLOCKS)
        return NULL;
    TRY(find_suppressed_leaders(report, &live->blocks));
    TRY(drop_copies(report, &live->blocks, live->processes.items));
    report->distinct = live->claimed = live->blocks.count;
    return NULL;
}

static pk_error *finish(struct check_run *run, bool was_interrupted)
{
    struct leak_report *report = run->state;
    const char *if_unscanned = report->scope.range.to == INT64_MAX
                                   ? "the trace ends before its scan"
                                   : "it had not yet been scanned at the time of --to";
    TRY(live_blocks_finish(&report->live, was_interrupted
                                              ? "the reading was interrupted before its scan"
                                              : if_unscanned));
    TRY(group_into_sites(report));
    run->defects = report->is_growth ? 0 : (uint64_t)leak_report_lost(report).blocks;
    run->has_seen_any = report->live.processes.count;
    return NULL;
}

static bool is_among(const struct trace_note *notes, size_t count, const char *program,
                     const char *reason)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(notes[i].program, program) == 0 && strcmp(notes[i].reason, reason) == 0)
            return true;
    }
    return false;
}

static pk_error *add_unobserved(const struct check_run *run, struct verdict *verdict)
{
    const struct leak_report *report = run->state;
    const struct live_blocks *live = &report->live;
    /* Traces before format 1.2 have these as events, with the program's name in the message. */
    for (size_t i = 0; i < live->unobserved.count; i++)
        TRY(verdict_add_unobserved(verdict, 0, "", "%s", live->unobserved.items[i]));
    /* The recorder notes a scan that it could not make, but not one that the trace lacks. */
    size_t noted = verdict->unobserved.notes.count;
    for (size_t i = 0; i < live->processes.count && !report->is_growth; i++) {
        const struct scanned_process *process = &live->processes.items[i];
        const char *reason = process->unsorted_because ?: "it was not scanned";
        if (process->totals[PK_UNSORTED].blocks &&
            !is_among(verdict->unobserved.notes.items, noted, process->name, reason))
            TRY(verdict_add_unobserved(verdict, process->pid, process->name, "%s", reason));
    }
    return NULL;
}

static const char *suppression_kind(size_t index)
{
    return index ? NULL : "leak";
}

const struct check leak_check = {
    .provider = PK_HEAP_PROVIDER,
    .property = PK_HEAP_SCANS_PROPERTY,
    .if_none_seen = "the allocations of no process were recorded",
    .needs_every_event = true,
    .suppression_kind = suppression_kind,
    .state_size = sizeof(struct leak_report),
    .deinit = deinit,
    .begin = begin,
    .spans = spans,
    .add = add,
    .finish = finish,
    .add_unobserved = add_unobserved,
};
