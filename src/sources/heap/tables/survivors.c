/* A block's note in the ledger says that it is not wanted. */
#include "sources/heap/tables/survivors.h"

void survivors_deinit(struct survivors *survivors)
{
    ARRAY_DEINIT(&survivors->blocks);
    ARRAY_DEINIT(&survivors->at_baseline);
    ARRAY_DEINIT(&survivors->processes);
    ARRAY_DEINIT(&survivors->unobserved);
    heap_ledger_deinit(&survivors->ledger);
}

static bool read_spans(const char *text, range_set *spans)
{
    for (char *end; *text; text = end) {
        struct range span = {strtoull(text, &end, 10)};
        if (*end != '-')
            return false;
        span.end = strtoull(end + 1, &end, 10) + 1;
        if (span.end > INT64_MAX || !ranges_add(spans, span))
            return false;
    }
    return true;
}

bool survivors_find_censuses(const struct reader *reader, range_set *spans)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        size_t starts = 0, ends = 0;
        for (size_t k = 0; k < trace->property_count; k++) {
            const struct trace_property *property = &trace->properties[k];
            starts += strcmp(property->key, "recorder") == 0;
            ends += strcmp(property->key, PK_HEAP_CENSUS_PROPERTY) == 0 &&
                    read_spans(property->value, spans);
        }
        /* A file may be several recordings, joined. */
        if (!ends || ends < starts || trace->damaged)
            return false;
    }
    return true;
}

static bool is_asked_for(const struct survivors *survivors, uint32_t pid)
{
    return !survivors->pid || pid == survivors->pid;
}

static pk_error *list_live(const struct heap_process *process, size_t index, survivor_list *out)
{
    size_t position = 0;
    for (const struct heap_block *block; (block = blocks_next(&process->blocks, &position));) {
        if (block->note || (block->flags & PK_BLOCK_PROTECTED))
            continue;
        TRY_ALLOC(ARRAY_PUSH(out, (struct survivor){block->address, block->size, 0, block->time,
                                                    (const struct stack *)block->stack, block->heap,
                                                    (uint32_t)index, PK_UNSORTED, block->flags}));
    }
    return NULL;
}

static pk_error *note_baseline(struct survivors *survivors)
{
    survivors->baseline = 0;
    for (size_t i = 0; i < survivors->ledger.processes.count; i++) {
        const struct heap_process *process = survivors->ledger.processes.items[i];
        if (is_asked_for(survivors, process->pid))
            TRY(list_live(process, 0, &survivors->at_baseline));
    }
    return NULL;
}

static pk_error *add_without_census(struct survivors *survivors, const struct heap_process *process,
                                    int64_t time, const char *reason)
{
    if (!is_asked_for(survivors, process->pid))
        return NULL;
    survivors->blocks.count = survivors->claimed;
    if (!process->is_in_exec)
        TRY(list_live(process, survivors->processes.count, &survivors->blocks));
    survivors->claimed = survivors->blocks.count;
    struct surveyed_process surveyed = {process->pid,
                                        process->name,
                                        time,
                                        process->is_in_exec ? PK_CENSUS_EXEC : PK_CENSUS_END,
                                        process->is_in_exec ? NULL : reason,
                                        process->counts};
    TRY_ALLOC(ARRAY_PUSH(&survivors->processes, surveyed));
    return NULL;
}

static pk_error *on_allocated(void *context, struct heap_process *process, struct heap_block *block)
{
    (void)process;
    const struct survivors *survivors = context;
    block->note = !survivors->is_wanted;
    return NULL;
}

static pk_error *on_ended(void *context, struct heap_process *process, int64_t time)
{
    struct survivors *survivors = context;
    return survivors->is_in_census
               ? NULL
               : add_without_census(survivors, process, time, "its end is not in the trace");
}

static pk_error *text_or_null(struct survivors *survivors, struct bytes text, const char **out)
{
    *out = NULL;
    TRY_ALLOC(!text.size || (*out = heap_ledger_name(&survivors->ledger, text)));
    return NULL;
}

static pk_error *add_block(struct survivors *survivors, const struct event *event)
{
    struct pk_heap_block payload;
    if (!HEAP_PAYLOAD(event->payload, &payload) || (payload.flags & PK_BLOCK_PROTECTED) ||
        !survivors->is_wanted)
        return NULL;
    struct survivor block = {payload.address,
                             MIN(payload.size, HEAP_LARGEST_BLOCK),
                             payload.leader,
                             (int64_t)((uint64_t)event->time - payload.age_ns),
                             event->stack,
                             .process = (uint32_t)survivors->processes.count,
                             .verdict = MIN(payload.verdict, PK_UNSORTED),
                             .flags = payload.flags};
    TRY(text_or_null(survivors, heap_payload_text(event->payload, sizeof payload), &block.heap));
    TRY_ALLOC(ARRAY_PUSH(&survivors->blocks, block));
    return NULL;
}

static pk_error *add_census(struct survivors *survivors, const struct event *event)
{
    struct pk_heap_inherited inherited = survivors->inherited;
    survivors->inherited = (struct pk_heap_inherited){0};
    struct pk_heap_census payload;
    if (!HEAP_PAYLOAD(event->payload, &payload) || !is_asked_for(survivors, event->pid) ||
        (payload.moment == PK_CENSUS_REQUEST &&
         !(survivors->pid && event->time == survivors->until))) {
        survivors->blocks.count = survivors->claimed;
        return NULL;
    }
    struct surveyed_process process = {
        event->pid, heap_ledger_name(&survivors->ledger, bytes_of_string(event->process_name)),
        event->time, payload.moment, .counts = payload.counts};
    process.totals[MIN(inherited.verdict, PK_UNSORTED)] =
        (struct heap_amount){(int64_t)MIN(inherited.blocks, UINT32_MAX), (int64_t)inherited.bytes};
    TRY(text_or_null(survivors, heap_payload_text(event->payload, sizeof payload),
                     &process.unsorted_because));
    TRY_ALLOC(process.name && ARRAY_PUSH(&survivors->processes, process));
    survivors->claimed = survivors->blocks.count;

    struct heap_process *replayed = heap_ledger_find(&survivors->ledger, event->pid);
    survivors->is_in_census = true;
    pk_error *error = replayed ? heap_ledger_end(&survivors->ledger, replayed, event->time) : NULL;
    survivors->is_in_census = false;
    return error;
}

static pk_error *add_unobserved(struct survivors *survivors, const struct event *event)
{
    const char *message =
        heap_ledger_name(&survivors->ledger, heap_payload_text(event->payload, 0));
    TRY_ALLOC(message && ARRAY_PUSH(&survivors->unobserved, message));
    return NULL;
}

pk_error *survivors_add(struct survivors *survivors, const struct event *event, bool is_wanted)
{
    if (!is_heap_event(event->type) || event->time > survivors->last)
        return NULL;
    if (UNLIKELY(survivors->baseline) && event->time > survivors->baseline)
        TRY(note_baseline(survivors));
    survivors->is_wanted = is_wanted;
    switch (event->type->descriptor.id) {
    case PK_HEAP_BLOCK:
        return add_block(survivors, event);
    case PK_HEAP_INHERITED:
        (void)HEAP_PAYLOAD(event->payload, &survivors->inherited);
        return NULL;
    case PK_HEAP_CENSUS:
        return add_census(survivors, event);
    case PK_HEAP_UNOBSERVED:
        return add_unobserved(survivors, event);
    default:
        break;
    }
    if (!survivors->replays)
        return NULL;
    survivors->ledger.observer =
        (struct heap_ledger_observer){survivors, on_allocated, NULL, on_ended};
    struct heap_event heap_event = heap_event_of(event);
    return heap_ledger_apply(&survivors->ledger, &heap_event);
}

pk_error *survivors_finish(struct survivors *survivors, const char *reason)
{
    if (survivors->baseline)
        TRY(note_baseline(survivors));
    survivors->blocks.count = survivors->claimed;
    for (size_t i = 0; i < survivors->ledger.processes.count; i++) {
        const struct heap_process *process = survivors->ledger.processes.items[i];
        if (!process->has_ended)
            TRY(add_without_census(survivors, process, survivors->until, reason));
    }
    return NULL;
}
