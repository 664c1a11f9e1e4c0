/* The functions that take strings of bytes, with those that have no wide form. */
#define CHARACTER char
#define NAME(narrow, wide) narrow
#define CHECK_STRING bounds_check_string

#include "sources/verifier/agent/bounds/string_hooks.h"

CHARACTER_SEARCH(index, LIBC(index))
LAST_SEARCH(rindex)
PART_SEARCH(strcasestr, LIBC(strcasestr))

BOUNDS_HOOK(char *, strndup, (const char *text, size_t most))
{
    bounds_check_string("strndup", text, most);
    return LIBC(strndup)(text, most);
}

BOUNDS_HOOK(char *, strtok, (char *text, const char *set))
{
    return check_token("strtok", LIBC(strtok)(text, set));
}

BOUNDS_HOOK(char *, strsep, (char **rest, const char *set))
{
    return check_token("strsep", LIBC(strsep)(rest, set));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
/* These do not say where the number ended, so `call` finds that out. */
#define CONVERSION(type, name, call)              \
    BOUNDS_HOOK(type, name, (const char *text))   \
    {                                             \
        if (bounds_room(text) != UNBOUNDED) {     \
            char *end = NULL;                     \
            call;                                 \
            check_number(#name, text, end, NULL); \
        }                                         \
        return LIBC(name)(text);                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CONVERSION(int, atoi, LIBC(strtol)(text, &end, 10))
CONVERSION(long, atol, LIBC(strtol)(text, &end, 10))
CONVERSION(long long, atoll, LIBC(strtoll)(text, &end, 10))
CONVERSION(double, atof, LIBC(strtod)(text, &end))
