/* What the stack of a call that maps memory says of who wanted it. */
#pragma once

#include "schema/stack.h"

/* Whether an allocator is getting memory to serve malloc with. `moves_break`: the call is brk. */
bool stack_is_in_malloc(const struct stack *stack, bool moves_break);
/* Without the frames of libc, the loader, an allocator and its wrappers. NULL stays NULL. */
const struct stack *stack_of_requester(const struct stack *stack);
/* Whether its innermost frame that is not libc's is in one of pikes' libraries. */
bool stack_is_in_pikes(const struct stack *stack);
