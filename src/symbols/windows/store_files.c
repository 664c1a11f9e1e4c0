/* A pointer is "PATH:place" or "MSG:reason". symstore itself writes the place alone. */
#include "symbols/windows/store_files.h"

#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"

enum {
    LARGEST_POINTER = 4096
};

const char *store_compressed_name(const char *name, struct arena *arena)
{
    return arena_printf(arena, "%.*s_", (int)strlen(name) - 1, name);
}

bool store_is_compressed(const char *name)
{
    return *name && name[strlen(name) - 1] == '_';
}

pk_error *store_read_pointer(const char *file, const char *origin, struct arena *arena,
                             const char **out)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(error_prefix(file_read(file, LARGEST_POINTER, &content), "%s", origin));
    char *text = arena_strdup(arena, buffer_string(&content));
    TRY_ALLOC(text);
    text[strcspn(text, "\r\n")] = 0;
    text = text_trim(text);
    if (!*text || starts_with(text, "MSG:"))
        return error_new("%s: it names no file, and says \"%s\"", origin, text);
    *out = starts_with(text, "PATH:") ? text_trim(text + strlen("PATH:")) : text;
    return NULL;
}
