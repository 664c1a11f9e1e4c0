/* pikes leaks: what a program allocated and did not free. */
#include "sources/heap/tables/leaks.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/judging.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "sources/heap/probe/requests.h"
#include "trace/open.h"

#include <stdio.h>

/* A running process, whose recorder has scanned it. */
struct running {
    uint32_t pid;
    int file;
    int64_t time;
    char path[32];
};

static void running_deinit(struct running *running)
{
    close_descriptor(&running->file);
}

/* The trace has no end yet, which is nothing to warn of. */
static pk_error *open_running(struct stream_sink *sink, const void *request)
{
    const struct running *running = request;
    struct warning_sink warnings = sink->context->warnings;
    sink->context->warnings = (struct warning_sink){0};
    pk_error *error = open_path(sink, running->path);
    sink->context->warnings = warnings;
    return error_prefix(error, "the trace of process %u", running->pid);
}

static pk_error *open_input(const struct arguments *arguments, struct running *running,
                            struct input **input)
{
    uint64_t pid;
    if (arguments->joins && !arguments_has(arguments, "duration") && !arguments->operands.count &&
        parse_unsigned(arguments_value(arguments, "pid", ""), &pid) && pid && pid <= INT32_MAX)
        TRY(request_scan((uint32_t)pid, &running->file, &running->time));
    if (running->file < 0)
        return input_create(arguments, input);
    if (arguments_has(arguments, "to"))
        return error_usage("-p is about a process as it is now: give no --to");
    running->pid = (uint32_t)pid;
    snprintf(running->path, sizeof running->path, "/proc/self/fd/%d", running->file);
    return input_create_with(arguments, open_running, running, input);
}

static pk_error *read_options(const struct arguments *arguments, struct leak_report *report)
{
    const char *age = arguments_value(arguments, "older-than", NULL);
    if (age && !parse_duration(age, &report->least_age))
        return error_usage("--older-than takes a time such as 30s or 5m, not \"%s\"", age);
    report->is_growth = arguments_has(arguments, "growth");
    if (report->is_growth && (age || !arguments_has(arguments, "from")))
        return error_usage(
            "--growth needs --from, the first of its two moments, and no --older-than");
    const char *text = arguments_value(arguments, "limit", NULL);
    uint64_t limit = 0;
    if (text && !parse_unsigned(text, &limit))
        return error_usage("--limit takes a number, not \"%s\"", text);
    bool shows_all = age || arguments_has(arguments, "reachable");
    report->layout = (struct leaks_layout){
        .shows_reachable = shows_all,
        .shows_unsorted = shows_all || report->is_growth || arguments_has(arguments, "to"),
        .shows_ages = age != NULL,
        .limit = text && !limit ? INT64_MAX : MIN(limit, INT64_MAX)};
    return NULL;
}

/* A report about a moment at which the recorder made no scan judges nothing. */
static pk_error *read_report(struct judging *judging, const struct running *running,
                             struct input *input)
{
    const struct arguments *arguments = judging->arguments;
    struct verdict *verdict = &judging->verdict;
    struct leak_report *report = verdict->subject->state;
    input_range(input, true, &verdict->scope.range.from, &verdict->scope.range.to);
    verdict->scope.pid = running->pid;
    verdict->is_still_open = running->pid != 0;
    report->scan_time = running->time;
    bool ends_early = verdict->scope.range.to < reader_totals(input_reader(input)).end;
    TRY(judging_begin(judging, input,
                      (running->pid || !arguments_record(arguments)) &&
                          (report->is_growth || ends_early)));
    TRY(judging_read(judging));
    /* Where --heap was on and saw nothing, the verdict says so. */
    if (verdict->subject->has_seen_any || report->live.unobserved.count ||
        (verdict->subject->is_on && !judging->is_query))
        return NULL;
    return error_new("there are no heap events%s; \"pikes record --heap -- COMMAND\" records them",
                     arguments_has(arguments, "to") ? " before --to" : " in the trace");
}

static bool was_joined(const struct reader *reader)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        if (*trace_property(reader_trace(reader, i), "joined"))
            return true;
    }
    return false;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    CLEANUP(running_deinit) struct running running = {.file = -1};
    CLEANUP(input_destroy) struct input *input = NULL;
    CLEANUP(judging_deinit) struct judging judging = {0};
    CLEANUP(report_file_deinit) struct report_file file = {0};
    TRY(judging_init(&judging, arguments));
    struct leak_report *report = judging_choose(&judging, &leak_check);
    TRY(read_options(arguments, report));
    TRY(report_file_init(&file, arguments));
    TRY(open_input(arguments, &running, &input));
    report->layout.shows_reachable |= report->layout.is_joined = was_joined(input_reader(input));
    progress_catch_interrupts(INTERRUPT_ENDS_READING);
    TRY(read_report(&judging, &running, input));
    TRY(judging_report(&judging, &file, status));
    if (*status != EXIT_DEFECT &&
        (!report->sites.count || judging.baseline.is_given ||
         !leaks_layout_shows(report->layout, report->sites.items[0].verdict)))
        input_accept_unnamed_frames(input);
    if (!running.pid)
        TRY(input_finish(input));
    judging_tell(&judging);
    return NULL;
}

static const struct option_spec options[] = {
    {"reachable", 0, NULL, "also list the blocks that are still reachable, or unsorted"},
    {"older-than", 0, "TIME", "list only the blocks that have lived this long, reachable or not"},
    {"growth", 0, NULL, "show how each site's live blocks changed between --from and --to"},
    {"limit", 0, "N", "show at most this many sites; 0 for all (default: 50 in text, all in JSON)"},
    {NULL},
};

const struct command command_leaks = {
    .name = "leaks",
    .summary = "Find the blocks that a program allocated and lost.",
    .operands = "[FILE...] | -- COMMAND | -p PID",
    .details = "The program needs no change. Blocks that are definitely or indirectly lost are a "
               "defect.\n" STATUS_HELP
               "--from keeps the blocks that were allocated later, and --to shows what was live "
               "then.\n"
               "With -p it lists what is allocated from now on and lost, and what grows. A process "
               "that\nruns under \"pikes record --heap\" is scanned at once, unless --duration is "
               "given.\n\n"
               "Examples:\n"
               "  pikes leaks -- ./app\n"
               "  pikes leaks -p 1234 --duration 1m\n"
               "  pikes leaks -p 1234 --older-than 10m\n"
               "  pikes leaks --growth --from 1m --to 5m service.pikes\n",
    .options = {options, defect_report_options, judging_options, input_options, report_file_options,
                recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .implied = "heap",
    .run = run,
};
