/* Counts by type, and then merges the types that a user would not tell apart. */
#include "query/census.h"

void census_deinit(struct census *census)
{
    ARRAY_DEINIT(&census->providers);
    ARRAY_DEINIT(&census->kinds);
    decoded_deinit(&census->decoded);
    arena_deinit(&census->arena);
}

pk_error *census_add(struct census *census, const struct event *event)
{
    const struct event_type *type = event->type;
    TRY_ALLOC(ARRAY_RESERVE(&census->kinds, (size_t)type->index + 1));
    struct census_kind *kind = &census->kinds.items[type->index];
    if (UNLIKELY(!kind->type)) {
        TRY_ALLOC(describe_type(type, &census->arena, &kind->names));
        kind->type = type;
        kind->fixed_size = event_type_fixed_size(type);
    }
    kind->counts.events++;
    kind->counts.without_schema += !type->schema;
    if (!type->schema || event->payload.size == kind->fixed_size || event_plainly_fits(event))
        return NULL;
    TRY(decode_event(event, &census->decoded));
    kind->counts.mismatched += !census->decoded.fits;
    return NULL;
}

static void add_counts(struct census_counts *sum, struct census_counts counts)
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
    const struct census_kind *a = left, *b = right;
    int order = strcmp(a->names.provider_guid, b->names.provider_guid);
    order = order ? order : COMPARE(a->type->descriptor.id, b->type->descriptor.id);
    order = order ? order : strcmp(a->names.event, b->names.event);
    return order ? order : COMPARE(rank(&a->type->descriptor), rank(&b->type->descriptor));
}

static int compare_providers(const void *left, const void *right)
{
    const struct census_provider *a = left, *b = right;
    int order = COMPARE(b->counts.events, a->counts.events);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->guid, b->guid);
}

static void merge_kinds(struct census *census)
{
    struct census_kind *kinds = census->kinds.items;
    for (size_t i = 0; i < census->kinds.capacity; i++) {
        if (kinds[i].type)
            kinds[census->kinds.count++] = kinds[i];
    }
    ARRAY_SORT(&census->kinds, compare_kinds);
    size_t kept = 0;
    for (size_t i = 0; i < census->kinds.count; i++) {
        if (kept && compare_kinds(&kinds[kept - 1], &kinds[i]) == 0)
            add_counts(&kinds[kept - 1].counts, kinds[i].counts);
        else
            kinds[kept++] = kinds[i];
    }
    census->kinds.count = kept;
}

pk_error *census_finish(struct census *census)
{
    merge_kinds(census);
    struct census_provider *provider = NULL;
    for (size_t i = 0; i < census->kinds.count; i++) {
        const struct census_kind *kind = &census->kinds.items[i];
        if (!provider || strcmp(provider->guid, kind->names.provider_guid) != 0) {
            TRY_ALLOC(
                ARRAY_PUSH(&census->providers,
                           (struct census_provider){kind->names.provider, kind->names.provider_guid,
                                                    .kinds = kind}));
            provider = &census->providers.items[census->providers.count - 1];
        }
        if (*kind->type->provider_name)
            provider->name = kind->names.provider;
        provider->kind_count++;
        add_counts(&provider->counts, kind->counts);
        add_counts(&census->counts, kind->counts);
    }
    ARRAY_SORT(&census->providers, compare_providers);
    return NULL;
}
