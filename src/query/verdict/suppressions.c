/* Reads suppression files as editors save them, and matches their patterns. */
#include "query/verdict/suppressions.h"

#include "base/file.h"
#include "base/utf8.h"
#include "query/verdict/check.h"
#include "sources/source.h"

#include <strings.h>

enum {
    MOST_FILE_BYTES = 16 << 20,
    QUOTED_BYTES = 60
};

void suppressions_deinit(struct suppressions *suppressions)
{
    ARRAY_DEINIT(&suppressions->list);
    arena_deinit(&suppressions->arena);
}

static void append_as_utf8(struct buffer *out, struct bytes content)
{
    uint16_t start = content.size >= 2 ? load_u16(content.data) : UINT16_MAX;
    bool is_little = start == 0xfeff || (start && start < 0x100);
    bool is_big = start == 0xfffe || (start && start % 0x100 == 0);
    if (!is_little && !is_big) {
        buffer_append(out, content.data, content.size);
        return;
    }
    AUTO_BUFFER struct buffer wide = {0};
    for (size_t i = 0; i + 1 < content.size; i += 2) {
        buffer_append_byte(&wide, content.data[i + is_big]);
        buffer_append_byte(&wide, content.data[i + !is_big]);
    }
    utf8_append_wide(out, buffer_bytes(&wide), 2);
    out->failed |= wide.failed;
}

/* Also of byte order marks, which joined files have in the middle, and of no-break spaces. */
static struct bytes trim(struct bytes text)
{
    static const char *const blanks[] = {" ", "\t", "\f", "\x1a", "\xef\xbb\xbf", "\xc2\xa0"};
    for (size_t before = SIZE_MAX; before != text.size;) {
        before = text.size;
        for (size_t i = 0; i < COUNT_OF(blanks); i++) {
            size_t size = strlen(blanks[i]);
            if (text.size >= size && memcmp(text.data, blanks[i], size) == 0)
                text = bytes_of(text.data + size, text.size - size);
            if (text.size >= size && memcmp(text.data + text.size - size, blanks[i], size) == 0)
                text.size -= size;
        }
    }
    return text;
}

static bool is_word(struct bytes text, const char *word)
{
    return text.size == strlen(word) && strncasecmp((const char *)text.data, word, text.size) == 0;
}

static const char *find_kind(struct bytes text)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        const struct check *check = (*source)->check;
        const char *kind;
        for (size_t i = 0; check && check->suppression_kind && (kind = check->suppression_kind(i));
             i++) {
            if (is_word(text, kind))
                return kind;
        }
    }
    if (is_word(text, SUPPRESSION_OF_UNOBSERVED))
        return SUPPRESSION_OF_UNOBSERVED;
    return is_word(text, "*") ? "*" : NULL;
}

static pk_error *parse_line(struct suppressions *suppressions, struct bytes line)
{
    if (!line.size || line.data[0] == '#')
        return NULL;
    const uint8_t *colon = memchr(line.data, ':', line.size);
    const char *kind =
        find_kind(trim(bytes_of(line.data, colon ? (size_t)(colon - line.data) : 0)));
    if (!kind)
        return error_new("expected \"leak:PATTERN\", \"unobserved:PROGRAM\" or a finding's kind "
                         "and a pattern, as in \"overrun:parse\", not \"%.*s\"%s",
                         (int)MIN(line.size, QUOTED_BYTES), line.data,
                         line.data[0] == '{' ? "; valgrind's form is not read" : "");
    struct bytes pattern = trim(bytes_of(colon + 1, (size_t)(line.data + line.size - colon - 1)));
    if (!pattern.size)
        return error_new("\"%s:\" has no pattern; \"%s:*\" matches everything", kind, kind);
    const char *copy = arena_copy(&suppressions->arena, pattern.data, pattern.size);
    TRY_ALLOC(copy &&
              ARRAY_PUSH(&suppressions->list, (struct suppression){.kind = kind, .pattern = copy}));
    return NULL;
}

pk_error *suppressions_parse(struct suppressions *suppressions, struct bytes content,
                             const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    append_as_utf8(&text, content);
    const char *at = buffer_string(&text);
    TRY(buffer_check(&text));
    if (strlen(at) != text.size)
        return error_new("%s: it has a NUL character, and so is no suppression file", name);
    for (unsigned line = 1; *at; line++) {
        size_t size = strcspn(at, "\r\n");
        TRY(error_prefix(parse_line(suppressions, trim(bytes_of(at, size))), "%s:%u", name, line));
        at += size;
        at += at[0] == '\r' && at[1] == '\n' ? 2 : at[0] != 0;
    }
    return NULL;
}

pk_error *suppressions_read(struct suppressions *suppressions, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, MOST_FILE_BYTES, &content));
    return suppressions_parse(suppressions, buffer_bytes(&content), path);
}

bool suppression_pattern_matches(const char *pattern, const char *text)
{
    bool is_tied = *pattern == '^';
    const char *end = text + strlen(text);
    for (pattern += is_tied;; is_tied = false) {
        size_t size = strcspn(pattern, "*$"), left = (size_t)(end - text);
        if (pattern[size] == '$')
            return (is_tied ? left == size : left >= size) && !memcmp(end - size, pattern, size);
        const char *found = memmem(text, left, pattern, size);
        if (!found || (is_tied && found != text))
            return false;
        if (!pattern[size])
            return true;
        text = found + size;
        pattern += size + 1;
    }
}

const struct suppression *suppressions_match(const struct suppressions *suppressions,
                                             const char *kind, const struct stack *stack)
{
    for (; stack && suppressions && suppressions->list.count; stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        const char *names[] = {frame->function, frame->file,
                               frame->module ? frame->module->path : NULL};
        for (size_t i = 0; i < suppressions->list.count; i++) {
            const struct suppression *suppression = &suppressions->list.items[i];
            if (strcmp(suppression->kind, kind) != 0 && strcmp(suppression->kind, "*") != 0)
                continue;
            for (size_t name = 0; name < COUNT_OF(names); name++) {
                if (names[name] && suppression_pattern_matches(suppression->pattern, names[name]))
                    return suppression;
            }
        }
    }
    return NULL;
}
