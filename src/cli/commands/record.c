/* pikes record: records a command or running programs into a trace. */
#include "base/escape.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/input.h"
#include "cli/core/recording.h"
#include "cli/core/session_options.h"
#include "sources/source.h"

static const struct option_spec options[] = {
    {"output", 'o', "FILE",
     "the trace to write (default " DEFAULT_TRACE "); one that is there is kept as FILE.old"},
    {"all", 'a', NULL, "record all of your programs, running or started later"},
    NO_CHILDREN_OPTION,
    {0},
};

static void print_summary(const char *reader, const char *path,
                          const struct recording_result *result)
{
    AUTO_BUFFER struct buffer word = {0};
    buffer_append_string(&word, *path == '-' ? "./" : "");
    append_shell_word(&word, path);
    char size[QUANTITY_TEXT_SIZE];
    console_note("%ju event%s, %ju lost, %s; read with: pikes %s %s", (uintmax_t)result->events,
                 result->events == 1 ? "" : "s", (uintmax_t)result->lost,
                 format_size(result->size, size), reader, buffer_string(&word));
}

/* A source that finds defects has a command for them, unless that needs more words. */
static const char *reader_for(const struct arguments *arguments)
{
    const char *reader = NULL;
    for (const struct source *const *at = all_sources; *at; at++) {
        const struct source *source = *at;
        if ((!source->is_profile && !source->check) ||
            !arguments_first_of(arguments, source->options))
            continue;
        const struct command *own = source->check && source->commands ? *source->commands : NULL;
        reader = own && !own->subcommands && !reader ? own->name : "report";
    }
    return reader ? reader : "dump";
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    const char *path = arguments_value(arguments, "output", DEFAULT_TRACE);
    int targets =
        !!arguments->program + arguments_has(arguments, "pid") + arguments_has(arguments, "all");
    if (!targets)
        return error_usage("name the command to record, as in: pikes record -- ./app; or a running "
                           "process with -p PID, or all with -a");
    if (targets > 1)
        return error_usage("give only one of a command, -p and -a");
    if (arguments->program && arguments_has(arguments, "user"))
        return error_usage("--user is for -p and -a");
    if (!*path || strcmp(path, "-") == 0)
        return error_usage("--output takes a file: standard output belongs to the command");

    struct recording_result result;
    pk_error *error = recording_run(arguments, path, -1, &result);
    if (result.has_started)
        print_summary(reader_for(arguments), path, &result);
    *status = result.status;
    /* A pipe that closes under a recording is a failure, though under `dump` it is not. */
    if (error && error->errnum)
        error->errnum = 0;
    return error;
}

const struct command command_record = {
    .name = "record",
    .summary = "Record the events of a command and its children, or of running programs.",
    .operands = "-- COMMAND [ARGUMENT...] | -p PID | -a",
    .options = {options, recording_options, filter_options, user_options},
    .program = PROGRAM_IS_OPERAND,
    .run = run,
    .details =
        "KEYWORDS is a mask. LEVEL is a number, or critical, error, warning, info or verbose.\n"
        "The exit status is the command's. With -p or -a it ends at Ctrl-C, after --duration or\n"
        "when the process ends, and leaves the programs running.\n"
        "\n"
        "Examples:\n"
        "  pikes record -- ./app\n"
        "  pikes record -p 4242 --duration 10s\n"
        "  pikes record --provider 'Acme-*:0x30:warning' -o warnings.pikes -- ./app\n"
        "  pikes record --on-full overwrite --buffer 16M -- ./app\n",
};
