/* pikes tracefmt: prints WPP messages, with the Windows tool's flags. */
#include "output/tracefmt.h"

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/input.h"
#include "cli/core/report_file.h"
#include "cli/core/symbols.h"
#include "cli/windows/windows_flags.h"

#include <errno.h>
#include <unistd.h>

enum {
    FILES,
    FORMAT_FILES,
    SEARCH_PATH,
    IMAGES,
    OUTPUT,
    DISPLAY,
    DISPLAY_ONLY,
    NO_SUMMARY,
    SUMMARY_ONLY,
    NO_PREFIX,
    SEQUENCE,
    FINE_TIME,
    UTC,
    CSV,
    CSV_HEADER,
    NO_EFFECT,
    FLAG_COUNT
};

enum {
    BATCH_SIZE = 64 << 10
};

static const struct windows_flag flags[] = {
    {"tmf", FORMAT_FILES, 1, 1},
    {"pdb", FORMAT_FILES, 1, 1},
    {"man", FORMAT_FILES, 1, 1},
    {"p", SEARCH_PATH, 1, 1},
    {"r", SEARCH_PATH, 1, 1},
    {"i", IMAGES, 1, 1},
    {"o", OUTPUT, 1, 1},
    {"display", DISPLAY},
    {"displayonly", DISPLAY_ONLY},
    {"nosummary", NO_SUMMARY},
    {"summaryonly", SUMMARY_ONLY},
    {"noprefix", NO_PREFIX},
    {"seq", SEQUENCE},
    {"hires", FINE_TIME},
    {"gmt", UTC},
    {"utc", UTC},
    {"csv", CSV},
    {"csvheader", CSV_HEADER},
    /* Quotes in a cell are always doubled, and all that goes wrong is always told. */
    {"csvquote", NO_EFFECT},
    {"v", NO_EFFECT},
    {"trace", NO_EFFECT},
    {NULL},
};

struct request {
    bool has[FLAG_COUNT];
    const char *output;
    ARRAY(const char *) words; /* the inputs, as pikes' own commands take them */
    struct arena arena;
};

static void request_deinit(struct request *request)
{
    ARRAY_DEINIT(&request->words);
    arena_deinit(&request->arena);
}

static pk_error *add_option(struct request *request, const char *name, const char *value)
{
    TRY_ALLOC(ARRAY_PUSH(&request->words, name) && ARRAY_PUSH(&request->words, value));
    return NULL;
}

/* An image says which PDB to look for, and that may be beside it. */
static pk_error *add_file(struct request *request, int id, const char *path)
{
    TRY(windows_path_check(path));
    if (access(path, R_OK) != 0)
        return error_errno(errno, "%s", path);
    if (id == FORMAT_FILES)
        return add_option(request, "--manifest", path);
    const char *folder = arena_copy(&request->arena, path, (size_t)folder_length(path));
    TRY_ALLOC(folder);
    TRY(add_option(request, "--symbols", path));
    return add_option(request, "--symbols", *folder ? folder : ".");
}

static pk_error *add_value(struct request *request, int id, const char *value)
{
    if (id == FORMAT_FILES || id == IMAGES) {
        char *rest = arena_strdup(&request->arena, value);
        TRY_ALLOC(rest);
        while (rest)
            TRY(add_file(request, id, strsep(&rest, ";")));
        return NULL;
    }
    TRY(windows_path_check(value));
    if (id == SEARCH_PATH)
        return add_option(request, "--symbols", value);
    if (id == OUTPUT)
        request->output = value;
    else
        TRY_ALLOC(ARRAY_PUSH(&request->words, value));
    return NULL;
}

static pk_error *parse(const char *const *words, struct request *out)
{
    while (*words) {
        struct given_flag given;
        TRY(windows_flag_next(flags, &words, &given));
        int id = given.flag ? given.flag->id : FILES;
        out->has[id] = true;
        TRY(given.count ? add_value(out, id, *given.values) : NULL);
    }
    if (!out->has[FILES])
        return error_usage("name a trace");
    if (out->has[SUMMARY_ONLY] && out->has[NO_SUMMARY])
        return error_usage("-summaryonly and -nosummary leave nothing to write");
    TRY_ALLOC(ARRAY_PUSH(&out->words, NULL));
    return NULL;
}

/* Each is left with no name if it is not wanted. */
struct outputs {
    struct report_file messages, display, summary;
};

static void outputs_deinit(struct outputs *outputs)
{
    report_file_deinit(&outputs->messages);
    report_file_deinit(&outputs->summary);
}

static pk_error *open_outputs(struct request *request, const struct arguments *arguments,
                              struct outputs *out)
{
    const bool *has = request->has;
    const char *messages = request->output ?: "FmtFile.txt", *summary = "FmtSum.txt";
    bool is_displayed = strcmp(messages, "-") == 0;
    if (request->output && !is_displayed)
        TRY_ALLOC(summary = arena_printf(&request->arena, "%s.sum", messages));
    if (!has[SUMMARY_ONLY] && (has[DISPLAY] || has[DISPLAY_ONLY] || is_displayed))
        TRY(report_file_open(&out->display, "-o", "-", arguments));
    if (!has[SUMMARY_ONLY] && !has[DISPLAY_ONLY] && !is_displayed)
        TRY(report_file_open(&out->messages, "-o", messages, arguments));
    return has[NO_SUMMARY] ? NULL : report_file_open(&out->summary, "-o", summary, arguments);
}

static pk_error *flush(struct outputs *outputs, struct buffer *lines)
{
    TRY(outputs->messages.name ? report_file_write(&outputs->messages, lines) : NULL);
    TRY(outputs->display.name ? report_file_write(&outputs->display, lines) : NULL);
    buffer_clear(lines);
    return NULL;
}

static pk_error *write_all(const struct request *request, struct input *input,
                           struct outputs *outputs)
{
    const bool *has = request->has;
    const char *usual = has[SEQUENCE] ? TRACEFMT_SEQUENCE_PREFIX : TRACEFMT_PREFIX;
    struct tracefmt_options options = {
        .prefix = has[NO_PREFIX] ? "" : getenv("TRACE_FORMAT_PREFIX") ?: usual,
        .is_csv = has[CSV] || has[CSV_HEADER],
        .is_utc = has[UTC],
        .is_fine = has[FINE_TIME],
    };
    CLEANUP(tracefmt_destroy) struct tracefmt *tracefmt = NULL;
    TRY(tracefmt_create(&options, &tracefmt));
    AUTO_BUFFER struct buffer lines = {0};
    buffer_append_string(&lines, has[CSV_HEADER] ? TRACEFMT_CSV_HEADER : "");
    pk_error *error;
    for (const struct event *event; !(error = input_next(input, &event)) && event;) {
        TRY(tracefmt_append(tracefmt, event, &lines));
        TRY(lines.size >= BATCH_SIZE ? flush(outputs, &lines) : NULL);
    }
    TRY(error_first(error, flush(outputs, &lines)));
    tracefmt_append_summary(tracefmt, input_reader(input), &lines);
    return outputs->summary.name ? report_file_write(&outputs->summary, &lines) : NULL;
}

static pk_error *run(char **words, int *status)
{
    static const struct command reading = {"tracefmt", .options = {input_options, symbol_options}};
    *status = EXIT_DONE;
    CLEANUP(request_deinit) struct request request = {0};
    TRY(parse((const char *const *)words, &request));
    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    TRY(arguments_parse(&reading, (char **)request.words.items, &arguments, &(bool){false}));
    CLEANUP(input_destroy) struct input *input = NULL;
    TRY(input_create(&arguments, &input));
    input_skip_stacks(input);

    CLEANUP(outputs_deinit) struct outputs outputs = {0};
    TRY(open_outputs(&request, &arguments, &outputs));
    TRY(report_file_begin(&outputs.messages));
    TRY(report_file_begin(&outputs.summary));
    TRY(write_all(&request, input, &outputs));
    if (outputs.messages.is_named)
        console_note("wrote %s", outputs.messages.name);
    if (outputs.summary.is_named)
        console_note("wrote %s", outputs.summary.name);
    return input_finish(input);
}

const struct command command_tracefmt = {
    .name = "tracefmt",
    .summary = "Turn WPP messages into text, with the Windows tool's flags.",
    .operands = "FILE... [FLAGS]",
    .details = "  -p PATH, -r PATH      folders of .tmf and PDB files, or a symbol path\n"
               "  -tmf FILE, -pdb FILE  one file of formats; -man FILE for a manifest\n"
               "  -i IMAGE              a program or driver whose PDB is beside it or in -r\n"
               "  -o FILE               the messages; FmtFile.txt if not given\n"
               "  -display              print them too; -displayonly writes no such file\n"
               "  -nosummary            write no FILE.sum or FmtSum.txt; -summaryonly only that\n"
               "  -noprefix, -seq       no prefix, or one with sequence numbers\n"
               "  -hires, -gmt, -utc    times with 7 decimals, and in UTC\n"
               "  -csv, -csvheader      CSV, and with a row of headings\n\n"
               "Formats beside the trace or in TRACE_FORMAT_SEARCH_PATH need no flag.\n"
               "TRACE_FORMAT_PREFIX replaces the prefix.\n",
    .run_raw = run,
};
