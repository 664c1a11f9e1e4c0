/* Findings as text and SARIF. */
#include "sources/verifier/output/verifier.h"

#include "base/text.h"
#include "output/verdict.h"

#include <inttypes.h>

enum {
    MOST_FRAMES = 64
};

static void append_finding(struct buffer *out, const struct verified_finding *finding)
{
    escape_terminal_string(out, finding->fields.kind);
    buffer_append_string(out, ": ");
    escape_terminal_string(out, finding->fields.message);
    if (finding->fields.count > 1)
        buffer_printf(out, " (%" PRIu64 " times)", finding->fields.count);
    buffer_append_string(out, "\n  in ");
    escape_terminal_string(out, finding->process->name);
    buffer_printf(out, " (process %u, thread %u)", finding->process->pid, finding->event.tid);
    if (finding->fields.address)
        buffer_printf(out, ", address 0x%" PRIx64, finding->fields.address);
    buffer_append_byte(out, '\n');
    /* A leak's own stack is the one that allocated it. */
    if (finding->stack != finding_related(finding, PK_ROLE_ALLOCATED))
        stack_append_lines(out, finding->stack, STYLE_DEBUGGER, MOST_FRAMES);
    for (size_t i = 0; i < PK_VERIFIER_RELATED; i++) {
        if (!finding->related[i].role || !finding->related[i].stack)
            continue;
        buffer_append_string(out, "  ");
        escape_terminal_string(out, finding->related[i].role);
        buffer_append_string(out, ":\n");
        stack_append_lines(out, finding->related[i].stack, STYLE_DEBUGGER, MOST_FRAMES);
    }
    buffer_append_string(out, "  reproduce: ");
    escape_terminal_string(out, finding->process->summary.reproduce);
    buffer_append_byte(out, '\n');
}

void verifier_append_findings(struct buffer *out, const struct verifier_run *run)
{
    for (size_t i = 0; i < run->findings.count; i++) {
        buffer_append_string(out, out->size ? "\n" : "");
        append_finding(out, run->findings.items[i]);
    }
}

static void defects(struct buffer *out, const void *state)
{
    const struct verifier_run *run = state;
    size_t count = run->findings.count;
    const struct pk_finding_event *last = &run->findings.items[count - 1]->fields;
    buffer_printf(out, "the verifier has %s finding%s%s: %s)",
                  format_count(count, (char[QUANTITY_TEXT_SIZE]){0}),
                  count > 1 ? "s (the last is " : " (", last->kind, last->message);
}

static void text(struct buffer *out, const void *state)
{
    const struct verifier_run *run = state;
    verifier_append_findings(out, run);
    buffer_append_string(out, run->findings.count ? "" : "No findings.\n");
}

static void json(struct buffer *out, const void *run)
{
    verifier_append_json(out, run, &(struct verifier_query){0}, NULL);
}

static void sarif_rules(struct sarif *log)
{
    for (enum pk_finding_kind kind = 0; kind < PK_FINDING_KINDS; kind++)
        sarif_add_rule(log, pk_finding_name(kind).word, pk_finding_name(kind).description);
}

static void sarif_results(struct sarif *log, const void *state)
{
    const struct verifier_run *run = state;
    for (size_t i = 0; i < run->findings.count; i++) {
        const struct verified_finding *finding = run->findings.items[i];
        const struct stack *stack = finding->stack ?: finding->related[0].stack;
        sarif_begin_result(
            log, &(struct sarif_result){.rule = finding->fields.kind,
                                        .level = "error",
                                        .message = finding->fields.message,
                                        .count = finding->fields.count,
                                        .reproduce = finding->process->summary.reproduce,
                                        .place = stack_frame_in(stack, finding->fields.module)});
        sarif_add_stack(log, finding->fields.kind, finding->stack);
        for (size_t r = 0; r < PK_VERIFIER_RELATED; r++) {
            if (finding->related[r].role)
                sarif_add_stack(log, finding->related[r].role, finding->related[r].stack);
        }
        sarif_end_result(log);
    }
}

const struct check_output verifier_output = {
    .command = "verifier",
    .key = "verifier",
    .heading = "Verifier",
    .defects = defects,
    .text = text,
    .json = json,
    .sarif_rules = sarif_rules,
    .sarif_results = sarif_results,
};
