/* One object, with a site or a process on each line. */
#include "output/dump/format.h"
#include "sources/heap/output/leaks.h"

#include "sources/heap/tables/frames.h"

#include <inttypes.h>

static void append_amount(struct buffer *out, const char *name, struct heap_amount amount)
{
    buffer_printf(out, "\"%s\":{\"blocks\":%" PRId64 ",\"bytes\":%" PRId64 "},", name,
                  amount.blocks, amount.bytes);
}

static void append_totals(struct buffer *out, const struct heap_amount totals[PK_VERDICTS],
                          const struct pk_heap_counts *counts)
{
    for (size_t verdict = 0; verdict < PK_VERDICTS; verdict++)
        append_amount(out, verdict_names[verdict], totals[verdict]);
    buffer_printf(out,
                  "\"allocations\":%" PRIu64 ",\"frees\":%" PRIu64 ",\"allocated_bytes\":%" PRIu64
                  ",\"peak_bytes\":%" PRIu64,
                  counts->allocations, counts->frees, counts->bytes, counts->peak_bytes);
}

static void append_site(struct buffer *out, const struct leak_site *site, bool is_growth)
{
    const struct stack_frame *culprit = stack_culprit(site->stack);
    buffer_append_string(out, "{\"file\":");
    escape_json_string(out, culprit ? culprit->file : NULL);
    if (culprit && culprit->line)
        buffer_printf(out, ",\"line\":%u", culprit->line);
    else
        buffer_append_string(out, ",\"line\":null");
    buffer_printf(out,
                  ",\"kind\":\"%s\",\"blocks\":%" PRId64 ",\"bytes\":%" PRId64
                  ",\"oldest_ns\":%" PRId64 ",\"heap\":",
                  is_growth ? "growth" : verdict_names[site->verdict], site->amount.blocks,
                  site->amount.bytes, site->oldest);
    escape_json_string(out, site->heap);
    buffer_append_string(out, ",\"stack\":");
    json_append_stack(out, &(struct event){.stack = site->stack});
    buffer_append_byte(out, '}');
}

static void append_process(struct buffer *out, const struct surveyed_process *process)
{
    buffer_printf(out, "{\"pid\":%u,\"name\":", process->pid);
    escape_json_string(out, process->name);
    buffer_append_string(out, ",\"unsorted_because\":");
    escape_json_string(out, process->unsorted_because);
    buffer_append_byte(out, ',');
    append_totals(out, process->totals, &process->counts);
    buffer_append_byte(out, '}');
}

void leaks_append_json(struct buffer *out, const struct leak_report *report, size_t limit)
{
    const struct survivors *survivors = &report->survivors;
    buffer_append_byte(out, '{');
    if (report->is_growth)
        append_amount(out, "growth", report->growth);
    append_amount(out, "suppressed", report->suppressed);
    append_totals(out, report->totals, &report->counts);
    buffer_append_string(out, ",\n\"sites\":[");
    for (size_t i = 0; i < MIN(report->sites.count, limit); i++) {
        buffer_append_string(out, i ? ",\n" : "\n");
        append_site(out, &report->sites.items[i], report->is_growth);
    }
    buffer_printf(out, "],\n\"sites_left_out\":%zu,\"processes\":[",
                  report->sites.count - MIN(report->sites.count, limit));
    for (size_t i = 0; i < survivors->processes.count; i++) {
        buffer_append_string(out, i ? ",\n" : "\n");
        append_process(out, &survivors->processes.items[i]);
    }
    buffer_append_string(out, "]}\n");
}
