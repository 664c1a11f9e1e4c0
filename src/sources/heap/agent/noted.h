/* The blocks of a sampled heap whose ends matter: a set of addresses, with no lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum pk_noted_flag {
    PK_NOTED_SAMPLED = 1,
    PK_NOTED_PROTECTED = 2,
};

/* The block must not be there. False if there is no room. */
bool pk_noted_add(const void *block, unsigned flags);
/* Returns its flags, or 0 if it is not there. */
unsigned pk_noted_remove(const void *block);
bool pk_noted_has(const void *block);
void pk_noted_clear(void);

#pragma GCC visibility pop
