/* Takes and returns slots in the registry. Neither allocates, so the child of a fork may do it. */
#pragma once

#include "wire/registry.h"

/* The slot comes with its gate set. NULL if the registry is full. */
struct pk_slot *pk_slot_claim(const struct pk_identity *identity);
void pk_slot_give_back(struct pk_slot *slot);
