/* Finds the memory that a probe has made for its agent with segment_share. */
#pragma once

#include <stddef.h>

/* While the agents start. NULL if the variable names no such segment. */
void *pk_segment_join(const char *variable, size_t size) __attribute__((visibility("hidden")));
