/*
 * Sends every call of a function to a hook, however it was bound, by putting a jump at its start.
 * No thread may be running those first instructions. In a joined process the jump is only listed,
 * and the tool writes it when that is so. The functions that return a text give NULL, or why
 * nothing was changed.
 */
#pragma once

#include "agent/patch/symbols.h"
#include "runtime/stack.h"

#pragma GCC visibility push(hidden)

struct pk_detour {
    const char *name;
    void *hook;
    void **original; /* is given a way to call the function as it was; NULL if none is needed */
};

/* Changes all of the module's functions of these names, or none. */
const char *pk_detours_install(const struct link_map *module, const struct pk_detour *detours,
                               size_t count);

/* A call of a function whose arguments and result are integers and pointers. */
struct pk_hooked_call {
    uintptr_t arguments[6];
    uintptr_t result;
    struct pk_caller caller;
};

/*
 * For a function whose callers may know which registers it leaves alone, as within an executable:
 * all but the result are kept. It must last as long as the function.
 */
struct pk_call_hook {
    /* True if it has set the result. False lets the function go on as if it had no hook. */
    bool (*handle)(struct pk_call_hook *hook, struct pk_hooked_call *call);
    void *original;
};

const char *pk_call_hook_install(struct pk_call_hook *hook, struct pk_function function);

/* Whether the call that returns there names the function itself, as only its own module can. */
bool pk_is_direct_call(uintptr_t return_address, const uint8_t *function);

/* Reports through pk_agent_unobserved that a module's functions could not be hooked. */
void pk_detour_tell_failure(const char *source, const struct link_map *module, const char *why);

/* Where the first few mappings for stubs start, up to a NULL. */
const uint8_t *const *pk_stub_mappings(void);

#pragma GCC visibility pop
