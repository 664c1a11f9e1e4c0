/* Reads users' presets: "[name]" and then "key = value" lines, in UTF-8 or UTF-16. */
#include "query/table/presets.h"

#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"

#include <strings.h>

enum {
    MAX_FILE_SIZE = 1 << 20,
    MAX_PRESETS = 2000
};

struct preset_file {
    struct presets *presets;
    const char *path;
    struct preset preset; /* the one being read */
};

/* Takes off quotes that are around the whole value, as one would type them in a shell. */
static char *unquote(char *value)
{
    char *close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (!close || close[1])
        return value;
    *close = 0;
    return value + 1;
}

/* Outside quotes, cuts at a # that starts a word, and makes no-break spaces plain. */
static void cut_comment(char *line)
{
    char quote = 0;
    for (char *at = line; *at; at++) {
        if (quote && *at == '\\' && at[1]) {
            at++;
        } else if (quote || *at == '"' || *at == '\'') {
            quote = !quote ? *at : *at == quote ? 0 : quote;
        } else if (starts_with(at, "\u00a0")) {
            memmove(at, at + 1, strlen(at));
            *at = ' ';
        } else if (*at == '#' && (at == line || at[-1] == ' ' || at[-1] == '\t')) {
            *at = 0;
            return;
        }
    }
}

static pk_error *start_preset(struct presets *presets, char *line, struct preset *preset)
{
    size_t size = strlen(line);
    if (line[size - 1] != ']')
        return error_new("expected \"]\" at the end of the line");
    line[size - 1] = 0;
    const char *name = text_trim(line + 1);
    if (!*name || strcasecmp(name, "list") == 0)
        return error_new("a view cannot be named \"%s\"", name);
    if (presets->list.count >= MAX_PRESETS)
        return error_new("more than %d views", MAX_PRESETS);
    if (preset->query.name)
        TRY(presets_put(presets, preset));
    *preset = (struct preset){{name, name}};
    return NULL;
}

static pk_error *read_line(void *context, char *line, uint32_t number)
{
    struct preset_file *file = context;
    struct presets *presets = file->presets;
    struct preset *preset = &file->preset;
    cut_comment(line);
    line = text_trim(line);
    if (!*line || *line == ';')
        return NULL;
    TRY_ALLOC(line = arena_copy(&presets->arena, line, strlen(line)));
    if (*line == '[') {
        TRY(start_preset(presets, line, preset));
        TRY_ALLOC(preset->origin = arena_printf(&presets->arena, "%s:%u", file->path, number));
        return NULL;
    }
    if (*line == '<' && !preset->query.name)
        return error_new("this is XML, such as a profile of WPA; presets are \"[name]\" and then "
                         "\"key = value\" lines");
    char *mark = strpbrk(line, "=:");
    if (!mark)
        return error_new("expected \"[name]\" or \"key = value\", not \"%.40s\"", line);
    if (!preset->query.name)
        return error_new("expected \"[name]\" before the first setting");
    *mark = 0;
    const char *key = text_trim(line), *value = unquote(text_trim(mark + 1)),
               *where = preset->query.where;
    if (!*value)
        return error_new("%s has no value", key);
    if (where && strcasecmp(key, "where") == 0)
        TRY_ALLOC(value = arena_printf(&presets->arena, "(%s) && (%s)", where, value));
    if (strlen(value) > 1 << 16)
        return error_new("a value is over 64 KB");
    return query_set(&preset->query, key, value);
}

pk_error *presets_add_text(struct presets *presets, const char *path, struct bytes content)
{
    struct preset_file file = {.presets = presets, .path = path};
    TRY(text_read_lines(path, content, read_line, &file));
    return file.preset.query.name ? presets_put(presets, &file.preset) : NULL;
}

pk_error *presets_add_file(struct presets *presets, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, MAX_FILE_SIZE, &content));
    return presets_add_text(presets, path, buffer_bytes(&content));
}
