/*
 * The part of the interposer that only libpikes-join.so has, which pikes loads into a running
 * process. In the other libraries these are NULL; ask pk_is_joined first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PK_IF_JOINED __attribute__((weak, visibility("hidden")))

/* Stops the agents and takes the patches out. Any thread may call it, at any point. */
PK_IF_JOINED void pk_join_leave(void);

/*
 * Lists a jump for the tool to write. False if it overlaps another, or the list is full. If its
 * stub goes on at the address in *onward, a later jump from the same place is put there instead.
 */
PK_IF_JOINED bool pk_join_list_patch(uint8_t *address, const void *bytes, size_t size,
                                     uintptr_t *onward);

/* Like pk_segment_map. Zeros take its place at leaving, and those addresses serve the next join. */
PK_IF_JOINED long pk_join_map_segment(int id, size_t size);
PK_IF_JOINED void pk_join_unmap_segment(void *start);
