/* A hash map from bytes to pointers. It copies its keys. A zeroed map is ready to use. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity; /* 0 or a power of two */
    struct arena keys;
};

#define AUTO_MAP CLEANUP(map_deinit)
/* The bytes of a variable as a key. A struct must have no padding. */
#define MAP_KEY(variable) bytes_of(&(variable), sizeof(variable))

void map_deinit(struct map *map);
/* NULL if the key is absent. */
void *map_get(const struct map *map, struct bytes key);
/* For a map that is a set of texts: its one copy of this text. NULL if memory ran out. */
const char *map_intern(struct map *map, struct bytes text);
/* Adds or replaces. False if memory ran out. */
bool map_put(struct map *map, struct bytes key, const void *value);
