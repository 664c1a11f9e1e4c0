/* Finds the allocators among the modules, and hooks their functions. */
#include "agent/allocator/detoured.h"

#include "agent/allocator/inlining.h"
#include "runtime/region.h"
#include "runtime/side_call.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    MOST_HOOKS = 192, /* of one module */
    LONGEST_NAME = 64,
};

struct hooked_module {
    struct pk_allocator allocator;
    struct hooked_module *older;
    uintptr_t bias;
    const struct link_map *module;
    const struct pk_symbol_table *table; /* while it is being hooked */
    const char *obstacle;
    size_t count;
    struct pk_allocator_hook hooks[MOST_HOOKS];
};

static void start_at_first_hook(void);

static struct pk_allocator unhooked = {.is_known = true};
struct pk_allocators pk_allocators = {start_at_first_hook, .next = &unhooked};
__thread struct pk_allocator_thread pk_allocator_thread;

static const struct link_map *next_module, *sanitizer, *last_at_start;
static struct pk_extent next_extent; /* empty for libc, which maps its memory unseen */
static struct hooked_module *newest;
static bool has_loaded;
static uint8_t paused_observers;

static const struct link_map *find_definer(const struct link_map *from, const char *name)
{
    while (from && !pk_function_find(from, name).start)
        from = from->l_next;
    return from;
}

/* It works before libc has started. */
static void find_next(void)
{
    if (next_module)
        return;
    const struct link_map *after = (pk_is_joined() ? pk_first_module() : pk_own_module())->l_next;
    for (size_t i = 0; i < PK_STANDARD_FUNCTIONS; i++) {
        const char *name = pk_standard_functions[i].name;
        pk_allocators.next_functions[i] = pk_function_find(find_definer(after, name), name).start;
    }
    for (sanitizer = pk_first_module(); sanitizer && !pk_module_is_sanitizer(sanitizer);)
        sanitizer = sanitizer->l_next;
    pk_allocators.is_served = pk_server_allocate && !sanitizer;
    next_module = find_definer(after, "malloc");
}

static void start_at_first_hook(void)
{
    find_next();
    pk_agents_start();
}

static struct pk_function find(const struct hooked_module *hooked, const char *prefix,
                               const char *name)
{
    char whole[LONGEST_NAME];
    stpcpy(stpcpy(whole, prefix), name);
    struct pk_function found = pk_function_find(hooked->module, whole);
    return found.start || !hooked->table ? found : pk_symbol_table_find(hooked->table, whole);
}

static bool defines(const struct hooked_module *hooked, const char *prefix, const char *name)
{
    return find(hooked, prefix, name).start && find(hooked, prefix, "free").start;
}

/* Several names may stand for one function, and the first decides what it does. */
static void hook(struct hooked_module *hooked, const char *prefix,
                 const struct pk_allocator_function *function)
{
    struct pk_function code = find(hooked, prefix, function->name);
    struct pk_allocator_hook *entry = hooked->hooks;
    while (entry < hooked->hooks + hooked->count && entry->start != code.start)
        entry++;
    if (!code.start || entry < hooked->hooks + hooked->count)
        return;
    const char *obstacle = "it has too many";
    if (hooked->count < MOST_HOOKS) {
        *entry = (struct pk_allocator_hook){
            {pk_allocator_hook_handle}, function, &hooked->allocator, code.start, code.size};
        obstacle = pk_call_hook_install(&entry->detour, code);
    }
    void *original = obstacle ? code.start : entry->detour.original;
    hooked->obstacle = obstacle ? obstacle : hooked->obstacle;
    hooked->count += !obstacle;
    if (function == &pk_standard_functions[PK_FUNCTION_malloc_usable_size])
        hooked->allocator.usable_size = (size_t(*)(void *))original;
    for (size_t i = 0; i < PK_STANDARD_FUNCTIONS; i++) {
        if (pk_allocators.next_functions[i] == code.start)
            pk_allocators.next_functions[i] = original;
    }
}

static void hook_each(struct hooked_module *hooked, const char *prefix,
                      const struct pk_allocator_function *functions)
{
    for (; functions->name; functions++)
        hook(hooked, prefix, functions);
}

static void hook_functions(struct hooked_module *hooked, bool has_malloc)
{
    if (has_malloc)
        hook_each(hooked, "", pk_standard_functions);
    if (hooked->allocator.is_libc)
        return;
    for (const struct pk_allocator_family *family = pk_allocator_families; family->prefix;
         family++) {
        if (!defines(hooked, family->prefix, family->marker))
            continue;
        hook_each(hooked, family->prefix, pk_standard_functions);
        hook_each(hooked, family->prefix, family->functions);
        hook_each(hooked, family->prefix, pk_derived_functions);
        hooked->allocator.visit_blocks = find(hooked, family->prefix, "heap_visit_blocks").start;
    }
    if (has_malloc)
        hook_each(hooked, "", pk_derived_functions);
    hook_each(hooked, "", pk_internal_functions);
}

static bool is_in_family(const struct hooked_module *hooked)
{
    const struct pk_allocator_family *family = pk_allocator_families;
    while (family->prefix && !defines(hooked, family->prefix, family->marker))
        family++;
    return family->prefix;
}

/* Copies of a wrapper do no harm, since they call the allocator behind it. */
static bool is_inlined(const struct hooked_module *hooked)
{
    if (hooked->module != pk_first_module() || pk_module_imports(hooked->module, "__libc_malloc") ||
        pk_module_imports(hooked->module, "dlsym"))
        return false;
    struct pk_function functions[PK_STANDARD_FUNCTIONS];
    for (size_t i = 0; i < PK_STANDARD_FUNCTIONS; i++)
        functions[i] = find(hooked, "", pk_standard_functions[i].name);
    return pk_may_be_inlined(functions);
}

/* A thread may still be in a hook of the last join, so the hooks are not made anew. */
static bool hook_again(const struct link_map *module)
{
    struct hooked_module *hooked = pk_is_joined() ? newest : NULL;
    while (hooked && (hooked->module != module || hooked->bias != module->l_addr))
        hooked = hooked->older;
    for (size_t i = 0; hooked && i < hooked->count; i++) {
        struct pk_allocator_hook *entry = &hooked->hooks[i];
        struct pk_function code = {(uint8_t *)entry->start, entry->size};
        hooked->obstacle = pk_call_hook_install(&entry->detour, code) ?: hooked->obstacle;
    }
    if (hooked && hooked->obstacle)
        pk_detour_tell_failure("", module, hooked->obstacle);
    return hooked;
}

static void hook_module(const struct link_map *module, const struct pk_symbol_table *table)
{
    static struct hooked_module trial;
    trial.module = module;
    trial.table = table;
    bool has_malloc = defines(&trial, "", "malloc"), has_family = is_in_family(&trial);
    if ((!has_malloc && !has_family) || pk_module_exports(module, "pikes_hook_sandbox_1") ||
        module->l_addr == _r_debug.r_ldbase || hook_again(module))
        return;
    bool is_known = has_family || module == pk_libc() || module == sanitizer;
    if (!is_known && is_inlined(&trial)) {
        pk_detour_tell_failure("", module,
                               "its own malloc or free seems to be inlined; build it with -O0");
        return;
    }
    struct hooked_module *hooked = pk_region_map(sizeof *hooked);
    if (!hooked) {
        pk_detour_tell_failure("", module, "there is no memory");
        return;
    }
    /* The exported hooks call the next module with pk_busy set, whichever kind it is. */
    bool is_own = is_known || module == next_module;
    hooked->allocator = (struct pk_allocator){is_own ? PK_ALLOCATOR_OWN : PK_ALLOCATOR_UNDECIDED,
                                              is_known, module == pk_libc()};
    hooked->older = EXCHANGE(&newest, hooked);
    hooked->bias = module->l_addr;
    hooked->module = module;
    hooked->table = table;
    hook_functions(hooked, has_malloc);
    if (module == next_module)
        unhooked.usable_size = hooked->allocator.usable_size;
    /* Blocks whose end cannot be seen would all seem lost. */
    if (hooked->obstacle && !is_own)
        hooked->allocator.kind = PK_ALLOCATOR_WRAPPER;
    if (hooked->obstacle)
        pk_detour_tell_failure("", module, hooked->obstacle);
}

static bool are_hooks_wanted(void)
{
    return pk_allocators.is_served || pk_allocators.observer_count;
}

/* It goes on unchanged, since the loader looks at who called it. */
static bool note_namespace(struct pk_call_hook *hook, struct pk_hooked_call *call)
{
    (void)hook;
    if ((Lmid_t)call->arguments[0] != LM_ID_BASE)
        pk_agent_unobserved("", "dlmopen gave it a second C library, whose blocks cannot be seen");
    return false;
}

static void started(void)
{
    find_next();
    STORE(&pk_allocators.interruption, NULL);
    if (sanitizer && pk_server_allocate)
        pk_agent_unobserved(pk_server_source, "it is built with a sanitizer, which keeps its own "
                                              "allocator and checks the heap by itself");
    if (!are_hooks_wanted())
        return;
    pk_allocators.passes_unsampled = !pk_allocators.is_served && !sanitizer &&
                                     pk_allocators.observer_count == 1 &&
                                     pk_allocators.observers[0]->wants_sample;
    if (sanitizer)
        pk_allocators.passed_callers = pk_extent_of((const void *)_r_debug.r_brk);
    if (next_module != pk_libc())
        next_extent = pk_extent_of(pk_function_find(next_module, "malloc").start);
    if (next_extent.end)
        PK_EACH_OBSERVER(arena, next_extent.start, next_extent.end - next_extent.start, true);
    static struct pk_symbol_table table;
    pk_symbol_table_init(&table);
    for (const struct link_map *module = pk_first_module(); module; module = module->l_next)
        hook_module(last_at_start = module, module == pk_first_module() ? &table : NULL);
    pk_symbol_table_deinit(&table);
    static struct pk_call_hook namespaces = {note_namespace};
    /* Before glibc 2.34 it is in libdl. */
    struct pk_function dlmopen = pk_function_find(pk_libc(), "dlmopen");
    for (const struct link_map *module = last_at_start; module && !dlmopen.start;
         module = module->l_prev)
        dlmopen = pk_function_find(module, "dlmopen");
    pk_call_hook_install(&namespaces, dlmopen);
}

static bool came_at_start(const struct link_map *module)
{
    const struct link_map *other = last_at_start;
    while (other && other != module)
        other = other->l_prev;
    return other;
}

/* What the constructors of an allocator's library allocate is its own. */
static void module_loaded(const struct link_map *module)
{
    if (paused_observers)
        pk_allocators.observer_count = EXCHANGE(&paused_observers, 0);
    if (!has_loaded && module == next_module && next_extent.end)
        paused_observers = EXCHANGE(&pk_allocators.observer_count, 0);
    else if (are_hooks_wanted() && !came_at_start(module))
        hook_module(module, NULL);
}

static void load(void)
{
    has_loaded = true;
}

static void leave(void)
{
    STORE(&pk_allocators.observer_count, 0);
}

PK_AGENT(allocator) = {
    .started = started, .load = load, .module_loaded = module_loaded, .leave = leave};

void pk_blocks_observe(const struct pk_block_observer *observer)
{
    pk_allocators.observers[pk_allocators.observer_count++] = observer;
}

void pk_blocks_interrupt(void (*function)(void))
{
    STORE(&pk_allocators.interruption, function);
}

bool pk_blocks_come_from_libc(void)
{
    find_next();
    return next_module == pk_libc() && !pk_allocators.is_served;
}

bool pk_blocks_are_served(void)
{
    find_next();
    return pk_allocators.is_served;
}

static void tell_unserved(void *name)
{
    char reason[160];
    snprintf(reason, sizeof reason,
             "it has blocks that only its own allocator can manage, as in a call of %s",
             (const char *)name);
    pk_agent_unobserved(pk_server_source, reason);
}

void pk_allocator_tell_unserved(const char *name)
{
    if (!EXCHANGE(&pk_allocators.has_unserved_blocks, true))
        pk_side_call(tell_unserved, (void *)name);
}

void pk_allocator_note_mapping(const void *caller, uintptr_t start, size_t size, bool is_held)
{
    if (pk_busy || pk_allocator_thread.entered || pk_extent_holds(&next_extent, caller))
        PK_EACH_OBSERVER(arena, start, size, is_held);
}
