/* Findings as text, and in the terms that all sources share. */
#include "sources/verifier/output/verifier.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    MOST_FRAMES = 64
};

static void append_finding(struct buffer *out, const struct verified_finding *finding,
                           bool is_among_others)
{
    terminal_printf(out, "%s: %s", finding->fields.kind, finding->fields.message);
    if (finding->fields.count > 1)
        buffer_printf(out, " (%" PRIu64 " times)", finding->fields.count);
    terminal_printf(out, "\n  in %s (process %u, thread %u)", finding->process->name,
                    finding->process->pid, finding->event.tid);
    if (finding->fields.address)
        buffer_printf(out, ", address 0x%" PRIx64, finding->fields.address);
    buffer_append_byte(out, '\n');
    /* A leak's own stack is the one that allocated it. */
    if (finding->stack != finding_related(finding, PK_ROLE_ALLOCATED))
        stack_append_lines(out, finding->stack, STYLE_DEBUGGER, MOST_FRAMES);
    for (size_t i = 0; i < PK_VERIFIER_RELATED; i++) {
        if (!finding->related[i].role || !finding->related[i].stack)
            continue;
        terminal_printf(out, "  %s:\n", finding->related[i].role);
        stack_append_lines(out, finding->related[i].stack, STYLE_DEBUGGER, MOST_FRAMES);
    }
    defect_append_command(out, is_among_others ? finding->command : NULL);
    terminal_printf(out, "  reproduce: %s\n", finding->process->summary.reproduce);
}

static void append_text(struct buffer *out, const void *state)
{
    const struct verifier_run *run = state;
    if (run->query.shows_sections)
        verifier_append_query(out, run);
    for (size_t i = 0; i < run->findings.count && !run->query.hides_findings; i++) {
        buffer_append_string(out, out->size ? "\n" : "");
        append_finding(out, run->findings.items[i], run->processes.count > 1);
    }
}

static void append_summary(struct buffer *out, const void *state)
{
    const struct verifier_run *run = state;
    size_t count = run->findings.count;
    const struct pk_finding_event *last = &run->findings.items[count - 1]->fields;
    buffer_printf(out, "the verifier has %s finding%s%s: %s)",
                  format_count(count, (char[QUANTITY_TEXT_SIZE]){0}),
                  count > 1 ? "s (the last is " : " (", last->kind, last->message);
}

static struct defect_rule rule(size_t kind)
{
    if (kind == PK_FINDING_KINDS)
        return (struct defect_rule){0};
    return (struct defect_rule){pk_finding_name(kind).word, pk_finding_name(kind).description};
}

static bool describe(const void *state, size_t row, struct defect *out)
{
    const struct verifier_run *run = state;
    if (row == run->findings.count)
        return false;
    const struct verified_finding *finding = run->findings.items[row];
    const struct stack *stack = finding->stack ?: finding->related[0].stack;
    *out = (struct defect){.rule = finding->fields.kind,
                           .count = finding->fields.count,
                           .reproduce = finding->process->summary.reproduce,
                           .command = finding->command,
                           .place = stack_frame_in(stack, finding->fields.module),
                           .stacks = {{finding->fields.kind, finding->stack}}};
    buffer_append_string(&out->message, finding->fields.message);
    _Static_assert(sizeof out->stacks >= sizeof *out->stacks + sizeof finding->related, "no room");
    memcpy(&out->stacks[1], finding->related, sizeof finding->related);
    return true;
}

const struct check_output verifier_output = {
    .command = "verifier",
    .key = "verifier",
    .heading = "Verifier",
    .summary = append_summary,
    .text = append_text,
    .rule = rule,
    .describe = describe,
    .rows_key = "findings",
    .lists = verifier_lists,
    .put_rows = verifier_put_rows,
    .put_totals = verifier_put_totals,
};
