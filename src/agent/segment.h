/* Finds the memory that a probe has made for its agent with segment_share. */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

/*
 * While the agents start. NULL if the variable names no such segment. When pikes leaves a process
 * that it has joined, private zeros take the segment's place.
 */
void *pk_segment_join(const char *variable, size_t size);

/* The same by its id. It gives the address, or a negative errno. */
long pk_segment_attach(int id, size_t size);
void pk_segment_detach(void *start, size_t size);

#pragma GCC visibility pop
