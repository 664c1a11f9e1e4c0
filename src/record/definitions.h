/* Turns the definitions that programs left in a pool into a writer's types. */
#pragma once

#include "trace/pikes/writer.h"
#include "wire/pool.h"

struct pool_type {
    struct encoder_type *type; /* NULL if the definition is not sound */
    bool is_elapsed;
    uint16_t taken_id; /* if not 0, its events are for the drain's taker */
};

/* `index` is below PK_POOL_TYPES. A provider's schema is written before its first type. */
pk_error *definitions_read(const struct pk_pool *pool, uint16_t index, struct writer *writer,
                           struct pool_type *out);
