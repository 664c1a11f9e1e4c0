/*
 * Values kept for percentiles, in bounded memory. They are exact up to DISTRIBUTION_EXACT distinct
 * values, and rounded by at most 0.2% after that.
 */
#pragma once

#include "query/table/amount.h"

enum {
    DISTRIBUTION_EXACT = 32768
};

/* NULL is an empty one. */
struct distribution;

void distribution_destroy(struct distribution *distribution);

/* These return false if memory ran out. */
bool distribution_add(struct distribution **distribution, struct split_number value);
bool distribution_merge(struct distribution **into, const struct distribution *from);

/* The least value that `percent` of them do not exceed (the nearest rank). NaN if it is empty. */
struct split_number distribution_percentile(struct distribution *all, double percent);
