/* Joins the pieces in whatever order they come, and parses each different manifest once. */
#include "trace/etl/event_source.h"

#include "base/buffer.h"
#include "base/guid.h"
#include "schema/manifest.h"

#include <xxhash.h>

enum {
    FORMAT_XML = 1,
    MAGIC = 0x5b,
    MOST_PIECES = 16384,
    LARGEST_MANIFEST = 8 << 20,
};

struct envelope {
    uint8_t format, major, minor, magic;
    uint16_t total, number;
};

struct pending_manifest {
    struct buffer *pieces; /* NULL between manifests. Each has its envelope, so is not empty. */
    size_t total;
    size_t missing;
};

struct process_key {
    struct pikes_guid guid;
    uint32_t pid;
    uint32_t total;
};

static void drop_pieces(struct event_sources *sources, struct pending_manifest *pending)
{
    for (size_t i = 0; pending->pieces && i < pending->total; i++) {
        sources->memory -= pending->pieces[i].size + sizeof *pending->pieces;
        buffer_deinit(&pending->pieces[i]);
    }
    free(pending->pieces);
    pending->pieces = NULL;
}

void event_sources_deinit(struct event_sources *sources)
{
    for (size_t i = 0; i < sources->all_pending.count; i++)
        drop_pieces(sources, sources->all_pending.items[i]);
    ARRAY_DEINIT(&sources->all_pending);
    ARRAY_DEINIT(&sources->providers);
    map_deinit(&sources->pending);
    map_deinit(&sources->by_content);
    map_deinit(&sources->by_process);
    map_deinit(&sources->by_provider);
    arena_deinit(&sources->arena);
}

bool is_manifest_piece(const struct record *record)
{
    return record->identity.descriptor.id == MANIFEST_EVENT_ID &&
           record->identity.form == EVENT_FORM_MANIFEST &&
           record->payload.size >= sizeof(struct envelope) &&
           record->payload.data[0] == FORMAT_XML && record->payload.data[3] == MAGIC;
}

/* *choice stays 0 if the manifest has nothing for the provider. */
static pk_error *parse(struct event_sources *sources, const struct pikes_guid *guid,
                       struct bytes xml, uint32_t *choice)
{
    struct manifest manifest;
    TRY(manifest_parse(xml, "manifest", &sources->arena, &manifest));
    sources->memory += 4 * xml.size + 1024;
    for (size_t i = 0; i < manifest.provider_count && !*choice; i++) {
        if (manifest.provider_count > 1 && !guid_equal(&manifest.providers[i].guid, guid))
            continue;
        TRY_ALLOC(ARRAY_PUSH(&sources->providers, &manifest.providers[i]));
        *choice = (uint32_t)sources->providers.count;
    }
    return NULL;
}

static pk_error *adopt(struct event_sources *sources, struct process_key key, struct bytes xml)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(xml.data, xml.size, key.guid.data1);
    uint32_t *choice = map_get(&sources->by_content, MAP_KEY(hash));
    if (!choice) {
        choice = ARENA_NEW(&sources->arena, uint32_t, 1);
        TRY_ALLOC(choice && map_put(&sources->by_content, MAP_KEY(hash), choice));
        TRY(parse(sources, &key.guid, xml, choice));
    }
    if (!*choice)
        return NULL;
    const uint32_t *first = map_get(&sources->by_provider, MAP_KEY(key.guid));
    sources->has_rivals |= first && first != choice;
    key.total = 0;
    TRY_ALLOC(first || map_put(&sources->by_provider, MAP_KEY(key.guid), choice));
    TRY_ALLOC(map_put(&sources->by_process, MAP_KEY(key), choice));
    return NULL;
}

static pk_error *find_pending(struct event_sources *sources, struct process_key key,
                              struct pending_manifest **out)
{
    struct pending_manifest *pending = map_get(&sources->pending, MAP_KEY(key));
    if (!pending) {
        pending = ARENA_NEW(&sources->arena, struct pending_manifest, 1);
        TRY_ALLOC(pending && ARRAY_PUSH(&sources->all_pending, pending) &&
                  map_put(&sources->pending, MAP_KEY(key), pending));
        sources->memory += 256;
    }
    if (!pending->pieces) {
        *pending = (struct pending_manifest){calloc(key.total, sizeof *pending->pieces), key.total,
                                             key.total};
        TRY_ALLOC(pending->pieces);
        sources->memory += key.total * sizeof *pending->pieces;
    }
    *out = pending;
    return NULL;
}

pk_error *event_sources_add(struct event_sources *sources, const struct record *piece)
{
    struct envelope envelope;
    memcpy(&envelope, piece->payload.data, sizeof envelope);
    if (envelope.number >= envelope.total || envelope.total > MOST_PIECES)
        return NULL;
    struct process_key key = {piece->identity.guid, piece->header.pid, envelope.total};
    struct pending_manifest *pending;
    TRY(find_pending(sources, key, &pending));
    struct buffer *slot = &pending->pieces[envelope.number];
    if (slot->size)
        return NULL;
    buffer_append(slot, piece->payload.data, piece->payload.size);
    TRY(buffer_check(slot));
    sources->memory += slot->size;
    if (--pending->missing)
        return NULL;

    AUTO_BUFFER struct buffer xml = {0};
    for (size_t i = 0; i < pending->total; i++)
        buffer_append(&xml, pending->pieces[i].data + sizeof envelope,
                      pending->pieces[i].size - sizeof envelope);
    drop_pieces(sources, pending);
    TRY(buffer_check(&xml));
    return xml.size && xml.size <= LARGEST_MANIFEST ? adopt(sources, key, buffer_bytes(&xml))
                                                    : NULL;
}

uint32_t event_sources_choose(const struct event_sources *sources, const struct pikes_guid *guid,
                              uint32_t pid)
{
    struct process_key key = {*guid, pid};
    const uint32_t *choice = map_get(&sources->by_process, MAP_KEY(key));
    if (!choice)
        choice = map_get(&sources->by_provider, MAP_KEY(key.guid));
    return choice ? *choice : 0;
}

const struct schema_provider *event_sources_provider(const struct event_sources *sources,
                                                     uint32_t choice)
{
    return choice ? sources->providers.items[choice - 1] : NULL;
}
