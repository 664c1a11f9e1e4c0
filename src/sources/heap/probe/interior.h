/* Recognizes the pointers into a block that C++ and some allocators keep in place of its start. */
#pragma once

#include "sources/heap/probe/memory.h"

/* `pointer` is inside the block, and past its start. */
bool interior_pointer_holds(struct remote_memory *memory, struct range block, uint64_t pointer);
