/* Copies the name before main, or at the first need if that is earlier. */
#include "runtime/process_name.h"

#include "wire/atomic.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

static char name[NAME_MAX + 1];
static bool is_known;

/* As in "nginx: worker process", which a plug-in may find when it is loaded. */
static bool is_title(const char *path, const char *last_part)
{
    return !*last_part || strpbrk(last_part, " :") || (last_part > path && last_part[-1] != '/');
}

static const char *find_name(void)
{
    const char *given = program_invocation_short_name ? program_invocation_short_name : "";
    if (!is_title(program_invocation_name, given))
        return given;
    /* This lies beyond the arguments and the environment, which is all that a title takes. */
    const char *path = (const char *)getauxval(AT_EXECFN);
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path ? path : given;
}

const char *pk_process_name(void)
{
    /* Pairs with the store below. Threads that race here write the same bytes. */
    if (!LOAD_ACQUIRE(&is_known)) {
        const char *found = find_name();
        memcpy(name, found, strnlen(found, sizeof name - 1));
        STORE_RELEASE(&is_known, program_invocation_short_name && *name);
    }
    return name;
}

__attribute__((constructor)) static void keep_name(void)
{
    pk_process_name();
}
