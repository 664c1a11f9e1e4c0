/* One lock guards it all: writers are rare. */
#include "win/tdh/library.h"

#include "schema/installed.h"

#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>

/* The types with one provider and descriptor. A free place is NULL. */
struct variants {
    ARRAY(const struct event_type *) types;
    size_t first_free;
    struct variants *next;
};

struct loaded {
    struct bytes key;
    struct manifest_set set;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_bool is_expired = true;
static atomic_uint generation = 1;

static struct {
    struct map by_key;
    struct map by_provider; /* the last variants that were added with a manifest */
    struct variants *all;
    size_t count;
} types;

static struct {
    struct manifest_set installed;
    ARRAY(struct loaded) loaded; /* oldest first */
    struct map by_guid;
    ARRAY(const struct schema_provider *) by_name;
} manifests;

/* The descriptor follows the provider. */
static struct bytes key_of(const EVENT_HEADER *header)
{
    return bytes_of((const char *)header + offsetof(EVENT_HEADER, ProviderId),
                    sizeof header->ProviderId + sizeof header->EventDescriptor);
}

static struct variants *variants_of(const EVENT_HEADER *header)
{
    struct variants *variants = map_get(&types.by_key, key_of(header));
    if (variants || !(variants = calloc(1, sizeof *variants)))
        return variants;
    variants->next = types.all;
    types.all = variants;
    return map_put(&types.by_key, key_of(header), variants) ? variants : NULL;
}

static bool add_type(EVENT_HEADER *header, const struct event_type *type)
{
    struct variants *variants = variants_of(header);
    if (!variants ||
        (type->provider && !map_put(&types.by_provider, MAP_KEY(header->ProviderId), variants)))
        return false;
    size_t at = variants->first_free;
    while (at < variants->types.count && variants->types.items[at])
        at++;
    variants->first_free = at;
    /* Only TraceLogging events come in such numbers, and they carry their own schema. */
    if (at == HEADER_VARIANT)
        return true;
    if (at == variants->types.count && !ARRAY_PUSH(&variants->types, type))
        return false;
    variants->types.items[at] = type;
    header->HeaderType |= at + 1;
    types.count++;
    return true;
}

bool library_add_type(EVENT_HEADER *header, const struct event_type *type)
{
    pthread_rwlock_wrlock(&lock);
    bool added = add_type(header, type);
    pthread_rwlock_unlock(&lock);
    return added;
}

static void forget_types(void)
{
    for (struct variants *next; types.all; types.all = next) {
        next = types.all->next;
        ARRAY_DEINIT(&types.all->types);
        free(types.all);
    }
    map_deinit(&types.by_key);
    map_deinit(&types.by_provider);
    memset(&types, 0, sizeof types);
}

void library_remove_type(const EVENT_HEADER *header)
{
    size_t variant = header->HeaderType & HEADER_VARIANT;
    if (!variant)
        return;
    pthread_rwlock_wrlock(&lock);
    struct variants *variants = map_get(&types.by_key, key_of(header));
    variants->types.items[variant - 1] = NULL;
    variants->first_free = MIN(variants->first_free, variant - 1);
    if (!--types.count)
        forget_types();
    pthread_rwlock_unlock(&lock);
}

const struct event_type *library_type(const EVENT_HEADER *header)
{
    const struct variants *variants = map_get(&types.by_key, key_of(header));
    size_t variant = header->HeaderType & HEADER_VARIANT;
    if (!variants || !variant || variant > variants->types.count)
        return NULL;
    return variants->types.items[variant - 1];
}

static int compare_names(const void *left, const void *right)
{
    const struct schema_provider *const *a = left, *const *b = right;
    return strcasecmp((*a)->name ? (*a)->name : "", (*b)->name ? (*b)->name : "");
}

static bool index_set(const struct manifest_set *set)
{
    for (size_t i = 0; i < set->providers.count; i++) {
        const struct schema_provider *provider = set->providers.items[i];
        if (!map_get(&manifests.by_guid, MAP_KEY(provider->guid)) &&
            !(map_put(&manifests.by_guid, MAP_KEY(provider->guid), provider) &&
              ARRAY_PUSH(&manifests.by_name, provider)))
            return false;
    }
    return true;
}

/* The manifest that was loaded last hides the others. */
static bool index_manifests(void)
{
    map_deinit(&manifests.by_guid);
    manifests.by_guid = (struct map){0};
    manifests.by_name.count = 0;
    bool is_whole = true;
    for (size_t i = manifests.loaded.count; i--;)
        is_whole &= index_set(&manifests.loaded.items[i].set);
    is_whole &= index_set(&manifests.installed);
    ARRAY_SORT(&manifests.by_name, compare_names);
    generation += 2;
    return is_whole;
}

void library_expire(void)
{
    is_expired = true;
}

unsigned library_generation(void)
{
    return atomic_load_explicit(&generation, memory_order_relaxed);
}

bool library_hold(void)
{
    if (is_expired) {
        pthread_rwlock_wrlock(&lock);
        manifest_set_deinit(&manifests.installed);
        manifests.installed = (struct manifest_set){0};
        /* Traces decode without them, so the lack of them is no reason to fail. */
        error_destroy(manifest_set_add_installed(&manifests.installed, NULL));
        is_expired = !index_manifests();
        pthread_rwlock_unlock(&lock);
    }
    return pthread_rwlock_rdlock(&lock) == 0;
}

void library_release(const bool *held)
{
    if (*held)
        pthread_rwlock_unlock(&lock);
}

const struct schema_provider *library_provider(const void *guid)
{
    return map_get(&manifests.by_guid, bytes_of(guid, sizeof(GUID)));
}

const struct schema_provider *library_any_provider(const void *guid)
{
    const struct schema_provider *provider = library_provider(guid);
    const struct variants *variants = map_get(&types.by_provider, bytes_of(guid, sizeof(GUID)));
    for (size_t i = 0; variants && !provider && i < variants->types.count; i++)
        provider = variants->types.items[i] ? variants->types.items[i]->provider : NULL;
    return provider;
}

const struct schema_provider *const *library_providers(size_t *count)
{
    *count = manifests.by_name.count;
    return manifests.by_name.items;
}

static bool remove_manifest(struct bytes key)
{
    for (size_t i = 0; i < manifests.loaded.count; i++) {
        struct loaded *loaded = &manifests.loaded.items[i];
        if (bytes_equal(loaded->key, key)) {
            manifest_set_deinit(&loaded->set);
            memmove(loaded, loaded + 1, (--manifests.loaded.count - i) * sizeof *loaded);
            return true;
        }
    }
    return false;
}

ULONG library_load(struct bytes key, struct manifest_set *set)
{
    key.data = arena_copy(&set->arena, key.data, key.size);
    pthread_rwlock_wrlock(&lock);
    if (key.data)
        remove_manifest(key);
    bool added = key.data && ARRAY_PUSH(&manifests.loaded, (struct loaded){key, *set});
    if (!added)
        manifest_set_deinit(set);
    added &= index_manifests();
    pthread_rwlock_unlock(&lock);
    return added ? ERROR_SUCCESS : ERROR_NOT_ENOUGH_MEMORY;
}

ULONG library_unload(struct bytes key)
{
    pthread_rwlock_wrlock(&lock);
    bool found = remove_manifest(key);
    if (!index_manifests())
        is_expired = true;
    pthread_rwlock_unlock(&lock);
    return found ? ERROR_SUCCESS : ERROR_NOT_FOUND;
}
