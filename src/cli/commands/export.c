/* pikes export: writes traces in other tools' formats. */
#include "output/formats/export.h"
#include "base/cleanup.h"
#include "base/file_claim.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/judging.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "cli/core/report_file.h"
#include "cli/core/row_input.h"
#include "query/table/columns.h"
#include "sources/source.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct export_format *const formats[] = {
    &export_perfetto, &export_pprof,  &export_folded, &export_speedscope,
    &export_parquet,  &export_sqlite, &export_pikes,
};

static pk_error *check_output(const struct arguments *arguments, const struct export_format *format,
                              const char *path)
{
    if (arguments_record(arguments) || strcmp(path, "-") == 0)
        return NULL;
    if (output_is_input(path, arguments))
        return error_usage("%s is one of the traces; name another output", path);
    if (format != &export_pikes || access(path, F_OK) != 0)
        return NULL;
    AUTO_FREE char *target = file_follow_links(path);
    AUTO_ARENA struct arena arena = {0};
    const char *old = target ? arena_printf(&arena, "%s.old", target) : NULL;
    TRY_ALLOC(old);
    if (output_is_input(old, arguments))
        return error_usage(
            "%s would be kept as %s, which is one of the traces; name another output", path, old);
    return NULL;
}

static pk_error *export_input(struct row_input *input, const struct export_format *format,
                              struct export_job job)
{
    job.reader = input_reader(input->input);
    job.selection = input->selection;
    TRY(format->write(&job));
    return input_finish(input->input);
}

static pk_error *export_file(const struct arguments *arguments, const char *path,
                             const struct export_format *format, struct export_job job)
{
    struct arguments own = *arguments;
    own.operands.items = &path;
    own.operands.count = 1;
    CLEANUP(row_input_deinit) struct row_input input = {0};
    TRY(row_input_init(&input, &own));
    return export_input(&input, format, job);
}

/* The file that holds a trace, which for "a.zip/b.etl" is the archive. False for a pipe. */
static bool find_file(char *path)
{
    struct stat status;
    for (char *slash; stat(path, &status) != 0; *slash = 0) {
        if (errno != ENOTDIR || !(slash = strrchr(path, '/')))
            return false;
    }
    return S_ISREG(status.st_mode);
}

static pk_error *export_each_file(const struct arguments *arguments, struct row_input *input,
                                  const struct export_format *format, struct export_job job)
{
    const struct reader *reader = input_reader(input->input);
    size_t count = reader_trace_count(reader);
    AUTO_ARENA struct arena arena = {0};
    char **paths = ARENA_NEW(&arena, char *, count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < count; i++) {
        TRY_ALLOC(paths[i] = arena_strdup(&arena, reader_trace(reader, i)->path));
        if (!find_file(paths[i]))
            return error_usage("%s: give a pipe by itself, since it can be read only once",
                               reader_trace(reader, i)->path);
    }
    for (size_t i = 0; i < count; i++)
        TRY(export_file(arguments, paths[i], format, job));
    return NULL;
}

static pk_error *check_options(const struct export_format *format, const struct export_job *job)
{
    if (job->measure && format->kind != EXPORT_PROFILE)
        return error_usage("--measure is for pprof, folded and speedscope, not %s", format->name);
    if (job->build && format->kind != EXPORT_TABLES)
        return error_usage("--build is for parquet and sqlite, not %s", format->name);
    return NULL;
}

/*
 * A command is always sampled, but one who asks to record more wants the profile of that: the table
 * that has the source's name, or the next if that has no stacks. Another profile of time comes
 * last.
 */
static const char *table_asked_for(const struct arguments *arguments)
{
    const char *profile = NULL;
    for (const struct table *const *table = all_tables; arguments_record(arguments) && *table;
         table++) {
        const struct source *source = source_named((*table)->name);
        if (!source || source->is_default || !arguments_first_of(arguments, source->options))
            continue;
        if (!source->is_profile)
            return table[(*table)->is_per_process]->name;
        profile = source->name;
    }
    return profile;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    const char *name = arguments_value(arguments, "as", "");
    struct export_job job = {.measure = arguments_value(arguments, "measure", NULL),
                             .path = arguments_value(arguments, "output", ""),
                             .build = arguments_value(arguments, "build", NULL),
                             .warnings = &console_warnings};
    const struct export_format *format = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        format = strcmp(formats[i]->name, name) == 0 ? formats[i] : format;
    if (!format || !*job.path)
        return error_usage("name the format and the output, as in: pikes export --as pprof -o "
                           "cpu.pb.gz");
    TRY(check_options(format, &job));
    TRY(check_output(arguments, format, job.path));
    const char *table = arguments_value(
        arguments, "table", format->kind == EXPORT_PROFILE ? table_asked_for(arguments) : NULL);
    if (table)
        TRY(table_find(table, &job.table));

    CLEANUP(row_input_deinit) struct row_input input = {0};
    CLEANUP(judging_deinit) struct judging judging = {0};
    TRY(judging_init(&judging, arguments));
    TRY(row_input_init(&input, arguments));
    TRY(judging_run_aside(&judging, input.input));
    *status = judging_status(&judging);
    judging_tell(&judging);
    signal(SIGPIPE, SIG_IGN);
    if (strcmp(job.path, "-") == 0)
        progress_yield_to(STDOUT_FILENO);
    progress_catch_interrupts(INTERRUPT_FAILS_READING);
    if (format->is_per_trace && reader_trace_count(input_reader(input.input)) > 1)
        return export_each_file(arguments, &input, format, job);
    return export_input(&input, format, job);
}

static const struct option_spec options[] = {
    {"as", 0, "perfetto|pprof|folded|speedscope|parquet|sqlite|pikes", "the format"},
    {"output", 'o', "OUT", "the file to write, or - for standard output; for parquet, a folder"},
    {"table", 0, "TABLE",
     "only this table; a profile (pprof, folded, speedscope) takes the first that has rows"},
    {"measure", 0, "AGGREGATE", "what a profile weighs stacks by, such as count or weight_ms"},
    {"no-arguments", 0, NULL,
     "leave out the arguments of commands, and the paths and peers of I/O, which may hold secrets"},
    {"build", 0, "LABEL", "the build that the traces are of, for the table traces"},
    {NULL},
};

const struct command command_export = {
    .name = "export",
    .summary = "Write traces in another tool's format, or cut and merge them.",
    .operands = "--as FORMAT -o OUT [FILE... | -- COMMAND | -p PID]",
    .details = "With no file it reads trace.pikes. With a command it records that first, with "
               "--cpu.\n" RUN_STATUS_HELP "The output appears only once it is whole.\n\n"
               "Examples:\n"
               "  pikes export --as perfetto -o trace.pftrace\n"
               "  pikes export --as pprof --table heap -o heap.pb.gz\n"
               "  pikes export a.pikes b.etl --from 2s --to 3s --as pikes -o part.pikes\n"
               "  pikes export traces/ --as parquet -o dataset\n",
    .options = {options, judging_options, input_options, recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .implies_default_sources = true,
    .run = run,
};
