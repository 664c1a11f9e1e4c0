/*
 * A provider's schema as bytes: the form that is compiled into programs and copied into traces.
 * Its first 8 bytes are its id, a hash of the rest. docs/reference/schema-format.md gives the
 * layout. Symbols, filters and line numbers are left out.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "schema/schema.h"

enum {
    COMPILED_SCHEMA_MAX_SIZE = 16 << 20
};

/* Appends to `out`. The same schema always gives the same bytes. */
pk_error *compiled_schema_write(const struct schema_provider *provider, struct buffer *out);
/* Reads all of `in`, which may be hostile. The result points only into the arena. */
pk_error *compiled_schema_read(struct cursor *in, struct arena *arena,
                               const struct schema_provider **out);
