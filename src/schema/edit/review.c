/*
 * The checker places a problem by its line. So it is given a copy in which every tag and every
 * attribute starts a line of its own.
 */
#include "schema/edit/review.h"

#include "base/buffer.h"
#include "base/search.h"
#include "schema/edit/items.h"

#include <ctype.h>

struct spreading {
    const char *text;
    size_t done;
    uint32_t line;
    struct buffer *out;
};

static void copy_up_to(struct spreading *spreading, size_t offset)
{
    for (; spreading->done < offset; spreading->done++) {
        const char *at = spreading->text + spreading->done;
        if (at[0] == '\r' && at[1] == '\n')
            continue;
        uint8_t byte = *at == '\r' ? '\n' : (uint8_t)*at;
        spreading->line += byte == '\n';
        buffer_append_byte(spreading->out, byte);
    }
}

static bool add_place(struct review *review, struct spreading *spreading, size_t offset,
                      struct place place)
{
    copy_up_to(spreading, offset);
    buffer_append_byte(spreading->out, '\n');
    place.checked_line = ++spreading->line;
    place.added_lines = (uint32_t)review->places.count;
    return ARRAY_PUSH(&review->places, place);
}

static pk_error *spread(struct review *review, const struct xml_outline *outline,
                        struct buffer *out)
{
    struct spreading spreading = {outline->text, 0, 1, out};
    TRY_ALLOC(ARRAY_PUSH(&review->places, (struct place){0}));
    FOR_EACH_WITHIN(each, outline->root)
    {
        TRY_ALLOC(add_place(review, &spreading, each->start, (struct place){each}));
        for (const struct xml_attribute *it = each->attributes; it; it = it->next) {
            /* A missing blank is an error, which a new line would hide. */
            if (strchr(XML_BLANKS, outline->text[it->start - 1]))
                TRY_ALLOC(add_place(review, &spreading, it->start, (struct place){each, it->name}));
        }
    }
    copy_up_to(&spreading, outline->size);
    return buffer_check(out);
}

/* Turns each "line N" outside quotes into the file's own. NULL if memory ran out. */
static const char *with_file_lines(struct review *review, const char *message)
{
    AUTO_BUFFER struct buffer out = {0};
    bool is_quoted = false;
    for (const char *at = message; *at;) {
        is_quoted ^= *at == '"';
        if (is_quoted || strncmp(at, " line ", 6) != 0 || !isdigit((uint8_t)at[6])) {
            buffer_append(&out, at++, 1);
            continue;
        }
        uint32_t line = (uint32_t)strtoul(at + 6, (char **)&at, 10);
        buffer_printf(&out, " line %u", line - review_place(review, line)->added_lines);
    }
    return out.failed ? NULL : arena_copy(&review->arena, out.data, out.size);
}

pk_error *review_init(struct review *review, const struct xml_outline *outline, const char *path)
{
    *review = (struct review){0};
    AUTO_BUFFER struct buffer text = {0};
    TRY(spread(review, outline, &text));
    struct manifest *manifest = &review->manifest;
    TRY(manifest_parse(buffer_bytes(&text), path, &review->arena, manifest));
    struct manifest_problem *problems =
        arena_copy(&review->arena, manifest->problems, manifest->problem_count * sizeof *problems);
    TRY_ALLOC(manifest->problems = problems);
    for (size_t i = 0; i < manifest->problem_count; i++)
        TRY_ALLOC(problems[i].message = with_file_lines(review, problems[i].message));
    return NULL;
}

void review_deinit(struct review *review)
{
    ARRAY_DEINIT(&review->places);
    arena_deinit(&review->arena);
}

const struct place *review_place(const struct review *review, uint32_t checked_line)
{
    const struct place *all = review->places.items;
    return &all[COUNT_LEADING(i, review->places.count, all[i].checked_line <= checked_line) - 1];
}

const struct schema_provider *review_provider(const struct review *review,
                                              const struct xml_element *item)
{
    for (size_t i = 0; i < review->manifest.provider_count; i++) {
        const struct schema_provider *provider = &review->manifest.providers[i];
        if (review_place(review, provider->line)->element == item_provider(item))
            return provider;
    }
    return NULL;
}

const struct schema_event *review_event(const struct review *review, const struct xml_element *item)
{
    const struct schema_provider *provider = review_provider(review, item);
    for (size_t i = 0; provider && i < provider->event_count; i++) {
        if (review_place(review, provider->events[i].line)->element == item)
            return &provider->events[i];
    }
    return NULL;
}
