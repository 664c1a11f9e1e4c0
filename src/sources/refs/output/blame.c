/* The report of `pikes refs blame`: one section for each way that objects went wrong. */
#include "sources/refs/output/refs.h"

#include "base/text.h"
#include "output/verdict/baseline.h"

#include <inttypes.h>

enum {
    LISTED_OBJECTS = 8,
    LISTED_SUSPECTS = 6
};

static const char *const headings[FAULT_KINDS] = {
    [FAULT_EXTRA_RELEASE] = "A Release too many",
    [FAULT_LEAK] = "An AddRef with no Release",
    [FAULT_CYCLE] = "A cycle of holders",
    [FAULT_UNDESTROYED] = "Never destroyed",
    [FAULT_UNEXPLAINED] = "Alive by calls that were not recorded",
    [FAULT_HELD] = "Held by another object that leaked",
};

static void append_object_name(struct buffer *out, const struct ref_object *object)
{
    buffer_printf(out, "%s:%" PRIu64, object->class->name, object->serial);
}

/* With its caller, since the site may be a helper that says little. */
static void append_partner(struct buffer *out, const struct stack *partner)
{
    frame_append_label(out, partner->frame, DETAIL_CALL);
    if (partner->caller) {
        buffer_append_string(out, ", called from ");
        frame_append_label(out, partner->caller->frame, DETAIL_CALL);
    }
}

static void append_holder_reason(struct buffer *out, const struct fault *fault,
                                 const struct suspect *suspect)
{
    buffer_append_string(out, "The holder at ");
    refs_append_address(out, suspect->holder, fault->object->style);
    if (suspect->owner) {
        buffer_append_string(out, ", in ");
        append_object_name(out, suspect->owner);
        buffer_append_string(out, ref_object_size(suspect->owner) ? "," : " by its address,");
    }
    buffer_append_string(out, " never let go.");
    if (suspect->partner) {
        buffer_append_string(out, " Others let go in ");
        append_partner(out, suspect->partner);
        buffer_append_byte(out, '.');
    }
}

static void append_reason(struct buffer *out, const struct fault *fault,
                          const struct suspect *suspect)
{
    static const char *const sentences[REASONS] = {
        [REASON_USUAL_PARTNER] = "The other calls pair off without it.",
        [REASON_NOVEL] =
            "No balanced object has this call, and the other calls pair off without it.",
        [REASON_SCOPE] = "The other calls pair off within their scopes or classes.",
        [REASON_ALTERNATIVE] = "The other calls also pair off without this one.",
        [REASON_CREATED] = "It was made here, and never destroyed.",
    };
    if (suspect->reason == REASON_HOLDER) {
        append_holder_reason(out, fault, suspect);
    } else if (suspect->reason == REASON_USUAL_PARTNER && suspect->partner) {
        buffer_printf(out, "In %" PRIu64 " balanced object%s this site goes with the %s in ",
                      suspect->examples, suspect->examples == 1 ? "" : "s",
                      suspect->balance > 0 ? "Release" : "AddRef");
        append_partner(out, suspect->partner);
        buffer_append_string(out, ". Here it has none.");
    } else {
        buffer_append_string(out, sentences[suspect->reason]);
    }
    if (suspect->owner_class && !suspect->owner)
        buffer_printf(out, " It seems to belong to a leaked %s.", suspect->owner_class->name);
}

static void append_suspect(struct buffer *out, const struct fault *fault,
                           const struct suspect *suspect)
{
    refs_append_frames(out, suspect->site);
    buffer_append_string(out, "  ");
    size_t start = out->size;
    append_reason(out, fault, suspect);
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
        append_object_name(out, fault->object);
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
    terminal_printf(out, "%s: %zu object%s of %s", headings[group->faults->kind], group->count,
                    group->count == 1 ? "" : "s", group->faults->object->class->name);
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

static const struct blame *blame_of(const void *state)
{
    return &((const struct blame_run *)state)->blame;
}

static void append_new_faults(struct buffer *out, const struct fault_group *group,
                              const struct defect *rows)
{
    AUTO_ARRAY ARRAY(struct fault) faults = {0};
    for (size_t i = 0; i < group->count; i++)
        out->failed |= !rows[i].is_known && !ARRAY_PUSH(&faults, group->faults[i]);
    if (faults.count)
        append_group(out, &(struct fault_group){.faults = faults.items, .count = faults.count});
}

static void append_text(struct buffer *out, const void *state, const struct defect *rows)
{
    const struct blame *blame = blame_of(state);
    for (size_t i = 0; i < blame->groups.count; i++) {
        const struct fault_group *group = &blame->groups.items[i];
        if (rows && rows->is_compared)
            append_new_faults(out, group, rows + (group->faults - blame->faults.items));
        else
            append_group(out, group);
    }
    buffer_printf(out, "%" PRIu64 " object%s: ", blame->object_count,
                  blame->object_count == 1 ? "" : "s");
    if (blame->faults.count)
        buffer_printf(out, "%zu at fault", blame->faults.count);
    else
        buffer_append_string(out, "none at fault");
    append_total(out, blame->suppressed_count, "suppressed");
    append_total(out, blame->kept_count, "alive by right");
    append_total(out, blame->older_count, "alive from before the first record");
    append_total(out, blame->gap_count, "whose calls do not add up to the real count");
    buffer_append_string(out, ".\n");
}

static void append_summary(struct buffer *out, const void *state)
{
    size_t count = blame_of(state)->faults.count;
    buffer_printf(out, "the references to %s object%s do not balance",
                  format_count(count, (char[QUANTITY_TEXT_SIZE]){0}), count == 1 ? "" : "s");
}

static struct defect_rule rule(size_t index)
{
    return (struct defect_rule){
        .id = index ? NULL : BLAME_RULE,
        .description = "The references to an object do not balance",
        .help = "This is the likeliest call that nothing undoes. Release the reference on every "
                "path, and only once. \"pikes refs tree\" shows all the calls on one object."};
}

static bool describe(const void *state, size_t row, struct defect *out)
{
    if (row == blame_of(state)->faults.count)
        return false;
    const struct fault *fault = &blame_of(state)->faults.items[row];
    const struct stack *site = fault_site(fault);
    *out = (struct defect){.rule = BLAME_RULE,
                           .target = fault_target(fault),
                           .count = 1,
                           .group = fault->group + 1,
                           .place = site ? site->frame : NULL,
                           .stacks = {{fault_kind_name(fault->kind), site}}};
    return true;
}

static void append_message(struct buffer *out, const void *state, size_t row,
                           const struct defect *defect)
{
    append_heading(out, &(struct fault_group){.faults = &blame_of(state)->faults.items[row],
                                              .count = defect->total_count});
}

static bool read_row(struct baseline *baseline, const json_t *row, struct defect *out)
{
    const json_t *suspects = json_object_get(row, "suspects");
    out->target = (struct suppression_target){
        .kind = BLAME_RULE,
        .stack = earlier_stack(baseline, json_array_get(suspects, 0), "stack"),
        .class_name = earlier_text(row, "class")};
    return suspects;
}

void refs_open_suspect(struct json *out, const struct fault *fault, const struct suspect *suspect)
{
    put_object(out, NULL);
    put_integer(out, "balance", suspect->balance);
    put_text(out, "reason", suspect_reason_name(suspect->reason));
    append_reason(begin_text(out, "message"), fault, suspect);
    end_text(out);
}

static void put_suspect(struct json *out, const struct fault *fault, const struct suspect *suspect)
{
    refs_open_suspect(out, fault, suspect);
    put_unsigned(out, "site", stack_depth(suspect->stack) - stack_depth(suspect->site));
    put_stack(out, "stack", suspect->stack);
    if (suspect->partner)
        put_stack(out, "partner", suspect->partner);
    if (suspect->reason == REASON_HOLDER)
        refs_put_address(out, "holder", suspect->holder, fault->object);
    if (suspect->owner) {
        refs_open_object(out, "owner", suspect->owner);
        end_object(out);
    }
    end_object(out);
}

static void put_fault(const struct defect_list *list, const struct fault *fault, size_t row)
{
    struct json *out = list->out;
    refs_open_object(out, NULL, fault->object);
    defect_put_state(list, row);
    put_integer(out, "balance", fault->balance);
    put_text(out, "kind", fault_kind_name(fault->kind));
    put_unsigned(out, "group", fault->group);
    put_bool(out, "certain", fault->is_certain);
    put_bool(out, "adds_up", fault->adds_up);
    put_array(out, "suspects");
    for (size_t i = 0; i < fault->suspect_count; i++)
        put_suspect(out, fault, &fault->suspects[i]);
    end_array(out);
    end_object(out);
}

void refs_open_listed(struct json *out, const struct blame_run *run, size_t number)
{
    const struct listed_object *entry = &run->objects.items[number];
    const struct ref_object *object = entry->object;
    const struct fault *fault = entry->fault;
    const struct stack *site = fault ? fault_site(fault) : NULL;
    refs_open_object(out, NULL, object);
    put_unsigned(out, "number", number);
    put_integer(out, "balance", fault ? fault->balance : ref_object_count(object));
    put_text(out, "kind", fault ? fault_kind_name(fault->kind) : NULL);
    put_text(out, "heading", fault ? headings[fault->kind] : NULL);
    put_text(out, "function", site ? site->frame->function : NULL);
}

static bool fault_mentions(const struct fault *fault, const char *search)
{
    const struct stack *site = fault_site(fault);
    return strcasestr(headings[fault->kind], search) ||
           (site && site->frame->function && strcasestr(site->frame->function, search));
}

/* A search is among all objects, whichever the list. */
static pk_error *put_objects(struct defect_list *list, const void *state)
{
    const struct blame_run *run = state;
    for (size_t i = 0; !list->is_for_page && i < run->blame.faults.count; i++)
        put_fault(list, &run->blame.faults.items[i], i);
    const char *search = list->search;
    struct object_choice choice = {0};
    pk_error *is_no_choice = search ? object_choice_parse(search, &choice) : NULL;
    bool has_choice = !is_no_choice;
    error_destroy(is_no_choice);
    for (size_t i = 0; i < run->objects.count; i++) {
        const struct ref_object *object = run->objects.items[i].object;
        const struct fault *fault = run->objects.items[i].fault;
        bool is_wanted = !search ? fault || list->index
                                 : (has_choice && object_choice_takes(&choice, object)) ||
                                       strcasestr(object->class->name, search) ||
                                       (fault && fault_mentions(fault, search));
        if (is_wanted && listing_takes(&list->listing)) {
            refs_open_listed(list->out, run, i);
            end_object(list->out);
        }
    }
    return NULL;
}

static void put_totals(const struct defect_list *list, const void *state)
{
    const struct blame *blame = blame_of(state);
    put_unsigned(list->out, list->is_for_page ? "objects" : "total", blame->object_count);
    if (list->is_for_page)
        put_unsigned(list->out, "faults", blame->faults.count);
    put_unsigned(list->out, "kept", blame->kept_count);
    put_unsigned(list->out, "older", blame->older_count);
    put_unsigned(list->out, "gaps", blame->gap_count);
    put_unsigned(list->out, "suppressed", blame->suppressed_count);
}

const struct check_output blame_output = {
    .command = "refs blame",
    .key = "refs",
    .heading = "Reference counts",
    .summary = append_summary,
    .text = append_text,
    .rule = rule,
    .describe = describe,
    .message = append_message,
    .read_row = read_row,
    .rows_key = "objects",
    .lists = (const char *const[]){"faults", "all", NULL},
    .saved_rows = SAVED_OBJECTS,
    .put_rows = put_objects,
    .put_totals = put_totals,
};
