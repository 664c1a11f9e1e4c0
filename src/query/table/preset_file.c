/* Reads users' presets: "[name]" and then "key = value" lines, in UTF-8 or UTF-16. */
#include "query/table/presets.h"

#include "base/file.h"
#include "base/utf8.h"

#include <strings.h>

enum {
    MAX_FILE_SIZE = 1 << 20,
    MAX_PRESETS = 2000
};

/* As UTF-8 with no mark. UTF-16 without a mark shows by the NUL beside its first character. */
static void decode(struct bytes in, struct buffer *out)
{
    bool is_big = in.size >= 2 && (load_u16(in.data) == 0xfffe || !in.data[0]);
    bool is_little = in.size >= 2 && (load_u16(in.data) == 0xfeff || !in.data[1]);
    AUTO_BUFFER struct buffer wide = {0};
    for (size_t i = 0; (is_big || is_little) && i + 1 < in.size; i += 2)
        buffer_append(&wide, (uint8_t[]){in.data[i + is_big], in.data[i + !is_big]}, 2);
    if (wide.size)
        utf8_append_wide(out, buffer_bytes(&wide), 2);
    else
        buffer_append(out, in.data, in.size);
    out->failed |= wide.failed;
}

/* How many bytes of space are at `at`. A no-break space and a byte order mark count too. */
static size_t space_size(const char *at)
{
    if (*at == ' ' || *at == '\t' || *at == '\x1a')
        return 1;
    return strncmp(at, "\xc2\xa0", 2) == 0 ? 2 : strncmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static char *trim(char *text)
{
    while (space_size(text))
        text += space_size(text);
    char *end = text;
    for (char *at = text; *at;) {
        size_t size = space_size(at);
        at += size ? size : 1;
        end = size ? end : at;
    }
    *end = 0;
    return text;
}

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
        } else if (space_size(at) == 2) {
            at[0] = at[1] = ' ';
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
    const char *name = trim(line + 1);
    if (!*name || strcasecmp(name, "list") == 0)
        return error_new("a view cannot be named \"%s\"", name);
    if (presets->list.count >= MAX_PRESETS)
        return error_new("more than %d views", MAX_PRESETS);
    if (preset->query.name)
        TRY(presets_put(presets, preset));
    *preset = (struct preset){{name, name}};
    return NULL;
}

static pk_error *read_line(struct presets *presets, char *line, struct preset *preset)
{
    line = trim(line);
    cut_comment(line);
    line = trim(line);
    if (!*line || *line == ';')
        return NULL;
    if (*line == '[')
        return start_preset(presets, line, preset);
    char *mark = strpbrk(line, "=:");
    if (!mark)
        return error_new("expected \"[name]\" or \"key = value\", not \"%.40s\"", line);
    if (!preset->query.name)
        return error_new("expected \"[name]\" before the first setting");
    *mark = 0;
    const char *key = trim(line), *value = unquote(trim(mark + 1)), *where = preset->query.where;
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
    AUTO_BUFFER struct buffer text = {0};
    decode(content, &text);
    TRY(buffer_check(&text));
    if (text.size && memchr(text.data, 0, text.size))
        return error_new("%s: it is not text", path);
    char *at = arena_copy(&presets->arena, text.data, text.size);
    TRY_ALLOC(at);
    struct preset preset = {0};
    for (size_t number = 1; *at; number++) {
        char *line = at, *end = at + strcspn(at, "\r\n");
        at = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        *end = 0;
        pk_error *error = read_line(presets, line, &preset);
        if (error && error->kind == ERROR_KIND_USAGE)
            error->kind = ERROR_KIND_FAILED;
        TRY(error_prefix(error, "%s:%zu", path, number));
        if (preset.query.name && !preset.origin)
            TRY_ALLOC(preset.origin = arena_printf(&presets->arena, "%s:%zu", path, number));
    }
    return preset.query.name ? presets_put(presets, &preset) : NULL;
}

pk_error *presets_add_file(struct presets *presets, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, MAX_FILE_SIZE, &content));
    return presets_add_text(presets, path, buffer_bytes(&content));
}
