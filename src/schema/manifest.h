/* Reads an instrumentation manifest into the schema model, and says all that is wrong with it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "schema/schema.h"

enum {
    MANIFEST_MAX_SIZE = 32 << 20
};

struct manifest_problem {
    bool is_error; /* else a warning */
    uint32_t line;
    const char *message; /* without file and line */
};

/* One of the MSG_ constants that mc defines for the strings in use. */
struct manifest_message {
    const char *symbol;
    uint32_t id;
};

struct manifest {
    const char *path;
    /* With errors too, these hold all that could be understood, and are safe to decode with. */
    const struct schema_provider *providers;
    size_t provider_count;
    const struct manifest_message *messages;
    size_t message_count;
    const struct manifest_problem *problems; /* by line */
    size_t problem_count;
    size_t error_count;
};

/*
 * Both fail only when the file cannot be read or memory runs out: anything wrong with the content,
 * broken XML included, is in `problems`. The result points only into the arena.
 */
pk_error *manifest_load(const char *path, struct arena *arena, struct manifest *out);
pk_error *manifest_parse(struct bytes xml, const char *path, struct arena *arena,
                         struct manifest *out);

/* These also take a file named *.mof, and wevtutil's listing. Neither can make a header. */
pk_error *manifest_load_to_decode(const char *path, struct arena *arena, struct manifest *out);
pk_error *manifest_parse_to_decode(struct bytes text, const char *path, struct arena *arena,
                                   struct manifest *out);

/* NULL if it has none. */
const struct manifest_problem *manifest_first_error(const struct manifest *manifest);
/* Fails if nothing in it can be decoded with. */
pk_error *manifest_require_provider(const struct manifest *manifest);

/* Such as "UTF-16LE", by the byte order mark or else by XML's own rule; NULL for any other. */
const char *manifest_wide_encoding(struct bytes file);
