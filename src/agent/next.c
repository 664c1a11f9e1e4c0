/* Asks the loader for definitions and modules. */
#include "agent/next.h"

#include "agent/agent.h"
#include "agent/patch/symbols.h"
#include "base/macros.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

/* Only a lone thread may go through the modules. */
static bool may_exist(const char *name)
{
    if (!pk_is_single_threaded())
        return true;
    const struct link_map *module = pk_own_module()->l_next;
    while (module && !pk_module_exports(module, name))
        module = module->l_next;
    return module;
}

/*
 * The modules that the program started with stay, and so need no lock. dlsym would not do for them:
 * before glibc 2.34 it calls calloc, perhaps from within that allocator's own start.
 */
static void *find_in_first_modules(const char *name)
{
    static const struct link_map *last;
    if (!last) {
        for (last = pk_own_module(); last->l_next;)
            last = last->l_next;
    }
    void *found = NULL;
    for (const struct link_map *module = pk_own_module(); module != last && !found;)
        found = pk_symbol_resolve(module = module->l_next, name);
    return found;
}

void *pk_next(const char *name)
{
    /* A library that was loaded late is followed only by those that it needs. */
    if (pk_is_joined()) {
        const struct link_map *threads = pk_libpthread();
        void *found = threads ? pk_symbol_resolve(threads, name) : NULL;
        return found ?: pk_symbol_resolve(pk_libc(), name);
    }
    void *found = find_in_first_modules(name);
    /* A search that fails would call the program's allocator, perhaps before that is ready. */
    if (found || !may_exist(name))
        return found;
    int saved_errno = errno;
    found = dlsym(RTLD_NEXT, name);
    /* The first call takes the message, and the second frees it. */
    while (!found && dlerror())
        continue;
    errno = saved_errno;
    return found;
}

/* The linker defines these, if there is at least one slot. */
extern struct pk_next_slot __start_pk_next_slots[], __stop_pk_next_slots[];
static struct pk_next_slot first_slot __attribute__((section("pk_next_slots"), used)) = {"malloc"};

void pk_next_find_all(void)
{
    for (struct pk_next_slot *slot = __start_pk_next_slots; slot < __stop_pk_next_slots; slot++)
        __atomic_store_n(&slot->found, slot->found ?: pk_next(slot->name), __ATOMIC_RELAXED);
}

struct search {
    const void *address;
    struct pk_extent found;
};

static int visit_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct pk_extent extent = {UINTPTR_MAX, 0, module->dlpi_name};
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        extent.start = MIN(extent.start, module->dlpi_addr + segment->p_vaddr);
        extent.end = MAX(extent.end, module->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    if (!extent.end || !pk_extent_holds(&extent, search->address))
        return 0;
    search->found = extent;
    return 1;
}

struct pk_extent pk_extent_of(const void *address)
{
    struct search search = {address};
    dl_iterate_phdr(visit_module, &search);
    return search.found;
}
