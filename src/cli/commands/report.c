/* pikes report: groups the rows of a table, and prints them. */
#include "output/report.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/report_print.h"
#include "cli/core/console.h"
#include "cli/core/judging.h"
#include "cli/core/live.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "cli/core/report_file.h"
#include "cli/core/row_input.h"
#include "output/growth.h"
#include "sources/source.h"

#include <stdio.h>
#include <sys/ioctl.h>

enum {
    PIPE_WIDTH = 120,
    PICTURE_INTERVALS = 200,
    DATA_INTERVALS = 100
};

/* What is read, by side. */
struct reading {
    struct arguments arguments[2];
    struct input *inputs[2];
    struct presets presets;
    ARRAY(const char *) filters;
    struct sections sections;
    struct judging judging;
    struct growth growth;
};

static void reading_deinit(struct reading *reading)
{
    judging_deinit(&reading->judging);
    sections_deinit(&reading->sections);
    growth_deinit(&reading->growth);
    presets_deinit(&reading->presets);
    ARRAY_DEINIT(&reading->filters);
    for (size_t side = 0; side < 2; side++) {
        input_destroy(&reading->inputs[side]);
        arguments_deinit(&reading->arguments[side]);
    }
}

/* A repeated --by or --show adds to the list. */
static pk_error *option_value(const struct arguments *arguments, const char *name,
                              struct arena *arena, const char **out)
{
    bool is_list = strcmp(name, "by") == 0 || strcmp(name, "show") == 0;
    *out = NULL;
    for (size_t i = 0; i < arguments->options.count; i++) {
        const struct given_option *given = &arguments->options.items[i];
        if (strcmp(given->spec->name, name) != 0)
            continue;
        const char *value = given->spec->value ? given->value : "yes";
        if (*out && strcmp(name, "inside") == 0)
            value = arena_printf(arena, "(%s) && (%s)", *out, value);
        TRY_ALLOC(*out = *out && is_list ? arena_printf(arena, "%s,%s", *out, value) : value);
    }
    return NULL;
}

static pk_error *read_request(struct reading *reading, const struct arguments *arguments,
                              const struct printing *printing)
{
    static const char *const keys[] = {"table", "by",   "show",   "sort", "focus", "invert",
                                       "flat",  "draw", "inside", "idle", "limit", "min"};
    struct report_request *request = &reading->sections.request;
    *request = (struct report_request){.view = arguments_value(arguments, "view", NULL),
                                       .presets = &reading->presets,
                                       .has_base = arguments_has(arguments, "diff"),
                                       .is_live = arguments_has(arguments, "session"),
                                       .is_text = strcmp(printing->format, "text") == 0,
                                       .is_json = strcmp(printing->format, "json") == 0,
                                       .is_picture = strcmp(printing->format, "svg") == 0};
    request->most_intervals = request->is_text      ? report_timeline_room(printing->width)
                              : request->is_picture ? PICTURE_INTERVALS
                                                    : DATA_INTERVALS;
    const char *text = arguments_value(arguments, "step", request->is_live ? "1s" : NULL);
    if (text && (!parse_duration(text, &request->step) || request->step <= 0))
        return error_usage("--step takes a length of time such as 100ms, not \"%s\"", text);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        TRY(option_value(arguments, keys[i], &reading->sections.arena, &text));
        if (text)
            request->settings[request->setting_count++] = (struct query_setting){keys[i], text};
    }
    for (size_t position = 0; (text = arguments_next(arguments, "where", &position));)
        TRY_ALLOC(ARRAY_PUSH(&reading->filters, text));
    for (size_t position = 0; (text = arguments_next(arguments, "max-growth", &position));)
        TRY(growth_add_bound(&reading->growth, text));
    if (reading->growth.bounds.count && (!request->has_base || arguments_has(arguments, "inside")))
        return error_usage("--max-growth needs --diff BASE, and takes no --inside");
    request->filters = reading->filters.items;
    request->filter_count = reading->filters.count;
    return NULL;
}

static size_t text_width_for(int fd)
{
    uint64_t width = 0;
    struct winsize size;
    const char *columns = getenv("COLUMNS");
    if (!columns || !parse_unsigned(columns, &width) || !width)
        width = ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : PIPE_WIDTH;
    return MIN(MAX(width, 60), 10000);
}

static pk_error *imply_option(struct arguments *arguments, const char *name)
{
    const struct option_spec *spec = command_find_option(&command_report, name, 0, NULL);
    if (spec && !option_needs_value(spec) && !arguments_has(arguments, name))
        TRY_ALLOC(ARRAY_PUSH(&arguments->options, (struct given_option){spec, ""}));
    return NULL;
}

/* A table turns on the source that it belongs to, as waits does --waits. */
static pk_error *imply_probe(struct arguments *arguments, const struct table *table)
{
    TRY(imply_option(arguments, source_of_table(table)->name));
    return table->other_source ? imply_option(arguments, table->other_source) : NULL;
}

static pk_error *open_base(struct reading *reading, const struct arguments *given)
{
    struct arguments *own = &reading->arguments[SIDE_BASE];
    TRY(input_copy_reading_options(given, own));
    size_t position = 0;
    for (const char *path; (path = arguments_next(given, "diff", &position));)
        TRY_ALLOC(ARRAY_PUSH(&own->operands, path));
    return input_create(own, &reading->inputs[SIDE_BASE]);
}

static pk_error *open_new(struct reading *reading, const struct arguments *given)
{
    struct arguments *own = &reading->arguments[SIDE_NEW];
    TRY(row_input_arguments(given, own));
    if (arguments_record(own) && (reading->sections.is_overview || reading->sections.has_summary))
        TRY(arguments_add_summary_sources(own));
    else if (arguments_record(own))
        TRY(imply_probe(own, reading->sections.list.items[0]->plan.table));
    return input_create(own, &reading->inputs[SIDE_NEW]);
}

static pk_error *read_side(struct reading *reading, enum side side)
{
    struct input *input = reading->inputs[side];
    input_set_suppressions(input, &reading->judging.suppressions);
    struct time_range range;
    input_range(input, false, &range.from, &range.to);
    struct reader_totals totals = reader_totals(input_reader(input));
    if (range.from > totals.end && totals.end > totals.start)
        console_warning("--from is after the end of the trace, which lasts %s",
                        format_duration((double)totals.end - (double)totals.start,
                                        (char[QUANTITY_TEXT_SIZE]){0}));
    struct row_selection selection = {
        .range = range, .filters = reading->filters.items, .filter_count = reading->filters.count};
    TRY(growth_watch(&reading->growth, side, &reading->sections.scans[side], input_reader(input),
                     &selection));
    return sections_scan(&reading->sections, side, input_reader(input), range);
}

static pk_error *add_growth(struct buffer *out, struct growth *growth, const char *format)
{
    if (!growth->bounds.count)
        return NULL;
    TRY(growth_judge(growth));
    if (strcmp(format, "json") == 0) {
        struct json json = json_reopen(out);
        growth_put(&json, "bounds", growth);
        end_document(&json);
    } else if (strcmp(format, "text") == 0) {
        buffer_append_byte(out, '\n');
        growth_append_lines(out, growth);
    } else {
        AUTO_BUFFER struct buffer lines = {0};
        growth_append_lines(&lines, growth);
        console_notes(buffer_string(&lines));
    }
    return NULL;
}

/* A bound that compared nothing is no pass. */
static int status_of(const struct reading *reading, const struct arguments *arguments)
{
    int status =
        growth_is_proven(&reading->growth) ? EXIT_DEFECT : judging_status(&reading->judging);
    for (size_t i = 0; i < reading->growth.bounds.count && !status; i++) {
        if (!reading->growth.bounds.items[i].compared && !arguments_has(arguments, "keep-status"))
            return EXIT_UNCHECKED;
    }
    return status;
}

static pk_error *read_and_print(struct reading *reading, const struct arguments *arguments, int fd,
                                struct buffer *out)
{
    struct printing printing = {.format = arguments_value(arguments, "format", "text"),
                                .width = text_width_for(fd),
                                .colour = console_wants_colour(fd),
                                .subject = arguments->program ? arguments->program[0] : NULL};
    char joined[64];
    snprintf(joined, sizeof joined, "process %s", arguments_value(arguments, "pid", ""));
    printing.subject = arguments->joins ? joined : printing.subject;
    bool has_base = arguments_has(arguments, "diff");
    TRY(read_request(reading, arguments, &printing));
    TRY(judging_init(&reading->judging, arguments));
    TRY(sections_choose(&reading->sections));
    /* The base first, so that a wrong path shows before a program is run. */
    if (has_base)
        TRY(open_base(reading, arguments));
    TRY(open_new(reading, arguments));
    /* A difference from a part would mislead. */
    if (!has_base)
        progress_catch_interrupts(INTERRUPT_ENDS_READING);
    TRY(read_side(reading, SIDE_NEW));
    if (has_base)
        TRY(read_side(reading, SIDE_BASE));
    printing.reader = input_reader(reading->inputs[SIDE_NEW]);
    TRY(judging_run_aside(&reading->judging, reading->inputs[SIDE_NEW]));
    printing.arguments = &reading->arguments[SIDE_NEW];
    TRY(report_print(out, &reading->sections, &printing));
    TRY(add_growth(out, &reading->growth, printing.format));
    /* The first screen is about all that the trace holds. A view has only what was asked for. */
    if (reading->sections.is_overview || strcmp(printing.format, "json") == 0)
        judging_complete_report(&reading->judging, out);
    return NULL;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    CLEANUP(report_file_deinit) struct report_file file = {0};
    TRY(report_file_init(&file, arguments));
    CLEANUP(reading_deinit) struct reading reading = {0};
    const char *view = arguments_value(arguments, "view", NULL);
    if (view || arguments_has(arguments, "presets"))
        TRY(load_presets(arguments, &reading.presets));
    AUTO_BUFFER struct buffer out = {0};
    if (view && strcmp(view, "list") == 0)
        report_list_views(&out, &reading.presets);
    else if (strcmp(arguments_value(arguments, "table", ""), "list") == 0)
        report_list_tables(&out);
    else
        TRY(read_and_print(&reading, arguments, file.fd, &out));
    if (reading.judging.input)
        *status = status_of(&reading, arguments);
    TRY(buffer_check(&out));
    TRY(report_file_begin(&file));
    TRY(report_file_write(&file, &out));
    for (size_t side = 0; side < 2 && reading.inputs[side]; side++) {
        if (!sections_depend_on_names(&reading.sections, side))
            input_accept_unnamed_frames(reading.inputs[side]);
        TRY(input_finish(reading.inputs[side]));
    }
    if (reading.judging.input)
        judging_tell(&reading.judging);
    return NULL;
}

static const struct option_spec options[] = {
    {"view", 0, "PRESET", "a ready-made view, which the other options adjust; \"list\" names them"},
    {"table", 0, "TABLE", "cpu, waits, regions, events or another; \"list\" gives their columns"},
    {"by", 0, "COLUMNS", "group by these, in order, such as process,stack or fields.path"},
    {"show", 0, "AGGREGATES", "the figures for each group, such as count,p99(duration)"},
    {"sort", 0, "NAME",
     "an aggregate, largest first, or a column of --by; :asc or :desc may follow"},
    {"invert", 0, NULL, "start stacks at the innermost function"},
    {"focus", 0, "FUNCTION", "only stacks with this function or glob: its callers and its callees"},
    {"inside", 0, "EXPR",
     "only what happened in the regions that match, on their threads, such as 'duration > 50ms'"},
    {"diff", 0, "BASE", "show the change from this trace"},
    {"max-growth", 0, "BOUND",
     "with --diff, exit with 3 if a figure grew past this, beyond noise: share[:FUNCTION]=POINTS, "
     "or for regions p99[:NAME]=20% or 5ms; may be repeated"},
    {"limit", 0, "N", "at most so many groups under each group; 0 for all"},
    {"min", 0, "PERCENT", "leave out smaller groups; 0 for all"},
    {"flat", 0, NULL, "in text, a line for each whole key instead of nested groups"},
    {"idle", 0, NULL, "keep the idle samples that a view leaves out"},
    {"draw", 0, "table|timeline|flame", "timeline draws each group over time"},
    {"step", 0, "TIME", "the length of an interval, for a timeline and for --by time"},
    {"format", 0, "text|csv|json|svg",
     "text (the default), CSV, JSON, or a flame graph or timeline as a picture"},
    {"presets", 0, "FILE", "views of your own, beside those in ~/.config/pikes/presets.ini"},
    {NULL},
};

const struct command command_report = {
    .name = "report",
    .summary = "Show where the time went: hot functions, stacks, waits, regions and events.",
    .operands = "[FILE...] | --session NAME | -- COMMAND | -p PID",
    .details =
        "With no file it reads trace.pikes. With a command or -p it records that first: with "
        "--cpu,\nand for the first screen also waits and the growth of memory.\n" RUN_STATUS_HELP
        "With no options it says what stands out, and then prints one screen about the trace.\n"
        "--where takes the table's columns too: function, module, stack, duration and so on.\n\n"
        "Examples:\n"
        "  pikes report -- ./app\n"
        "  pikes report --by process,stack --invert\n"
        "  pikes report --focus parse_row\n"
        "  pikes report --view inclusive --inside 'name == \"Request\" && duration > 50ms'\n"
        "  pikes report --view flame --format svg > flame.svg\n"
        "  pikes report after.pikes --diff before.pikes\n",
    .options = {options, judging_options, input_options, live_input_options, report_file_options,
                recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .implies_default_sources = true,
    .run = run,
};
