/*
 * Definitions are found by a hash of their content, so processes share them and nothing points into
 * a library that may be unloaded. Writers that race each append a copy, and the first is used.
 */
#include "runtime/define.h"

#include "wire/hash.h"

enum {
    MOST_PROBES = 512
};

static bool entry_has_hash(uint64_t entry, uint64_t hash)
{
    return (entry ^ hash) <= PK_TYPE_OFFSET_MASK;
}

/* The index of the hash's entry. If there is none, enters `offset` unless that is 0. */
static int probe(struct pk_pool_memory *memory, uint64_t hash, uint64_t offset)
{
    for (uint64_t i = 0; i < MOST_PROBES; i++) {
        size_t index = (hash + i) % PK_POOL_TYPES;
        uint64_t *entry = &memory->types[index];
        /* The swap pairs with the recorder's load of the entry. */
        if (offset && !LOAD_RELAXED(entry))
            SWAP_IF(entry, 0, (hash & ~PK_TYPE_OFFSET_MASK) | offset / 8);
        uint64_t found = LOAD_ACQUIRE(entry);
        if (!found)
            break;
        if (entry_has_hash(found, hash))
            return (int)index;
    }
    return -1;
}

static int append(const struct pk_pool *pool, uint64_t hash, struct pk_definition *head,
                  struct bytes first, struct bytes second)
{
    struct pk_pool_memory *memory = pool->memory;
    uint64_t size = (sizeof *head + first.size + second.size + 7) & ~UINT64_C(7);
    if (size + 8 > pool->definition_bytes)
        return -1;
    /* Offset 0 would make an empty entry. */
    uint64_t offset = ADD(&memory->definitions_used, size) - size + 8;
    if (!offset || offset > pool->definition_bytes - size)
        return -1;
    head->size = (uint32_t)(first.size + second.size);
    unsigned char *to = pikes_put(memory->definitions + offset, head, sizeof *head);
    pikes_put(pikes_put(to, first.data, first.size), second.data, second.size);
    return probe(memory, hash, offset);
}

static int define_provider(const struct pk_pool *pool,
                           const struct pikes_registration *registration)
{
    int known = probe(pool->memory, registration->hash, 0);
    if (known >= 0)
        return known;
    struct bytes name = bytes_of_string(registration->identity.name);
    struct pk_definition head = {
        .kind = PK_DEFINE_PROVIDER,
        .name_size = (uint16_t)name.size,
        .pointer_size = sizeof(void *),
        .wchar_size = registration->wchar_size,
        .guid = registration->identity.guid,
    };
    return append(pool, registration->hash, &head, name,
                  bytes_of(registration->schema, registration->schema_size));
}

static struct bytes metadata_of(const struct pikes_event *event)
{
    return bytes_of(event->metadata, event->metadata ? event->metadata_size : 0);
}

static uint64_t event_hash(struct pikes_event *event)
{
    uint64_t hash = LOAD_RELAXED(&event->hash);
    if (!hash) {
        hash = pk_hash_word(event->flags, load_u64(&event->descriptor));
        hash = pk_hash_word(hash, event->descriptor.keywords);
        if (event->metadata)
            hash = pk_hash_bytes(hash, event->metadata, event->metadata_size);
        STORE_RELAXED(&event->hash, hash);
    }
    return hash;
}

int pk_define_event(const struct pk_pool *pool, const struct pikes_registration *registration,
                    struct pikes_event *event)
{
    uint64_t hash = pk_hash_word(registration->hash, event_hash(event));
    int known = probe(pool->memory, hash, 0);
    if (known >= 0)
        return known;
    int provider = define_provider(pool, registration);
    if (provider < 0)
        return -1;
    struct pk_definition head = {
        .kind = PK_DEFINE_EVENT,
        .provider = (uint16_t)provider,
        .flags = event->flags,
        .descriptor = event->descriptor,
    };
    return append(pool, hash, &head, metadata_of(event), bytes_of(NULL, 0));
}
