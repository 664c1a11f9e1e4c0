/* The two parts stay apart in what is installed, so that either can be replaced alone. */
#include "schema/combine.h"

#include "base/map.h"

static bool is_listing(const struct schema_provider *provider)
{
    return provider->listed && !provider->event_count;
}

bool schema_lacks_part(const struct schema_provider *provider)
{
    if (provider->listed_count)
        return !provider->event_count;
    for (size_t i = 0; i < provider->event_count; i++) {
        if (provider->events[i].message)
            return false;
    }
    return true;
}

pk_error *schema_combine(const struct schema_provider **newer, const struct schema_provider *older,
                         struct arena *arena)
{
    const struct schema_provider *described =
        is_listing(*newer) && older->event_count ? older : *newer;
    const struct schema_provider *listing = (*newer)->listed_count ? *newer : older;
    struct schema_provider *both = arena_copy(arena, described, sizeof *both);
    TRY_ALLOC(both);
    both->listed = listing->listed;
    both->listed_count = listing->listed_count;
    *newer = both;
    return NULL;
}

static uint32_t key_of(const struct schema_event *event)
{
    return (uint32_t)event->descriptor.version << 16 | event->descriptor.id;
}

pk_error *schema_apply_listing(const struct schema_provider **provider, struct arena *arena)
{
    const struct schema_provider *both = *provider;
    if (!both->listed_count || !both->event_count)
        return NULL;
    AUTO_MAP struct map messages = {0};
    for (size_t i = 0; i < both->listed_count; i++) {
        uint32_t key = key_of(&both->listed[i]);
        TRY_ALLOC(!both->listed[i].message ||
                  map_put(&messages, MAP_KEY(key), both->listed[i].message));
    }
    struct schema_provider *copy = arena_copy(arena, both, sizeof *copy);
    struct schema_event *events =
        arena_copy(arena, both->events, both->event_count * sizeof *events);
    TRY_ALLOC(copy && events);
    for (struct schema_event *event = events; event < events + both->event_count; event++) {
        uint32_t key = key_of(event);
        event->message = event->message ? event->message : map_get(&messages, MAP_KEY(key));
    }
    copy->events = events;
    *provider = copy;
    return NULL;
}
