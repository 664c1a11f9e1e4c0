/* Finds each record's event type, from whatever has a schema for it. */
#pragma once

#include "schema/decode.h"
#include "trace/etl/event_source.h"
#include "trace/etl/file.h"
#include "trace/etl/layouts.h"
#include "trace/etl/merged.h"
#include "trace/etl/messages.h"

struct record_kind {
    const struct event_type *type;
    const struct etl_layout *layout;   /* NULL unless its class is built in */
    const struct wpp_schema *message;  /* NULL unless it is WPP's, and has a format */
    const struct event_type *built_in; /* NULL unless a manifest replaces it with other fields */
};

/* A zeroed one is ready to use. */
struct kinds {
    struct layouts layouts;
    struct merged_schemas merged;
    struct event_sources sources;
    struct messages messages;
    struct arena arena;
    struct map known;
    struct recent recent;
    struct buffer key;
    struct decoded decoded;
    size_t metadata_memory; /* an estimate, in bytes */
    bool is_full;
};

void kinds_deinit(struct kinds *kinds);

/* False for nearly every record, which then needs no call of kinds_learn. */
static inline bool kinds_may_learn(const struct record *record, enum role role)
{
    return role == ROLE_MERGED_EVENT || role == ROLE_MERGED_MAP || role == ROLE_WPP_PDB ||
           role == ROLE_IMAGE_PDB || record->identity.descriptor.id == MANIFEST_EVENT_ID;
}

/* Keeps the schema that a record carries for others, if it has one. `layout` may be NULL. */
pk_error *kinds_learn(struct kinds *kinds, struct etl_file *file, uint64_t offset,
                      const struct record *record, const struct etl_layout *layout);
/* After every record has been offered to kinds_learn. `offset` is for warnings. */
pk_error *kinds_find(struct kinds *kinds, struct etl_file *file, uint64_t offset,
                     const struct record *record, const struct record_kind **out);
/* Gives an event the kind's `built_in` type, if that fits its payload and its own type does not. */
pk_error *kinds_choose_fitting(struct kinds *kinds, const struct record_kind *kind,
                               struct event *event);
