/* A verdict as JUnit's XML: a suite for each check, with a case for each defect. */
#include "base/escape.h"
#include "output/stack.h"
#include "output/verdict/checkout.h"
#include "output/verdict/identity.h"
#include "query/own_frames.h"

#include <inttypes.h>

enum {
    MOST_FRAMES = 32
};

enum outcome {
    PASSED,
    FAILED,
    BROKEN,
    SKIPPED,
    OUTCOMES
};

struct cases {
    struct buffer xml;
    size_t counts[OUTCOMES];
};

struct junit {
    struct cases all, suite;
    const char *suite_name;
    struct buffer name, message, body; /* of the next case */
    struct map names;                  /* how many cases have each */
    struct checkout checkout;
};

static void junit_deinit(struct junit *junit)
{
    struct buffer *buffers[] = {&junit->all.xml, &junit->suite.xml, &junit->name, &junit->message,
                                &junit->body};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_deinit(buffers[i]);
    map_deinit(&junit->names);
    checkout_deinit(&junit->checkout);
}

static void append_attribute(struct buffer *out, const char *name, const char *value)
{
    buffer_printf(out, " %s=\"", name);
    escape_xml(out, bytes_of_string(value));
    buffer_append_byte(out, '"');
}

/* Consumers keep only one of the cases that share a name. */
static void make_name_unique(struct junit *junit)
{
    uintptr_t count = (uintptr_t)map_get(&junit->names, buffer_bytes(&junit->name)) + 1;
    junit->name.failed |= !map_put(&junit->names, buffer_bytes(&junit->name), (void *)count);
    if (count > 1)
        buffer_printf(&junit->name, " #%" PRIuPTR, count);
}

static void add_case(struct junit *junit, enum outcome outcome, const char *type,
                     const struct stack_frame *place)
{
    static const char *const elements[OUTCOMES] = {
        [FAILED] = "failure", [BROKEN] = "error", [SKIPPED] = "skipped"};
    struct buffer *out = &junit->suite.xml;
    make_name_unique(junit);
    buffer_printf(out, "    <testcase classname=\"pikes.%s\"", junit->suite_name);
    append_attribute(out, "name", buffer_string(&junit->name));
    if (place && place->file) {
        append_attribute(out, "file", checkout_find(&junit->checkout, place->file) ?: place->file);
        buffer_printf(out, " line=\"%" PRIu32 "\"", place->line);
    }
    buffer_append_string(out, " time=\"0\">");
    if (outcome != PASSED) {
        buffer_printf(out, "\n      <%s", elements[outcome]);
        append_attribute(out, "message", buffer_string(&junit->message));
        if (outcome != SKIPPED)
            append_attribute(out, "type", type);
        buffer_append_byte(out, '>');
        escape_xml(out, buffer_bytes(&junit->message));
        escape_xml(out, buffer_bytes(&junit->body));
        buffer_printf(out, "</%s>\n    ", elements[outcome]);
    }
    buffer_append_string(out, "</testcase>\n");
    out->failed |= junit->name.failed || junit->message.failed || junit->body.failed;
    junit->name.size = junit->message.size = junit->body.size = 0;
    junit->suite.counts[outcome]++;
    junit->all.counts[outcome]++;
}

static void append_counted(struct buffer *out, const struct cases *cases)
{
    const size_t *counts = cases->counts;
    buffer_printf(out,
                  " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"0\">\n",
                  counts[PASSED] + counts[FAILED] + counts[BROKEN] + counts[SKIPPED],
                  counts[FAILED], counts[BROKEN], counts[SKIPPED]);
    buffer_append(out, cases->xml.data, cases->xml.size);
    out->failed |= cases->xml.failed;
}

static void end_suite(struct junit *junit)
{
    buffer_printf(&junit->all.xml, "  <testsuite name=\"pikes.%s\"", junit->suite_name);
    append_counted(&junit->all.xml, &junit->suite);
    buffer_append_string(&junit->all.xml, "  </testsuite>\n");
    buffer_deinit(&junit->suite.xml);
    junit->suite = (struct cases){0};
}

static void add_defect(struct junit *junit, const struct check_output *output,
                       const struct check_run *run, const struct defect *defect)
{
    const struct stack_frame *place = checkout_place(&junit->checkout, defect);
    defect_append_name(&junit->name, defect, place);
    buffer_printf(&junit->name, " [%08" PRIx32 "]", (uint32_t)identity_of(defect).path);
    buffer_append_string(&junit->message, defect->is_known ? "In the baseline: " : "");
    defect_append_message(&junit->message, output, run, defect);
    buffer_append_byte(&junit->body, '\n');
    for (size_t i = 0; i < DEFECT_STACKS; i++) {
        if (!defect->stacks[i].role || !defect->stacks[i].stack)
            continue;
        terminal_printf(&junit->body, "  %s:\n", defect->stacks[i].role);
        stack_append_lines(&junit->body, defect->stacks[i].stack, STYLE_COMPILER, MOST_FRAMES);
    }
    defect_append_command(&junit->body, defect->command);
    if (defect->reproduce)
        terminal_printf(&junit->body, "  reproduce: %s\n", defect->reproduce);
    add_case(junit, defect->is_known || defect->is_doubtful ? SKIPPED : FAILED, defect->rule,
             place);
}

static void add_check(struct junit *junit, const struct verdict *verdict,
                      const struct check_run *run)
{
    const struct check_output *output = check_output_of(verdict, run);
    junit->suite_name = output->key;
    for (size_t i = 0; i < run->row_count; i++) {
        if (defect_is_entry(&run->rows[i]))
            add_defect(junit, output, run, &run->rows[i]);
    }
    if (!junit->suite.counts[FAILED]) {
        buffer_printf(&junit->name, "no defect%s",
                      verdict->unobserved.notes.count ? " in the part that was checked" : "");
        add_case(junit, PASSED, NULL, NULL);
    }
    end_suite(junit);
}

static void add_notes(struct junit *junit, const struct note_set *set, const char *type,
                      enum outcome outcome)
{
    for (size_t i = 0; i < set->notes.count; i++) {
        const struct trace_note *note = &set->notes.items[i];
        buffer_printf(&junit->name, "%s%s%s", type, *note->program ? ": " : "", note->program);
        buffer_append_string(&junit->message, note->kind == NOTE_UNOBSERVED ? "Not checked: " : "");
        note_append_message(&junit->message, note);
        add_case(junit, outcome, type, NULL);
    }
}

/* A case fails or is an error only if it would, alone, make the status other than 0. */
static void add_run(struct junit *junit, const struct verdict *verdict, bool keeps_status)
{
    junit->suite_name = "run";
    if (verdict->ending.kind) {
        buffer_append_string(&junit->name, "command");
        note_append_message(&junit->message, &verdict->ending);
        add_case(junit, verdict_command_status(verdict) ? FAILED : PASSED, "command-failed", NULL);
    }
    add_notes(junit, &verdict->unobserved, "unobserved", keeps_status ? SKIPPED : BROKEN);
    add_notes(junit, &verdict->accepted, "accepted", SKIPPED);
    add_notes(junit, &verdict->signalled, "signalled", SKIPPED);
    if (junit->suite.xml.size || junit->suite.xml.failed)
        end_suite(junit);
}

void verdict_append_junit(struct buffer *out, const struct verdict *verdict, bool keeps_status)
{
    CLEANUP(junit_deinit) struct junit junit = {0};
    checkout_init(&junit.checkout);
    FOR_EACH_RUN(run, verdict) {
        if (run->is_judged || run == verdict->subject)
            add_check(&junit, verdict, run);
    }
    add_run(&junit, verdict, keeps_status);
    buffer_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"pikes %s\"",
                  check_output_of(verdict, verdict->subject)->command);
    append_counted(out, &junit.all);
    buffer_append_string(out, "</testsuites>\n");
    out->failed |= junit.checkout.has_failed;
}
