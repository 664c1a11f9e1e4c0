/* Reads the lists where they lie, so that nothing is allocated. */
#include "sources/refs/wire/refs_choice.h"

#include "base/glob.h"

bool pk_classes_have(const char *list, const char *name)
{
    for (const char *at = list; *(at += strspn(at, ", "));) {
        const char *item = at;
        for (int depth = 0; *at && (depth || *at != ','); at++)
            depth += (*at == '<') - (depth && *at == '>');
        const char *end = at;
        while (end[-1] == ' ')
            end--;
        if (glob_matches_with(bytes_of(item, (size_t)(end - item)), bytes_of_string(name),
                              GLOB_NO_SETS))
            return true;
    }
    return !*list;
}

/* 0 if there is no serial here. */
static uint64_t take_serial(const char **at)
{
    uint64_t value = 0;
    for (*at += strspn(*at, " "); **at >= '0' && **at <= '9'; ++*at) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, **at - '0', &value))
            return 0;
    }
    *at += strspn(*at, " ");
    return value;
}

static bool take_range(const char **at, uint64_t *first, uint64_t *last)
{
    *first = *last = take_serial(at);
    if (**at == '-') {
        ++*at;
        *last = take_serial(at);
    }
    if (!*first || *last < *first || (**at && **at != ','))
        return false;
    *at += **at == ',';
    return true;
}

bool pk_serials_have(const char *list, uint64_t serial)
{
    uint64_t first, last;
    for (const char *at = list; *at && take_range(&at, &first, &last);) {
        if (serial >= first && serial <= last)
            return true;
    }
    return !*list;
}

bool pk_serials_are_valid(const char *list)
{
    uint64_t first, last;
    do {
        if (!take_range(&list, &first, &last))
            return false;
    } while (*list);
    return true;
}
