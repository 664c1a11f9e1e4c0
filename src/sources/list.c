/* The list of sources. Each is `source_NAME` in src/sources/NAME/source.c. */
#include "sources/source.h"

#include <string.h>

/* clang-format off */
#define SOURCES(EACH) \
    EACH(cpu)         \
    EACH(waits)       \
    EACH(counter)     \
    EACH(syscalls)    \
    EACH(disks)       \
    EACH(events)      \
    EACH(calls)       \
    EACH(memory)      \
    EACH(heap)        \
    EACH(refs)        \
    EACH(verifier)    \
    EACH(processes)
/* clang-format on */

#define DECLARE(name) extern const struct source source_##name;
#define POINT_TO(name) &source_##name,

SOURCES(DECLARE)

const struct source *const all_sources[] = {SOURCES(POINT_TO) NULL};

const struct source *source_named(const char *name)
{
    const struct source *const *source = all_sources;
    while (*source && strcmp((*source)->name, name) != 0)
        source++;
    return *source;
}

static bool is_listed(const struct table *const *list, const struct table *table)
{
    while (list && *list && *list != table)
        list++;
    return list && *list;
}

const struct source *source_of_table(const struct table *table)
{
    const struct source *const *source = all_sources;
    while (!is_listed((*source)->tables, table) && !is_listed((*source)->last_tables, table))
        source++;
    return *source;
}
