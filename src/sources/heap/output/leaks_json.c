/* A leak report as JSON: one object, with a site or a process on each line. */
#include "sources/heap/output/leaks.h"

#include "output/stack.h"
#include "sources/heap/tables/frames.h"

static void put_amount(struct json *out, const char *key, struct heap_amount amount)
{
    put_object(out, key);
    put_integer(out, "blocks", amount.blocks);
    put_integer(out, "bytes", amount.bytes);
    end_object(out);
}

void leaks_put_amounts(struct json *out, const struct heap_amount totals[PK_VERDICTS])
{
    for (size_t verdict = 0; verdict < PK_VERDICTS; verdict++)
        put_amount(out, verdict_names[verdict], totals[verdict]);
}

void leaks_put_counts(struct json *out, const struct pk_heap_counts *counts)
{
    put_unsigned(out, "allocations", counts->allocations);
    put_unsigned(out, "frees", counts->frees);
    put_unsigned(out, "allocated_bytes", counts->bytes);
    put_unsigned(out, "peak_bytes", counts->peak_bytes);
}

void leaks_open_site(struct json *out, const struct leak_site *site, bool is_growth)
{
    const struct stack_frame *culprit = allocation_culprit(site->stack);
    put_object(out, NULL);
    put_text(out, "file", culprit ? culprit->file : NULL);
    put_nonzero(out, "line", culprit ? culprit->line : 0);
    put_text(out, "kind", is_growth ? "growth" : verdict_names[site->verdict]);
    put_integer(out, "blocks", site->amount.blocks);
    put_integer(out, "bytes", site->amount.bytes);
    put_integer(out, "oldest_ns", site->oldest);
    put_text(out, "heap", site->heap);
    put_stack(out, "stack", site->stack);
}

void leaks_append_json(struct buffer *buffer, const struct leak_report *report, size_t limit)
{
    struct json *out = &(struct json){.buffer = buffer};
    put_object(out, NULL);
    if (report->is_growth)
        put_amount(out, "growth", report->growth);
    put_amount(out, "suppressed", report->suppressed);
    leaks_put_amounts(out, report->totals);
    leaks_put_counts(out, &report->counts);
    put_array(out, "sites");
    for (size_t i = 0; i < MIN(report->sites.count, limit); i++) {
        out->needs_line = true;
        leaks_open_site(out, &report->sites.items[i], report->is_growth);
        end_object(out);
    }
    end_array(out);
    put_unsigned(out, "sites_left_out", report->sites.count - MIN(report->sites.count, limit));
    put_array(out, "processes");
    for (size_t i = 0; i < report->live.processes.count; i++) {
        const struct scanned_process *process = &report->live.processes.items[i];
        out->needs_line = true;
        put_object(out, NULL);
        put_unsigned(out, "pid", process->pid);
        put_text(out, "name", process->name);
        put_text(out, "unsorted_because", process->unsorted_because);
        leaks_put_amounts(out, process->totals);
        leaks_put_counts(out, &process->counts);
        end_object(out);
    }
    end_array(out);
    end_document(out);
}
