/* The table events: a row for each event. Its columns are those that every table has. */
#include "query/table/table.h"
#include "schema/wpp/message_schema.h"
#include "trace/samples.h"
#include "trace/stack_table.h"

struct sources {
    ARRAY(const struct stack *) by_type;
};

static void deinit(void *state)
{
    ARRAY_DEINIT(&((struct sources *)state)->by_type);
}

/* A WPP message's place in the source is its row's one frame, which gives function, file and line.
 */
static NOINLINE pk_error *find_source(struct sources *sources, const struct event *event,
                                      struct stack_table *stacks, const struct stack **out)
{
    TRY_ALLOC(ARRAY_RESERVE(&sources->by_type, (size_t)event->type->index + 1));
    const struct stack **known = &sources->by_type.items[event->type->index];
    struct wpp_source source;
    if (!*known && wpp_event_source(event, &source)) {
        struct code_place place = {*source.function ? source.function : NULL, source.file,
                                   source.line};
        const struct location *location;
        TRY(stack_table_locate(stacks, NULL, 0, 0, &(struct code_names){NULL, &place, 1},
                               &location));
        TRY(stack_table_push(stacks, known, location));
    }
    *out = *known;
    return NULL;
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    union cell row[ROW_OWN];
    TRY(row_from_event(sink, event, row));
    if (UNLIKELY(event->type->form == EVENT_FORM_WPP) && !event->stack)
        TRY(find_source(state, event, sink->stacks, &row[ROW_STACK].stack));
    return row_emit(sink, row, event);
}

static const struct query presets[] = {
    {"events", "Events by provider and name", .by = "provider,event"},
    {"events-over-time", "Events by provider, over time", .by = "provider",
     .drawing = DRAW_TIMELINE},
    {"event-stacks", "Events by name and the stack that wrote them", .by = "event,stack",
     .where = "stack && provider !~ 'Pikes-*'"},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Errors",
     .by = "event,provider",
     .where = "level >= 1 && level <= 2 && provider != 'Pikes-Verifier'",
     .only_on = SCREEN_PAGE,
     .is_bad = true,
     .details = "message"},
    {.title = "Events",
     .by = "event,provider",
     .where = "provider !~ 'Pikes-*'",
     .flat = true,
     .limit = 6,
     .details = "message"},
    {NULL},
};

/* Whether it is one of a program's own events, which has no other track. */
static bool is_plain(const struct event_type *type)
{
    return strncmp(type->provider_name, "Pikes-", 6) != 0 &&
           !cpu_kind_has_samples(cpu_kind_of(type));
}

static bool is_error(const struct event_type *type)
{
    return is_plain(type) && type->descriptor.level && type->descriptor.level <= PIKES_ERROR;
}

static const struct track tracks[] = {
    {"events", "event", TRACK_MARKS, .wants = is_plain, .colours = {"#7c4dbd", "#c0a0f0"}},
    {"errors", "error", TRACK_MARKS, .wants = is_error, .is_alert = true},
    {NULL},
};

const struct table table_events = {
    .name = "events",
    .summary = "Events",
    .row_name = "event",
    .shows_events = true,
    .cell_count = ROW_OWN,
    .show = "count",
    .measure = "count",
    .role = ROLE_EVENTS,
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct sources),
    .deinit = deinit,
    .add = add,
};
