/* The table regions: a row for each start event and its stop, with the start's fields and stack. */
#include "base/guid.h"
#include "base/map.h"
#include "base/text.h"
#include "query/table/table.h"
#include "schema/decode.h"
#include "schema/describe.h"
#include "sources/calls/events.h"
#include "sources/calls/tables/open_calls.h"
#include "sources/events/tables/regions_subject.h"
#include "trace/etl/classes.h"

#include <ctype.h>
#include <strings.h>

enum {
    REGION_NAME = ROW_OWN,
    REGION_CELLS
};

/* The numbers are the opcodes. */
enum edge {
    EDGE_NONE,
    EDGE_START,
    EDGE_STOP
};

struct region_type {
    struct region_kind *kind; /* NULL until it is first seen, and for a call */
    bool is_call;
    enum edge edge;
    bool has_duration; /* the stop of a scope, whose one field says how long it was */
};

struct regions {
    ARRAY(struct region_type) types;
    ARRAY(struct region_kind *) kinds;
    struct map kinds_by_key;
    struct open_regions open;
    struct subjects subjects;
    struct open_calls calls;
    struct arena arena;
};

static void deinit(void *state)
{
    struct regions *regions = state;
    open_regions_clear(&regions->open);
    open_calls_clear(&regions->calls);
    subjects_deinit(&regions->subjects);
    ARRAY_DEINIT(&regions->types);
    ARRAY_DEINIT(&regions->kinds);
    map_deinit(&regions->kinds_by_key);
    arena_deinit(&regions->arena);
}

/* The word that ends a name such as "LoadStart" or "load_end", and the size of what is before it.
 */
static enum edge split_name(const char *name, size_t *stem_size)
{
    static const char *const words[] = {"start", "stop", "begin", "end"};
    size_t size = *stem_size = strlen(name);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t at = size - strlen(words[i]);
        if (at > size || strcasecmp(name + at, words[i]) != 0)
            continue;
        bool is_set_apart = !at || strchr("_/ .:-", name[at - 1]);
        if (!is_set_apart &&
            !(isupper((unsigned char)name[at]) && islower((unsigned char)name[at + 1])))
            continue;
        for (*stem_size = at; *stem_size && strchr("_/ .:-", name[*stem_size - 1]);)
            --*stem_size;
        return i % 2 ? EDGE_STOP : EDGE_START;
    }
    return EDGE_NONE;
}

/* The Windows kernel uses these opcodes for the lives of processes, threads and images. */
static bool is_kernel_class(const struct event_type *type)
{
    const struct event_class *class =
        type->form == EVENT_FORM_CLASSIC ? event_class_find(&type->provider_guid, true) : NULL;
    return class && class->use == CLASS_KERNEL;
}

static enum edge edge_of(const struct event_type *type)
{
    unsigned opcode = type->descriptor.opcode;
    if (opcode > EDGE_STOP || strncmp(type->provider_name, "Pikes-", 6) == 0 ||
        is_kernel_class(type))
        return EDGE_NONE;
    if (opcode)
        return opcode;
    size_t stem_size = 0;
    enum edge edge = type->schema ? split_name(type->schema->name, &stem_size) : EDGE_NONE;
    return stem_size ? edge : EDGE_NONE;
}

static bool wants(const struct event_type *type)
{
    return edge_of(type) != EDGE_NONE || is_timed_call(type);
}

/* A task's start and stop go together whatever they are called. Other events go by name. */
static const char *name_of(const struct event_type *type, struct arena *arena)
{
    struct type_names names;
    if (!describe_type(type, arena, &names))
        return NULL;
    bool goes_by_task =
        type->descriptor.task && type->descriptor.opcode && type->form == EVENT_FORM_MANIFEST;
    if (goes_by_task && !*names.task)
        return arena_printf(arena, "Task%u", type->descriptor.task);
    const char *name = goes_by_task ? names.task : names.event;
    /* A static probe's pair may be "query__start" and "query__done". */
    for (size_t at = strlen(name); starts_with(type->provider_name, PK_USDT_PREFIX) && at-- > 1;) {
        if (starts_with(name + at, "__"))
            return arena_copy(arena, name, at);
    }
    size_t stem_size;
    if (split_name(name, &stem_size) == EDGE_NONE && !goes_by_task &&
        type->form != EVENT_FORM_TRACELOGGING)
        return names.provider;
    return stem_size ? arena_copy(arena, name, stem_size) : goes_by_task ? name : names.provider;
}

static pk_error *learn_type(struct regions *regions, const struct event_type *type,
                            struct region_type *out)
{
    struct schema_fields fields = event_type_fields(type);
    out->edge = edge_of(type);
    out->has_duration = type->form == EVENT_FORM_TRACELOGGING && out->edge == EDGE_STOP &&
                        fields.count == 1 && fields.items[0].in == IN_UINT64 &&
                        strcmp(fields.items[0].name, "duration_ns") == 0;
    const char *name = name_of(type, &regions->arena);
    TRY_ALLOC(name);
    AUTO_BUFFER struct buffer key = {0};
    buffer_append(&key, &type->provider_guid, sizeof type->provider_guid);
    buffer_append_string(&key, name);
    TRY(buffer_check(&key));
    if ((out->kind = map_get(&regions->kinds_by_key, buffer_bytes(&key))))
        return NULL;
    TRY_ALLOC(out->kind = ARENA_NEW(&regions->arena, struct region_kind, 1));
    out->kind->name = name;
    TRY_ALLOC(ARRAY_PUSH(&regions->kinds, out->kind) &&
              map_put(&regions->kinds_by_key, buffer_bytes(&key), out->kind));
    return NULL;
}

static pk_error *add_start(struct regions *regions, struct region_kind *kind,
                           const struct event *event, struct row_sink *sink)
{
    union cell row[ROW_OWN];
    struct open_region *region;
    TRY(row_from_event(sink, event, row));
    TRY(open_regions_add(&regions->open, kind, event, &region));
    region->start.process_name = row[ROW_PROCESS].text;
    region->start.thread_name = row[ROW_THREAD].text;
    return event->type->is_from_windows ? subjects_add(&regions->subjects, region) : NULL;
}

static pk_error *emit(struct row_sink *sink, const char *name, const struct event *event,
                      int64_t start, int64_t stop)
{
    union cell row[REGION_CELLS];
    TRY(row_from_event(sink, event, row));
    row[ROW_TIME].number = start;
    if (__builtin_sub_overflow(MAX(stop, start), start, &row[ROW_DURATION].number))
        row[ROW_DURATION].number = INT64_MAX;
    row[REGION_NAME].text = name;
    return row_emit(sink, row, event);
}

static struct open_region *find_start(struct regions *regions, const struct region_kind *kind,
                                      const struct event *stop)
{
    struct open_region *region = open_regions_find(&regions->open, BY_ACTIVITY, kind, stop);
    if (region)
        return region;
    region = open_regions_find(&regions->open, BY_THREAD, kind, stop);
    /* Two different activities are two different pieces of work. */
    return region && region->start.activity && stop->activity ? NULL : region;
}

/* A scope's stop says when its start was, so events that were lost cannot pair it wrongly. */
static struct open_region *find_scope_start(struct regions *regions, struct region_kind *kind,
                                            const struct event *stop, int64_t duration)
{
    int64_t margin = duration / 100 + 1000;
    for (struct open_region *region;
         (region = open_regions_find(&regions->open, BY_THREAD, kind, stop));) {
        __int128 excess = (__int128)stop->time - region->start.time - duration;
        if (excess >= -margin)
            return excess <= margin ? region : NULL;
        kind->unstopped++;
        open_region_destroy(region);
    }
    return NULL;
}

static pk_error *add_stop(struct regions *regions, const struct region_type *type,
                          const struct event *stop, struct row_sink *sink)
{
    int64_t duration =
        type->has_duration && stop->payload.size == 8 ? (int64_t)load_u64(stop->payload.data) : -1;
    bool is_scope = duration >= 0 && duration <= stop->time;
    struct open_region *region;
    if (is_scope)
        region = find_scope_start(regions, type->kind, stop, duration);
    else if (stop->type->is_from_windows)
        TRY(subjects_find(&regions->subjects, type->kind, stop, &region));
    else
        region = find_start(regions, type->kind, stop);
    if (!region) {
        type->kind->unstarted += !is_scope;
        return is_scope ? emit(sink, type->kind->name, stop, stop->time - duration, stop->time)
                        : NULL;
    }
    pk_error *error = emit(sink, type->kind->name, &region->start, region->start.time, stop->time);
    open_region_destroy(region);
    return error;
}

static pk_error *emit_call(struct row_sink *sink, const struct event *start, int64_t stop)
{
    return emit(sink, start->type->schema->name, start, start->time, stop);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct regions *regions = state;
    TRY_ALLOC(ARRAY_RESERVE(&regions->types, (size_t)event->type->index + 1));
    struct region_type *type = &regions->types.items[event->type->index];
    if (type->is_call || (!type->kind && (type->is_call = is_timed_call(event->type))))
        return open_calls_add(&regions->calls, event, sink, emit_call);
    if (!type->kind)
        TRY(learn_type(regions, event->type, type));
    return type->edge == EDGE_START ? add_start(regions, type->kind, event, sink)
                                    : add_stop(regions, type, event, sink);
}

static pk_error *finish(void *state, struct row_sink *sink)
{
    (void)sink;
    open_regions_clear(&((struct regions *)state)->open);
    open_calls_clear(&((struct regions *)state)->calls);
    return NULL;
}

static void describe_unpaired(const struct regions *regions, enum edge edge, struct buffer *notes)
{
    const struct open_calls *calls = &regions->calls;
    uint64_t total = edge == EDGE_START ? calls->unstopped : calls->unstarted;
    uint64_t kinds = MIN(total, 2), most = total;
    const char *name = edge == EDGE_START ? calls->unstopped_name : calls->unstarted_name;
    for (size_t i = 0; i < regions->kinds.count; i++) {
        const struct region_kind *kind = regions->kinds.items[i];
        uint64_t count = edge == EDGE_START ? kind->unstopped : kind->unstarted;
        total += count;
        kinds += count > 0;
        name = count > most ? kind->name : name;
        most = MAX(most, count);
    }
    if (total)
        buffer_printf(notes, "%s %s%s had no %s: %s%s\n",
                      format_count(total, (char[QUANTITY_TEXT_SIZE]){0}),
                      edge == EDGE_START ? "start" : "stop", total == 1 ? "" : "s",
                      edge == EDGE_START ? "stop" : "start", name, kinds > 1 ? " and others" : "");
}

static void describe(const void *state, struct buffer *notes)
{
    describe_unpaired(state, EDGE_START, notes);
    describe_unpaired(state, EDGE_STOP, notes);
}

static const struct table_column columns[] = {
    {"name", CELL_TEXT, REGION_NAME, "the scope, the task, or the event without its Start"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"total_ms", "Total", AGGREGATE_SUM, "duration"},
    {"mean_ms", "Mean", AGGREGATE_MEAN, "duration"},
    {"min_ms", "Min", AGGREGATE_MIN, "duration"},
    {"p50_ms", "p50", AGGREGATE_PERCENTILE, "duration", 50},
    {"p90_ms", "p90", AGGREGATE_PERCENTILE, "duration", 90},
    {"p99_ms", "p99", AGGREGATE_PERCENTILE, "duration", 99},
    {"max_ms", "Max", AGGREGATE_MAX, "duration"},
    {NULL},
};

static const struct query presets[] = {
    {"regions", "Regions by name", .by = "name,provider", .flat = true},
    {"regions-over-time", "Regions by name, over time", .by = "name",
     .show = "count,total_ms,percent", .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Regions",
     .by = "name",
     .show = "count,total_ms,p50_ms,p99_ms,max_ms",
     .limit = 5,
     .only_on = SCREEN_TERMINAL},
    {.title = "Slowest regions",
     .by = "name",
     .show = "count,p50_ms,max_ms",
     .sort = "max_ms",
     .only_on = SCREEN_PAGE,
     .details = "duration,thread,tid"},
    {NULL},
};

static const struct track tracks[] = {
    {"regions", "region", TRACK_SLICES, .detail = "name", .colours = {"#93c9ad", "#3c7459"}},
    {NULL},
};

const struct table table_regions = {
    .name = "regions",
    .summary = "Regions",
    .row_name = "region",
    .hint =
        "they come from --calls, from PIKES_SCOPE, or from events with the opcodes Start and Stop",
    .columns = columns,
    .shows_events = true,
    .cell_count = REGION_CELLS,
    .span = SPAN_WHOLE,
    .aggregates = aggregates,
    .show = "count,total_ms,p50_ms,p90_ms,p99_ms,max_ms",
    .measure = "total_ms",
    .role = ROLE_REGIONS,
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct regions),
    .deinit = deinit,
    .wants = wants,
    .add = add,
    .finish = finish,
    .describe = describe,
};
