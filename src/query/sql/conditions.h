/* A query's comparisons of columns with values: which to take from SQLite, and what they allow. */
#pragma once

#include "query/sql/row_batch.h"

#include <sqlite3.h>

/* For xBestIndex. It lists the conditions in idxStr. */
int conditions_choose(sqlite3_index_info *plan);

/* For xFilter, which gets that list and the values. */
struct conditions {
    const char *list;
    sqlite3_value **values;
    size_t count;
};

struct row_limits conditions_limits(const struct conditions *conditions,
                                    const struct relation *relation);

/* Rows can match only if the key of their value in that column is within these. */
struct key_range {
    unsigned column;
    int64_t from;
    int64_t to;
};

/* The narrowest that the conditions give. False if they give none. */
bool conditions_key_range(const struct conditions *conditions, const struct relation *relation,
                          struct key_range *out);
/* An integer is its own key, and a text's is a hash. */
int64_t datum_key(struct datum value);
