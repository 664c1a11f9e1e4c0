/* A leak report in words, for text and SARIF. A site starts as a compiler's message does. */
#include "sources/heap/output/leaks.h"

#include "base/escape.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "output/stack.h"
#include "output/verdict.h"
#include "sources/heap/tables/frames.h"

enum {
    MOST_FRAMES = 32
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

static void append_site(struct buffer *out, const struct leak_report *report,
                        const struct leak_site *site, bool shows_age)
{
    const struct stack_frame *culprit = allocation_culprit(site->stack);
    if (culprit)
        frame_append_location(out, culprit);
    buffer_append_string(out, culprit ? ": " : "no stack: ");
    append_amount(out, site->amount, report->is_growth);
    if (!report->is_growth)
        buffer_printf(out, " %s", verdict_words[site->verdict]);
    if (site->heap) {
        buffer_append_string(out, ", of the heap ");
        escape_terminal_string(out, site->heap);
    }
    if (shows_age)
        buffer_printf(out, ", up to %.3f s old", (double)site->oldest / NS_PER_SECOND);
    if (site->process && report->live.processes.count > 1) {
        buffer_append_string(out, ", in ");
        escape_terminal_string(out, site->process->name);
        buffer_printf(out, " (%u)", site->process->pid);
    }
    buffer_append_byte(out, '\n');
    stack_append_lines(out, site->stack, STYLE_COMPILER, MOST_FRAMES);
    buffer_append_byte(out, '\n');
}

bool leaks_layout_shows(struct leaks_layout layout, enum pk_verdict verdict)
{
    return verdict == PK_REACHABLE ? layout.shows_reachable
                                   : verdict != PK_UNSORTED || layout.shows_unsorted;
}

static void append_sites(struct buffer *out, const struct leak_report *report,
                         struct leaks_layout layout)
{
    size_t count = 0;
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct leak_site *site = &report->sites.items[i];
        if (leaks_layout_shows(layout, site->verdict) && count++ < layout.limit)
            append_site(out, report, site, layout.shows_ages);
    }
    if (count > layout.limit) {
        append_count(out, count - layout.limit, "more site");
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

static void append_totals(struct buffer *out, const struct leak_report *report)
{
    bool has_sorted = false, has_unsorted = false;
    for (size_t i = 0; i < report->live.processes.count; i++) {
        const struct scanned_process *process = &report->live.processes.items[i];
        has_unsorted |= process->unsorted_because != NULL;
        has_sorted |= !process->unsorted_because && process->moment != PK_CENSUS_EXEC;
    }
    for (size_t verdict = 0; verdict < PK_VERDICTS && !report->is_growth; verdict++) {
        if (verdict == PK_UNSORTED ? has_unsorted : has_sorted)
            append_total(out, verdict_words[verdict], report->totals[verdict], false);
    }
    if (report->is_growth)
        append_total(out, "growth", report->growth, true);
    for (size_t i = 0; i < report->by_suppression.count; i++) {
        const struct suppression *used = &report->scope.suppressions->list.items[i];
        if (!report->by_suppression.items[i].blocks)
            continue;
        buffer_printf(out, "%16s: ", "suppressed");
        append_amount(out, report->by_suppression.items[i], false);
        buffer_printf(out, " by %s:", used->kind);
        escape_terminal_string(out, used->pattern);
        buffer_append_byte(out, '\n');
    }
    char peak[QUANTITY_TEXT_SIZE];
    buffer_printf(out, "%16s: ", "in all");
    append_count(out, report->counts.allocations, "allocation");
    buffer_append_string(out, " of ");
    append_count(out, report->counts.bytes, "byte");
    buffer_append_string(out, ", ");
    append_count(out, report->counts.frees, "free");
    buffer_printf(out, ", a peak of %s\n", format_size(report->counts.peak_bytes, peak));
}

void leaks_append_text(struct buffer *out, const struct leak_report *report,
                       struct leaks_layout layout)
{
    append_sites(out, report, layout);
    append_totals(out, report);
    if (report->totals[PK_UNSORTED].blocks && !report->is_growth)
        buffer_printf(out, "Unsorted blocks were not scanned, and need not be leaks%s.\n",
                      layout.shows_unsorted ? "" : "; --reachable lists them");
}

static void defects(struct buffer *out, const void *report)
{
    append_amount(out, leak_report_lost(report), false);
    buffer_append_string(out, " leaked");
}

static void text(struct buffer *out, const void *report)
{
    leaks_append_text(out, report, (struct leaks_layout){.limit = LEAKS_TEXT_SITES});
}

static void json(struct buffer *out, const void *report)
{
    leaks_append_json(out, report, SIZE_MAX);
}

static const struct {
    const char *id, *level, *description;
} rules[] = {
    [PK_DEFINITE] = {"definite-leak", "error", "Nothing points to a block"},
    [PK_INDIRECT] = {"indirect-leak", "error", "Only lost blocks point to a block"},
    [PK_POSSIBLE] = {"possible-leak", "warning", "Pointers lead only into the middle of a block"},
};

static void sarif_rules(struct sarif *log)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        sarif_add_rule(log, rules[i].id, rules[i].description);
}

static void sarif_results(struct sarif *log, const void *state)
{
    const struct leak_report *report = state;
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct leak_site *site = &report->sites.items[i];
        if (site->verdict >= COUNT_OF(rules))
            continue;
        AUTO_BUFFER struct buffer message = {0};
        append_amount(&message, site->amount, false);
        buffer_printf(&message, " %s", verdict_words[site->verdict]);
        sarif_begin_result(log, &(struct sarif_result){.rule = rules[site->verdict].id,
                                                       .level = rules[site->verdict].level,
                                                       .message = buffer_string(&message),
                                                       .count = (uint64_t)site->amount.blocks,
                                                       .place = allocation_culprit(site->stack)});
        sarif_add_stack(log, "allocated", site->stack);
        sarif_end_result(log);
    }
}

const struct check_output leak_output = {
    .command = "leaks",
    .key = "leaks",
    .heading = "Leaks",
    .defects = defects,
    .text = text,
    .json = json,
    .sarif_rules = sarif_rules,
    .sarif_results = sarif_results,
};
