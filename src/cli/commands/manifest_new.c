/* pikes manifest new: writes a small manifest to start from. */
#include "base/cleanup.h"
#include "base/escape.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "schema/edit/starter.h"

#include <errno.h>
#include <fcntl.h>

static pk_error *create_file(const char *path, struct bytes content)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return error_new("%s already exists; remove it, or choose another file with -o", path);
    if (fd < 0)
        return error_errno(errno, "%s", path);
    pk_error *error = file_write_all(fd, path, content);
    if (error)
        unlink(path);
    return error;
}

static pk_error *run(const struct arguments *arguments, int *status __attribute__((unused)))
{
    if (arguments->operands.count != 1)
        return error_usage("give one name for the provider, such as MyCompany-MyApp");
    struct bytes name;
    TRY(starter_read_name(arguments->operands.items[0], &name));
    AUTO_BUFFER struct buffer text = {0}, usual_path = {0}, word = {0};
    TRY(starter_compose(name, &text));

    for (size_t i = 0; i < name.size; i++)
        buffer_append_byte(&usual_path, name.data[i] == '/' ? '-' : name.data[i]);
    buffer_append_string(&usual_path, MANIFEST_EXTENSION);
    const char *path = arguments_value(arguments, "output", buffer_string(&usual_path));
    TRY(buffer_check(&usual_path));
    if (strcmp(path, "-") == 0)
        return console_print(&text);
    TRY(create_file(path, buffer_bytes(&text)));
    buffer_append_string(&word, *path == '-' ? "./" : "");
    append_shell_word(&word, path);
    console_note("wrote %s; put your events in it, then make its header: pikes manifest compile %s",
                 path, buffer_string(&word));
    return NULL;
}

static const struct option_spec options[] = {
    {"output", 'o', "FILE", "where to write it (default: NAME.man); - is standard output"},
    {0},
};

const struct command command_manifest_new = {
    .name = "new",
    .summary = "Write a small manifest, with a fresh GUID and two events, to start from.",
    .operands = "NAME",
    .details = "NAME is the provider's name, such as MyCompany-MyApp. An existing file is never "
               "replaced.\n",
    .options = {options},
    .run = run,
};
