/* pikes info: says what traces hold. */
#include "cli/commands/commands.h"
#include "cli/core/judging.h"
#include "cli/core/live.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "cli/core/report_file.h"
#include "output/overview.h"

static pk_error *run(const struct arguments *arguments, int *status)
{
    CLEANUP(report_file_deinit) struct report_file report = {0};
    TRY(report_file_init(&report, arguments));
    CLEANUP(input_destroy) struct input *input = NULL;
    CLEANUP(judging_deinit) struct judging judging = {0};
    TRY(judging_init(&judging, arguments));
    TRY(input_create(arguments, &input));
    input_skip_stacks(input);
    progress_catch_interrupts(INTERRUPT_ENDS_READING);
    TRY(report_file_begin(&report));
    CLEANUP(event_counter_deinit) struct event_counter counter = {0};
    for (;;) {
        const struct event *event;
        TRY(input_next(input, &event));
        if (!event)
            break;
        TRY(event_counter_add(&counter, event));
    }
    TRY(event_counter_finish(&counter));
    TRY(judging_run_aside(&judging, input));
    *status = judging_status(&judging);

    struct overview overview = {.reader = input_reader(input), .counter = &counter};
    input_span(input, &overview.start, &overview.end);
    AUTO_BUFFER struct buffer out = {0};
    if (strcmp(arguments_value(arguments, "format", "text"), "json") == 0)
        overview_append_json(&out, &overview);
    else
        overview_append_text(&out, &overview);
    judging_complete_report(&judging, &out);
    TRY(report_file_write(&report, &out));
    judging_tell(&judging);
    return input_finish(input);
}

static const struct option_spec options[] = {
    {"format", 0, "text|json", "text (the default) or JSON"},
    {NULL},
};

const struct command command_info = {
    .name = "info",
    .summary = "Summarize traces: time span, providers, counts and losses.",
    .operands = "[FILE...] | --session NAME | -- COMMAND | -p PID",
    .details =
        "With no file it reads trace.pikes. With a command it records that first.\n" RUN_STATUS_HELP
        "The filters narrow the counts of events. Losses are those of the whole trace.\n",
    .options = {options, judging_options, input_options, live_input_options, report_file_options,
                recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .run = run,
};
