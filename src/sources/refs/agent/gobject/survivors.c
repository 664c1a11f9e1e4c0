/* The toolkit's singletons are never freed, and a program can do nothing about that. */
#include "sources/refs/agent/gobject/survivors.h"

#include "sources/refs/agent/gobject/library.h"
#include "sources/refs/agent/gobject/socket.h"
#include "sources/refs/runtime/events.h"

#include <link.h>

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

void pk_survivors_write(void)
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
