/* pikes sql: queries the tables with SQLite. */
#include "cli/commands/commands.h"
#include "cli/core/judging.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "cli/core/report_file.h"
#include "cli/core/row_input.h"
#include "query/sql/query.h"

#include <unistd.h>

static pk_error *open_again(void *input, struct reader **out)
{
    return input_open_again(input, out);
}

static pk_error *print_schema(struct report_file *file)
{
    AUTO_BUFFER struct buffer out = {0};
    TRY(sql_append_schema(&out));
    TRY(report_file_begin(file));
    return report_file_write(file, &out);
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    CLEANUP(report_file_deinit) struct report_file file = {0};
    TRY(report_file_init(&file, arguments));
    if (arguments_has(arguments, "schema"))
        return print_schema(&file);
    const char *query = arguments->operands.count ? arguments->operands.items[0] : "";
    if (!query[strspn(query, " \t\r\n")] || access(query, F_OK) == 0)
        return error_usage("give a query first, as in: pikes sql 'select count(*) from events'");
    struct arguments rest = *arguments;
    rest.operands.items++;
    rest.operands.count--;
    CLEANUP(row_input_deinit) struct row_input input = {0};
    CLEANUP(judging_deinit) struct judging judging = {0};
    TRY(judging_init(&judging, arguments));
    TRY(row_input_init(&input, &rest));
    TRY(judging_run_aside(&judging, input.input));
    *status = judging_status(&judging);
    CLEANUP(sql_traces_deinit)
    struct sql_traces traces = {input_reader(input.input), open_again, input.input, input.selection,
                                input_can_open_again(input.input)};
    TRY(report_file_begin(&file));
    struct sql_output output = {arguments_value(arguments, "format", "text"), file.fd, file.name,
                                progress_yield_to};
    TRY(sql_run(query, &traces, &output));
    judging_tell(&judging);
    return input_finish(input.input);
}

static const struct option_spec options[] = {
    {"format", 0, "text|csv|json", "aligned text (the default), CSV, or a JSON array of objects"},
    {"schema", 0, NULL, "list the tables and their columns"},
    {NULL},
};

const struct command command_sql = {
    .name = "sql",
    .summary = "Query the tables of traces with SQL.",
    .operands = "QUERY [FILE... | -- COMMAND | -p PID]",
    .details =
        "With no file it reads trace.pikes. With a command it records that first; add --cpu,\n"
        "--waits or --heap to fill those tables.\n" RUN_STATUS_HELP
        "The SQL is SQLite's. An event's fields are JSON, and stack_id joins the table frames.\n\n"
        "Examples:\n"
        "  pikes sql 'select function, count(*) from cpu group by 1 order by 2 desc limit 10'\n"
        "  pikes sql \"select fields ->> 'path', max(duration_ms) from regions group by 1\"\n",
    .options = {options, judging_options, input_options, report_file_options, recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .run = run,
};
