/*
 * Records the references of GObjects. Each entry keeps the sum of the calls that were seen, and
 * that is compared with the real count wherever no other thread can be changing it.
 */
#include "sources/refs/agent/gobject/library.h"
#include "sources/refs/agent/gobject/socket.h"
#include "sources/refs/runtime/events.h"

#include <link.h>

enum {
    MOST_NESTED = 16
};

/* The toolkit's singletons are never freed, and a program can do nothing about that. */
enum {
    IS_KEPT = PK_REF_OWN_STATES
};

static const char *const toolkits[] = {"/libgio-2.0.", "/libgtk-", "/libgdk", "/libpango"};

static bool is_survivor(const struct pk_ref_object *object)
{
    return pk_ref_is_logged(object) && pk_ref_is(object, PK_REF_ALIVE);
}

static void keep(struct pk_ref_object *object)
{
    if (is_survivor(object) && !(SET_BITS(&object->state, IS_KEPT) & IS_KEPT))
        pk_ref_write(REFS_KEEP, object, 0, PK_STACK_NONE);
}

static void scan(uintptr_t start, size_t size)
{
    for (uintptr_t at = start + -start % sizeof at; at + sizeof at <= start + size; at += sizeof at)
        keep(pk_ref_find(LOAD_RELAXED((const uintptr_t *)at), NULL));
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size, (void)context;
    bool is_toolkit = false;
    for (size_t i = 0; i < COUNT_OF(toolkits); i++)
        is_toolkit |= strstr(module->dlpi_name, toolkits[i]) != NULL;
    for (size_t i = 0; is_toolkit && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            scan(module->dlpi_addr + segment->p_vaddr, segment->p_memsz);
    }
    return 0;
}

/* Writes each one's real count, and Keep for one that a global variable of GLib or GTK points to.
 */
static void pk_survivors_write(void)
{
    /* In the child of a fork, the loader's lock may belong to a thread that is gone. */
    if (!pk_ref_forks)
        dl_iterate_phdr(visit_module, NULL);
    for (struct pk_ref_object *object = pk_ref_newest_object(); object; object = object->older) {
        /* GLib forbids freeing a module that has defined types. */
        if (is_survivor(object) && strcmp(object->class->name, "GIOModule") == 0)
            keep(object);
        int32_t count;
        if (is_survivor(object) &&
            pk_count_peek(object->address + offsetof(struct gobject, count), &count))
            pk_ref_write(REFS_COUNT, object, count, PK_STACK_NONE);
    }
}

/* An object whose instance_init functions are running, and whose address is not known yet. */
struct creation {
    gtype type;
    pk_stack stack;
    const struct gobject *instance; /* once a call has shown it */
};

static __thread struct creation creations[MOST_NESTED];
static __thread unsigned depth;

static struct gobject *(*real_ref)(struct gobject *instance);
static void (*real_unref)(struct gobject *instance);
static struct gobject *(*real_create)(gtype type);
static void (*real_free)(struct gobject *instance);
static struct gobject *(*real_weak_get)(void *weak);
static __thread const struct gobject *last_referenced;

static struct pk_ref_object *begin(const struct gobject *instance, gtype type, pk_stack stack)
{
    struct pk_ref_class *class = pk_ref_class(pk_gobject.name(type));
    struct pk_ref_object *object = class ? pk_ref_entry((uintptr_t)instance, NULL) : NULL;
    if (!object)
        return NULL;
    pk_ref_begin(object, class);
    object->count = 1;
    if (pk_ref_is_logged(object)) {
        struct gtype_query query = {0};
        pk_gobject.query(type, &query);
        pk_ref_write(REFS_CREATE, object, (int32_t)query.instance_size, stack);
        pk_ref_write(REFS_ADDREF, object, 1, stack);
    }
    return object;
}

/* While its ancestors are initialized, an instance has their types in turn. */
static struct pk_ref_object *find(const struct gobject *instance)
{
    struct pk_ref_object *object = pk_ref_find((uintptr_t)instance, NULL);
    if (LIKELY(object && pk_ref_is(object, PK_REF_ALIVE)) || !instance)
        return object;
    for (unsigned i = MIN(depth, MOST_NESTED); i-- && instance->class;) {
        struct creation *creation = &creations[i];
        if (!creation->instance && pk_gobject.is_a(creation->type, *instance->class)) {
            creation->instance = instance;
            return begin(instance, creation->type, creation->stack);
        }
    }
    return object;
}

static void check(struct pk_ref_object *object, const struct gobject *instance)
{
    if (pk_is_single_threaded() && !object->pending && object->count != instance->count)
        pk_ref_write(REFS_COUNT, object, object->count = instance->count, PK_STACK_NONE);
}

static void count_call(struct pk_ref_object *object, int change, pk_stack stack)
{
    pk_ref_write(change > 0 ? REFS_ADDREF : REFS_RELEASE, object, ADD(&object->count, change),
                 stack);
}

static struct gobject *hook_ref(struct gobject *instance)
{
    struct pk_ref_object *object = find(instance);
    if (pk_ref_is_logged(object) && pk_ref_is(object, PK_REF_ALIVE) &&
        LOAD_RELAXED(&instance->count) > 0) {
        check(object, instance);
        count_call(object, 1, pk_stack_capture(PK_CALLER));
    }
    last_referenced = instance;
    return real_ref(instance);
}

/* From GLib 2.80 it takes its reference without g_object_ref. */
static struct gobject *hook_weak_get(void *weak)
{
    last_referenced = NULL;
    struct gobject *instance = real_weak_get(weak);
    struct pk_ref_object *object = instance != last_referenced ? find(instance) : NULL;
    if (pk_ref_is_logged(object) && pk_ref_is(object, PK_REF_ALIVE))
        count_call(object, 1, pk_stack_capture(PK_CALLER));
    return instance;
}

static pk_stack settle_pending(struct pk_ref_object *object)
{
    pk_stack stack = EXCHANGE(&object->pending, PK_STACK_NONE);
    if (stack)
        count_call(object, -1, stack);
    return stack;
}

/* The count stays at 1 while dispose runs, which may take references and even keep one. */
static NOINLINE void unref_last(struct pk_ref_object *object, struct gobject *instance,
                                pk_stack stack)
{
    const struct pk_ref_class *class = object->class;
    uint64_t serial = object->serial;
    settle_pending(object);
    STORE(&object->pending, stack);
    real_unref(instance);
    if (LOAD(&object->serial) == serial && LOAD(&object->class) == class &&
        SWAP_IF(&object->pending, stack, PK_STACK_NONE))
        count_call(object, -1, stack);
}

static void hook_unref(struct gobject *instance)
{
    struct pk_ref_object *object = find(instance);
    if (pk_ref_is_logged(object)) {
        pk_stack stack = pk_stack_capture(PK_CALLER);
        bool is_alive = pk_ref_is(object, PK_REF_ALIVE);
        if (is_alive)
            check(object, instance);
        if (is_alive && LOAD_RELAXED(&instance->count) == 1) {
            unref_last(object, instance, stack);
            return;
        }
        count_call(object, -1, stack);
    }
    real_unref(instance);
}

static struct gobject *hook_create(gtype type)
{
    if (pk_gobject.fundamental(type) != GTYPE_OBJECT)
        return real_create(type);
    const struct pk_ref_class *class = pk_ref_class(pk_gobject.name(type));
    pk_stack stack = class && class->is_chosen ? pk_stack_capture(PK_CALLER) : PK_STACK_NONE;
    unsigned level = depth++;
    if (level < MOST_NESTED)
        creations[level] = (struct creation){type, stack};
    struct gobject *instance = real_create(type);
    depth = level;
    if (instance && (level >= MOST_NESTED || creations[level].instance != instance))
        begin(instance, type, stack);
    return instance;
}

static void hook_free(struct gobject *instance)
{
    struct pk_ref_object *object = pk_ref_find((uintptr_t)instance, NULL);
    if (object && pk_ref_end(object) && pk_ref_is_logged(object)) {
        pk_stack stack = settle_pending(object) ?: pk_stack_capture(PK_CALLER);
        if (EXCHANGE(&object->count, 0) != 0)
            pk_ref_write(REFS_COUNT, object, 0, PK_STACK_NONE);
        pk_ref_write(REFS_DESTROY, object, 0, stack);
    }
    real_free(instance);
}

static const struct pk_detour detours[] = {
    {"g_object_ref", (void *)hook_ref, (void **)&real_ref},
    {"g_object_unref", (void *)hook_unref, (void **)&real_unref},
    {"g_weak_ref_get", (void *)hook_weak_get, (void **)&real_weak_get},
    {"g_type_create_instance", (void *)hook_create, (void **)&real_create},
    {"g_type_free_instance", (void *)hook_free, (void **)&real_free},
};

static bool start(void)
{
    return pk_refs_socket_find() && pk_ref_events_start();
}

static void module_loaded(const struct link_map *module)
{
    pk_gobject_notice(module, start, detours, COUNT_OF(detours));
}

static void load(void)
{
    pk_gobject_look(start, detours, COUNT_OF(detours));
}

static void unload(void)
{
    if (real_ref)
        pk_survivors_write();
}

PK_AGENT(gobject) = {"gobject", .load = load, .module_loaded = module_loaded, .unload = unload};
