/* Turns a verdict into a status, and sees to it that the user learns the reason. */
#include "cli/core/judging.h"

#include "base/escape.h"
#include "cli/core/console.h"
#include "cli/core/progress.h"
#include "cli/core/suppression_file.h"

const struct option_spec judging_options[] = {
    {"keep-status", 0, NULL, "exit with 0, not 4, if part of the run was not checked"},
    {"suppressions", 0, "FILE",
     "leave out what matches its lines: leak:PATTERN, reference-count:PATTERN, "
     "KIND:PATTERN for a verifier's finding, unobserved:PROGRAM, or valgrind's blocks; may be "
     "repeated"},
    {NULL},
};

const struct option_spec defect_report_options[] = {
    {"format", 0, "text|json|sarif|junit", "text (the default), JSON, SARIF or JUnit's XML"},
    {"baseline", 0, "FILE",
     "fail only on defects that this earlier report in JSON lacks; may be repeated"},
    {"write-suppressions", 0, "FILE",
     "add a suppression for each defect to this file, which keeps what it has"},
    {NULL},
};

pk_error *judging_init(struct judging *judging, const struct arguments *arguments)
{
    *judging = (struct judging){.arguments = arguments};
    TRY(verdict_init(&judging->verdict));
    judging->verdict.scope.suppressions = &judging->suppressions;
    size_t position = 0;
    for (const char *path; (path = arguments_next(arguments, "suppressions", &position));)
        TRY(suppressions_read(&judging->suppressions, path));
    position = 0;
    for (const char *path; (path = arguments_next(arguments, "baseline", &position));)
        TRY(baseline_read(&judging->baseline, path));
    if (judging->baseline.is_cut)
        console_warning("--limit cut the baseline short, so what it left out counts as new");
    const char *written = arguments_value(arguments, "write-suppressions", NULL);
    return written ? suppression_file_check(written) : NULL;
}

void judging_deinit(struct judging *judging)
{
    verdict_deinit(&judging->verdict);
    suppressions_deinit(&judging->suppressions);
    baseline_deinit(&judging->baseline);
    if (judging->own_reader)
        reader_destroy(judging->own_reader);
}

void *judging_choose(struct judging *judging, const struct check *subject)
{
    judging->verdict.subject = verdict_run_of(&judging->verdict, subject);
    return judging->verdict.subject->state;
}

pk_error *judging_begin(struct judging *judging, struct input *input, bool is_query)
{
    struct verdict *verdict = &judging->verdict;
    judging->input = input;
    judging->is_query = is_query;
    input_set_suppressions(input, &judging->suppressions);
    TRY(verdict_begin(verdict, input_reader(input)));
    FOR_EACH_RUN(run, verdict)
        run->is_judged &= run == verdict->subject || !(is_query || verdict->scope.pid);
    return NULL;
}

static pk_error *test(void *input, const struct event *event, bool *is_wanted)
{
    return input_test(input, event, is_wanted);
}

pk_error *judging_read(struct judging *judging)
{
    struct verdict *verdict = &judging->verdict;
    struct reader *reader = input_reader(judging->input);
    struct event_test where = {.test = test, .context = judging->input};
    TRY(checks_read(verdict->runs, verdict->count, reader, where));
    verdict->was_interrupted = progress_was_interrupted();
    return verdict_finish(verdict, reader);
}

pk_error *judging_run_aside(struct judging *judging, struct input *input)
{
    struct verdict *verdict = &judging->verdict;
    TRY(judging_begin(judging, input, !arguments_record(judging->arguments)));
    bool has_any = false;
    FOR_EACH_RUN(run, verdict)
        has_any |= run->is_judged;
    if (!has_any)
        return verdict_finish(verdict, input_reader(input));
    TRY(input_open_again(input, &judging->own_reader));
    TRY(checks_read(verdict->runs, verdict->count, judging->own_reader, (struct event_test){0}));
    return verdict_finish(verdict, judging->own_reader);
}

int judging_status(const struct judging *judging)
{
    const struct verdict *verdict = &judging->verdict;
    if (verdict_has_defects(verdict))
        return EXIT_DEFECT;
    if (judging->is_query)
        return EXIT_DONE;
    if (verdict_command_status(verdict))
        return verdict_command_status(verdict);
    return verdict->unobserved.notes.count && !arguments_has(judging->arguments, "keep-status")
               ? EXIT_UNCHECKED
               : EXIT_DONE;
}

static void append_ending(struct buffer *out, const struct verdict *verdict)
{
    AUTO_BUFFER struct buffer message = {0};
    note_append_message(&message, &verdict->ending);
    buffer_append_string(out, "Command: ");
    escape_terminal(out, buffer_bytes(&message));
    buffer_append_byte(out, '\n');
}

void judging_complete_report(struct judging *judging, struct buffer *out)
{
    const struct verdict *verdict = &judging->verdict;
    const char *format = arguments_value(judging->arguments, "format", "text");
    if (strcmp(format, "json") == 0) {
        verdict_extend_json(out, verdict, true);
    } else if (strcmp(format, "sarif") == 0) {
        verdict_append_sarif(out, verdict, judging_status(judging));
    } else if (strcmp(format, "junit") == 0) {
        verdict_append_junit(out, verdict, arguments_has(judging->arguments, "keep-status"));
    } else {
        judging->is_written = strcmp(arguments_value(judging->arguments, "report", "-"), "-") == 0;
        /* A command that has just run was spoken of when it ended. */
        bool is_ending_told = judging->is_written && judging->arguments->program;
        /* The first screen of `report` has sections of its own for them. */
        if (verdict->subject)
            verdict_append_reports(out, verdict);
        AUTO_BUFFER struct buffer notes = {0};
        if (verdict_command_status(verdict) && !is_ending_told)
            append_ending(&notes, verdict);
        verdict_append_notes(&notes, verdict, !judging->is_query);
        buffer_append_string(out, out->size && notes.size ? "\n" : "");
        buffer_append(out, notes.data, notes.size);
        out->failed |= notes.failed;
    }
}

static pk_error *write_suppressions(const struct judging *judging)
{
    const char *path = arguments_value(judging->arguments, "write-suppressions", NULL);
    size_t added;
    if (!path)
        return NULL;
    TRY(suppression_file_extend(path, &judging->verdict, &added));
    console_note("added %zu suppression%s to %s", added, added == 1 ? "" : "s", path);
    return NULL;
}

pk_error *judging_report(struct judging *judging, struct report_file *file, int *status)
{
    /* Such text is the answer to a query, and lists no defects. */
    if (!judging->is_bare ||
        strcmp(arguments_value(judging->arguments, "format", "text"), "text") != 0)
        TRY(verdict_list_defects(&judging->verdict, &judging->baseline));
    *status = judging_status(judging);
    TRY(write_suppressions(judging));
    const struct check_run *subject = judging->verdict.subject;
    const struct check_output *output = check_output_of(&judging->verdict, subject);
    const char *format = arguments_value(judging->arguments, "format", "text");
    AUTO_BUFFER struct buffer out = {0};
    if (strcmp(format, "json") == 0)
        check_append_json(&out, output, subject);
    else if (strcmp(format, "text") == 0)
        check_append_text(&out, output, subject);
    if (!judging->is_bare || strcmp(format, "text") != 0)
        judging_complete_report(judging, &out);
    TRY(buffer_check(&out));
    TRY(report_file_begin(file));
    return report_file_write(file, &out);
}

void judging_tell(const struct judging *judging)
{
    const struct verdict *verdict = &judging->verdict;
    AUTO_BUFFER struct buffer text = {0};
    FOR_EACH_RUN(run, verdict) {
        if (!run->defects || run == verdict->subject)
            continue;
        const struct check_output *output = check_output_of(verdict, run);
        output->summary(&text, run->state);
        console_note("%s; \"pikes %s\" says where", buffer_string(&text), output->command);
        buffer_clear(&text);
    }
    if (!judging->is_written && !judging->is_query && !judging->arguments->program &&
        verdict_command_status(verdict))
        append_ending(&text, verdict);
    /* The reader has warned of damage and losses, which is enough where they decide nothing. */
    if (!judging->is_written)
        verdict_append_notes(&text, verdict, !judging->is_query);
    console_notes(buffer_string(&text));
    if (judging_status(judging) == EXIT_UNCHECKED && !verdict_command_status(verdict))
        console_note("the status is 4: nothing was found, but not all was checked; "
                     "--keep-status accepts that");
}
