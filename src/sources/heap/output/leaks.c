/* The leak report as text and as rows of JSON. A site starts as a compiler's message does. */
#include "sources/heap/tables/leaks.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "output/stack.h"
#include "output/verdict/baseline.h"
#include "sources/heap/tables/frames.h"
#include "trace/commands.h"

#include <inttypes.h>

enum {
    MOST_FRAMES = 32,
    USUAL_SITES = 50,
    LISTED_SUPPRESSIONS = 10
};

static const char *const verdict_words[PK_VERDICTS] = {
    "definitely lost", "indirectly lost", "possibly lost", "still reachable", "live, unsorted"};

static void append_count(struct buffer *out, uint64_t count, const char *noun)
{
    char text[QUANTITY_TEXT_SIZE];
    buffer_printf(out, "%s %s%s", format_count(count, text), noun, count == 1 ? "" : "s");
}

static void append_change(struct buffer *out, int64_t count, const char *noun, bool has_sign)
{
    buffer_append_string(out, count < 0 ? "-" : has_sign ? "+" : "");
    append_count(out, count < 0 ? -(uint64_t)count : (uint64_t)count, noun);
}

static void append_amount(struct buffer *out, struct heap_amount amount, bool has_sign)
{
    append_change(out, amount.bytes, "byte", has_sign);
    buffer_append_string(out, " in ");
    append_change(out, amount.blocks, "block", has_sign);
}

/* NULL if it is not known. */
static const char *command_of(const struct leak_report *report,
                              const struct scanned_process *process)
{
    return process ? commands_find(report->commands, process->pid, process->time) : NULL;
}

static void append_estimate(struct buffer *out, const struct leak_report *report,
                            struct heap_amount amount, bool has_sign)
{
    buffer_append_string(out, report->live.window ? "about " : "");
    append_amount(out, amount, has_sign);
}

static struct heap_amount total_of(const struct defect *row)
{
    return (struct heap_amount){.blocks = (int64_t)row->total_count,
                                .bytes = (int64_t)row->total_bytes};
}

static void append_processes(struct buffer *out, const struct leak_site *site)
{
    terminal_printf(out, ", in %s (%u)", site->process->name, site->process->pid);
    if (site->processes > 1)
        buffer_printf(out, " and %s other process%s",
                      format_count(site->processes - 1, (char[QUANTITY_TEXT_SIZE]){0}),
                      site->processes == 2 ? "" : "es");
}

/* `row` may be NULL. */
static void append_site(struct buffer *out, const struct leak_report *report,
                        const struct leak_site *site, const struct defect *row)
{
    const struct stack_frame *culprit = allocation_culprit(site->stack);
    if (culprit)
        frame_append_location(out, culprit);
    buffer_append_string(out, culprit ? ": " : "no stack: ");
    bool has_grown = report->layout.is_joined && site->verdict == PK_REACHABLE;
    append_estimate(out, report, row ? total_of(row) : site->amount,
                    report->is_growth || has_grown);
    if (!report->is_growth)
        buffer_printf(out, " %s", verdict_words[site->verdict]);
    if (site->heap) {
        terminal_printf(out, ", of the heap %s", site->heap);
    }
    if (report->layout.shows_ages)
        buffer_printf(out, ", up to %.3f s old", (double)site->oldest / NS_PER_SECOND);
    if (site->process && report->live.processes.count > 1)
        append_processes(out, site);
    buffer_append_byte(out, '\n');
    stack_append_lines(out, site->stack, STYLE_COMPILER, MOST_FRAMES);
    if (report->live.processes.count > 1)
        defect_append_command(out, command_of(report, site->process));
    defect_append_others(out, row);
    buffer_append_byte(out, '\n');
}

static void append_sites(struct buffer *out, const struct leak_report *report,
                         const struct defect *rows)
{
    size_t count = 0, limit = report->layout.limit ?: USUAL_SITES;
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct leak_site *site = &report->sites.items[i];
        if (rows && (rows[i].is_known || rows[i].is_folded))
            continue;
        if (leaks_layout_shows(report->layout, site->verdict) && count++ < limit)
            append_site(out, report, site, rows ? &rows[i] : NULL);
    }
    if (count > limit) {
        append_count(out, count - limit, "more site");
        buffer_append_string(out, "; --limit 0 shows all\n\n");
    }
}

static void append_total(struct buffer *out, const char *name, struct heap_amount amount,
                         bool has_sign)
{
    buffer_printf(out, "%16s: ", name);
    append_amount(out, amount, has_sign);
    buffer_append_byte(out, '\n');
}

static void append_suppressed(struct buffer *out, const struct leak_report *report)
{
    size_t count = 0;
    for (size_t i = 0; i < report->by_suppression.count; i++)
        count += report->by_suppression.items[i].blocks != 0;
    if (count > LISTED_SUPPRESSIONS && !report->layout.limit) {
        buffer_printf(out, "%16s: ", "suppressed");
        append_amount(out, report->suppressed, false);
        buffer_append_string(out, " by ");
        append_count(out, count, "suppression");
        buffer_append_string(out, "; --limit 0 lists them\n");
        return;
    }
    for (size_t i = 0; i < report->by_suppression.count; i++) {
        const struct suppression *used = &report->scope.suppressions->list.items[i];
        if (!report->by_suppression.items[i].blocks)
            continue;
        buffer_printf(out, "%16s: ", "suppressed");
        append_amount(out, report->by_suppression.items[i], false);
        terminal_printf(out, used->block ? " by %s: %s\n" : " by %s:%s\n", used->kind,
                        used->pattern);
    }
}

static void append_totals(struct buffer *out, const struct leak_report *report)
{
    bool has_sorted = false, has_unsorted = false;
    for (size_t i = 0; i < report->live.processes.count; i++) {
        const struct scanned_process *process = &report->live.processes.items[i];
        has_unsorted |= process->unsorted_because != NULL;
        has_sorted |= !process->unsorted_because && process->moment != PK_SCAN_AT_EXEC;
    }
    for (size_t verdict = 0; verdict < PK_VERDICTS && !report->is_growth; verdict++) {
        if (verdict == PK_UNSORTED ? has_unsorted : has_sorted)
            append_total(out, verdict_words[verdict], report->totals[verdict], false);
    }
    if (report->is_growth)
        append_total(out, "growth", report->growth, true);
    append_suppressed(out, report);
    char peak[QUANTITY_TEXT_SIZE];
    buffer_printf(out, "%16s: ", "in all");
    append_count(out, report->counts.allocations, "allocation");
    buffer_append_string(out, " of ");
    append_count(out, report->counts.bytes, "byte");
    buffer_append_string(out, ", ");
    append_count(out, report->counts.frees, "free");
    buffer_printf(out, ", a peak of %s\n", format_size(report->counts.peak_bytes, peak));
}

static void append_text(struct buffer *out, const void *state, const struct defect *rows)
{
    const struct leak_report *report = state;
    append_sites(out, report, rows);
    append_totals(out, report);
    if (report->live.window) {
        heap_append_sampling(out, report->live.window);
        buffer_append_string(out,
                             ".\nA block that any other still points to counts as reachable.\n");
    }
    resident_append(out, &report->live.resident);
    if (report->layout.is_joined)
        buffer_append_string(out, "Only blocks from after the join are counted. The reachable ones "
                                  "are what has grown, or replaced older blocks.\n");
    if (report->totals[PK_UNSORTED].blocks && !report->is_growth)
        buffer_printf(out, "Unsorted blocks were not scanned, and need not be leaks%s.\n",
                      report->layout.shows_unsorted ? "" : "; --reachable lists them");
}

static void append_summary(struct buffer *out, const void *report)
{
    append_estimate(out, report, leak_report_lost(report), false);
    buffer_append_string(out, " leaked");
}

static struct defect_rule rule(size_t verdict)
{
    static const struct defect_rule rules[PK_VERDICTS] = {
        [PK_DEFINITE] = {"definite-leak", "Nothing points to a block",
                         "The block was allocated here, and its last pointer was lost. Free it on "
                         "every path, or have its owner do so."},
        [PK_INDIRECT] = {"indirect-leak", "Only lost blocks point to a block",
                         "Fix the definite leak that holds this block first, and see that freeing "
                         "that one frees its parts."},
        [PK_POSSIBLE] = {"possible-leak", "Pointers lead only into the middle of a block",
                         "This is no leak if the program keeps such a pointer on purpose. If not, "
                         "free the block."},
    };
    return rules[verdict];
}

static struct defect defect_of(const struct stack *stack, enum pk_verdict verdict, uint64_t blocks,
                               uint64_t bytes)
{
    return (struct defect){.rule = rule(verdict).id,
                           .is_doubtful = verdict == PK_POSSIBLE,
                           .target = leak_target(stack, verdict),
                           .size = blocks ? bytes / blocks : 0,
                           .count = blocks,
                           .bytes = bytes,
                           .stacks = {{"allocated", stack}}};
}

static bool describe(const void *state, size_t row, struct defect *out)
{
    const struct leak_report *report = state;
    if (row == report->sites.count)
        return false;
    const struct leak_site *site = &report->sites.items[row];
    *out = defect_of(site->stack, site->verdict, (uint64_t)site->amount.blocks,
                     (uint64_t)site->amount.bytes);
    out->pid = site->process ? site->process->pid : 0;
    out->command = command_of(report, site->process);
    out->place = out->rule ? allocation_culprit(site->stack) : NULL;
    return true;
}

static void append_message(struct buffer *out, const void *state, size_t row,
                           const struct defect *defect)
{
    const struct leak_report *report = state;
    append_estimate(out, report, total_of(defect), false);
    buffer_printf(out, " %s", verdict_words[report->sites.items[row].verdict]);
}

static bool read_row(struct baseline *baseline, const json_t *row, struct defect *out)
{
    for (enum pk_verdict verdict = 0; rule(verdict).id; verdict++) {
        if (strcmp(earlier_text(row, "kind") ?: "", verdict_names[verdict]) == 0)
            *out = defect_of(earlier_stack(baseline, row, "stack"), verdict,
                             earlier_number(row, "blocks"), earlier_number(row, "bytes"));
    }
    return out->rule;
}

static void put_site(const struct defect_list *list, const struct leak_site *site,
                     const struct leak_report *report)
{
    struct json *out = list->out;
    const struct stack_frame *culprit = allocation_culprit(site->stack);
    out->needs_line = true;
    put_object(out, NULL);
    put_text(out, "file", culprit ? culprit->file : NULL);
    put_nonzero(out, "line", culprit ? culprit->line : 0);
    put_text(out, "kind", report->is_growth ? "growth" : verdict_names[site->verdict]);
    put_integer(out, "blocks", site->amount.blocks);
    put_integer(out, "bytes", site->amount.bytes);
    put_integer(out, "oldest_ns", site->oldest);
    put_text(out, "heap", site->heap);
    put_text(out, "command", command_of(report, site->process));
    put_unsigned(out, "processes", site->processes);
    defect_put_state(list, (size_t)(site - report->sites.items));
    put_stack(out, "stack", site->stack);
    if (list->is_for_page) {
        put_text(out, "process", site->process ? site->process->name : NULL);
        put_integer(out, "first_pid", site->process ? (int64_t)site->process->pid : -1);
        put_unsigned(out, "site", stack_index_of(site->stack, culprit));
    }
    end_object(out);
}

static bool passes_through(const struct stack *stack, const char *search)
{
    AUTO_BUFFER struct buffer text = {0};
    for (; stack; stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        buffer_printf(&text, "%s\n%s\n0x%" PRIx64 "\n", frame->function ?: "",
                      frame->module ? frame->module->name : "", frame->address);
        if (frame->file)
            buffer_printf(&text, "%s:%" PRIu32 "\n", frame->file, frame->line);
    }
    return strcasestr(buffer_string(&text), search);
}

/* After the first, which has all that may have leaked, they are in the order of the verdicts. */
static const char *const lists[] = {"all",       "definite", "indirect", "possible",
                                    "reachable", "unsorted", NULL};

static pk_error *put_sites(struct defect_list *list, const void *state)
{
    const struct leak_report *report = state;
    if (report->layout.limit)
        list->listing.count = (int64_t)report->layout.limit;
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct leak_site *site = &report->sites.items[i];
        bool is_listed = list->index ? site->verdict == list->index - 1
                                     : !list->is_for_page || site->verdict != PK_REACHABLE;
        if (is_listed && (!list->search || passes_through(site->stack, list->search)) &&
            listing_takes(&list->listing))
            put_site(list, site, report);
    }
    return NULL;
}

static void put_amount(struct json *out, const char *key, struct heap_amount amount)
{
    put_object(out, key);
    put_integer(out, "blocks", amount.blocks);
    put_integer(out, "bytes", amount.bytes);
    end_object(out);
}

static void put_amounts(struct json *out, const struct heap_amount totals[PK_VERDICTS])
{
    for (size_t verdict = 0; verdict < PK_VERDICTS; verdict++)
        put_amount(out, verdict_names[verdict], totals[verdict]);
}

static void put_counts(struct json *out, const struct pk_heap_counts *counts)
{
    put_unsigned(out, "allocations", counts->allocations);
    put_unsigned(out, "frees", counts->frees);
    put_unsigned(out, "allocated_bytes", counts->bytes);
    put_unsigned(out, "peak_bytes", counts->peak_bytes);
}

static void put_totals(const struct defect_list *list, const void *state)
{
    const struct leak_report *report = state;
    struct json *out = list->out;
    put_counts(out, &report->counts);
    put_nonzero(out, "sample_bytes", report->live.window);
    if (list->is_for_page) {
        put_object(out, "totals");
        put_amounts(out, report->totals);
        end_object(out);
        return;
    }
    if (report->is_growth)
        put_amount(out, "growth", report->growth);
    put_amount(out, "suppressed", report->suppressed);
    put_amounts(out, report->totals);
    put_integer(out, "sites_left_out", MAX(list->listing.total - list->listing.count, 0));
    put_array(out, "processes");
    for (size_t i = 0; i < report->live.processes.count; i++) {
        const struct scanned_process *process = &report->live.processes.items[i];
        out->needs_line = true;
        put_object(out, NULL);
        put_unsigned(out, "pid", process->pid);
        put_text(out, "name", process->name);
        put_text(out, "command", command_of(report, process));
        put_text(out, "unsorted_because", process->unsorted_because);
        put_amounts(out, process->totals);
        put_counts(out, &process->counts);
        end_object(out);
    }
    end_array(out);
}

const struct check_output leak_output = {
    .command = "leaks",
    .key = "leaks",
    .heading = "Leaks",
    .summary = append_summary,
    .text = append_text,
    .rule = rule,
    .describe = describe,
    .message = append_message,
    .read_row = read_row,
    .rows_key = "sites",
    .lists = lists,
    .put_rows = put_sites,
    .put_totals = put_totals,
};
