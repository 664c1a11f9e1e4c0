/* The report of `pikes refs blame`: one section for each way that objects went wrong. */
#include "sources/refs/output/refs.h"

#include "base/text.h"
#include "output/verdict.h"
#include "sources/refs/tables/check.h"

#include <inttypes.h>

enum {
    LISTED_OBJECTS = 8,
    LISTED_SUSPECTS = 6
};

const char *const refs_fault_headings[FAULT_KINDS] = {
    [FAULT_EXTRA_RELEASE] = "A Release too many",
    [FAULT_LEAK] = "An AddRef with no Release",
    [FAULT_CYCLE] = "A cycle of holders",
    [FAULT_UNDESTROYED] = "Never destroyed",
    [FAULT_UNEXPLAINED] = "Alive by calls that were not recorded",
    [FAULT_HELD] = "Held by another object that leaked",
};

static void append_suspect(struct buffer *out, const struct fault *fault,
                           const struct suspect *suspect)
{
    refs_append_frames(out, suspect->site);
    buffer_append_string(out, "  ");
    size_t start = out->size;
    refs_append_reason(out, fault, suspect);
    escape_in_place(out, start, ESCAPE_TERMINAL);
    if (llabs(suspect->balance) > 1)
        buffer_printf(out, " That happened %lld times.", llabs(suspect->balance));
    buffer_append_byte(out, '\n');
}

static void append_members(struct buffer *out, const struct fault_group *group)
{
    size_t start = out->size;
    buffer_append_string(out, group->count == 1 ? "  Object: " : "  Objects: ");
    for (size_t i = 0; i < MIN(group->count, LISTED_OBJECTS); i++) {
        const struct fault *fault = &group->faults[i];
        buffer_append_string(out, i ? ", " : "");
        refs_append_object_name(out, fault->object);
        if (group->count == 1) {
            buffer_append_string(out, " at ");
            refs_append_address(out, fault->object->address, fault->object->style);
        }
        buffer_printf(out, " (count %" PRId64 ")", fault->balance);
    }
    escape_in_place(out, start, ESCAPE_TERMINAL);
    if (group->count > LISTED_OBJECTS)
        buffer_printf(out, " and %zu more", group->count - LISTED_OBJECTS);
    buffer_append_byte(out, '\n');
}

static bool repeats_earlier(const struct fault *fault, size_t index)
{
    for (size_t i = index; i-- && index - i <= LISTED_SUSPECTS;) {
        if (fault->suspects[i].stack == fault->suspects[index].stack)
            return true;
    }
    return false;
}

static void append_other_suspects(struct buffer *out, const struct fault *fault)
{
    for (size_t i = 1, listed = 1; i < fault->suspect_count; i++) {
        bool is_alternative = fault->suspects[i].reason == REASON_ALTERNATIVE;
        if (repeats_earlier(fault, i) || (is_alternative && fault->is_certain))
            continue;
        if (listed++ == LISTED_SUSPECTS) {
            buffer_printf(out, "  --format json has %zu more.\n", fault->suspect_count - i);
            return;
        }
        buffer_append_string(out,
                             is_alternative ? "  Or it is this one:\n" : "  Also unmatched:\n");
        append_suspect(out, fault, &fault->suspects[i]);
    }
}

static void append_heading(struct buffer *out, const struct fault_group *group)
{
    buffer_printf(out, "%s: %zu object%s of ", refs_fault_headings[group->faults->kind],
                  group->count, group->count == 1 ? "" : "s");
    escape_terminal(out, bytes_of_string(group->faults->object->class->name));
}

static void append_group(struct buffer *out, const struct fault_group *group)
{
    const struct fault *fault = group->faults;
    for (size_t i = 1; i < group->count && !fault->is_certain; i++)
        fault = group->faults[i].is_certain ? &group->faults[i] : fault;
    append_heading(out, group);
    buffer_append_byte(out, '\n');
    if (fault->suspect_count)
        append_suspect(out, fault, fault->suspects);
    if (!fault->adds_up)
        buffer_printf(out,
                      "  Cannot tell for sure: the recorded calls do not add up to the real count."
                      " They come to %" PRId64 ", and the count is %" PRId64 ".\n",
                      fault->object->first_count + fault->object->balance, fault->balance);
    else if (!fault->is_certain)
        buffer_append_string(out,
                             "  Cannot tell for sure: this is the likeliest. Records with stacks, "
                             "holders or more balanced objects would help.\n");
    append_other_suspects(out, fault);
    append_members(out, group);
    buffer_append_byte(out, '\n');
}

static void append_total(struct buffer *out, uint64_t count, const char *what)
{
    if (count)
        buffer_printf(out, ", %" PRIu64 " %s", count, what);
}

void refs_append_blame_text(struct buffer *out, const struct blame *blame)
{
    for (size_t i = 0; i < blame->groups.count; i++)
        append_group(out, &blame->groups.items[i]);
    buffer_printf(out, "%" PRIu64 " object%s: ", blame->object_count,
                  blame->object_count == 1 ? "" : "s");
    if (blame->faults.count)
        buffer_printf(out, "%zu at fault", blame->faults.count);
    else
        buffer_append_string(out, "none at fault");
    append_total(out, blame->kept_count, "alive by right");
    append_total(out, blame->older_count, "alive from before the first record");
    append_total(out, blame->gap_count, "whose calls do not add up to the real count");
    buffer_append_string(out, ".\n");
}

static const struct blame *blame_of(const void *state)
{
    return &((const struct blame_run *)state)->blame;
}

static void defects(struct buffer *out, const void *state)
{
    size_t count = blame_of(state)->faults.count;
    buffer_printf(out, "the references to %s object%s do not balance",
                  format_count(count, (char[QUANTITY_TEXT_SIZE]){0}), count == 1 ? "" : "s");
}

static void text(struct buffer *out, const void *state)
{
    refs_text.blame(out, blame_of(state));
}

static void json(struct buffer *out, const void *state)
{
    refs_json.blame(out, blame_of(state));
}

#define RULE "reference-count"

static void sarif_rules(struct sarif *log)
{
    sarif_add_rule(log, RULE, "The references to an object do not balance");
}

static void sarif_results(struct sarif *log, const void *state)
{
    for (size_t i = 0; i < blame_of(state)->groups.count; i++) {
        const struct fault_group *group = &blame_of(state)->groups.items[i];
        const struct stack *site = fault_site(group->faults);
        AUTO_BUFFER struct buffer message = {0};
        append_heading(&message, group);
        sarif_begin_result(log, &(struct sarif_result){.rule = RULE,
                                                       .level = "error",
                                                       .message = buffer_string(&message),
                                                       .count = group->count,
                                                       .place = site ? site->frame : NULL});
        sarif_add_stack(log, fault_kind_name(group->faults->kind), site);
        sarif_end_result(log);
    }
}

const struct check_output blame_output = {
    .command = "refs blame",
    .key = "refs",
    .heading = "Reference counts",
    .defects = defects,
    .text = text,
    .json = json,
    .sarif_rules = sarif_rules,
    .sarif_results = sarif_results,
};
