/* Reads suppression files, and matches stacks against them. */
#include "query/verdict/suppressions.h"

#include "base/file.h"
#include "base/glob.h"
#include "base/text_file.h"
#include "query/frame_match.h"
#include "query/verdict/check.h"
#include "query/verdict/suppression_blocks.h"
#include "sources/source.h"

#include <strings.h>

enum {
    QUOTED_BYTES = 60
};

void suppressions_deinit(struct suppressions *suppressions)
{
    ARRAY_DEINIT(&suppressions->list);
    arena_deinit(&suppressions->arena);
}

const char *suppression_kind_named(const char *text)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        const struct check *check = (*source)->check;
        const char *kind;
        for (size_t i = 0; check && check->suppression_kind && (kind = check->suppression_kind(i));
             i++) {
            if (strcasecmp(text, kind) == 0)
                return kind;
        }
    }
    if (strcasecmp(text, SUPPRESSION_OF_UNOBSERVED) == 0)
        return SUPPRESSION_OF_UNOBSERVED;
    return strcasecmp(text, "*") == 0 ? "*" : NULL;
}

void suppression_append_glob(struct buffer *out, const char *pattern)
{
    buffer_append(out, "*", *pattern != '^');
    for (pattern += *pattern == '^'; *pattern && *pattern != '$'; pattern++)
        buffer_printf(out, strchr("?[", *pattern) ? "[%c]" : "%c", *pattern);
    buffer_append(out, "*", *pattern != '$');
}

struct parser {
    struct suppressions *suppressions;
    struct block_reader block;
};

static pk_error *parse_line(void *context, char *line, uint32_t number)
{
    struct parser *parser = context;
    struct suppressions *suppressions = parser->suppressions;
    if (*line == '#')
        return NULL;
    if (parser->block.place != BLOCK_OUTSIDE || strcmp(line, "{") == 0)
        return block_reader_add(&parser->block, suppressions, line, number);
    char *pattern = arena_copy(&suppressions->arena, line, strlen(line));
    TRY_ALLOC(pattern);
    char *word = strsep(&pattern, ":");
    const char *kind = pattern ? suppression_kind_named(text_trim(word)) : NULL;
    if (!kind)
        return error_new("expected \"leak:PATTERN\", \"unobserved:PROGRAM\" or a finding's kind "
                         "and a pattern, as in \"overrun:parse\", not \"%.*s\"%s",
                         QUOTED_BYTES, line,
                         *line == '{' ? "; a block's \"{\" has a line of its own" : "");
    pattern = text_trim(pattern);
    if (!*pattern)
        return error_new("\"%s:\" has no pattern; \"%s:*\" matches everything", kind, kind);
    AUTO_BUFFER struct buffer glob = {0};
    suppression_append_glob(&glob, pattern);
    TRY(buffer_check(&glob));
    struct suppression suppression = {
        .kind = kind,
        .pattern = pattern,
        .glob = bytes_of(arena_copy(&suppressions->arena, glob.data, glob.size), glob.size)};
    TRY_ALLOC(suppression.glob.data && ARRAY_PUSH(&suppressions->list, suppression));
    return NULL;
}

pk_error *suppressions_parse(struct suppressions *suppressions, struct bytes content,
                             const char *name)
{
    struct parser parser = {.suppressions = suppressions};
    TRY(text_read_lines(name, content, parse_line, &parser));
    return parser.block.place == BLOCK_OUTSIDE
               ? NULL
               : error_new("%s:%u: the block that starts here has no \"}\"", name,
                           parser.block.first_line);
}

pk_error *suppressions_read(struct suppressions *suppressions, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, MOST_SUPPRESSION_BYTES, &content));
    return suppressions_parse(suppressions, buffer_bytes(&content), path);
}

bool suppression_matches(const struct suppression *suppression, const char *text)
{
    return !suppression->block && glob_matches(suppression->glob, bytes_of_string(text));
}

const struct suppression *suppressions_match(const struct suppressions *suppressions,
                                             const char *kind, const struct stack *stack)
{
    for (; stack && suppressions && suppressions->list.count; stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        const char *names[] = {frame->function, frame->file,
                               frame->module ? frame->module->path : NULL};
        size_t stem_size = frame->function ? function_stem_size(frame->function) : 0;
        for (size_t i = 0; i < suppressions->list.count; i++) {
            const struct suppression *suppression = &suppressions->list.items[i];
            if (suppression->block ||
                (strcmp(suppression->kind, kind) != 0 && strcmp(suppression->kind, "*") != 0))
                continue;
            if (frame->function &&
                glob_matches(suppression->glob, bytes_of(frame->function, stem_size)))
                return suppression;
            for (size_t name = 0; name < COUNT_OF(names); name++) {
                if (names[name] && suppression_matches(suppression, names[name]))
                    return suppression;
            }
        }
    }
    return NULL;
}
