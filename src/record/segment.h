/* Memory that a probe shares with its agents, which find it with pk_segment_join. */
#pragma once

#include "record/environment.h"

/*
 * Makes a zeroed System V segment that cannot be left behind, and attaches it. NULL, with errno, if
 * that fails. `flags` are for shmget. Release it with shmdt.
 */
void *segment_create(size_t size, int flags, int *id);
/*
 * The same, and names it in `variable`. Its first word becomes a key, by which an agent tells it
 * from a later segment with the same id. `id` may be NULL.
 */
pk_error *segment_share(struct environment *environment, const char *variable, size_t size,
                        void **out, int *id);
