/* An agent's side of wire/socket.h. No descriptor is kept, and errno is left alone. */
#pragma once

#include "agent/agent.h"
#include "base/macros.h"
#include "runtime/stack.h"
#include "sources/refs/wire/socket.h"

/* Call it first. False if the program is not being recorded. */
bool pk_refs_socket_find(void);
void pk_refs_tell(const char *format, ...) PRINTF(1, 2);
/* Whether the stack is at the watched site. False also if the recorder has gone. */
bool pk_refs_ask(enum pk_refs_request kind, pk_stack stack);

/* Reads a count that another thread may just have unmapped. */
bool pk_count_peek(uintptr_t address, int32_t *out);
