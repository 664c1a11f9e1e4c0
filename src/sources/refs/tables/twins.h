/*
 * Sites whose calls are as many as each other's in every object of a class, balanced or not. That
 * is seldom chance, and the site that leaks has no such twin. One site may also match two together,
 * as an AddRef does that has a Release on each of two paths.
 */
#pragma once

#include "sources/refs/tables/calls.h"

/* A zeroed one is ready to use. */
struct twins {
    ARRAY(struct twin_site) sites[2];
    struct pair_map index; /* (path, side) → 1 + its place in `sites` */
    struct pair_map links; /* (an AddRef's path, a Release's path) → evidence, in thousandths */
    uint64_t account_count;
};

void twins_deinit(struct twins *twins);
pk_error *twins_add(struct twins *twins, const struct account *account);
/* After the last account. */
pk_error *twins_find(struct twins *twins);
/* In nats; 0 if they are not twins. */
float twins_evidence(const struct twins *twins, const struct call *add, const struct call *release);
