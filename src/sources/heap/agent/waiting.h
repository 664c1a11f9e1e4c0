/* Has a process that is about to end wait while the recorder scans it. */
#pragma once

#include "sources/heap/agent/agent.h"

#pragma GCC visibility push(hidden)

/*
 * At the start, while the program still has the rights that it started with. Returns the SIZE of
 * --heap=SIZE, or 0.
 */
uint32_t pk_heap_find_scanner(void);
bool pk_heap_has_scanner(void);

/*
 * Call it on a side stack, from any number of threads. The first asks for the one scan, and gets
 * to end the process. `is_dying` says that the caller will end it at once.
 */
void pk_heap_await_scan(struct pk_heap_held thread, bool is_dying);

/* For waiting.c. The first gives up on a thread that does not answer within seconds. */
void pk_heap_hold_threads(void);
void pk_heap_release_threads(void);
/* Tells the recorder that the calling thread stands still. */
void pk_heap_say_held(struct pk_heap_held thread);

#pragma GCC visibility pop
