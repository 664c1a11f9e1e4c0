/* Two hash tables with chains, in memory that is never given back. */
#include "sources/refs/runtime/objects.h"

#include "runtime/region.h"
#include "sources/refs/wire/refs_choice.h"
#include "wire/hash.h"

#include <pthread.h>

enum {
    SLAB_SIZE = 1 << 19,
    SLABS = 1 << 15,
    CLASS_BUCKETS = 1 << 12,
    OBJECT_BUCKETS = 1 << 20
};

static struct tables {
    PK_PIECES(struct pk_ref_object *, OBJECT_BUCKETS, 1 << 13) objects;
    struct pk_ref_class *classes[CLASS_BUCKETS];
    struct slab {
        char bytes[SLAB_SIZE];
    } * slabs[SLABS];
} * tables;

static uint64_t used;
static const char *chosen_classes, *chosen_serials;
static struct pk_ref_class *newest_class;
static struct pk_ref_object *newest_object;

uint32_t pk_ref_forks;

/* Zeroed. */
static void *allocate(size_t size)
{
    size += -size % sizeof(uint64_t);
    uint64_t start;
    do {
        start = ADD(&used, size) - size;
        if (size > SLAB_SIZE || start / SLAB_SIZE >= SLABS)
            return NULL;
    } while (start % SLAB_SIZE + size > SLAB_SIZE);
    struct slab *slab = PK_REGION(tables->slabs[start / SLAB_SIZE]);
    return slab ? slab->bytes + start % SLAB_SIZE : NULL;
}

static const char *copy(const char *text)
{
    text = text ? text : "";
    char *room = allocate(strlen(text) + 1);
    return room ? strcpy(room, text) : NULL;
}

static void after_fork_in_child(void)
{
    pk_ref_forks++;
}

bool pk_refs_choose(const char *classes, const char *serials)
{
    return PK_REGION(tables) && (chosen_classes = copy(classes)) &&
           (chosen_serials = copy(serials)) && pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
}

/* The swaps that publish an entry pair with the loads of a bucket or of the newest. */
#define ENLIST(newest, entry)                     \
    do {                                          \
        (entry)->older = LOAD_ACQUIRE(&(newest)); \
    } while (!SWAP_IF(&(newest), (entry)->older, entry))

struct pk_ref_class *pk_ref_class(const char *name)
{
    size_t length = strnlen(name, PK_REF_LONGEST_NAME);
    struct pk_ref_class **bucket = &tables->classes[pk_hash_bytes(0, name, length) % CLASS_BUCKETS];
    for (;;) {
        struct pk_ref_class *first = LOAD_ACQUIRE(bucket), *class;
        for (class = first; class; class = class->next) {
            if (class->length == length && memcmp(class->name, name, length) == 0)
                return class;
        }
        if (!(class = allocate(sizeof *class + length + 1)))
            return NULL;
        class->next = first;
        class->length = (uint32_t)length;
        memcpy(class->name, name, length);
        class->is_chosen = pk_classes_have(chosen_classes, class->name);
        if (SWAP_IF(bucket, first, class)) {
            ENLIST(newest_class, class);
            return class;
        }
    }
}

/* Neighbours in the heap are neighbours here, so a small program touches few pages. */
static size_t bucket_of(uintptr_t address)
{
    return (address / 16 + (address >> 24) * 40503) % OBJECT_BUCKETS;
}

static struct pk_ref_object *first_at(uintptr_t address)
{
    struct pk_ref_object **bucket = PK_ITEM_IF_MAPPED(tables->objects, bucket_of(address));
    return bucket ? LOAD_ACQUIRE(bucket) : NULL;
}

static struct pk_ref_object *search(struct pk_ref_object *at, uintptr_t address, const void *key)
{
    while (at && (at->address != address || at->key != key))
        at = at->next;
    return at;
}

struct pk_ref_object *pk_ref_find(uintptr_t address, const void *key)
{
    return search(first_at(address), address, key);
}

struct pk_ref_object *pk_ref_entry(uintptr_t address, const void *key)
{
    struct pk_ref_object **bucket = PK_ITEM_MAP(tables->objects, bucket_of(address));
    while (bucket) {
        struct pk_ref_object *first = LOAD_ACQUIRE(bucket), *object = search(first, address, key);
        if (object || !(object = allocate(sizeof *object)))
            return object;
        *object = (struct pk_ref_object){first, .address = address, .key = key};
        if (SWAP_IF(bucket, first, object)) {
            ENLIST(newest_object, object);
            return object;
        }
    }
    return NULL;
}

struct pk_ref_object *pk_ref_find_alive(uintptr_t address)
{
    struct pk_ref_object *found = NULL;
    for (struct pk_ref_object *at = first_at(address); at; at = at->next) {
        if (at->address == address && pk_ref_is(at, PK_REF_ALIVE) &&
            !(found && pk_ref_is(found, PK_REF_COUNTED)))
            found = at;
    }
    return found;
}

void pk_ref_begin(struct pk_ref_object *object, struct pk_ref_class *class)
{
    uint64_t serial = ADD(&class->created, 1);
    bool is_chosen = class->is_chosen && pk_serials_have(chosen_serials, serial);
    STORE_RELAXED(&object->class, class);
    STORE_RELAXED(&object->serial, serial);
    STORE_RELAXED(&object->forks, pk_ref_forks);
    STORE_RELAXED(&object->count, 0);
    STORE_RELAXED(&object->pending, PK_STACK_NONE);
    STORE_RELEASE(&object->state, PK_REF_ALIVE | (is_chosen ? PK_REF_CHOSEN : 0));
}

bool pk_ref_end(struct pk_ref_object *object)
{
    if (!(CLEAR_BITS(&object->state, (uint32_t)PK_REF_ALIVE) & PK_REF_ALIVE))
        return false;
    ADD(&object->class->destroyed, 1);
    return true;
}

struct pk_ref_class *pk_ref_newest_class(void)
{
    return LOAD_ACQUIRE(&newest_class);
}

struct pk_ref_object *pk_ref_newest_object(void)
{
    return LOAD_ACQUIRE(&newest_object);
}
