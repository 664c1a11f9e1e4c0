/* Shares the sites of libc and the loader, so that only a command's first process searches them. */
#pragma once

#include "agent/syscalls/sites.h"

#pragma GCC visibility push(hidden)

/* `key` is not 0, and stands for the code and the wanted calls. `out` has room for PK_KNOWN_SITES.
 */
bool pk_known_sites_take(const struct pk_segment *segment, uint64_t key, struct pk_site_list *out);
void pk_known_sites_give(const struct pk_segment *segment, uint64_t key,
                         const struct pk_site_list *list);

#pragma GCC visibility pop
