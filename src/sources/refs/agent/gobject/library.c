/* Finds libgobject as it is loaded. The loader's lock keeps these calls apart. */
#include "sources/refs/agent/gobject/library.h"

#include "sources/refs/agent/gobject/socket.h"

#include <dlfcn.h>

#define LIBRARY "libgobject-2.0.so"

struct gobject_library pk_gobject;

static bool is_found;

#define FIND(member, name) \
    (pk_gobject.member = (__typeof__(pk_gobject.member))pk_function_find(module, name).start)

static void attach(const struct link_map *module, bool may_be_running,
                   const struct pk_detour *detours, size_t count)
{
    const char *obstacle = "it lacks a function";
    is_found = true;
    /* The handle is kept, so the changed code is never unloaded. */
    dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (may_be_running)
        obstacle = "threads were running before it could be prepared";
    else if (FIND(fundamental, "g_type_fundamental") && FIND(name, "g_type_name") &&
             FIND(is_a, "g_type_is_a") && FIND(query, "g_type_query"))
        obstacle = pk_detours_install(module, detours, count);
    if (obstacle)
        pk_detour_tell_failure("refs", module, obstacle);
}

static bool is_gobject(const struct link_map *module)
{
    const char *slash = strrchr(module->l_name, '/');
    return !is_found && strncmp(slash ? slash + 1 : module->l_name, LIBRARY, strlen(LIBRARY)) == 0;
}

void pk_gobject_notice(const struct link_map *module, bool (*start)(void),
                       const struct pk_detour *detours, size_t count)
{
    if (is_gobject(module) && start())
        attach(module, false, detours, count);
}

void pk_gobject_look(bool (*start)(void), const struct pk_detour *detours, size_t count)
{
    for (const struct link_map *module = pk_first_module(); module; module = module->l_next) {
        if (is_gobject(module) && start())
            attach(module, !pk_is_single_threaded(), detours, count);
    }
}
