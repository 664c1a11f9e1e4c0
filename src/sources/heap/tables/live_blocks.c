/* Collects live blocks from scans or by replay. A replayed block's note says it is not wanted. */
#include "sources/heap/tables/live_blocks.h"

#include "base/text.h"

void live_blocks_deinit(struct live_blocks *live)
{
    ARRAY_DEINIT(&live->blocks);
    ARRAY_DEINIT(&live->at_baseline);
    ARRAY_DEINIT(&live->processes);
    ARRAY_DEINIT(&live->unobserved);
    heap_tracker_deinit(&live->tracker);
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

bool live_blocks_find_scans(const struct reader *reader, range_set *spans)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        size_t starts = 0, ends = 0;
        for (size_t k = 0; k < trace->property_count; k++) {
            const struct trace_property *property = &trace->properties[k];
            starts += strcmp(property->key, "recorder") == 0;
            ends += strcmp(property->key, PK_HEAP_SCANS_PROPERTY) == 0 &&
                    read_spans(property->value, spans);
        }
        /* A file may be several recordings, joined. */
        if (!ends || ends < starts || trace->damaged)
            return false;
    }
    return true;
}

static bool is_asked_for(const struct live_blocks *live, uint32_t pid)
{
    return !live->pid || pid == live->pid;
}

static pk_error *list_live(const struct heap_process *process, size_t index, live_block_list *out)
{
    struct block_walk walk = {0};
    for (const struct heap_block *block; (block = blocks_next(&process->blocks, &walk));) {
        if (block->note || (block->flags & PK_BLOCK_PROTECTED))
            continue;
        TRY_ALLOC(ARRAY_PUSH(
            out, (struct live_block){block->address, heap_weight_of(process, block), 0, block->time,
                                     (const struct stack *)block->stack, block->heap,
                                     (uint32_t)index, PK_UNSORTED, block->flags}));
    }
    return NULL;
}

static pk_error *note_baseline(struct live_blocks *live)
{
    live->baseline = 0;
    for (size_t i = 0; i < live->tracker.processes.count; i++) {
        const struct heap_process *process = live->tracker.processes.items[i];
        if (is_asked_for(live, process->pid))
            TRY(list_live(process, 0, &live->at_baseline));
    }
    return NULL;
}

static pk_error *add_without_scan(struct live_blocks *live, const struct heap_process *process,
                                  int64_t time, const char *reason)
{
    if (!is_asked_for(live, process->pid))
        return NULL;
    live->blocks.count = live->claimed;
    if (!process->is_in_exec)
        TRY(list_live(process, live->processes.count, &live->blocks));
    live->claimed = live->blocks.count;
    struct scanned_process scanned = {process->pid,
                                      process->name,
                                      time,
                                      process->is_in_exec ? PK_SCAN_AT_EXEC : PK_SCAN_AT_END,
                                      process->is_in_exec ? NULL : reason,
                                      process->counts};
    TRY_ALLOC(ARRAY_PUSH(&live->processes, scanned));
    return NULL;
}

static pk_error *on_allocated(void *context, struct heap_process *process, struct heap_block *block)
{
    struct live_blocks *live = context;
    live->window = MAX(live->window, process->window);
    block->note = !live->is_wanted;
    return NULL;
}

static pk_error *on_ended(void *context, struct heap_process *process, int64_t time)
{
    struct live_blocks *live = context;
    return live->is_in_scan ? NULL
                            : add_without_scan(live, process, time, "its end is not in the trace");
}

static pk_error *text_or_null(struct live_blocks *live, struct bytes text, const char **out)
{
    *out = NULL;
    TRY_ALLOC(!text.size || (*out = map_intern(&live->tracker.names, text)));
    return NULL;
}

static pk_error *add_block(struct live_blocks *live, const struct event *event)
{
    struct pk_heap_block payload;
    if (!HEAP_PAYLOAD(event->payload, &payload) || (payload.flags & PK_BLOCK_PROTECTED) ||
        !live->is_wanted)
        return NULL;
    int64_t time = (int64_t)((uint64_t)event->time - payload.age_ns);
    struct live_block block = {
        payload.address,
        heap_weight(live->next_window, payload.flags, MIN(payload.size, HEAP_LARGEST_BLOCK), time),
        payload.leader,
        time,
        event->stack,
        .process = (uint32_t)live->processes.count,
        .verdict = MIN(payload.verdict, PK_UNSORTED),
        .flags = payload.flags};
    TRY(text_or_null(live, heap_payload_text(event->payload, sizeof payload), &block.heap));
    TRY_ALLOC(ARRAY_PUSH(&live->blocks, block));
    return NULL;
}

static pk_error *add_scan(struct live_blocks *live, const struct event *event)
{
    struct pk_heap_inherited inherited = live->inherited;
    live->inherited = (struct pk_heap_inherited){0};
    live->next_window = 0;
    struct pk_heap_scan_result payload;
    if (!HEAP_PAYLOAD(event->payload, &payload) || !is_asked_for(live, event->pid) ||
        (payload.moment == PK_SCAN_AT_REQUEST && !(live->pid && event->time == live->until))) {
        live->blocks.count = live->claimed;
        return NULL;
    }
    struct scanned_process process = {
        event->pid, map_intern(&live->tracker.names, bytes_of_string(event->process_name)),
        event->time, payload.moment, .counts = payload.counts};
    process.totals[MIN(inherited.verdict, PK_UNSORTED)] = (struct heap_amount){
        (int64_t)MIN(inherited.blocks, HEAP_LARGEST_BLOCK), (int64_t)inherited.bytes};
    TRY(text_or_null(live, heap_payload_text(event->payload, sizeof payload),
                     &process.unsorted_because));
    TRY_ALLOC(process.name && ARRAY_PUSH(&live->processes, process));
    live->claimed = live->blocks.count;

    struct heap_process *replayed = heap_tracker_find(&live->tracker, event->pid);
    live->is_in_scan = true;
    pk_error *error = replayed ? heap_tracker_end(&live->tracker, replayed, event->time) : NULL;
    live->is_in_scan = false;
    return error;
}

static pk_error *add_unobserved(struct live_blocks *live, const struct event *event)
{
    const char *message = map_intern(&live->tracker.names, heap_payload_text(event->payload, 0));
    TRY_ALLOC(message && ARRAY_PUSH(&live->unobserved, message));
    return NULL;
}

pk_error *live_blocks_add(struct live_blocks *live, const struct event *event, bool is_wanted)
{
    if (!is_heap_event(event->type) || event->time > live->last)
        return NULL;
    if (UNLIKELY(live->baseline) && event->time > live->baseline)
        TRY(note_baseline(live));
    live->is_wanted = is_wanted;
    switch (event->type->descriptor.id) {
    case PK_HEAP_BLOCK:
        return add_block(live, event);
    case PK_HEAP_SAMPLED:
        (void)HEAP_PAYLOAD(event->payload, &live->next_window);
        live->window = MAX(live->window, live->next_window);
        return NULL;
    case PK_HEAP_INHERITED:
        (void)HEAP_PAYLOAD(event->payload, &live->inherited);
        return NULL;
    case PK_HEAP_SCAN_RESULT:
        return add_scan(live, event);
    case PK_HEAP_RESIDENT:
        if (is_asked_for(live, event->pid))
            resident_note(&live->resident, event);
        return NULL;
    case PK_HEAP_UNOBSERVED:
        return add_unobserved(live, event);
    default:
        break;
    }
    if (!live->replays)
        return NULL;
    live->tracker.observer = (struct heap_tracker_observer){live, on_allocated, NULL, on_ended};
    struct heap_event heap_event = heap_event_of(event);
    return heap_tracker_apply(&live->tracker, &heap_event);
}

pk_error *live_blocks_finish(struct live_blocks *live, const char *reason)
{
    if (live->baseline)
        TRY(note_baseline(live));
    live->blocks.count = live->claimed;
    for (size_t i = 0; i < live->tracker.processes.count; i++) {
        const struct heap_process *process = live->tracker.processes.items[i];
        if (!process->has_ended)
            TRY(add_without_scan(live, process, live->until, reason));
    }
    return NULL;
}

/* The recorder has chosen the processes that are worth a word. */
void resident_note(struct pk_heap_resident *largest, const struct event *event)
{
    struct pk_heap_resident given;
    if (HEAP_PAYLOAD(event->payload, &given) && given.peak_rss > largest->peak_rss)
        *largest = given;
}

void resident_append(struct buffer *out, const struct pk_heap_resident *largest)
{
    char resident[QUANTITY_TEXT_SIZE], heap[QUANTITY_TEXT_SIZE];
    if (largest->peak_rss)
        buffer_printf(out,
                      "A process had %s resident, but at most %s in heap blocks; --memory shows "
                      "the rest\n",
                      format_size(largest->peak_rss, resident),
                      format_size(largest->peak_bytes, heap));
}
