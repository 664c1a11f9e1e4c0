/*
 * While --calls times a function, that returns to a thunk in the agent, which goes on to the real
 * caller. Other unwinders find the caller through the thunks' rules, which read the process's
 * memory. Ours may have only a copy of the stack, so it knows the rules by their first bytes, and
 * is given the table.
 */
#pragma once

#include <stdint.h>

enum {
    PK_THUNKS = 8192,
    PK_THUNK_SIZE = 16,
    PK_THUNK_RETURN = 4,  /* where in it the function returns to */
    PK_THUNK_PUSHED = 10, /* from here on it has a word on the stack */
};

/* DW_OP_const4u with these letters, and DW_OP_drop. */
#define PK_THUNK_RULE_START "\x0cpkth\x13"

/* No caller has this address. It stands for one that is not known. */
#define PK_THUNK_NO_CALLER 1

struct pk_thunk {
    uint64_t caller; /* the real return address, or 0. It never changes. */
    uint64_t agents[3];
};

/* The agent's table. Every copy of the runtime in the process finds it by this name. */
extern struct pk_thunk pikes_hook_thunks_1[PK_THUNKS] __attribute__((weak, visibility("default")));
