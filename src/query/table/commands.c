/* Shortens the long commands of compilers and linkers. */
#include "query/table/commands.h"

#include "base/text.h"

enum {
    SHORT_COMMAND = 48
};

size_t command_word_size(const char *command)
{
    const char *at = command;
    for (char quote = 0; *at && (quote || *at != ' '); at++) {
        if (!quote && *at == '\\' && at[1] == '\'')
            at++;
        else if (*at == '\'' || *at == '"')
            quote = !quote ? *at : quote == *at ? 0 : quote;
    }
    return (size_t)(at - command);
}

static bool is_among(struct bytes word, const char *const *list, bool is_ending)
{
    for (; *list; list++) {
        size_t size = strlen(*list);
        if ((is_ending ? word.size > size : word.size == size) &&
            memcmp(word.data + word.size - size, *list, size) == 0)
            return true;
    }
    return false;
}

/* The first source file among the arguments, or else the output; or nothing. */
static struct bytes find_subject(const char *arguments)
{
    static const char *const sources[] = {".c",  ".cc", ".cpp", ".cxx", ".C",  ".m",     ".mm",
                                          ".cu", ".S",  ".f",   ".f90", ".rs", ".go",    ".java",
                                          ".py", ".pl", ".sh",  ".js",  ".ts", ".swift", NULL};
    static const char *const naming_options[] = {"-dumpbase", "-dumpbase-ext", "-main-file-name",
                                                 "-include", NULL};
    struct bytes output = {0}, before = {0};
    for (const char *at = arguments; *(at += strspn(at, " "));) {
        struct bytes word = bytes_of(at, command_word_size(at));
        at += word.size;
        if (bytes_equal(before, bytes_of_string("-o")))
            output = word;
        else if (*word.data != '-' && is_among(word, sources, true) &&
                 !is_among(before, naming_options, false))
            return word;
        before = word;
    }
    return output;
}

void command_abbreviate(struct buffer *out, const char *command)
{
    const char *arguments = command + command_word_size(command);
    const char *slash = memrchr(command, '/', (size_t)(arguments - command));
    const char *name = slash && *command != '\'' && *command != '"' ? slash + 1 : command;
    struct bytes subject =
        strlen(name) > SHORT_COMMAND ? find_subject(arguments) : (struct bytes){0};
    if (subject.size)
        buffer_printf(out, "%.*s … %.*s", (int)(arguments - name), name, (int)subject.size,
                      subject.data);
    else
        buffer_append_string(out, name);
}
