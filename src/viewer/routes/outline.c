/* Walks the lines of a result. */
#include "viewer/routes/outline.h"

#include "base/number.h"

enum {
    TOGGLED = 1,
    UNTOGGLED
};

pk_error *outline_init(struct outline *outline, const struct cached_result *answer,
                       const char *toggled)
{
    *outline = (struct outline){answer, list_length(answer->asked.grouped)};
    for (char *end; *toggled; toggled = end + (*end == ',')) {
        uint64_t id = strtoull(toggled, &end, 10);
        if (end == toggled)
            return error_usage("toggled takes a list of ids");
        TRY_ALLOC(pair_map_put(&outline->toggled, id, 0, TOGGLED));
    }
    return NULL;
}

void outline_deinit(struct outline *outline)
{
    pair_map_deinit(&outline->toggled);
}

static bool is_toggled(const struct outline *outline, const struct group *group)
{
    return pair_map_get(&outline->toggled, group->mark, 0) == TOGGLED;
}

bool outline_is_open(const struct outline *outline, const struct group *group)
{
    bool is_only_child = group->parent->children == group && !group->next;
    return group->children && is_only_child != is_toggled(outline, group);
}

static bool is_passed_through(const struct outline *outline, const struct group *group)
{
    return group->key >= outline->grouped_count && group->children;
}

bool outline_has_line(const struct outline *outline, const struct group *group)
{
    return group->parent && !is_passed_through(outline, group);
}

static struct line settle(const struct outline *outline, struct line line)
{
    const struct result *result = &outline->answer->result;
    if (result->options.flat)
        line.group = line.index < result->rows.count ? result->rows.items[line.index] : NULL;
    while (line.group && is_passed_through(outline, line.group))
        line.group = line.group->children;
    return line;
}

struct line outline_first(const struct outline *outline)
{
    return settle(outline, (struct line){outline->answer->result.root->children});
}

struct line outline_next(const struct outline *outline, struct line line, bool all)
{
    const struct group *group = line.group;
    if (!outline->answer->result.options.flat && group->children &&
        (all || outline_is_open(outline, group)))
        return settle(outline, (struct line){group->children, line.index + 1, line.depth + 1});
    return outline_skip(outline, line);
}

struct line outline_skip(const struct outline *outline, struct line line)
{
    const struct group *group = line.group;
    line.index++;
    if (outline->answer->result.options.flat)
        return settle(outline, line);
    while (!group->next && group->parent) {
        group = group->parent;
        line.depth -= !is_passed_through(outline, group);
    }
    line.group = group->next;
    return settle(outline, line);
}

pk_error *outline_reveal(struct outline *outline, const struct group *group)
{
    for (group = group->parent; group && group->parent; group = group->parent) {
        if (!is_passed_through(outline, group) && !outline_is_open(outline, group))
            TRY_ALLOC(pair_map_put(&outline->toggled, group->mark, 0,
                                   is_toggled(outline, group) ? UNTOGGLED : TOGGLED));
    }
    return NULL;
}

void outline_append_toggled(const struct outline *outline, struct buffer *out)
{
    for (size_t i = 0; i < outline->toggled.capacity; i++) {
        if (outline->toggled.entries[i].value != TOGGLED)
            continue;
        buffer_append_string(out, out->size ? "," : "");
        append_unsigned(out, outline->toggled.entries[i].first);
    }
}
