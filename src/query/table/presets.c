/* Lists presets, finds them by name, and sets a query's members from text. */
#include "query/table/presets.h"

#include "base/text.h"
#include "query/table/columns.h"

#include <ctype.h>
#include <strings.h>

void presets_deinit(struct presets *presets)
{
    ARRAY_DEINIT(&presets->list);
    arena_deinit(&presets->arena);
}

static int fold(char byte)
{
    return byte == ' ' || byte == '_' ? '-' : tolower((unsigned char)byte);
}

static struct preset *find(const struct presets *presets, const char *name)
{
    for (size_t i = 0; i < presets->list.count; i++) {
        const char *a = presets->list.items[i].query.name, *b = name;
        for (; *a && fold(*a) == fold(*b); a++)
            b++;
        if (!*a && !*b)
            return &presets->list.items[i];
    }
    return NULL;
}

pk_error *presets_put(struct presets *presets, const struct preset *preset)
{
    struct preset *same = find(presets, preset->query.name);
    if (same)
        *same = *preset;
    TRY_ALLOC(same || ARRAY_PUSH(&presets->list, *preset));
    return NULL;
}

pk_error *presets_add_built_in(struct presets *presets)
{
    for (const struct table *const *table = all_tables; *table; table++) {
        for (const struct query *query = (*table)->presets; query->title; query++) {
            struct preset preset = {*query};
            preset.query.table = (*table)->name;
            TRY(presets_put(presets, &preset));
        }
    }
    return NULL;
}

pk_error *presets_find(const struct presets *presets, const char *name, const struct preset **out)
{
    if ((*out = find(presets, name)))
        return NULL;
    struct suggestion nearest = {name};
    for (size_t i = 0; i < presets->list.count; i++)
        suggestion_offer(&nearest, presets->list.items[i].query.name);
    for (size_t i = 0; !nearest.best && i < presets->list.count; i++) {
        const struct query *query = &presets->list.items[i].query;
        if (strcasestr(query->name, name) || strcasestr(query->title, name))
            nearest.best = query->name;
    }
    return error_suggest(error_usage("unknown view \"%s\"", name), nearest.best,
                         "; --view list names them");
}

static pk_error *set_text(void *member, const char *value)
{
    *(const char **)member = value;
    return NULL;
}

static pk_error *set_table(void *member, const char *value)
{
    const struct table *table;
    TRY(table_find(value, &table));
    return set_text(member, table->name);
}

static pk_error *set_switch(void *member, const char *value)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *(bool *)member = i % 2;
            return NULL;
        }
    }
    return error_usage("expected yes or no, not \"%s\"", value);
}

static pk_error *set_opposite(void *member, const char *value)
{
    TRY(set_switch(member, value));
    *(bool *)member = !*(bool *)member;
    return NULL;
}

static pk_error *set_drawing(void *member, const char *value)
{
    static const char *const names[] = {
        [DRAW_TABLE] = "table", [DRAW_TIMELINE] = "timeline", [DRAW_FLAME] = "flame"};
    for (enum drawing i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(value, names[i]) == 0) {
            *(enum drawing *)member = i;
            return NULL;
        }
    }
    return error_usage("expected table, timeline or flame, not \"%s\"", value);
}

static pk_error *set_limit(void *member, const char *value)
{
    uint64_t limit;
    if (!parse_unsigned(value, &limit))
        return error_usage("expected a number, or 0 for no limit, not \"%s\"", value);
    *(size_t *)member = limit ? limit : SIZE_MAX;
    return NULL;
}

static pk_error *set_percent(void *member, const char *value)
{
    char *end;
    double percent = strtod(value, &end);
    if (end == value || end[strspn(end, " %")] || !(percent >= 0 && percent <= 100))
        return error_usage("expected a percentage such as 0.5, not \"%s\"", value);
    *(double *)member = percent ? percent : -1;
    return NULL;
}

pk_error *query_set(struct query *query, const char *key, const char *value)
{
    const struct {
        const char *key;
        pk_error *(*set)(void *member, const char *value);
        void *member;
    } members[] = {
        {"title", set_text, &query->title},
        {"table", set_table, &query->table},
        {"by", set_text, &query->by},
        {"where", set_text, &query->where},
        {"inside", set_text, &query->inside},
        {"show", set_text, &query->show},
        {"sort", set_text, &query->sort},
        {"focus", set_text, &query->focus},
        {"invert", set_switch, &query->invert},
        {"flat", set_switch, &query->flat},
        {"idle", set_opposite, &query->without_idle},
        {"draw", set_drawing, &query->drawing},
        {"limit", set_limit, &query->limit},
        {"min", set_percent, &query->min_percent},
    };
    struct suggestion nearest = {key};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (strcasecmp(key, members[i].key) == 0)
            return error_prefix(members[i].set(members[i].member, value), "%s", members[i].key);
        suggestion_offer(&nearest, members[i].key);
    }
    return error_suggest(error_usage("unknown setting \"%s\"", key), nearest.best, "");
}
