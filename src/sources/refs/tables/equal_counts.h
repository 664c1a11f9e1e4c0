/*
 * Sites whose calls are as many as each other's in every object of a class, balanced or not. That
 * is seldom chance, and the site that leaks has no such equal. One site may also match two
 * together, as an AddRef does that has a Release on each of two paths.
 */
#pragma once

#include "sources/refs/tables/calls.h"

/* A zeroed one is ready to use. */
struct equal_counts {
    ARRAY(struct counted_site) sites[2];
    struct pair_map index; /* (path, side) → 1 + its place in `sites` */
    struct pair_map links; /* (an AddRef's path, a Release's path) → evidence, in thousandths */
    uint64_t object_count;
};

void equal_counts_deinit(struct equal_counts *equals);
pk_error *equal_counts_add(struct equal_counts *equals, const struct net_calls *net);
/* After the last object. */
pk_error *equal_counts_find(struct equal_counts *equals);
/* In nats; 0 if their counts differ. */
float equal_counts_evidence(const struct equal_counts *equals, const struct call *add,
                            const struct call *release);
