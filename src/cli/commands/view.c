/* pikes view: shows traces in a browser. */
#include "base/staged_file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/judging.h"
#include "cli/core/recording.h"
#include "cli/core/report_file.h"
#include "cli/core/row_input.h"
#include "cli/core/scratch_trace.h"
#include "cli/core/serving.h"
#include "query/filter.h"
#include "query/store/store.h"
#include "viewer/live/live_routes.h"
#include "viewer/saved/saved.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct viewing {
    struct viewer viewer;
    struct arguments arguments[2]; /* by side */
    struct input *inputs[2];
    struct reader *readers[2];
    struct presets presets;
    ARRAY(const char *) source_folders;
    ARRAY(const char *) manifests;
    const char *from; /* as routes take them, or "" */
    const char *to;
    struct scratch_trace scratch;
    struct judging judging;
    struct arena arena;
};

static void viewing_deinit(struct viewing *viewing)
{
    viewer_deinit(&viewing->viewer);
    judging_deinit(&viewing->judging);
    for (size_t side = 0; side < 2; side++) {
        if (viewing->readers[side])
            reader_destroy(viewing->readers[side]);
        input_destroy(&viewing->inputs[side]);
        arguments_deinit(&viewing->arguments[side]);
    }
    scratch_trace_deinit(&viewing->scratch);
    presets_deinit(&viewing->presets);
    ARRAY_DEINIT(&viewing->source_folders);
    ARRAY_DEINIT(&viewing->manifests);
    arena_deinit(&viewing->arena);
}

/* The file stays until the viewer ends, since some requests read it again. */
static pk_error *record_program(struct viewing *viewing, const struct arguments *arguments)
{
    CLEANUP(arguments_deinit) struct arguments own = {0};
    TRY(row_input_arguments(arguments, &own));
    TRY(arguments_add_summary_sources(&own));
    TRY(scratch_trace_record(&viewing->scratch, &own));
    TRY_ALLOC(ARRAY_PUSH(&viewing->arguments[SIDE_NEW].operands, viewing->scratch.path));
    return NULL;
}

static pk_error *choose_traces(struct viewing *viewing, const struct arguments *given)
{
    struct arguments *own = viewing->arguments;
    size_t position = 0;
    for (const char *path; (path = arguments_next(given, "diff", &position));)
        TRY_ALLOC(ARRAY_PUSH(&own[SIDE_BASE].operands, path));
    if (arguments_record(given))
        return record_program(viewing, given);
    const char *option = recording_option_given(given, "");
    if (option)
        return error_usage("--%s is for recording \"-- COMMAND\"", option);
    for (size_t i = 0; i < given->operands.count; i++)
        TRY_ALLOC(ARRAY_PUSH(&own[SIDE_NEW].operands, given->operands.items[i]));
    if (!given->operands.count && !arguments_has(given, "session") &&
        access(DEFAULT_TRACE, F_OK) == 0)
        TRY_ALLOC(ARRAY_PUSH(&own[SIDE_NEW].operands, DEFAULT_TRACE));
    if (own[SIDE_BASE].operands.count && !own[SIDE_NEW].operands.count)
        return error_usage("--diff needs a trace to compare with its base");
    return NULL;
}

static pk_error *check_readable_again(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return error_usage("%s: the viewer reads a trace more than once; save it as a file", path);
    return NULL;
}

static pk_error *open_side(struct viewing *viewing, const struct arguments *given, enum side side)
{
    struct arguments *own = &viewing->arguments[side];
    if (!own->operands.count)
        return NULL;
    for (size_t i = 0; i < own->operands.count; i++)
        TRY(check_readable_again(own->operands.items[i]));
    TRY(input_copy_reading_options(given, own));
    TRY(input_create(own, &viewing->inputs[side]));
    input_set_suppressions(viewing->inputs[side], &viewing->judging.suppressions);
    viewing->viewer.sources[side] = input_reader_options(viewing->inputs[side]);
    return NULL;
}

static pk_error *allow_source_folders(struct viewing *viewing, const struct arguments *arguments)
{
    size_t position = 0;
    for (const char *path; (path = arguments_next(arguments, "source", &position));) {
        char real[PATH_MAX];
        if (!realpath(path, real))
            return error_errno(errno, "--source %s", path);
        const char *kept = arena_strdup(&viewing->arena, real);
        TRY_ALLOC(kept && ARRAY_PUSH(&viewing->source_folders, kept));
    }
    viewing->viewer.source_folders = viewing->source_folders.items;
    viewing->viewer.source_folder_count = viewing->source_folders.count;
    return NULL;
}

static const char *name_of(struct viewing *viewing, enum side side, const char *program)
{
    const struct arguments *own = &viewing->arguments[side];
    if (!own->operands.count)
        return "";
    const char *path = program ? program : own->operands.items[0];
    const char *name = *basename(path) ? basename(path) : path;
    return own->operands.count == 1
               ? name
               : arena_printf(&viewing->arena, "%s and %zu more", name, own->operands.count - 1);
}

static const char *title_of(struct viewing *viewing, const struct arguments *given)
{
    const char *name = name_of(viewing, SIDE_NEW, given->program ? given->program[0] : NULL);
    const char *base = name_of(viewing, SIDE_BASE, NULL);
    if (!name || !base)
        return NULL;
    return *base ? arena_printf(&viewing->arena, "%s, compared with %s", name, base) : name;
}

/* --from and --to become the first selection, which the page can widen. */
static pk_error *read_range(struct viewing *viewing, const struct arguments *given)
{
    struct input *input = viewing->inputs[SIDE_NEW];
    viewing->from = viewing->to = "";
    if (!input || (!arguments_has(given, "from") && !arguments_has(given, "to")))
        return NULL;
    int64_t start, end, origin = reader_totals(input_reader(input)).start;
    input_span(input, &start, &end);
    TRY_ALLOC(viewing->from = arena_printf(&viewing->arena, "%" PRId64, start - origin));
    TRY_ALLOC(viewing->to = arena_printf(&viewing->arena, "%" PRId64, end - origin));
    return NULL;
}

/* Joins every --where. Each is compiled by itself first, so that an error gives the right place. */
static pk_error *read_conditions(struct viewing *viewing, const struct arguments *given)
{
    const char **all = &viewing->viewer.where;
    size_t position = 0;
    for (const char *text; (text = arguments_next(given, "where", &position));) {
        struct filter *filter;
        TRY(error_prefix(filter_create(text, &filter), "--where"));
        filter_destroy(filter);
        TRY_ALLOC(*all = *all ? arena_printf(&viewing->arena, "(%s) && (%s)", *all, text) : text);
    }
    return NULL;
}

static pk_error *load_now(struct viewing *viewing, bool is_strict)
{
    const pk_error *failure = viewer_load(&viewing->viewer, viewing->readers);
    if (failure)
        return error_new("%s", failure->message);
    for (size_t side = 0; is_strict && side < 2; side++) {
        if (viewing->viewer.stores[side].reader)
            TRY(input_check_whole(viewing->viewer.stores[side].reader));
    }
    return NULL;
}

static const char *fragment_of(struct viewing *viewing, const struct arguments *given)
{
    if (arguments_has(given, "session"))
        return "#tab=live";
    return *viewing->from
               ? arena_printf(&viewing->arena, "#from=%s&to=%s", viewing->from, viewing->to)
               : "";
}

/* A forgotten OUT would make the first trace the output. */
static pk_error *open_html(const struct arguments *arguments, struct staged_file *file)
{
    static const char *const for_serving[] = {"session", "port", "source"};
    static const char *const trace_endings[] = {".pikes", ".etl", ".evtx", ".zip", ".data"};
    const char *path = arguments_value(arguments, "html", NULL);
    if (!path)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(for_serving); i++) {
        if (arguments_has(arguments, for_serving[i]))
            return error_usage("give either --html or --%s", for_serving[i]);
    }
    for (size_t i = 0; strrchr(path, '.') && i < COUNT_OF(trace_endings); i++) {
        if (strcasecmp(strrchr(path, '.'), trace_endings[i]) == 0)
            return error_usage("--html takes the file to write, and %s is named like a trace",
                               path);
    }
    if (output_is_input(path, arguments))
        return error_usage("--html %s would write over an input", path);
    return staged_file_init(file, path);
}

static pk_error *save_html(struct viewing *viewing, struct staged_file *file)
{
    if (!viewer_has_trace(&viewing->viewer, SIDE_NEW))
        return error_usage(
            "--html needs a trace or \"-- COMMAND\", and there is no " DEFAULT_TRACE);
    AUTO_BUFFER struct buffer page = {0};
    TRY(saved_page_append(&page, &viewing->viewer, viewing->from, viewing->to));
    TRY(staged_file_drain(file, &page));
    TRY(staged_file_commit(file));
    char size[QUANTITY_TEXT_SIZE];
    console_note("wrote %s, %s. It has the largest rows of each view, and no single events, "
                 "timeline or source; its tab \"Left out\" says more",
                 file->path, format_size(file->size, size));
    return NULL;
}

static pk_error *prepare_live(struct viewing *viewing, const struct arguments *arguments)
{
    size_t position = 0;
    for (const char *path; (path = arguments_next(arguments, "manifest", &position));)
        TRY_ALLOC(ARRAY_PUSH(&viewing->manifests, path));
    viewing->viewer.manifests = viewing->manifests.items;
    viewing->viewer.manifest_count = viewing->manifests.count;
    const char *session = arguments_value(arguments, "session", NULL);
    return session ? viewer_watch_session(&viewing->viewer, session) : NULL;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    CLEANUP(viewing_deinit) struct viewing viewing = {0};
    viewer_init(&viewing.viewer);
    TRY(load_presets(arguments, &viewing.presets));
    viewing.viewer.presets = &viewing.presets;
    TRY(allow_source_folders(&viewing, arguments));
    CLEANUP(staged_file_deinit) struct staged_file html = STAGED_FILE_INIT;
    TRY(open_html(arguments, &html));
    TRY(read_conditions(&viewing, arguments));
    TRY(judging_init(&viewing.judging, arguments));
    TRY(choose_traces(&viewing, arguments));
    TRY(open_side(&viewing, arguments, SIDE_NEW));
    TRY(open_side(&viewing, arguments, SIDE_BASE));
    TRY(read_range(&viewing, arguments));
    if (arguments_record(arguments)) {
        TRY(judging_run_aside(&viewing.judging, viewing.inputs[SIDE_NEW]));
        *status = judging_status(&viewing.judging);
        judging_tell(&viewing.judging);
    }
    const char *fragment = fragment_of(&viewing, arguments);
    TRY_ALLOC(fragment && (viewing.viewer.title = title_of(&viewing, arguments)));
    for (size_t side = 0; side < 2; side++)
        viewing.readers[side] =
            viewing.inputs[side] ? input_take_reader(viewing.inputs[side]) : NULL;
    /* Otherwise the page is up while the traces load. */
    bool is_strict = arguments_has(arguments, "strict");
    bool loads_first = is_strict || arguments_has(arguments, "html");
    if (loads_first)
        TRY(load_now(&viewing, is_strict));
    if (arguments_has(arguments, "html"))
        return save_html(&viewing, &html);
    TRY(prepare_live(&viewing, arguments));
    for (size_t side = 0; side < 2 && viewing.readers[side]; side++)
        reader_set_watch(viewing.readers[side], &viewing.viewer.watch);
    return serving_run(arguments, &viewing.viewer, fragment, loads_first ? NULL : viewing.readers);
}

static const struct option_spec options[] = {
    {"html", 0, "OUT", "start no server, and write the main views as one file that works offline"},
    {"no-arguments", 0, NULL,
     "leave out the arguments of commands, and the paths and peers of I/O, which may hold secrets"},
    {"session", 0, "NAME", "watch this real-time session"},
    {"diff", 0, "BASE", "a second trace, for the table and the flame graph to compare with"},
    {"source", 0, "FOLDER",
     "let the page show the source files under this folder that the trace names; may be repeated"},
    {"from", 0, "TIME", "select from here: an offset from the start (1.5s) or an ISO 8601 time"},
    {"to", 0, "TIME", "select up to here"},
    {"where", 0, "EXPR",
     "keep only what matches in the tables, flame graphs and events; if repeated, all must match"},
    {"strict", 0, NULL, "fail if a trace is damaged"},
    {"manifest", 0, "FILE",
     "a manifest, or a folder of them, for events whose trace has no schema; may be repeated"},
    {"presets", 0, "FILE", "views of your own, beside those in ~/.config/pikes/presets.ini"},
    {NULL},
};

const struct command command_view = {
    .name = "view",
    .summary = "Explore traces in a browser: timeline, tables, flame graphs and events.",
    .operands = "[FILE...] | --session NAME | -- COMMAND | -p PID",
    .details =
        "With no file it reads trace.pikes. With a command it records that first, with "
        "--cpu.\n" RUN_STATUS_HELP
        "It prints its address, which holds a secret, and serves on 127.0.0.1 until Ctrl-C.\n\n"
        "Examples:\n"
        "  pikes view --source . -- ./app\n"
        "  pikes view after.pikes --diff before.pikes\n"
        "  pikes view app.pikes --html report.html\n"
        "  pikes view --port 8800 --no-open      # then: ssh -L 8800:127.0.0.1:8800 HOST\n",
    .options = {options, judging_options, serving_options, recording_options},
    .program = PROGRAM_AFTER_DASHES,
    .implies_default_sources = true,
    .run = run,
};
