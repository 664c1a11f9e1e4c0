/* Opens a command's traces and applies its filters. */
#include "cli/core/input.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/core/console.h"
#include "cli/core/input_settings.h"
#include "cli/core/live.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "cli/core/scratch_trace.h"
#include "cli/core/symbols.h"
#include "query/table/arguments.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct input {
    struct reader *reader;
    struct input_settings settings;
    bool accepts_unnamed_frames;
    bool was_recorded; /* just now, into a file that is gone */
    int recording_fd;  /* which this keeps for input_open_again */
    char recording_path[32];
    const char *paths[1];
    struct reader_options opened;
    stream_opener *open;
    const void *request;
    const struct reader_censor *censor;
    struct live_options live;
};

static pk_error *open_traces(struct input *input, const char *const *paths, size_t count)
{
    input->opened = (struct reader_options){paths,
                                            count,
                                            &input->settings.manifests,
                                            console_warnings,
                                            .open = input->open,
                                            .request = input->request,
                                            .symbols = &input->settings.symbols,
                                            .watch = input->open ? NULL : progress_watch(),
                                            .censor = input->censor,
                                            .reads_ahead = true};
    return reader_create(&input->opened, &input->reader);
}

/* The first that is a pipe or the like, or NULL. */
static const char *path_read_once(const struct input *input)
{
    for (size_t i = 0; i < input->opened.path_count; i++) {
        const char *path = input->opened.paths[i];
        struct stat status;
        if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
            !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
            return path;
    }
    return NULL;
}

bool input_can_open_again(const struct input *input)
{
    return !input->live.session && !path_read_once(input);
}

pk_error *input_open_again(struct input *input, struct reader **out)
{
    const char *path = path_read_once(input);
    if (path)
        return error_new("%s: it must be read twice, so save it as a file first", path);
    struct reader_options options = input->opened;
    options.warnings = (struct warning_sink){0};
    return reader_create(&options, out);
}

/* The file is removed as soon as the reader has it open. */
static pk_error *open_program(struct input *input, const struct arguments *arguments)
{
    CLEANUP(scratch_trace_deinit) struct scratch_trace trace = {0};
    TRY(scratch_trace_record(&trace, arguments));
    if ((input->recording_fd = open(trace.path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_errno(errno, "%s", trace.path);
    input->was_recorded = true;
    input->paths[0] = trace.path;
    TRY(open_traces(input, input->paths, 1));
    snprintf(input->recording_path, sizeof input->recording_path, "/proc/self/fd/%d",
             input->recording_fd);
    input->paths[0] = input->recording_path;
    return NULL;
}

static pk_error *open_operands(struct input *input, const struct arguments *arguments)
{
    static const char *const default_paths[] = {DEFAULT_TRACE};
    const char *name = recording_option_given(arguments, "");
    if (name && !arguments->joins)
        return error_usage("--%s is for recording \"-- COMMAND\"; --where filters a trace", name);
    /* Each trace of a folder stays open. */
    file_allow_many_descriptors();
    if (input->open)
        return open_traces(input, NULL, 0);
    if (arguments->operands.count)
        return open_traces(input, arguments->operands.items, arguments->operands.count);
    if (access(DEFAULT_TRACE, F_OK) != 0 && errno == ENOENT)
        return error_new("there is no " DEFAULT_TRACE " here; name a trace, or make one with "
                         "\"pikes record -- COMMAND\"");
    return open_traces(input, default_paths, 1);
}

void input_on_idle(struct input *input, pk_error *(*idle)(void *context), void *context)
{
    input->live.idle = idle;
    input->live.context = context;
}

void input_set_suppressions(struct input *input, const struct suppressions *suppressions)
{
    input->opened.suppressions = suppressions;
    reader_set_suppressions(input->reader, suppressions);
}

void input_accept_unnamed_frames(struct input *input)
{
    input->accepts_unnamed_frames = true;
}

static pk_error *on_idle(void *context)
{
    const struct input *input = context;
    return input->live.idle ? input->live.idle(input->live.context) : NULL;
}

static pk_error *open_session(struct input *input, const struct arguments *arguments,
                              int64_t *until)
{
    struct reader_options options = {.manifests = &input->settings.manifests,
                                     .warnings = console_warnings,
                                     .live = {input->live.session, on_idle, input},
                                     .symbols = &input->settings.symbols};
    return live_open(arguments, &options, &input->reader, until);
}

static pk_error *input_init(struct input *input, const struct arguments *arguments)
{
    TRY(input_settings_init(&input->settings, arguments));
    int64_t until = INT64_MAX;
    if ((input->live.session = arguments_value(arguments, "session", NULL)))
        TRY(open_session(input, arguments, &until));
    else if (!input->open && !arguments->joins && arguments_has(arguments, "user"))
        return error_usage("--user is for --session");
    else
        TRY(arguments_record(arguments) && !input->open ? open_program(input, arguments)
                                                        : open_operands(input, arguments));
    input_settings_resolve(&input->settings, reader_totals(input->reader).start);
    reader_set_range(input->reader, input->settings.from.value,
                     MIN(input->settings.to.value, until));
    return NULL;
}

pk_error *input_create(const struct arguments *arguments, struct input **out)
{
    return input_create_with(arguments, NULL, NULL, out);
}

pk_error *input_create_with(const struct arguments *arguments, stream_opener *open,
                            const void *request, struct input **out)
{
    TRY_ALLOC(*out = calloc(1, sizeof **out));
    (*out)->open = open;
    (*out)->request = request;
    (*out)->censor = arguments_has(arguments, "no-arguments") ? &without_arguments : NULL;
    pk_error *error = input_init(*out, arguments);
    if (error)
        input_destroy(out);
    return error;
}

void input_destroy(struct input **address)
{
    struct input *input = *address;
    if (!input)
        return;
    live_close();
    if (input->was_recorded)
        close(input->recording_fd);
    if (input->reader)
        reader_destroy(input->reader);
    input_settings_deinit(&input->settings);
    free(input);
    *address = NULL;
}

pk_error *input_test(struct input *input, const struct event *event, bool *passes)
{
    *passes = true;
    for (size_t i = 0; *passes && i < input->settings.filters.count; i++)
        TRY(filter_test(input->settings.filters.items[i], event, passes));
    return NULL;
}

pk_error *input_next(struct input *input, const struct event **out)
{
    if (!input->settings.filters.count)
        return reader_next(input->reader, out);
    if (input->settings.filters.count == 1)
        return filter_next(input->settings.filters.items[0], input->reader, out);
    for (;;) {
        TRY(reader_next(input->reader, out));
        if (!*out)
            return NULL;
        bool passes;
        TRY(input_test(input, *out, &passes));
        if (passes)
            return NULL;
    }
}

struct reader *input_reader(const struct input *input)
{
    return input->reader;
}

struct reader *input_take_reader(struct input *input)
{
    struct reader *reader = input->reader;
    input->reader = NULL;
    reader_set_range(reader, INT64_MIN, INT64_MAX);
    return reader;
}

struct reader_options input_reader_options(const struct input *input)
{
    return input->opened;
}

void input_span(const struct input *input, int64_t *start, int64_t *end)
{
    struct reader_totals totals = reader_totals(input->reader);
    *start = MIN(MAX(totals.start, input->settings.from.value), totals.end);
    *end = MAX(MIN(totals.end, input->settings.to.value), *start);
}

void input_range(struct input *input, bool read_all, int64_t *from, int64_t *to)
{
    *from = input->settings.from.value;
    *to = input->settings.to.value;
    if (read_all && !input->live.session)
        reader_set_range(input->reader, INT64_MIN, INT64_MAX);
}

void input_skip_stacks(struct input *input)
{
    for (size_t i = 0; i < input->settings.filters.count; i++) {
        if (filter_needs(input->settings.filters.items[i]).stack)
            return;
    }
    reader_skip_stacks(input->reader);
}

static void warn_of_loss(const struct input *input, const struct trace_summary *trace)
{
    char count[QUANTITY_TEXT_SIZE];
    format_count(trace->lost, count);
    const char *verb = trace->lost == 1 ? "event was" : "events were";
    if (input->was_recorded)
        console_warning("%s %s lost; --on-full wait loses none to a full buffer", count, verb);
    else if (input->live.session)
        console_warning("%s: %s %s lost or missed in all", trace->path, count, verb);
    else
        console_warning("%s: %s %s lost while recording; \"pikes info\" says where and why",
                        trace->path, count, verb);
}

pk_error *input_check_whole(const struct reader *reader)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        if (trace->damaged)
            return error_new("%s: the trace is damaged, and --strict was given", trace->path);
    }
    return reader_totals(reader).damaged ? error_new("a file was skipped, and --strict was given")
                                         : NULL;
}

pk_error *input_finish(struct input *input)
{
    for (size_t i = 0; i < input->settings.filters.count; i++)
        filter_warn_of_unknown_fields(input->settings.filters.items[i], &console_warnings);
    if (!input->accepts_unnamed_frames)
        warn_of_missing_symbols(reader_names(input->reader));
    for (size_t i = 0; i < reader_trace_count(input->reader); i++) {
        const struct trace_summary *trace = reader_trace(input->reader, i);
        if (*trace_property(trace, TRACE_ESTIMATES_PROPERTY))
            console_note("%s", trace_property(trace, TRACE_ESTIMATES_PROPERTY));
        if (trace->lost && !input->open)
            warn_of_loss(input, trace);
        if (trace->windows && trace->windows->buffers_lost)
            console_warning("%s: whole buffers of events were lost while recording: %u",
                            trace->path, trace->windows->buffers_lost);
    }
    return input->settings.strict ? input_check_whole(input->reader) : NULL;
}
