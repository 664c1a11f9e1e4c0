/* Makes pikes' mappings inside a program. All of it is safe in a signal handler. */
#pragma once

#include "wire/syscall.h"

#include <stddef.h>

/* Keeps a mapping out of core files, and marks it as one that mlockall is to pass over. */
void pk_mark_own(void *start, size_t size);

/*
 * Zeroed private memory that does not count as locked, even after mlockall. `flags` are added to
 * MAP_PRIVATE and MAP_ANONYMOUS. NULL on failure.
 */
void *pk_map_unlocked(size_t size, int flags);

/*
 * Calls a function that maps something, and returns 0 or an errno. If it fails because the program
 * has new mappings locked, and so limited, it is called again at a moment when they are not.
 */
int pk_map_despite_locks(int (*map)(void *), void *argument);

/* The size of a System V segment, or 0. */
size_t pk_segment_size(int id);
/* Maps a segment anywhere, or in place of what is at `address`. Returns it or a negative errno. */
long pk_segment_map(int id, size_t size, void *address);
