/*
 * The route source: a function's file, with a table's measure on each line. A request only chooses
 * among the function's files, so only files that the trace names can be reached.
 */
#include "base/cleanup.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "viewer/routes/result_cache.h"
#include "viewer/server/routes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MOST_SOURCE_BYTES = 16 << 20,
    MOST_LINE = 2000000
};

struct line_figures {
    double self;
    double total;
    size_t last_entry; /* so that recursion counts once */
};

/* Static functions may share a name, so a name may have several. */
struct source_file {
    const char *path;
    const struct code_module *module;
    double total;
    size_t last_entry;
};

struct source_lines {
    const char *function;
    ARRAY(struct source_file) files;
    const struct source_file *file;   /* the one to show, once they are all known */
    ARRAY(struct line_figures) lines; /* by number */
};

static void source_lines_deinit(struct source_lines *source)
{
    ARRAY_DEINIT(&source->files);
    ARRAY_DEINIT(&source->lines);
}

static pk_error *add_to_file(struct source_lines *source, const struct stack_frame *frame,
                             double amount, size_t entry)
{
    size_t at = 0;
    while (at < source->files.count && strcmp(source->files.items[at].path, frame->file) != 0)
        at++;
    if (at == source->files.count)
        TRY_ALLOC(ARRAY_PUSH(&source->files,
                             (struct source_file){.path = frame->file, .module = frame->module}));
    struct source_file *file = &source->files.items[at];
    file->total += file->last_entry == entry ? 0 : amount;
    file->last_entry = entry;
    return NULL;
}

/* Adds to the files until one is chosen, and then to its lines. */
static pk_error *add_stack(struct source_lines *source, const struct stack *stack, double amount,
                           size_t entry)
{
    for (const struct stack *node = stack; node; node = node->caller) {
        const struct stack_frame *frame = node->frame;
        if (!frame->file || !frame->function || !frame->line || frame->line > MOST_LINE ||
            strcmp(frame->function, source->function) != 0)
            continue;
        if (!source->file)
            TRY(add_to_file(source, frame, amount, entry));
        if (!source->file || strcmp(frame->file, source->file->path) != 0)
            continue;
        TRY_ALLOC(ARRAY_RESERVE(&source->lines, (size_t)frame->line + 1));
        struct line_figures *line = &source->lines.items[frame->line];
        line->self += node == stack ? amount : 0;
        line->total += line->last_entry == entry ? 0 : amount;
        line->last_entry = entry;
    }
    return NULL;
}

static pk_error *add_view(struct source_lines *source, const struct view *view)
{
    for (size_t i = 0; i < view->groups.capacity; i++) {
        union cell *entry = tuples_at(&view->groups, i);
        const struct aggregate *measure = &view->plan->aggregates[view->plan->measure];
        if (entry->bits)
            TRY(add_stack(source, entry[view_word_of(view, ROW_STACK)].stack,
                          totals_value(view_totals(view, entry), measure), i + 1));
    }
    return NULL;
}

static int compare_files(const void *left, const void *right)
{
    const struct source_file *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: strcmp(a->path, b->path);
}

/* The largest, unless `wanted` names another. */
static void choose_file(struct source_lines *source, const char *wanted)
{
    ARRAY_SORT(&source->files, compare_files);
    for (size_t i = 0; i < source->files.count; i++) {
        if (!i || strcmp(source->files.items[i].path, wanted) == 0)
            source->file = &source->files.items[i];
    }
}

static int64_t modified_at(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND +
                     (uint64_t)status->st_mtim.tv_nsec);
}

/* The last moment at which the compiler can have read the file. */
static int64_t compiled_by(const struct source_file *file, int64_t recorded)
{
    struct stat status;
    bool has_module = file->module && file->module->path && stat(file->module->path, &status) == 0;
    return has_module ? MIN(modified_at(&status), recorded) : recorded;
}

/*
 * Judges the file that the path has led to, not the path, so no link or ".." leads out of the
 * folder, even one that changes meanwhile. O_PATH opens nothing, which matters for a device.
 */
static bool read_under(const char *folder, const char *file, struct buffer *out, int64_t *modified)
{
    AUTO_CLOSE int base = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = base < 0 ? -1 : openat(base, file, O_PATH | O_CLOEXEC);
    char link[64], real[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    struct stat status;
    if (fd < 0 || readlink(link, real, sizeof real - 1) < 0 || strncmp(real, folder, length) != 0 ||
        real[length] != '/' || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *modified = modified_at(&status);
    buffer_clear(out);
    pk_error *error = file_read(link, MOST_SOURCE_BYTES, out);
    bool is_read = !error;
    error_destroy(error);
    return is_read;
}

static void put_line(struct json *out, const struct source_lines *source, size_t number,
                     struct bytes text)
{
    struct line_figures figures =
        number < source->lines.capacity ? source->lines.items[number] : (struct line_figures){0};
    if (!text.data && !figures.last_entry)
        return;
    put_object(out, NULL);
    put_integer(out, "line", (int64_t)number);
    put_bytes(out, "text", text);
    put_real(out, "self", figures.self);
    put_real(out, "total", figures.total);
    end_object(out);
}

/* The lines that have figures, and those near them. */
static void put_lines(struct json *out, const struct source_lines *source, struct bytes text)
{
    enum {
        CONTEXT = 12
    };
    size_t first = 0, last = 0;
    for (size_t i = 0; i < source->lines.capacity; i++) {
        last = source->lines.items[i].last_entry ? i : last;
        first = first ? first : last;
    }
    put_array(out, "lines");
    for (size_t number = 1, at = 0; last && number <= last + CONTEXT; number++) {
        struct bytes line = {0};
        if (at < text.size) {
            const uint8_t *end = memchr(text.data + at, '\n', text.size - at);
            line = bytes_of(text.data + at, end ? (size_t)(end - text.data) - at : text.size - at);
            at += line.size + 1;
            line.size -= line.size && line.data[line.size - 1] == '\r';
        }
        if (number + CONTEXT >= first)
            put_line(out, source, number, line);
    }
    end_array(out);
}

pk_error *answer_source(struct viewer *viewer, const struct request *request, struct json *out)
{
    CLEANUP(table_request_deinit) struct table_request asked = {0};
    TRY(table_request_init(&asked, viewer, request));
    TRY(table_request_regroup(&asked, "stack", ""));
    CLEANUP(plan_deinit) struct plan plan = {0};
    TRY(plan_init(&plan, asked.table, &asked.query));
    CLEANUP(table_run_deinit) struct table_run run = {0};
    TRY(table_request_run(&asked, viewer, &plan, SIDE_NEW, &run));
    CLEANUP(source_lines_deinit)
    struct source_lines source = {request_text(request, "function", "")};
    TRY(add_view(&source, &run.pipeline.view));
    choose_file(&source, request_text(request, "file", ""));
    const struct source_file *file = source.file;
    if (file)
        TRY(add_view(&source, &run.pipeline.view));

    AUTO_BUFFER struct buffer text = {0};
    bool has_text = false;
    int64_t modified = 0;
    for (size_t i = 0; file && !has_text && i < viewer->source_folder_count; i++)
        has_text = read_under(viewer->source_folders[i], file->path, &text, &modified);
    put_object(out, NULL);
    put_text(out, "file", file ? file->path : NULL);
    put_array(out, "files");
    for (size_t i = 0; i < source.files.count; i++) {
        put_object(out, NULL);
        put_text(out, "path", source.files.items[i].path);
        put_real(out, "total", source.files.items[i].total);
        end_object(out);
    }
    end_array(out);
    put_bool(out, "has_text", has_text);
    put_bool(out, "is_newer", has_text && modified > compiled_by(file, viewer_origin(viewer)));
    put_text(out, "unit", aggregate_unit(&plan.aggregates[plan.measure]));
    put_lines(out, &source, has_text ? buffer_bytes(&text) : (struct bytes){0});
    end_object(out);
    return NULL;
}
