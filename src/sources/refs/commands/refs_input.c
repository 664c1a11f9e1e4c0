/* Reads the input of `pikes refs`. A file that does not start as a trace does is a log. */
#include "sources/refs/commands/refs_input.h"
#include "cli/core/progress.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/core/console.h"
#include "cli/core/recording.h"
#include "cli/core/symbols.h"
#include "sources/refs/tables/check.h"
#include "trace/archive.h"
#include "trace/etl/stream.h"
#include "trace/foreign.h"
#include "trace/pikes/chunk.h"
#include "trace/refs/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum wanted {
    WANT_ALL,
    WANT_CALLS, /* all but the holders' records */
    WANT_HOLDERS
};

struct refs_file {
    const char *path;
    const char *name;
    int fd;
    struct stat status;
    struct buffer head;
    bool is_trace;
    enum wanted wanted;
};

void refs_input_deinit(struct refs_input *input)
{
    for (size_t i = 0; i < input->files.count; i++) {
        if (input->files.items[i].fd >= 0)
            close(input->files.items[i].fd);
        buffer_deinit(&input->files.items[i].head);
    }
    ARRAY_DEINIT(&input->files);
    judging_deinit(&input->judging);
    input_destroy(&input->traces);
    log_stacks_deinit(&input->stacks);
    late_names_deinit(&input->names);
    arena_deinit(&input->arena);
}

/* The reader cannot have what was taken from a pipe, so it is given a copy of the whole. */
static pk_error *copy_pipe(struct refs_input *input, struct refs_file *file)
{
    int pipe = file->fd;
    file->fd = -1;
    pk_error *error = file_create_temporary(&file->fd);
    while (!error && file->head.size) {
        error = file_write_all(file->fd, "copying into $TMPDIR", buffer_bytes(&file->head));
        buffer_clear(&file->head);
        error = error ? error : read_at_least(pipe, file->name, 1, &file->head);
    }
    close(pipe);
    TRY(error);
    TRY_ALLOC(file->path = arena_printf(&input->arena, "/proc/self/fd/%d", file->fd));
    return NULL;
}

static bool is_given(const struct refs_input *input, const struct stat *status)
{
    for (size_t i = 0; i + 1 < input->files.count; i++) {
        const struct stat *other = &input->files.items[i].status;
        if (other->st_dev == status->st_dev && other->st_ino == status->st_ino)
            return true;
    }
    return false;
}

/* A file that is named twice is read once. */
static pk_error *open_file(struct refs_input *input, const char *path)
{
    bool is_input = strcmp(path, "-") == 0;
    TRY_ALLOC(ARRAY_PUSH(&input->files,
                         (struct refs_file){path, is_input ? "standard input" : path, -1}));
    struct refs_file *file = &input->files.items[input->files.count - 1];
    file->fd =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
        return error_errno(errno, "%s", file->name);
    if (is_given(input, &file->status)) {
        close(file->fd);
        input->files.count--;
        return NULL;
    }
    if ((file->is_trace = S_ISDIR(file->status.st_mode)))
        return NULL;
    if (S_ISCHR(file->status.st_mode) && !isatty(file->fd))
        return error_new("%s: is a device, not a log or a trace", file->name);
    TRY(read_at_least(file->fd, file->name, FOREIGN_HEAD_SIZE, &file->head));
    struct bytes head = buffer_bytes(&file->head);
    file->is_trace = is_archive(head) || etl_starts(head) || bytes_start_with(head, FILE_MAGIC);
    return file->is_trace && !S_ISREG(file->status.st_mode) ? copy_pipe(input, file) : NULL;
}

/* Firefox's scripts read standard input. A pipe may be only what a script was started with. */
static const char *default_path(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        return NULL;
    if (S_ISREG(status.st_mode) && status.st_size)
        return "-";
    return S_ISFIFO(status.st_mode) && access(DEFAULT_TRACE, F_OK) != 0 ? "-" : NULL;
}

static pk_error *open_files(struct refs_input *input, const struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->operands.count; i++)
        TRY(open_file(input, arguments->operands.items[i]));
    if (!arguments->operands.count && default_path())
        TRY(open_file(input, default_path()));
    const char *holders = arguments_value(arguments, "comptrs", NULL);
    size_t count = input->files.count;
    if (!holders)
        return NULL;
    if (!count)
        TRY(open_file(input, DEFAULT_TRACE));
    count = input->files.count;
    TRY(open_file(input, holders));
    for (size_t i = 0; input->files.count > count && i <= count; i++)
        input->files.items[i].wanted = i < count ? WANT_CALLS : WANT_HOLDERS;
    return NULL;
}

static pk_error *explain_no_counts(const struct arguments *arguments)
{
    static const char *const narrowing[] = {"where", "from", "to", "objects", "watch", "refs"};
    for (size_t i = 0; i < COUNT_OF(narrowing); i++) {
        const char *value = arguments_value(arguments, narrowing[i], NULL);
        if (value && *value)
            return error_new("no reference counts match --%s %s", narrowing[i], value);
    }
    if (arguments->program)
        return error_new("no reference counts were recorded: %s uses neither <pikes/refs.h> nor "
                         "GObject; --watch SITE follows any other counter",
                         arguments->program[0]);
    return error_new("no reference counts were recorded; %s",
                     arguments_has(arguments, "session")
                         ? "for a session, start the program with PIKES_REFS=CLASSES"
                         : "choose classes with --refs CLASSES");
}

static pk_error *read_events(struct refs_input *input, struct ref_sink *sink, uint64_t *count)
{
    struct verdict *verdict = &input->judging.verdict;
    struct ref_event_reader reader = {0};
    for (;;) {
        const struct event *event;
        bool is_wanted;
        struct ref_record record;
        TRY(reader_next(input_reader(input->traces), &event));
        if (!event)
            return NULL;
        TRY(input_test(input->traces, event, &is_wanted));
        TRY(checks_add(verdict->runs, verdict->count, event, true));
        if (is_wanted && check_scope_holds(&verdict->scope, event) &&
            ref_event_read(&reader, event, &record)) {
            ++*count;
            TRY(sink->record(sink, &record));
        }
    }
}

/* Then a lack of records is only a part of the report, and no error. */
static bool has_more_to_say(const struct verdict *verdict)
{
    bool has_missed_program = verdict->accepted.notes.count;
    for (size_t i = 0; i < verdict->unobserved.notes.count; i++)
        has_missed_program |= verdict->unobserved.notes.items[i].pid != 0;
    return has_missed_program || verdict_has_defects(verdict) || verdict_command_status(verdict);
}

static pk_error *read_traces(struct refs_input *input, const struct arguments *arguments,
                             struct ref_sink *sink)
{
    struct arguments chosen = *arguments;
    if (input->files.count) {
        chosen.operands.count = input->files.count;
        TRY_ALLOC(chosen.operands.items =
                      ARENA_NEW(&input->arena, const char *, input->files.count));
        for (size_t i = 0; i < input->files.count; i++)
            chosen.operands.items[i] = input->files.items[i].path;
    }
    TRY(input_create(&chosen, &input->traces));
    struct judging *judging = &input->judging;
    struct check_run *own = judging->verdict.subject;
    struct time_range *range = &judging->verdict.scope.range;
    input_range(input->traces, true, &range->from, &range->to);
    TRY(judging_begin(judging, input->traces, input->is_query && !arguments->program));
    own->is_on = true;
    /* The subcommand says what a defect is. One that only shows leaves that to blame's rule. */
    own->is_judged = input->is_query && arguments->program;
    judging->verdict.subject = own->is_judged ? NULL : own;
    uint64_t count = 0;
    TRY(read_events(input, sink, &count));
    TRY(verdict_finish(&judging->verdict, input_reader(input->traces)));
    TRY(input_finish(input->traces));
    if (count)
        return NULL;
    pk_error *reason = explain_no_counts(arguments);
    if (input->is_query || !has_more_to_say(&judging->verdict))
        return reason;
    pk_error *error =
        judging->verdict.unobserved.notes.count || judging->verdict.accepted.notes.count
            ? NULL
            : verdict_add_unobserved(&judging->verdict, 0, "", "%s", reason->message);
    error_destroy(reason);
    return error;
}

struct log_filter {
    struct ref_sink sink;
    struct ref_sink *next;
    enum wanted wanted;
};

static pk_error *pass_record(struct ref_sink *sink, const struct ref_record *record)
{
    struct log_filter *filter = CONTAINER_OF(sink, struct log_filter, sink);
    bool is_holder = record->operation == REFS_TAKE || record->operation == REFS_DROP;
    return is_holder == (filter->wanted == WANT_HOLDERS)
               ? filter->next->record(filter->next, record)
               : NULL;
}

static pk_error *refuse_trace_options(const struct arguments *arguments)
{
    static const char *const names[] = {"from", "to", "where"};
    const char *name = recording_option_given(arguments, "symbols");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        name = arguments_has(arguments, names[i]) ? names[i] : name;
    return name ? error_usage("--%s is not for text logs", name) : NULL;
}

static pk_error *read_logs(struct refs_input *input, const struct arguments *arguments,
                           struct ref_sink *sink)
{
    struct symbolizer_options options;
    TRY(refuse_trace_options(arguments));
    TRY(symbol_options_read(arguments, &input->arena, &options));
    TRY(late_names_init(&input->names, &options));
    input->judging.is_query = input->is_query;
    input->stacks.table.namer = &input->names.namer;
    uint64_t count = 0;
    for (size_t i = 0; i < input->files.count; i++) {
        const struct refs_file *file = &input->files.items[i];
        struct ref_log log = {file->fd,       file->name,       buffer_bytes(&file->head),
                              &input->stacks, console_warnings, progress_watch()};
        struct log_filter filter = {{pass_record}, sink, file->wanted};
        TRY(ref_log_read(&log, file->wanted == WANT_ALL ? sink : &filter.sink));
        if (log.damaged && arguments_has(arguments, "strict"))
            return error_new("%s: the log is damaged, and --strict was given", file->name);
        if (log.damaged)
            TRY(verdict_add_file_gap(&input->judging.verdict, file->name, "it is damaged"));
        if (!log.records && input->files.count > 1)
            console_warning("%s: has no reference-count records", file->name);
        count += log.records;
    }
    warn_of_missing_symbols(&input->names);
    if (count)
        return NULL;
    struct bytes head = buffer_bytes(&input->files.items[0].head);
    if (head.size >= 2 && !head.data[0] != !head.data[1])
        return error_new("%s: is not a trace, and %s", input->files.items[0].name, NUL_IN_TEXT);
    return error_new("%s: is not a trace, and has no records such as \"<Class> 0x1f00 1 AddRef 1\"",
                     input->files.items[0].name);
}

pk_error *refs_input_read(struct refs_input *input, const struct arguments *arguments,
                          struct ref_sink *sink)
{
    TRY(judging_init(&input->judging, arguments));
    judging_choose(&input->judging, &blame_check);
    if (arguments->program && arguments_has(arguments, "comptrs"))
        return error_usage(
            "a recording has its own holders, so --comptrs is not for \"-- COMMAND\"");
    if (!arguments->program && !arguments_has(arguments, "session"))
        TRY(open_files(input, arguments));
    const struct refs_file *files = input->files.items;
    for (size_t i = 1; i < input->files.count; i++) {
        if (files[i].is_trace != files[0].is_trace)
            return error_usage("give either traces or text logs, not both: %s and %s",
                               files[0].name, files[i].name);
    }
    bool has_logs = input->files.count && !files[0].is_trace;
    return has_logs ? read_logs(input, arguments, sink) : read_traces(input, arguments, sink);
}
