/* Reads, matches and writes suppressions in valgrind's form. */
#include "query/verdict/suppression_blocks.h"

#include "base/glob.h"
#include "base/text.h"
#include "query/verdict/frame_pattern.h"
#include "symbols/symbolizer.h"

#include <stdio.h>
#include <strings.h>

enum {
    MOST_PATTERNS = 500, /* as in valgrind */
    MATCHED_FRAMES = 128,
    WRITTEN_FRAMES = 8
};

struct suppression_block {
    enum memcheck_kind memcheck; /* none in a block of pikes' own */
    unsigned leak_kinds;         /* a bit for each of `leak_kinds` */
    const char *class_name;      /* a glob, or NULL */
    struct frame_pattern *patterns;
    size_t count;
};

static const char *const leak_kinds[] = {"definite", "indirect", "possible", "reachable"};

/* valgrind's stacks start with the function that it replaces, and those of pikes with its caller.
 */
static const char *const *const replaced[] = {
    [MEMCHECK_LEAK] =
        (const char *const[]){"malloc", "calloc", "realloc", "reallocarray", "memalign",
                              "posix_memalign", "aligned_alloc", "valloc", "_Znwm", "_Znam", NULL},
    [MEMCHECK_FREE] = (const char *const[]){"free", "realloc", "_ZdlPv", "_ZdaPv", NULL},
    [MEMCHECK_ADDRESS] =
        (const char *const[]){"memcpy", "memmove", "memset", "memcmp", "memchr", "bcmp", "strlen",
                              "strnlen", "strcpy", "strncpy", "stpcpy", "strcat", "strncat",
                              "strcmp", "strncmp", "strchr", "strrchr", "strstr", NULL},
};

static bool lists_tool(char *tools, const char *wanted)
{
    for (char *tool; (tool = strsep(&tools, ","));) {
        if (strcasecmp(tool, wanted) == 0)
            return true;
    }
    return false;
}

static pk_error *read_kind(struct block_reader *reader, char *line)
{
    char *kind = strchr(line, ':');
    if (!kind || starts_with(line, "fun:") || starts_with(line, "obj:"))
        return error_new("expected a tool and a kind after the block's name, such as "
                         "\"Memcheck:Leak\", not \"%.60s\"",
                         line);
    *kind++ = 0;
    kind += strspn(kind, " \t");
    reader->place = BLOCK_AT_FRAMES;
    if (strcasecmp(line, SUPPRESSION_TOOL) == 0) {
        reader->suppression.kind = suppression_kind_named(kind);
        return reader->suppression.kind ? NULL
                                        : error_new("\"%.60s\" is not a kind of defect", kind);
    }
    reader->suppression.kind = "valgrind";
    reader->block->memcheck = !lists_tool(line, "Memcheck")       ? MEMCHECK_NONE
                              : strcasecmp(kind, "Leak") == 0     ? MEMCHECK_LEAK
                              : strcasecmp(kind, "Free") == 0     ? MEMCHECK_FREE
                              : strncasecmp(kind, "Addr", 4) == 0 ? MEMCHECK_ADDRESS
                                                                  : MEMCHECK_NONE;
    reader->place = reader->block->memcheck ? BLOCK_AT_FRAMES : BLOCK_FOREIGN;
    return NULL;
}

static unsigned leak_kind_bit(const char *name)
{
    for (unsigned i = 0; i < COUNT_OF(leak_kinds); i++) {
        if (strcasecmp(name, leak_kinds[i]) == 0)
            return 1U << i;
    }
    return 0;
}

static pk_error *read_leak_kinds(struct suppression_block *block, char *list)
{
    block->leak_kinds = 0;
    for (char *name; (name = strsep(&list, ", \t"));) {
        unsigned bits = strcasecmp(name, "all") == 0 ? ~0U : leak_kind_bit(name);
        if (!bits && *name && strcasecmp(name, "none") != 0)
            return error_new(
                "\"%.60s\" is not definite, indirect, possible, reachable, all or none", name);
        block->leak_kinds |= bits;
    }
    return NULL;
}

static char *value_of(char *line, const char *key)
{
    size_t size = strlen(key);
    return strncasecmp(line, key, size) ? NULL : line + size + strspn(line + size, " \t");
}

static pk_error *read_frame(struct suppression_block *block, char *line, struct arena *arena)
{
    char *value = value_of(line, "match-leak-kinds:");
    if (value)
        return read_leak_kinds(block, value);
    if (!block->memcheck && (value = value_of(line, "class:"))) {
        block->class_name = value;
        return NULL;
    }
    if (block->count == MOST_PATTERNS)
        return error_new("a block has at most %d frames", MOST_PATTERNS);
    /* The list doubles each time that it is full. */
    if (!(block->count & (block->count - 1))) {
        struct frame_pattern *more = ARENA_NEW(arena, struct frame_pattern, 2 * block->count ?: 1);
        TRY_ALLOC(more);
        block->patterns =
            block->count ? memcpy(more, block->patterns, block->count * sizeof *more) : more;
    }
    return frame_pattern_parse(&block->patterns[block->count++], line, !block->memcheck, arena);
}

static pk_error *end_block(struct block_reader *reader, struct suppressions *suppressions)
{
    struct block_reader ended = *reader;
    *reader = (struct block_reader){0};
    if (ended.place == BLOCK_FOREIGN)
        return NULL;
    if (ended.place != BLOCK_AT_FRAMES || (ended.block->memcheck && !ended.block->count))
        return error_new("a block needs a name, a kind such as \"Memcheck:Leak\", and frames");
    ended.suppression.block = ended.block;
    suppressions->has_blocks = true;
    TRY_ALLOC(ARRAY_PUSH(&suppressions->list, ended.suppression));
    return NULL;
}

pk_error *block_reader_add(struct block_reader *reader, struct suppressions *suppressions,
                           const char *line, uint32_t number)
{
    if (reader->place == BLOCK_OUTSIDE) {
        *reader = (struct block_reader){.place = BLOCK_AT_NAME, .first_line = number};
        TRY_ALLOC(reader->block = ARENA_NEW(&suppressions->arena, struct suppression_block, 1));
        reader->block->leak_kinds = ~0U;
        return NULL;
    }
    if (strcmp(line, "}") == 0)
        return end_block(reader, suppressions);
    if (strcmp(line, "{") == 0)
        return error_new("the block that starts on line %u has no \"}\"", reader->first_line);
    if (reader->place == BLOCK_FOREIGN)
        return NULL;
    char *copy = arena_strdup(&suppressions->arena, line);
    TRY_ALLOC(copy);
    if (reader->place == BLOCK_AT_NAME) {
        reader->suppression.pattern = copy;
        reader->place = BLOCK_AT_KIND;
        return NULL;
    }
    return reader->place == BLOCK_AT_KIND ? read_kind(reader, copy)
                                          : read_frame(reader->block, copy, &suppressions->arena);
}

struct frame_list {
    struct named_frame items[MATCHED_FRAMES];
    size_t count;
    bool is_filled;
};

static bool is_replaced(const struct stack_frame *frame)
{
    return starts_with(frame->function, "operator new") ||
           starts_with(frame->function, "operator delete") ||
           (frame->module && starts_with(frame->module->name, "libpikes-"));
}

static void fill_with_all(struct frame_list *list, const struct stack *stack)
{
    while (stack && is_replaced(stack->frame))
        stack = stack->caller;
    for (; stack && list->count < MATCHED_FRAMES; stack = stack->caller)
        named_frame_init(&list->items[list->count++], stack->frame);
}

static void fill_with_own(struct frame_list *list, const struct stack *stack)
{
    const struct stack_frame *own[MATCHED_FRAMES];
    list->count = stack_own_frames(stack, own, MATCHED_FRAMES);
    for (size_t i = 0; i < list->count; i++)
        named_frame_init(&list->items[i], own[i]);
}

/* The patterns start at the innermost frame, and need not reach the outermost. */
static bool matches_frames(const struct frame_pattern *at, const struct frame_pattern *end,
                           const struct frame_list *list)
{
    const struct frame_pattern *after_dots = NULL;
    for (size_t frame = 0, retry = 0; at < end;) {
        if (at->kind == PATTERN_ANY_FRAMES) {
            after_dots = ++at;
            retry = frame;
        } else if (frame < list->count && frame_pattern_matches(at, &list->items[frame])) {
            at++;
            frame++;
        } else if (after_dots && retry < list->count) {
            at = after_dots;
            frame = ++retry;
        } else {
            return false;
        }
    }
    return true;
}

static bool matches_as_memcheck(const struct suppression_block *block,
                                const struct frame_list *list)
{
    const struct frame_pattern *at = block->patterns, *end = at + block->count;
    if ((at->kind == PATTERN_ANY_FRAMES || block->memcheck == MEMCHECK_ADDRESS) &&
        matches_frames(at, end, list))
        return true;
    while (at < end && at->kind == PATTERN_ANY_FRAMES)
        at++;
    if (at == end || !frame_pattern_matches_replaced(at++, replaced[block->memcheck]))
        return false;
    /* Its realloc of NULL calls its malloc. */
    bool has_two = at < end && at->kind == PATTERN_FUNCTION && strcmp(at->glob, "realloc") == 0;
    return matches_frames(at + has_two, end, list);
}

static bool is_about(const struct suppression *suppression, const struct suppression_target *target)
{
    const struct suppression_block *block = suppression->block;
    if (!block || (target->leak_kind && !(block->leak_kinds & leak_kind_bit(target->leak_kind))))
        return false;
    if (block->memcheck)
        return block->memcheck == target->memcheck;
    return (strcmp(suppression->kind, target->kind) == 0 || strcmp(suppression->kind, "*") == 0) &&
           (block->count || !target->stack) &&
           (!block->class_name ||
            glob_matches_with(bytes_of_string(block->class_name),
                              bytes_of_string(target->class_name ?: ""), GLOB_NO_SETS));
}

const struct suppression *suppressions_match_block(const struct suppressions *suppressions,
                                                   const struct suppression_target *target)
{
    struct frame_list all, own;
    all.count = own.count = all.is_filled = own.is_filled = 0;
    for (size_t i = 0; suppressions && suppressions->has_blocks && i < suppressions->list.count;
         i++) {
        const struct suppression *suppression = &suppressions->list.items[i];
        const struct suppression_block *block = suppression->block;
        if (!is_about(suppression, target))
            continue;
        struct frame_list *list = block->memcheck ? &all : &own;
        if (!list->is_filled)
            (block->memcheck ? fill_with_all : fill_with_own)(list, target->stack);
        list->is_filled = true;
        if (block->memcheck ? matches_as_memcheck(block, list)
                            : !block->count || matches_frames(block->patterns,
                                                              block->patterns + block->count, list))
            return suppression;
    }
    return NULL;
}

/* A wildcard stands for what a line could not hold. */
static void append_glob(struct buffer *out, const char *before, const char *text)
{
    buffer_append_string(out, before);
    const uint8_t *start = (const uint8_t *)text, *end = start + strlen(text);
    for (const uint8_t *at = start; at < end;) {
        const uint8_t *from = at;
        uint32_t character = utf8_next(&at, end);
        bool is_at_edge = from == start || at == end;
        if (character < ' ' || character == '@' || character == UTF8_INVALID ||
            (is_at_edge && (character == ' ' || character > '~')))
            buffer_append_byte(out, '?');
        else
            buffer_append(out, from, (size_t)(at - from));
    }
    buffer_append(out, "*", !*text);
}

static void append_frame(struct buffer *out, const struct stack_frame *frame)
{
    char name[BARE_NAME_SIZE];
    if (function_is_unnamed(frame->module, frame->function)) {
        const char *module = frame->module ? frame->module->name : "";
        const char *version = strstr(module, ".so.");
        snprintf(name, sizeof name, "%.*s%s",
                 version ? (int)(version - module) : BARE_NAME_SIZE / 2, module,
                 version ? ".so*" : "");
        append_glob(out, "\n   obj:", name);
        return;
    }
    append_glob(out, "\n   fun:", function_bare_name(frame->function, name));
    /* Every program of a test suite has one. */
    if (frame->file && strcmp(name, "main") == 0)
        append_glob(out, "@", basename(frame->file));
}

void suppression_append_block(struct buffer *out, const char *name,
                              const struct suppression_target *target)
{
    append_glob(out, "{\n   ", name);
    append_glob(out, "\n   " SUPPRESSION_TOOL ":", target->kind);
    if (target->class_name)
        append_glob(out, "\n   class:", target->class_name);
    const struct stack_frame *own[WRITTEN_FRAMES];
    for (size_t i = 0, count = stack_own_frames(target->stack, own, WRITTEN_FRAMES); i < count; i++)
        append_frame(out, own[i]);
    buffer_append_string(out, "\n}\n");
}
