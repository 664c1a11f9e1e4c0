/* pikes verifier: runs a command under the checks, or asks a trace or a process what they saw. */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/judging.h"
#include "cli/core/recording.h"
#include "cli/core/scratch_trace.h"
#include "sources/source.h"
#include "sources/verifier/commands/verifier_options.h"
#include "sources/verifier/commands/verifier_outcome.h"
#include "sources/verifier/commands/verifier_query.h"
#include "sources/verifier/probe/each_failure.h"
#include "sources/verifier/probe/file.h"

#include <sched.h>
#include <stdio.h>

static const struct option_spec options[] = {
    {"checks", 0, "CHECKS",
     "a list of special-pool, tracking, faults, irql, locks, io, hang and pending; or standard "
     "(the "
     "default), or all"},
    {"each-failure", 0, NULL,
     "fail each stack that allocates or does I/O in a run of its own, and list those that crash, "
     "hang or leak"},
    {"jobs", 'j', "N", "how many of those runs go on at once (default: one for each processor)"},
    {"timeout", 0, "TIME",
     "after which such a run has hung (default: 5s and ten times the first run)"},
    {"output", 'o', "FILE", "keep the trace, for queries and reports"},
    {NULL},
};

/* One run of this command. */
struct job {
    const struct arguments *arguments;
    struct verifier_operands operands;
    struct report_file report;
    struct scratch_trace scratch; /* for a trace that is not kept */
    const char *trace;            /* the one that was just made, or NULL */
    pid_t pid;
    struct input *input;
    struct judging judging;
    struct verifier_run *run; /* the verdict's */
};

static void job_deinit(struct job *job)
{
    judging_deinit(&job->judging);
    input_destroy(&job->input);
    report_file_deinit(&job->report);
    verifier_operands_deinit(&job->operands);
}

static bool needs_only_findings(const struct job *job)
{
    return job->scratch.path && !job->operands.query.sections;
}

static bool has_other_sources(const struct arguments *arguments)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        if (strcmp((*source)->name, "verifier") != 0 &&
            arguments_first_of(arguments, (*source)->options))
            return true;
    }
    return false;
}

/* A trace that is not kept needs none of the program's own events, and so hardly any buffer. */
static pk_error *record(struct job *job)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.program = job->arguments->program};
    for (const struct option_spec *spec = recording_options; job->scratch.path && spec->name;
         spec++) {
        const char *value = strcmp(spec->name, "buffer") == 0 && !has_other_sources(job->arguments)
                                ? "1M"
                            : strcmp(spec->name, "provider") == 0 ? PK_VERIFIER_PROVIDER
                                                                  : NULL;
        TRY_ALLOC(!value || ARRAY_PUSH(&arguments.options, (struct given_option){spec, value}));
    }
    for (size_t i = 0; i < job->arguments->options.count; i++)
        TRY_ALLOC(ARRAY_PUSH(&arguments.options, job->arguments->options.items[i]));
    TRY_ALLOC(!needs_only_findings(job) ||
              ARRAY_PUSH(&arguments.options, (struct given_option){&verifier_findings_only, ""}));
    return recording_run_to_read(&arguments, job->trace);
}

static pk_error *read_each_failure(const struct arguments *arguments, struct each_failure *each)
{
    const char *other = recording_option_given(arguments, "verifier");
    if (other && strcmp(other, "symbols") != 0)
        return error_usage("--each-failure records nothing else, so it takes no --%s", other);
    if (arguments_has(arguments, "fail-at") || arguments_has(arguments, "fail-probability"))
        return error_usage("--each-failure itself chooses the calls that fail");
    cpu_set_t processors;
    uint64_t jobs =
        sched_getaffinity(0, sizeof processors, &processors) ? 1 : CPU_COUNT(&processors);
    const char *text = arguments_value(arguments, "jobs", NULL);
    if (text && (!parse_unsigned(text, &jobs) || !jobs))
        return error_usage("--jobs takes a number from 1, not \"%s\"", text);
    each->jobs = MIN(jobs, EACH_FAILURE_MOST_JOBS);
    text = arguments_value(arguments, "timeout", NULL);
    if (text && (!parse_duration(text, &each->time_limit) || each->time_limit <= 0))
        return error_usage("--timeout takes a time such as 30s, not \"%s\"", text);
    return NULL;
}

static pk_error *fail_each(struct job *job)
{
    CLEANUP(verifier_request_deinit) struct verifier_request request;
    TRY(verifier_request_init(&request, job->arguments, PK_CHECK_FAULTS));
    request.settings.is_brief = needs_only_findings(job);
    struct each_failure each = {job->arguments->program, &request.settings,
                                verifier_request_reproduction(&request),
                                .notes = console_note_sink};
    TRY(read_each_failure(job->arguments, &each));
    TRY(each_failure_run(&each, job->trace));
    if (each.status && each.status < 128)
        console_note("%s ends with status %d when nothing fails", each.command[0], each.status);
    job->run->failures = (struct failure_totals){each.sites, each.runs, each.passed};
    job->run->has_failures = true;
    return NULL;
}

/* Reading takes only the options that are about reading. */
static pk_error *open_input(struct job *job)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    for (size_t i = 0; i < job->arguments->options.count; i++) {
        const struct given_option *given = &job->arguments->options.items[i];
        if (!job->arguments->program || strcmp(given->spec->name, "symbols") == 0)
            TRY_ALLOC(ARRAY_PUSH(&arguments.options, *given));
    }
    for (size_t i = 0; i < job->operands.files.count; i++)
        TRY_ALLOC(ARRAY_PUSH(&arguments.operands, job->operands.files.items[i]));
    TRY_ALLOC(!job->trace || ARRAY_PUSH(&arguments.operands, job->trace));
    return input_create(&arguments, &job->input);
}

static pk_error *make_trace(struct job *job)
{
    if (!(job->trace = arguments_value(job->arguments, "output", NULL))) {
        TRY(scratch_trace_init(&job->scratch));
        job->trace = job->scratch.path;
    }
    if (job->arguments->program)
        return arguments_has(job->arguments, "each-failure") ? fail_each(job) : record(job);
    TRY(verifier_snapshot(job->pid, job->operands.sets_hang ? &job->operands.hang : NULL,
                          job->trace));
    job->pid = 0;
    return NULL;
}

/* A trace that is not kept is removed as soon as the reader has it open. */
static pk_error *open_source(struct job *job)
{
    if (!job->arguments->program && (!job->pid || job->operands.files.count))
        return open_input(job);
    pk_error *error = make_trace(job) ?: open_input(job);
    scratch_trace_deinit(&job->scratch);
    return error;
}

static pk_error *check_usage(struct job *job)
{
    const struct arguments *arguments = job->arguments;
    const char *text = arguments_value(arguments, "pid", NULL);
    uint64_t pid = 0;
    if (text && (!parse_unsigned(text, &pid) || !pid || pid > INT32_MAX))
        return error_usage("--pid takes a process id, not \"%s\"", text);
    job->pid = (pid_t)pid;
    if (arguments->program && (pid || job->operands.files.count))
        return error_usage("give only one of a trace, -p and \"-- COMMAND\"");
    if (job->operands.sets_hang && (!pid || job->operands.files.count))
        return error_usage(
            "only a running process has settings to change: give -p PID and no trace");
    const struct option_spec *spec = arguments_first_of(arguments, verifier_options);
    const char *name = arguments_has(arguments, "checks")         ? "checks"
                       : arguments_has(arguments, "each-failure") ? "each-failure"
                       : spec                                     ? spec->name
                                                                  : NULL;
    if (name && !arguments->program)
        return error_usage("--%s is for running a command: give \"-- COMMAND\"", name);
    if (!arguments_has(arguments, "each-failure") &&
        (arguments_has(arguments, "jobs") || arguments_has(arguments, "timeout")))
        return error_usage("--jobs and --timeout are for --each-failure; --duration ends one run");
    return NULL;
}

static pk_error *read_run(struct job *job)
{
    struct verdict *verdict = &job->judging.verdict;
    verdict->scope.pid = (uint32_t)job->pid;
    input_range(job->input, true, &verdict->scope.range.from, &verdict->scope.range.to);
    bool is_query = !job->arguments->program && job->operands.has_flags;
    job->run->query = job->operands.query;
    job->run->query.shows_sections = !job->arguments->program || job->operands.has_flags;
    job->run->query.hides_findings = job->judging.is_bare = is_query;
    TRY(judging_begin(&job->judging, job->input, is_query));
    TRY(judging_read(&job->judging));
    /* A query does not show the findings. */
    if (is_query)
        verdict->subject->defects = 0;
    return NULL;
}

static pk_error *check_run(const struct job *job)
{
    const struct verifier_query *query = &job->operands.query;
    const struct verifier_run *run = job->run;
    bool was_on = job->arguments->program || job->judging.verdict.subject->is_on;
    /* Where the verifier was on and saw nothing, the verdict says so. */
    if (!run->processes.count && was_on && !job->pid && !job->judging.is_query)
        return NULL;
    if (!run->processes.count)
        return error_new("%s: no %sprocess in it was verified; record with --verify standard",
                         reader_trace(input_reader(job->input), 0)->path, job->pid ? "such " : "");
    for (size_t i = 0; i < run->processes.count; i++) {
        FOR_EACH_VERIFIED(item, run->processes.items[i], PK_VERIFIER_MODULE) {
            if (!query->image || pk_module_matches(query->image, item->module.path))
                return NULL;
        }
    }
    return query->image
               ? error_new("\"%s\" is not a verified module; \"modules\" lists those", query->image)
               : NULL;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    CLEANUP(job_deinit) struct job job = {arguments};
    TRY(verifier_operands_read(&job.operands, arguments));
    if (job.operands.wants_help) {
        fputs(verifier_query_help, stdout);
        return NULL;
    }
    TRY(check_usage(&job));
    TRY(judging_init(&job.judging, arguments));
    job.run = judging_choose(&job.judging, &verifier_check);
    TRY(report_file_init(&job.report, arguments));
    TRY(open_source(&job));
    TRY(read_run(&job));
    TRY(check_run(&job));
    TRY(judging_report(&job.judging, &job.report, status));
    if (*status != EXIT_DEFECT && !job.operands.has_flags)
        input_accept_unnamed_frames(job.input);
    TRY(input_finish(job.input));
    if (arguments->program)
        verifier_tell_outcome(&job.judging.verdict);
    judging_tell(&job.judging);
    return NULL;
}

const struct command command_verifier = {
    .name = "verifier",
    .summary = "Check a program's memory, locks and I/O as it runs, or query what the checks saw.",
    .operands = "-- COMMAND [ARGUMENT...] | [FILE | -p PID] [FLAGS [ARGUMENT...]]",
    .options = {options, defect_report_options, judging_options, verifier_query_options,
                report_file_options, input_options, recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .has_own_pid = true,
    .implied = "verify",
    .run = run,
    .details = STATUS_HELP "\"pikes verifier help\" lists the FLAGS.\n"
                           "\n"
                           "Examples:\n"
                           "  pikes verifier -- ./app\n"
                           "  pikes verifier --checks special-pool --module libplug.so -- ./host\n"
                           "  pikes verifier --each-failure -- ./app\n"
                           "  pikes verifier -p 4242 blocks libplug.so\n"
                           "  pikes verifier trace.pikes 80 7f3a2b1cf20\n",
};
