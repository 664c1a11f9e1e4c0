/* What the files of the core share with each other and with the allocator. */
#pragma once

#include "sources/verifier/agent/verifier.h"

#include <ucontext.h>

#pragma GCC visibility push(hidden)

#define ANY_CHECK UINT32_MAX

/* Sets verifier.header and verifier.process. False if there is no tool, or no room. */
bool verifier_take_slot(void);
/* Has the child of a fork take one at once. */
void verifier_follow_forks(void);
/* What `ulimit -v` allows, in bytes. */
size_t verifier_address_limit(void);

void nodes_start(bool is_forked);
/* Never NULL, also for a number that the program has overwritten. */
struct pk_verifier_node *node_numbered(uint32_t number);
/* It is always lower, or 0. */
uint32_t node_caller(uint32_t node);
/* Whether `ancestor` is the node or one of its callers. */
bool node_descends_from(uint32_t node, uint32_t ancestor);

/* False if there is no room to tell the tool of them. */
bool modules_start(void);
/* Notes what has been loaded and unloaded. It takes the allocator's lock. */
void modules_refresh(void);
/* On a side stack. The number of the frame's module, or 0. */
unsigned modules_of_frame(const struct pk_stack_node *frame);
/* The number of the module at an address, or 0. */
unsigned modules_find(uintptr_t address);
/* A hash of its name. */
uint64_t modules_identity(unsigned module);

void injection_start(void);
/* The stack of the last call that was made to fail, or 0; and the name of that call. */
pk_stack injection_last(const char **name);

void signals_start(void);

void pool_start(bool is_forked);
/* It runs once, from a constructor. */
void operators_start(void);
/* Whether the address is in memory that the allocator guards, and a report of a fault there. */
bool pool_holds_guard(uintptr_t address);
void pool_explain_fault(uintptr_t address, const char *access, pk_stack stack);
/* Reports a fault on a pointer that was read from a freed block. False if no register has one. */
bool pool_explain_pattern(const uintptr_t *registers, size_t count, pk_stack stack);
/* Reports the blocks that the module has left. */
void pool_module_unloaded(unsigned module, pk_stack stack);
/* Checks every pattern, and after a failure looks for lost blocks. */
void pool_at_exit(pk_stack stack);
/* For a process that ends without exit: checks the patterns of the blocks that it allocated. */
void pool_at_abrupt_end(void);

#pragma GCC visibility pop
