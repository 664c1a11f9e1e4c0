/* pikes dump: prints events. */
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/judging.h"
#include "cli/core/live.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "cli/core/report_file.h"
#include "output/printer.h"

#include <string.h>

/* NULL if the traces come from several hosts: an event does not say which trace it is from. */
static const char *common_host(const struct reader *reader)
{
    const char *host = trace_property(reader_trace(reader, 0), "host");
    for (size_t i = 1; i < reader_trace_count(reader); i++) {
        if (strcmp(host, trace_property(reader_trace(reader, i), "host")) != 0)
            return NULL;
    }
    return host;
}

static pk_error *flush(void *printer)
{
    return printer_flush(printer);
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    CLEANUP(report_file_deinit) struct report_file report = {0};
    TRY(report_file_init(&report, arguments));
    CLEANUP(input_destroy) struct input *input = NULL;
    CLEANUP(judging_deinit) struct judging judging = {0};
    TRY(judging_init(&judging, arguments));
    TRY(input_create(arguments, &input));
    TRY(judging_run_aside(&judging, input));
    *status = judging_status(&judging);
    input_accept_unnamed_frames(input);
    TRY(report_file_begin(&report));
    struct printer_options options = {arguments_value(arguments, "format", "text"), report.fd,
                                      report.name, console_wants_colour(report.fd),
                                      common_host(input_reader(input))};
    CLEANUP(printer_destroy) struct printer *printer = NULL;
    TRY(printer_create(&options, &printer));
    input_on_idle(input, flush, printer);
    progress_yield_to(report.fd);
    progress_catch_interrupts(INTERRUPT_ENDS_READING);

    pk_error *error;
    for (const struct event *event; !(error = input_next(input, &event)) && event;)
        TRY(printer_write(printer, event));
    TRY(error_first(error, printer_finish(printer)));
    judging_tell(&judging);
    return input_finish(input);
}

static const struct option_spec options[] = {
    {"format", 0, "text|jsonl|csv|xml", "text (the default), JSON lines, CSV or Windows event XML"},
    {NULL},
};

const struct command command_dump = {
    .name = "dump",
    .summary = "Print the events of traces, oldest first.",
    .operands = "[FILE...] | --session NAME | -- COMMAND | -p PID",
    .details =
        "With no file it reads trace.pikes. With a command it records that first.\n" RUN_STATUS_HELP
        "\n"
        "--where takes == != < <= > >= && || ! & | ^ << >> + - * / %, and ~ and !~ for globs, "
        "over\n"
        "time, provider, provider_guid, event, id, version, channel, level, opcode, task, "
        "keywords,\n"
        "pid, tid, cpu, process, thread, activity_id, related_activity_id, message, payload,\n"
        "stack, fields.NAME and labels.NAME.\n\n"
        "Examples:\n"
        "  pikes dump --from 1.5s --to 2s\n"
        "  pikes dump a.pikes b.pikes --format jsonl\n"
        "  pikes dump --where 'event == \"Request\" && fields.status >= 500'\n",
    .options = {options, judging_options, input_options, live_input_options, report_file_options,
                recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .run = run,
};
