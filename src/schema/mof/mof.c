/*
 * A provider's class is the parent of classes with a Guid, one for each version, and those are the
 * parents of classes with an EventType, which have the fields.
 */
#include "schema/mof.h"

#include "base/code_page.h"
#include "base/guid.h"
#include "base/text_file.h"
#include "schema/mof/fields.h"

#include <ctype.h>

/* A class with an EventType. */
struct event_class {
    struct pikes_guid guid;
    size_t position;
    const struct mof_class *class;
    const struct mof_class *category; /* the nearest that has a Guid */
    uint8_t version;
};

typedef ARRAY(struct event_class) event_classes;

/* What one provider has so far. */
struct lists {
    ARRAY(struct schema_event) events;
    ARRAY(struct schema_name) opcodes;
    mapped_fields mapped;
    uint64_t versions[UINT8_MAX + 1][4]; /* by event type, a bit for each that is defined */
};

static void lists_deinit(struct lists *lists)
{
    ARRAY_DEINIT(&lists->events);
    ARRAY_DEINIT(&lists->opcodes);
    ARRAY_DEINIT(&lists->mapped);
}

static pk_error *place_class(const struct mof_class *class, struct event_class *out)
{
    const char *version = "";
    for (out->category = out->class = class; out->category; out->category = out->category->parent) {
        version = *version ? version : qualifier_text(out->category->qualifiers, "EventVersion");
        if (qualifier_find(out->category->qualifiers, "Guid"))
            break;
    }
    if (!out->category)
        return mof_error(class->line,
                         "class \"%.200s\" has no Guid, nor an earlier parent with one",
                         class->name);
    const char *guid = qualifier_text(out->category->qualifiers, "Guid");
    if (!guid_parse(guid, &out->guid))
        return mof_error(out->category->line, "\"%.80s\" is not a GUID", guid);
    uint64_t number = SCHEMA_OTHER_VERSIONS;
    if (*version && (!mof_number(version, &number) || number >= SCHEMA_OTHER_VERSIONS))
        return mof_error(out->category->line, "EventVersion takes a number below %d, not \"%.80s\"",
                         SCHEMA_OTHER_VERSIONS, version);
    out->version = (uint8_t)number;
    return NULL;
}

static int by_guid(const void *first, const void *second)
{
    const struct event_class *a = first, *b = second;
    return memcmp(&a->guid, &b->guid, sizeof a->guid) ?: COMPARE(a->position, b->position);
}

static pk_error *find_event_classes(struct mof *mof, event_classes *out)
{
    for (size_t i = 0; i < mof->classes.count; i++) {
        const struct mof_class *class = mof->classes.items[i];
        if (class->is_replaced || !qualifier_find(class->qualifiers, "EventType"))
            continue;
        struct event_class found = {.position = i};
        pk_error *error = place_class(class, &found);
        if (!error)
            TRY_ALLOC(ARRAY_PUSH(out, found));
        TRY(mof_report_error(mof, error));
    }
    ARRAY_SORT(out, by_guid);
    return NULL;
}

/* "Process" for Process_V2, so that all versions of an event have one name. */
static struct bytes category_name(const struct mof_class *category)
{
    const char *name = qualifier_text(category->qualifiers, "DisplayName");
    const char *suffix = strrchr(category->name, '_');
    if (*name)
        return bytes_of_string(name);
    bool is_version = suffix && tolower((uint8_t)suffix[1]) == 'v' && suffix[2] &&
                      !suffix[2 + strspn(suffix + 2, "0123456789")];
    return bytes_of(category->name,
                    is_version ? (size_t)(suffix - category->name) : strlen(category->name));
}

static pk_error *add_event(struct mof *mof, const struct event_class *source, uint8_t type,
                           const char *type_name, const struct schema_template *template,
                           struct lists *lists)
{
    uint64_t *versions = lists->versions[type], bit = UINT64_C(1) << source->version % 64;
    if (versions[source->version / 64] & bit)
        return mof_report(mof, false, source->class->line,
                          "an earlier class has the same Guid, EventVersion and EventType(%u)",
                          type);
    bool is_new = !(versions[0] | versions[1] | versions[2] | versions[3]);
    versions[source->version / 64] |= bit;
    if (type_name && is_new)
        TRY_ALLOC(
            ARRAY_PUSH(&lists->opcodes, (struct schema_name){.name = type_name, .value = type}));
    struct bytes category = category_name(source->category);
    struct schema_event event = {
        .descriptor = {.id = type, .version = source->version, .opcode = type},
        .name = arena_printf(mof->arena, "%.*s/%.200s", (int)MIN(category.size, 200), category.data,
                             type_name ? type_name : source->class->name),
        .template = template,
        .line = source->class->line,
    };
    TRY_ALLOC(event.name && ARRAY_PUSH(&lists->events, event));
    return NULL;
}

static pk_error *add_class(struct mof *mof, const struct event_class *source,
                           struct schema_template *template, struct lists *lists)
{
    const struct mof_class *class = source->class;
    const struct qualifier *types = qualifier_find(class->qualifiers, "EventType"),
                           *names = qualifier_find(class->qualifiers, "EventTypeName");
    *template = (struct schema_template){.name = class->name, .line = class->line};
    TRY(mof_fields(mof, class, &lists->mapped, &template->fields));
    if (names && names->count != types->count)
        TRY(mof_report(mof, false, class->line,
                       "EventType has %zu items, but EventTypeName has %zu", types->count,
                       names->count));
    for (size_t i = 0; i < types->count; i++) {
        uint64_t type;
        if (mof_number(types->values[i], &type) && type <= UINT8_MAX)
            TRY(add_event(mof, source, (uint8_t)type,
                          names && i < names->count ? names->values[i] : NULL, template, lists));
        else
            TRY(mof_report(mof, true, class->line,
                           "EventType takes numbers up to 255, not \"%.80s\"", types->values[i]));
    }
    return NULL;
}

static const char *provider_name(const struct mof_class *category)
{
    const char *name = category->name;
    for (const struct mof_class *at = category->parent; at; at = at->parent)
        name = qualifier_find(at->qualifiers, "Guid") ? at->name : name;
    return name;
}

static pk_error *make_provider(struct mof *mof, const struct event_class *classes, size_t count,
                               struct schema_provider *out)
{
    struct arena *arena = mof->arena;
    CLEANUP(lists_deinit) struct lists lists = {0};
    struct schema_template *templates = ARENA_NEW(arena, struct schema_template, count);
    TRY_ALLOC(templates);
    for (size_t i = 0; i < count; i++)
        TRY(add_class(mof, &classes[i], &templates[i], &lists));
    struct schema_map *maps = ARENA_NEW(arena, struct schema_map, lists.mapped.count + 1);
    TRY_ALLOC(maps);
    for (size_t i = 0; i < lists.mapped.count; i++) {
        maps[i] = *lists.mapped.items[i]->map;
        /* Windows' consumers ask for a map by name, and properties of two classes may share one. */
        TRY_ALLOC(maps[i].name = arena_printf(arena, "%.200s_%zu", maps[i].name, i));
        lists.mapped.items[i]->map = &maps[i];
    }
    *out = (struct schema_provider){
        .name = provider_name(classes->category),
        .guid = classes->guid,
        .opcodes = {arena_copy(arena, lists.opcodes.items,
                               lists.opcodes.count * sizeof *lists.opcodes.items),
                    lists.opcodes.count},
        .maps = maps,
        .map_count = lists.mapped.count,
        .templates = templates,
        .template_count = count,
        .events =
            arena_copy(arena, lists.events.items, lists.events.count * sizeof *lists.events.items),
        .event_count = lists.events.count,
        .line = classes->category->line,
    };
    TRY_ALLOC(out->opcodes.items && out->events);
    return NULL;
}

static pk_error *make_providers(struct mof *mof, struct manifest *out)
{
    AUTO_ARRAY event_classes classes = {0};
    TRY(find_event_classes(mof, &classes));
    struct schema_provider *providers =
        ARENA_NEW(mof->arena, struct schema_provider, classes.count + 1);
    TRY_ALLOC(out->providers = providers);
    for (size_t first = 0, end = 0; first < classes.count; first = end) {
        while (end < classes.count &&
               guid_equal(&classes.items[end].guid, &classes.items[first].guid))
            end++;
        TRY(make_provider(mof, &classes.items[first], end - first,
                          &providers[out->provider_count++]));
    }
    return classes.count || mof->problems.count
               ? NULL
               : mof_report(mof, false, 1, "no class has an EventType");
}

static pk_error *read_file(struct mof *mof, struct bytes file)
{
    AUTO_BUFFER struct buffer stored = {0};
    append_narrow_file(&stored, file);
    TRY(buffer_check(&stored));
    AUTO_BUFFER struct buffer text = {0};
    uint32_t line;
    pk_error *error = text_decode(buffer_bytes(&stored), text_marked_encoding(file), &text, &line);
    if (error && error->kind != ERROR_KIND_NO_MEMORY)
        error->position = line;
    if (error)
        return mof_report_error(mof, error);
    const char *start = buffer_string(&text);
    TRY(buffer_check(&text));
    return strlen(start) == text.size ? mof_read_classes(mof, start)
                                      : mof_report(mof, true, 1, "%s", NUL_IN_TEXT);
}

static int by_line(const void *first, const void *second)
{
    const struct manifest_problem *a = first, *b = second;
    return COMPARE(a->line, b->line) ?: strcmp(a->message, b->message);
}

pk_error *mof_parse(struct bytes text, const char *path, struct arena *arena, struct manifest *out)
{
    CLEANUP(mof_deinit) struct mof mof = {.arena = arena};
    *out = (struct manifest){.path = arena_strdup(arena, path)};
    TRY_ALLOC(out->path);
    TRY(read_file(&mof, text));
    TRY(make_providers(&mof, out));
    ARRAY_SORT(&mof.problems, by_line);
    TRY_ALLOC(out->problems = arena_copy(arena, mof.problems.items,
                                         mof.problems.count * sizeof *out->problems));
    out->problem_count = mof.problems.count;
    for (size_t i = 0; i < mof.problems.count; i++)
        out->error_count += mof.problems.items[i].is_error;
    return NULL;
}
