/* Follows the counters of the objects that are made at the watched site. */
#pragma once

#include "sources/refs/agent/gobject/socket.h"

/* False if the program is not being watched. It may be called again, but by one thread only. */
bool pk_counters_start(void);

/* Closes the watchpoints, and watches nothing from then on. */
void pk_counters_stop(void);

/* Counts the object if the stack is at the site, and watches it if it is chosen. */
void pk_counter_made(enum pk_refs_request kind, uintptr_t address, size_t size, pk_stack stack);
/* For any address, before its memory is freed. */
void pk_counter_freed(uintptr_t address, struct pk_caller caller);

/* At exit: writes the real counts, and names the objects that no watchpoint was free for. */
void pk_counters_finish(void);
