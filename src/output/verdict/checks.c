/* The findings of the leak checker, the verifier and refs, in each form of a report. */
#include "output/verdict/checks.h"

#include "sources/heap/tables/frames.h"
#include "base/text.h"
#include "sources/heap/output/leaks.h"
#include "sources/refs/output/common.h"
#include "output/verdict/sarif.h"
#include "sources/verifier/output/verifier.h"

static void append_count(struct buffer *out, uint64_t count, const char *noun)
{
    buffer_printf(out, "%s %s%s", format_count(count, (char[QUANTITY_TEXT_SIZE]){0}), noun,
                  count == 1 ? "" : "s");
}

static void append_lost(struct buffer *out, struct heap_amount amount)
{
    append_count(out, (uint64_t)amount.bytes, "byte");
    buffer_append_string(out, " in ");
    append_count(out, (uint64_t)amount.blocks, "block");
}

static void heap_defects(struct buffer *out, const struct verdict *verdict)
{
    const struct heap_amount *totals = verdict->heap.report.totals;
    uint64_t bytes = (uint64_t)totals[PK_DEFINITE].bytes + (uint64_t)totals[PK_INDIRECT].bytes;
    append_lost(out, (struct heap_amount){(int64_t)verdict->defects[CHECK_HEAP], (int64_t)bytes});
    buffer_append_string(out, " leaked");
}

static void heap_text(struct buffer *out, const struct verdict *verdict)
{
    leaks_append_text(out, &verdict->heap.report, (struct leaks_layout){.limit = LEAKS_TEXT_SITES});
}

static void heap_json(struct buffer *out, const struct verdict *verdict)
{
    leaks_append_json(out, &verdict->heap.report, SIZE_MAX);
}

static const struct {
    const char *id, *level, *words, *description;
} leak_rules[] = {
    [PK_DEFINITE] = {"definite-leak", "error", "definitely lost", "Nothing points to a block"},
    [PK_INDIRECT] = {"indirect-leak", "error", "indirectly lost",
                     "Only lost blocks point to a block"},
    [PK_POSSIBLE] = {"possible-leak", "warning", "possibly lost",
                     "Pointers lead only into the middle of a block"},
};

static void heap_sarif_rules(struct sarif *log)
{
    for (size_t i = 0; i < COUNT_OF(leak_rules); i++)
        sarif_add_rule(log, leak_rules[i].id, leak_rules[i].description);
}

static void heap_sarif_results(struct sarif *log, const struct verdict *verdict)
{
    AUTO_BUFFER struct buffer message = {0};
    for (size_t i = 0; i < verdict->heap.report.sites.count; i++) {
        const struct leak_site *site = &verdict->heap.report.sites.items[i];
        if (site->verdict >= COUNT_OF(leak_rules))
            continue;
        buffer_clear(&message);
        append_lost(&message, site->amount);
        buffer_printf(&message, " %s", leak_rules[site->verdict].words);
        sarif_begin_result(log, &(struct sarif_result){.rule = leak_rules[site->verdict].id,
                                                       .level = leak_rules[site->verdict].level,
                                                       .message = buffer_string(&message),
                                                       .count = (uint64_t)site->amount.blocks,
                                                       .place = stack_culprit(site->stack)});
        sarif_add_stack(log, PK_ROLE_ALLOCATED, site->stack);
        sarif_end_result(log);
    }
}

static void verifier_defects(struct buffer *out, const struct verdict *verdict)
{
    const struct verifier_run *run = &verdict->verifier;
    const struct pk_finding_event *last = &run->findings.items[run->findings.count - 1]->fields;
    buffer_append_string(out, "the verifier has ");
    append_count(out, run->findings.count, "finding");
    buffer_printf(out, " (%s%s: %s)", run->findings.count > 1 ? "the last is " : "", last->kind,
                  last->message);
}

static void verifier_text(struct buffer *out, const struct verdict *verdict)
{
    verifier_append_findings(out, &verdict->verifier);
    buffer_append_string(out, verdict->verifier.findings.count ? "" : "No findings.\n");
}

static void verifier_json(struct buffer *out, const struct verdict *verdict)
{
    verifier_append_json(out, &verdict->verifier, &(struct verifier_query){0}, NULL);
}

static void verifier_sarif_rules(struct sarif *log)
{
    for (enum pk_finding_kind kind = 0; kind < PK_FINDING_KINDS; kind++)
        sarif_add_rule(log, pk_finding_name(kind).word, pk_finding_name(kind).description);
}

static void verifier_sarif_results(struct sarif *log, const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->verifier.findings.count; i++) {
        const struct verified_finding *finding = verdict->verifier.findings.items[i];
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

static void refs_defects(struct buffer *out, const struct verdict *verdict)
{
    buffer_append_string(out, "the references to ");
    append_count(out, verdict->defects[CHECK_REFS], "object");
    buffer_append_string(out, " do not balance");
}

static void refs_blame_text(struct buffer *out, const struct verdict *verdict)
{
    refs_text.blame(out, &verdict->refs.blame);
}

static void refs_blame_json(struct buffer *out, const struct verdict *verdict)
{
    refs_json.blame(out, &verdict->refs.blame);
}

#define REFS_RULE "reference-count"

static void refs_sarif_rules(struct sarif *log)
{
    sarif_add_rule(log, REFS_RULE, "The references to an object do not balance");
}

static void refs_sarif_results(struct sarif *log, const struct verdict *verdict)
{
    AUTO_BUFFER struct buffer message = {0};
    for (size_t i = 0; i < verdict->refs.blame.groups.count; i++) {
        const struct fault_group *group = &verdict->refs.blame.groups.items[i];
        const struct fault *fault = group->faults;
        const struct stack *site = fault->suspect_count ? fault->suspects->site : NULL;
        buffer_clear(&message);
        buffer_printf(&message, "%s: ", refs_fault_heading(fault->kind));
        append_count(&message, group->count, "object");
        buffer_printf(&message, " of %s", fault->object->class->name);
        sarif_begin_result(log, &(struct sarif_result){.rule = REFS_RULE,
                                                       .level = "error",
                                                       .message = buffer_string(&message),
                                                       .count = group->count,
                                                       .place = site ? site->frame : NULL});
        sarif_add_stack(log, fault_kind_name(fault->kind), site);
        sarif_end_result(log);
    }
}

const struct check_output check_outputs[CHECKS] = {
    [CHECK_HEAP] = {.command = "leaks",
.key = "leaks",
                    .heading = "Leaks",
                    .defects = heap_defects,
                    .text = heap_text,
                    .json = heap_json,
                    .sarif_rules = heap_sarif_rules,
                    .sarif_results = heap_sarif_results},
    [CHECK_VERIFIER] = {.command = "verifier",
.key = "verifier",
                        .heading = "Verifier",
                        .defects = verifier_defects,
                        .text = verifier_text,
                        .json = verifier_json,
                        .sarif_rules = verifier_sarif_rules,
                        .sarif_results = verifier_sarif_results},
    [CHECK_REFS] = {.command = "refs blame",
.key = "refs",
                    .heading = "Reference counts",
                    .defects = refs_defects,
                    .text = refs_blame_text,
                    .json = refs_blame_json,
                    .sarif_rules = refs_sarif_rules,
                    .sarif_results = refs_sarif_results},
};
