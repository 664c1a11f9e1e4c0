/* Gathers the tables of all sources into one list. */
#include "query/table/table.h"
#include "sources/source.h"

#include <assert.h>

const struct table *all_tables[MOST_TABLES + 1];

static size_t append(size_t count, const struct table *const *tables)
{
    for (; tables && *tables; tables++) {
        assert(count < MOST_TABLES);
        all_tables[count++] = *tables;
    }
    return count;
}

__attribute__((constructor)) static void gather_tables(void)
{
    size_t count = 0;
    for (const struct source *const *source = all_sources; *source; source++)
        count = append(count, (*source)->tables);
    for (const struct source *const *source = all_sources; *source; source++)
        count = append(count, (*source)->last_tables);
}
