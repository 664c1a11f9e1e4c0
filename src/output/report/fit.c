/* Shortens names by steps, each of which loses less than the next. */
#include "output/report/fit.h"

#include "base/escape.h"
#include "base/utf8.h"
#include "query/frame_match.h"

#include <ctype.h>

#define ELLIPSIS "…"
#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

static void drop_parameters(struct buffer *out, const char *name, size_t room)
{
    (void)room;
    size_t stem = function_stem_size(name);
    /* "name (4711)" is no call. */
    buffer_append(out, name, stem && name[stem - 1] == ' ' ? strlen(name) : stem);
}

static bool follows_operator(const char *name, const char *at)
{
    at -= at > name && at[-1] == '<';
    if (at - name < 8 || strncmp(at - 8, "operator", 8) != 0)
        return false;
    return at - name == 8 || !(isalnum((unsigned char)at[-9]) || at[-9] == '_');
}

/* One that does not follow a name, as in Rust's <T as Trait>::method, holds the type. */
static bool follows_name(const char *name, const char *at)
{
    if (at - name >= 2 && at[-1] == ' ')
        return at[-2] == '<' && follows_operator(name, at - 2);
    return at > name && at[-1] != ' ';
}

static void drop_template_arguments(struct buffer *out, const char *name, size_t room)
{
    (void)room;
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        bool opens = *at == '<' && !follows_operator(name, at) && (depth || follows_name(name, at));
        depth -= depth && *at == '>' && at[-1] != '-';
        if (!depth)
            buffer_append_byte(out, (uint8_t)*at);
        if (opens && !depth++)
            buffer_append_string(out, ELLIPSIS);
    }
}

static void drop_outer_parts(struct buffer *out, const char *name, size_t room)
{
    const char *separator = strstr(name, "::")   ? "::"
                            : strchr(name, '/')  ? "/"
                            : strchr(name, '\\') ? "\\"
                                                 : ".";
    const char *kept = name, *offset = strstr(name, "+0x");
    /* A stripped function is told from the others only by its offset. */
    if (offset && offset > name && strlen(offset) < room) {
        buffer_printf(out, "%.*s" ELLIPSIS "%s",
                      (int)MIN(strspn(name, PLAIN_LETTERS), room - 1 - strlen(offset)), name,
                      offset);
        return;
    }
    size_t width = text_width(bytes_of_string(name));
    for (const char *next; width + 1 > room && *kept && (next = strstr(kept + 1, separator));
         kept = next) {
        /* What follows a dot may be only an extension or a version. */
        if (*separator == '.' && (!strchr(next + 1, '.') || !isupper((unsigned char)next[1])))
            break;
        width -= text_width(bytes_of(kept, (size_t)(next - kept)));
    }
    /* Where even the last part is too long, the room goes to its letters. */
    if (*separator == ':' && kept != name && width + 1 > room) {
        buffer_append_string(out, kept + strlen(separator));
        return;
    }
    buffer_printf(out, "%s%s", kept == name ? "" : ELLIPSIS, kept + (kept != name && *kept == '.'));
}

static void drop_middle(struct buffer *out, const char *name, size_t room)
{
    const uint8_t *at = (const uint8_t *)name, *end = at + strlen(name);
    size_t left = text_width(bytes_of_string(name)), tail = room < 14 ? 0 : (room - 1) / 3,
           head = room - 1 - tail;
    for (size_t used = 0; at < end && left > tail;) {
        const uint8_t *start = at;
        size_t width = character_width(utf8_next(&at, end));
        if ((used += width) <= head)
            buffer_append(out, start, (size_t)(at - start));
        left -= width;
    }
    buffer_printf(out, ELLIPSIS "%s", (const char *)at);
}

size_t fit_in_place(struct buffer *out, size_t start, size_t room)
{
    static void (*const steps[])(struct buffer *, const char *, size_t) = {
        drop_parameters, drop_template_arguments, drop_outer_parts, drop_middle};
    escape_in_place(out, start, ESCAPE_TERMINAL);
    room = MAX(room, 2);
    AUTO_BUFFER struct buffer name = {0};
    for (size_t step = 0; !out->failed && out->data && out->size > start; step++) {
        struct bytes text = bytes_of(out->data + start, out->size - start);
        size_t width = text_width(text);
        if (width <= room || step == COUNT_OF(steps))
            return width;
        buffer_clear(&name);
        buffer_append(&name, text.data, text.size);
        out->size = start;
        steps[step](out, buffer_string(&name), room);
        out->failed |= name.failed;
    }
    return 0;
}

size_t fit_cell_in_place(struct buffer *out, size_t start, size_t room,
                         const struct table_column *column)
{
    if (column->abbreviate && out->size > start + room) {
        AUTO_BUFFER struct buffer whole = {0};
        buffer_append(&whole, out->data + start, out->size - start);
        out->size = start;
        column->abbreviate(out, buffer_string(&whole));
        out->failed |= whole.failed;
    }
    return fit_in_place(out, start, room);
}
