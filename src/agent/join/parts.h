/* What the files of this folder share. */
#pragma once

#include "agent/join/join.h"
#include "wire/join.h"

extern struct pk_join_state pikes_join_1 __attribute__((visibility("default")));

#pragma GCC visibility push(hidden)

/* Empties the list. False if there is no memory for it. */
bool pk_join_patches_start(void);
/* With other threads running. A jump that cannot be taken out in one store stays. */
void pk_join_patches_remove(void);

void pk_join_unmap_segments(void);

#pragma GCC visibility pop
