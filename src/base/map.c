/* Open addressing with linear probing. */
#include "base/map.h"

#include <stdlib.h>
#include <xxhash.h>

struct map_entry {
    struct bytes key; /* data is NULL in an empty entry */
    uint64_t hash;
    const void *value;
};

void map_deinit(struct map *map)
{
    free(map->entries);
    arena_deinit(&map->keys);
    *map = (struct map){0};
}

/* The entry with this key, or the empty one where it belongs. */
static struct map_entry *find(const struct map *map, struct bytes key, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key.data || (entry->hash == hash && bytes_equal(entry->key, key)))
            return entry;
    }
}

static bool grow(struct map *map)
{
    struct map larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 16;
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_entry *entry = &map->entries[i];
        if (entry->key.data)
            *find(&larger, entry->key, entry->hash) = *entry;
    }
    free(map->entries);
    *map = larger;
    return true;
}

void *map_get(const struct map *map, struct bytes key)
{
    if (!map->count)
        return NULL;
    return (void *)find(map, key, XXH3_64bits(key.data, key.size))->value;
}

bool map_put(struct map *map, struct bytes key, const void *value)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return false;
    uint64_t hash = XXH3_64bits(key.data, key.size);
    struct map_entry *entry = find(map, key, hash);
    if (!entry->key.data) {
        const void *copy = arena_copy(&map->keys, key.data, key.size);
        if (!copy)
            return false;
        entry->key = bytes_of(copy, key.size);
        entry->hash = hash;
        map->count++;
    }
    entry->value = value;
    return true;
}

const char *map_intern(struct map *map, struct bytes text)
{
    const char *kept = map_get(map, text);
    if (kept || !map_put(map, text, NULL))
        return kept;
    struct map_entry *entry = find(map, text, XXH3_64bits(text.data, text.size));
    return entry->value = entry->key.data;
}
