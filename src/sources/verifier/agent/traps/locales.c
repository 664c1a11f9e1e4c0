/*
 * Keeps the traps off the blocks that libc makes to load a locale. It goes over them a thousand
 * times, which would take most of a short program's time, and libc's own accesses are never
 * findings.
 */
#include "sources/verifier/agent/traps/traps.h"

#include <locale.h>

static void count_loading(int change)
{
    if (traps.is_on)
        traps.loading_locales += change;
}

PK_HOOK char *setlocale(int category, const char *name)
{
    count_loading(1);
    char *result = PK_NEXT(setlocale)(category, name);
    count_loading(-1);
    return result;
}

PK_HOOK locale_t newlocale(int categories, const char *name, locale_t base)
{
    count_loading(1);
    locale_t result = PK_NEXT(newlocale)(categories, name, base);
    count_loading(-1);
    return result;
}
