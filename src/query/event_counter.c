/* Counts by type, and then merges the types that a user would not tell apart. */
#include "query/event_counter.h"

void event_counter_deinit(struct event_counter *counter)
{
    ARRAY_DEINIT(&counter->providers);
    ARRAY_DEINIT(&counter->kinds);
    decoded_deinit(&counter->decoded);
    arena_deinit(&counter->arena);
}

pk_error *event_counter_add(struct event_counter *counter, const struct event *event)
{
    const struct event_type *type = event->type;
    TRY_ALLOC(ARRAY_RESERVE(&counter->kinds, (size_t)type->index + 1));
    struct counted_kind *kind = &counter->kinds.items[type->index];
    if (UNLIKELY(!kind->type)) {
        TRY_ALLOC(describe_type(type, &counter->arena, &kind->names));
        kind->type = type;
        kind->fixed_size = event_type_fixed_size(type);
    }
    kind->counts.events++;
    kind->counts.without_schema += !type->schema;
    if (!type->schema || event->payload.size == kind->fixed_size || event_plainly_fits(event))
        return NULL;
    TRY(decode_event(event, &counter->decoded));
    kind->counts.mismatched += !counter->decoded.fits;
    return NULL;
}

static void add_counts(struct event_counts *sum, struct event_counts counts)
{
    sum->events += counts.events;
    sum->without_schema += counts.without_schema;
    sum->mismatched += counts.mismatched;
}

static uint32_t rank(const struct pikes_descriptor *descriptor)
{
    return (uint32_t)descriptor->id << 16 | (uint32_t)descriptor->version << 8 | descriptor->opcode;
}

static int compare_kinds(const void *left, const void *right)
{
    const struct counted_kind *a = left, *b = right;
    int order = strcmp(a->names.provider_guid, b->names.provider_guid);
    order = order ? order : COMPARE(a->type->descriptor.id, b->type->descriptor.id);
    order = order ? order : strcmp(a->names.event, b->names.event);
    return order ? order : COMPARE(rank(&a->type->descriptor), rank(&b->type->descriptor));
}

static int compare_providers(const void *left, const void *right)
{
    const struct counted_provider *a = left, *b = right;
    int order = COMPARE(b->counts.events, a->counts.events);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->guid, b->guid);
}

static void merge_kinds(struct event_counter *counter)
{
    struct counted_kind *kinds = counter->kinds.items;
    for (size_t i = 0; i < counter->kinds.capacity; i++) {
        if (kinds[i].type)
            kinds[counter->kinds.count++] = kinds[i];
    }
    ARRAY_SORT(&counter->kinds, compare_kinds);
    size_t kept = 0;
    for (size_t i = 0; i < counter->kinds.count; i++) {
        if (kept && compare_kinds(&kinds[kept - 1], &kinds[i]) == 0)
            add_counts(&kinds[kept - 1].counts, kinds[i].counts);
        else
            kinds[kept++] = kinds[i];
    }
    counter->kinds.count = kept;
}

pk_error *event_counter_finish(struct event_counter *counter)
{
    merge_kinds(counter);
    struct counted_provider *provider = NULL;
    for (size_t i = 0; i < counter->kinds.count; i++) {
        const struct counted_kind *kind = &counter->kinds.items[i];
        if (!provider || strcmp(provider->guid, kind->names.provider_guid) != 0) {
            TRY_ALLOC(
                ARRAY_PUSH(&counter->providers,
                           (struct counted_provider){kind->names.provider,
                                                     kind->names.provider_guid, .kinds = kind}));
            provider = &counter->providers.items[counter->providers.count - 1];
        }
        if (*kind->type->provider_name)
            provider->name = kind->names.provider;
        provider->kind_count++;
        add_counts(&provider->counts, kind->counts);
        add_counts(&counter->counts, kind->counts);
    }
    ARRAY_SORT(&counter->providers, compare_providers);
    return NULL;
}
