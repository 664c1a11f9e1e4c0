/* Findings as text, and in the terms that all sources share. */
#include "sources/verifier/output/verifier.h"

#include "base/text.h"
#include "output/verdict/baseline.h"

#include <inttypes.h>

enum {
    MOST_FRAMES = 64
};

static void append_finding(struct buffer *out, const struct verified_finding *finding,
                           bool is_among_others, const struct defect *row)
{
    uint64_t count = row ? row->total_count : finding->fields.count;
    terminal_printf(out, "%s: %s", finding->fields.kind, finding->fields.message);
    if (count > 1)
        buffer_printf(out, " (%" PRIu64 " times)", count);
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
    defect_append_others(out, row);
}

static void append_text(struct buffer *out, const void *state, const struct defect *rows)
{
    const struct verifier_run *run = state;
    if (run->query.shows_sections)
        verifier_append_query(out, run);
    for (size_t i = 0; i < run->findings.count && !run->query.hides_findings; i++) {
        if (rows && (rows[i].is_known || rows[i].is_folded))
            continue;
        buffer_append_string(out, out->size ? "\n" : "");
        append_finding(out, run->findings.items[i], run->processes.count > 1,
                       rows ? &rows[i] : NULL);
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

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const char *const help[PK_FINDING_KINDS] = {
    [PK_FINDING_OVERRUN] = "Compare the index or the length with the size that was allocated. A "
                           "string needs room for its NUL.",
    [PK_FINDING_UNDERRUN] = "Look for a negative index, or a pointer that was moved back too far.",
    [PK_FINDING_USE_AFTER_FREE] = "The stack \"freed\" shows who ended the block's life. Free it "
                                  "later, or drop the other pointers to it then.",
    [PK_FINDING_DOUBLE_FREE] =
        "The stack \"freed\" shows the first time. Give the block one owner.",
    [PK_FINDING_INVALID_FREE] = "Free only a pointer that the allocator returned, unchanged.",
    [PK_FINDING_MISMATCHED_FREE] =
        "Pair malloc with free, new with delete, and new[] with delete[].",
    [PK_FINDING_LEAK_AT_UNLOAD] = "Have the library free its blocks before it is unloaded.",
    [PK_FINDING_CRASH_ON_FAILURE] = "Check the result of the call in the stack \"failed\".",
    [PK_FINDING_LEAK_ON_FAILURE] =
        "Free the block on the path that handles the call in the stack \"failed\".",
    [PK_FINDING_BLOCKING_AT_RAISED_LEVEL] =
        "Make the call before the lock is taken or the section begins, or after it ends.",
    [PK_FINDING_UNSAFE_IN_SIGNAL] =
        "Have the handler set a flag or write to a pipe, and do the work outside it.",
    [PK_FINDING_LOCK_ORDER] =
        "Take these locks in one order everywhere. The stacks show each order.",
    [PK_FINDING_BAD_UNLOCK] = "Release a lock once, in the thread that took it.",
    [PK_FINDING_DOUBLE_CLOSE] =
        "Give the descriptor one owner. By the second close, its number may be another file's.",
    [PK_FINDING_COMPLETED_TWICE] =
        "Complete a request on one path only, also when it is cancelled.",
    [PK_FINDING_NEVER_COMPLETED] = "Complete or cancel each request, also on the paths for errors.",
    [PK_FINDING_HANG] =
        "The stack shows where it waited. Raise the limit if the wait is meant to be that long.",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static struct defect_rule rule(size_t kind)
{
    if (kind == PK_FINDING_KINDS)
        return (struct defect_rule){0};
    return (struct defect_rule){.id = pk_finding_name(kind).word,
                                .description = pk_finding_name(kind).description,
                                .help = help[kind]};
}

static bool describe(const void *state, size_t row, struct defect *out)
{
    const struct verifier_run *run = state;
    if (row == run->findings.count)
        return false;
    const struct verified_finding *finding = run->findings.items[row];
    const struct stack *stack = finding->stack ?: finding->related[0].stack;
    *out = (struct defect){.rule = finding->fields.kind,
                           .target = finding_target(finding->fields.kind, stack),
                           .cause = finding_related(finding, PK_ROLE_FAILED)
                                        ?: finding_related(finding, PK_ROLE_ALLOCATED),
                           .size = finding->fields.size,
                           .pid = finding->process->pid,
                           .count = finding->fields.count,
                           .reproduce = finding->process->summary.reproduce,
                           .command = finding->command,
                           .place = stack_frame_in(stack, finding->fields.module),
                           .stacks = {{finding->fields.kind, finding->stack}}};
    _Static_assert(sizeof out->stacks >= sizeof *out->stacks + sizeof finding->related, "no room");
    memcpy(&out->stacks[1], finding->related, sizeof finding->related);
    return true;
}

static void append_message(struct buffer *out, const void *state, size_t row,
                           const struct defect *defect)
{
    const char *message = ((const struct verifier_run *)state)->findings.items[row]->fields.message;
    buffer_append_string(out, *message ? message : defect->rule);
}

static bool read_row(struct baseline *baseline, const json_t *row, struct defect *out)
{
    const char *kind = earlier_text(row, "kind");
    const struct stack *allocated = earlier_stack(baseline, row, PK_ROLE_ALLOCATED);
    const struct stack *failed = earlier_stack(baseline, row, PK_ROLE_FAILED);
    const json_t *related = json_array_get(json_object_get(row, "related"), 0);
    const struct stack *stack =
        earlier_stack(baseline, row, "stack") ?: allocated ?: earlier_stack(baseline, related, "stack") ?: failed;
    *out = (struct defect){.target = finding_target(kind ?: "", stack),
                           .cause = failed ?: allocated,
                           .size = earlier_number(row, "size")};
    return kind;
}

const struct check_output verifier_output = {
    .command = "verifier",
    .key = "verifier",
    .heading = "Verifier",
    .summary = append_summary,
    .text = append_text,
    .rule = rule,
    .describe = describe,
    .message = append_message,
    .read_row = read_row,
    .rows_key = "findings",
    .lists = verifier_lists,
    .put_rows = verifier_put_rows,
    .put_totals = verifier_put_totals,
};
