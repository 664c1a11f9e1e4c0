/* Writes scan results, each complete in itself, so that a report need not replay the events. */
#include "sources/heap/probe/scan_writer.h"

#include "record/command_line.h"
#include "sources/heap/probe/identity.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_TEXT = 8192,
    MOST_SPANS = 3,
    USUAL_REST = 32 << 20, /* resident beside the heap: code, stacks and pikes' own */
    /* With more, each child of a large process would cost a trace as much as that process. */
    MOST_INHERITED_LISTED = 2000
};

void scan_writer_deinit(struct scan_writer *writer)
{
    buffer_deinit(&writer->payload);
    ARRAY_DEINIT(&writer->spans);
}

static int64_t next_time(const struct scan_writer *writer)
{
    return MAX(writer->last_time, writer->recorder->writer.last_time) + 1;
}

int64_t scan_writer_now(const struct scan_writer *writer)
{
    return MAX(timeline_now(&writer->recorder->timeline).trace, next_time(writer));
}

int64_t scan_writer_drained(const struct scan_writer *writer)
{
    struct recorder *recorder = writer->recorder;
    uint64_t until = MIN(recorder->drain.merge.until, recorder->timeline.settled);
    return MAX(timeline_convert(&recorder->timeline, until), next_time(writer));
}

/* When there are too many spans, the two that are nearest become one. */
static pk_error *set_time(struct scan_writer *writer, int64_t time)
{
    range_set *spans = &writer->spans;
    writer->last_time = time;
    TRY_ALLOC(ranges_add(spans, (struct range){(uint64_t)time, (uint64_t)time + 1}));
    if (spans->count <= MOST_SPANS)
        return NULL;
    struct range gap = {0, UINT64_MAX};
    for (size_t i = 1; i < spans->count; i++) {
        if (spans->items[i].start - spans->items[i - 1].end < gap.end - gap.start)
            gap = (struct range){spans->items[i - 1].end, spans->items[i].start};
    }
    TRY_ALLOC(ranges_add(spans, gap));
    return NULL;
}

static pk_error *put(struct scan_writer *writer, enum pk_heap_event id, struct origin *origin,
                     uint32_t stack, struct bytes fixed, const char *text)
{
    static const struct pikes_event events[] = {PK_EACH_HEAP_EVENT_OF_RECORDER(PK_AS_EVENT)};
    TRY(writer_own_type(&writer->recorder->writer, PK_HEAP_PROVIDER, &events[id],
                        &writer->types[id]));
    buffer_clear(&writer->payload);
    buffer_append(&writer->payload, fixed.data, fixed.size);
    buffer_append(&writer->payload, text, text ? strnlen(text, LONGEST_TEXT) : 0);
    if (id == PK_HEAP_BLOCK || id == PK_HEAP_SCAN_RESULT)
        buffer_append_byte(&writer->payload, 0);
    TRY(buffer_check(&writer->payload));
    struct outgoing_event event = {writer->last_time, writer->types[id], origin,
                                   .payload = buffer_bytes(&writer->payload), .stack = stack};
    return writer_event(&writer->recorder->writer, &event);
}

static void set_thread(struct origin *origin, uint32_t tid)
{
    if (origin->tid != tid)
        origin->place = (struct chunk_place){0};
    origin->tid = tid;
}

static bool is_plainly_inherited(const struct heap_block *block, bool is_sorted)
{
    return (block->flags & PK_BLOCK_INHERITED) && !(block->flags & PK_BLOCK_PROTECTED) &&
           (!is_sorted || block->verdict == PK_REACHABLE);
}

/* A scan leaves only reachable blocks on inherited pages, but some of those may be protected. */
static struct block_walk walk_past_plainly_inherited(const struct heap_process *process)
{
    return (struct block_walk){.skips_inherited_pages = !process->has_protected};
}

static struct pk_heap_inherited sum_inherited(const struct heap_process *process, bool is_sorted)
{
    struct heap_weight all = heap_weight_of_table(process);
    struct pk_heap_inherited sum = {all.blocks, all.bytes, is_sorted ? PK_REACHABLE : PK_UNSORTED};
    struct block_walk walk = walk_past_plainly_inherited(process);
    for (const struct heap_block *block; (block = blocks_next(&process->blocks, &walk));) {
        if (!is_plainly_inherited(block, is_sorted)) {
            sum.blocks -= heap_weight_of(process, block).blocks;
            sum.bytes -= heap_weight_of(process, block).bytes;
        }
    }
    return sum;
}

static pk_error *put_resident(struct scan_writer *writer, const struct heap_process *process,
                              struct origin *origin)
{
    const struct pk_pool_shape *shape = &writer->recorder->pool.view->shape;
    struct pk_heap_resident resident = {.peak_rss = identity_peak_rss(identity_find(process)),
                                        .peak_bytes =
                                            MAX(process->counts.peak_bytes, process->live_bytes)};
    uint64_t usual = 2 * resident.peak_bytes + USUAL_REST + pk_pool_bytes(shape);
    if (resident.peak_rss <= usual + 2 * (uint64_t)writer->window)
        return NULL;
    writer->largest = resident.peak_rss > writer->largest.peak_rss ? resident : writer->largest;
    return put(writer, PK_HEAP_RESIDENT, origin, 0, MAP_KEY(resident), NULL);
}

static pk_error *put_sampled(struct scan_writer *writer, struct origin *origin)
{
    return writer->window ? put(writer, PK_HEAP_SAMPLED, origin, 0, MAP_KEY(writer->window), NULL)
                          : NULL;
}

pk_error *scan_writer_put(struct scan_writer *writer, const struct heap_process *process,
                          int64_t time, enum pk_scan_moment moment, const char *unsorted_because)
{
    TRY(set_time(writer, time));
    struct origin origin = {process->pid};
    snprintf(origin.process_name, sizeof origin.process_name, "%s", process->name);
    struct pk_heap_inherited inherited = sum_inherited(process, !unsorted_because);
    bool is_summed = moment != PK_SCAN_AT_REQUEST && inherited.blocks > MOST_INHERITED_LISTED;
    set_thread(&origin, process->pid);
    if (!process->has_ended)
        TRY(recorder_repeat_command(writer->recorder, &origin, time));
    if (moment != PK_SCAN_AT_EXEC && !process->has_ended)
        TRY(put_resident(writer, process, &origin));
    TRY(put_sampled(writer, &origin));
    if (is_summed)
        TRY(put(writer, PK_HEAP_INHERITED, &origin, 0, MAP_KEY(inherited), NULL));
    struct block_walk walk =
        is_summed ? walk_past_plainly_inherited(process) : (struct block_walk){0};
    for (const struct heap_block *block; (block = blocks_next(&process->blocks, &walk));) {
        if (is_summed && is_plainly_inherited(block, !unsorted_because))
            continue;
        struct pk_heap_block payload = {
            block->address,
            block->size,
            (uint64_t)MAX(writer->last_time - block->time, 0),
            unsorted_because || block->verdict != PK_INDIRECT ? 0 : block->note,
            unsorted_because ? PK_UNSORTED : block->verdict,
            block->flags};
        set_thread(&origin, block->tid);
        TRY(put(writer, PK_HEAP_BLOCK, &origin, (uint32_t)block->stack, MAP_KEY(payload),
                block->heap));
    }
    struct pk_heap_scan_result payload = {process->counts, moment};
    set_thread(&origin, process->pid);
    writer->last_origin = origin;
    writer->last_origin.place = (struct chunk_place){0};
    return put(writer, PK_HEAP_SCAN_RESULT, &origin, 0, MAP_KEY(payload), unsorted_because);
}

/* With what else a report of it should say. They come from the process that ended last. */
static pk_error *put_peak(struct scan_writer *writer, const struct heap_peak *peak)
{
    writer->last_time = scan_writer_now(writer);
    struct origin *origin = &writer->last_origin;
    TRY(put_sampled(writer, origin));
    if (writer->largest.peak_rss)
        TRY(put(writer, PK_HEAP_RESIDENT, origin, 0, MAP_KEY(writer->largest), NULL));
    for (uint32_t stack = 0; stack < peak->stacks.capacity; stack++) {
        struct pk_heap_peak share = peak_share_of(peak, stack);
        if (share.blocks)
            TRY(put(writer, PK_HEAP_PEAK, origin, stack, MAP_KEY(share), NULL));
    }
    char time[24];
    snprintf(time, sizeof time, "%" PRId64, writer->last_time);
    return writer_session(&writer->recorder->writer, writer->last_time,
                          &(struct trace_property){PK_HEAP_PEAK_PROPERTY, time}, 1);
}

pk_error *scan_writer_finish(struct scan_writer *writer, const struct heap_peak *peak)
{
    if (peak && peak->peak_bytes)
        TRY(put_peak(writer, peak));
    AUTO_BUFFER struct buffer value = {0};
    for (size_t i = 0; i < writer->spans.count; i++)
        buffer_printf(&value, "%s%" PRIu64 "-%" PRIu64, i ? " " : "", writer->spans.items[i].start,
                      writer->spans.items[i].end - 1);
    struct trace_property property = {PK_HEAP_SCANS_PROPERTY, buffer_string(&value)};
    TRY(buffer_check(&value));
    return writer_session(&writer->recorder->writer, scan_writer_now(writer), &property, 1);
}
