/* Opens the result's file, taking care that it is not one of the inputs. */
#include "cli/core/report_file.h"

#include "base/file.h"
#include "base/file_claim.h"
#include "cli/core/input.h"
#include "cli/core/progress.h"
#include "trace/open.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

const struct option_spec report_file_options[] = {
    {"report", 0, "FILE", "write the result here, apart from a command's own output"},
    {NULL},
};

/* Whether reading the operand, which may be a folder, reads the file. */
static bool is_read_from(const char *operand, const char *path)
{
    if (file_is_same(path, strcmp(operand, "-") == 0 ? "/dev/stdin" : operand))
        return true;
    return folder_has_trace(operand, path);
}

bool output_is_input(const char *path, const struct arguments *arguments)
{
    static const char *const options[] = {"manifest",     "diff",     "presets",
                                          "suppressions", "baseline", "write-suppressions"};
    bool found = !arguments->operands.count && file_is_same(path, DEFAULT_TRACE);
    for (size_t i = 0; i < arguments->operands.count; i++)
        found |= is_read_from(arguments->operands.items[i], path);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        size_t position = 0;
        for (const char *other; (other = arguments_next(arguments, options[i], &position));)
            found |= is_read_from(other, path);
    }
    return found;
}

pk_error *report_file_init(struct report_file *file, const struct arguments *arguments)
{
    return report_file_open(file, "--report", arguments_value(arguments, "report", "-"), arguments);
}

pk_error *report_file_open(struct report_file *file, const char *option, const char *path,
                           const struct arguments *arguments)
{
    *file = (struct report_file){STDOUT_FILENO, "standard output"};
    /* These may lead to a log that others write too, which must not be emptied. */
    if (strcmp(path, "/dev/stderr") == 0)
        *file = (struct report_file){STDERR_FILENO, path};
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 || file->name == path)
        return NULL;
    if (output_is_input(path, arguments))
        return error_usage("%s %s would write over an input", option, path);
    int fd;
    TRY(file_open_to_write(path, &fd));
    *file = (struct report_file){fd, path, true};
    return NULL;
}

pk_error *report_file_begin(struct report_file *file)
{
    signal(SIGPIPE, SIG_IGN);
    /* EINVAL: it is a pipe or a device. */
    if (file->is_named && ftruncate(file->fd, 0) != 0 && errno != EINVAL)
        return error_errno(errno, "%s", file->name);
    return NULL;
}

pk_error *report_file_write(struct report_file *file, const struct buffer *content)
{
    TRY(buffer_check(content));
    progress_yield_to(file->fd);
    return file_write_all(file->fd, file->name, buffer_bytes(content));
}

void report_file_deinit(struct report_file *file)
{
    if (file->is_named)
        close(file->fd);
}
