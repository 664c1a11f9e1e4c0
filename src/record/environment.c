/* A list of changes over the tool's own environment. */
#include "record/environment.h"

void environment_deinit(struct environment *environment)
{
    ARRAY_DEINIT(&environment->changes);
    arena_deinit(&environment->arena);
}

static char **find_change(const struct environment *environment, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < environment->changes.count; i++) {
        char **change = &environment->changes.items[i];
        if (strncmp(*change, name, length) == 0 && (*change)[length] == '=')
            return change;
    }
    return NULL;
}

pk_error *environment_set(struct environment *environment, const char *name, const char *value)
{
    char **earlier = find_change(environment, name);
    char *change = arena_printf(&environment->arena, "%s=%s", name, value);
    TRY_ALLOC(change && (earlier || ARRAY_PUSH(&environment->changes, change)));
    if (earlier)
        *earlier = change;
    return NULL;
}

bool environment_apply(const struct environment *environment)
{
    for (size_t i = 0; i < environment->changes.count; i++) {
        if (putenv(environment->changes.items[i]) != 0)
            return false;
    }
    return true;
}
