/* The manifests that .NET's EventSource writes into a trace, in pieces. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "trace/etl/record.h"

/* The fields of an event that carries a piece, in the notation of classes.h. */
#define MANIFEST_PIECE_FIELDS                                                                   \
    "u8 Format, u8 MajorVersion, u8 MinorVersion, u8 Magic, u16 TotalChunks, u16 ChunkNumber, " \
    "?str Manifest"

enum {
    MANIFEST_EVENT_ID = 65534
};

/* A zeroed one is ready to use. */
struct event_sources {
    struct arena arena;
    struct map pending; /* by provider, process and number of pieces */
    ARRAY(struct pending_manifest *) all_pending;
    struct map by_content; /* these three give a choice */
    struct map by_process;
    struct map by_provider;
    ARRAY(const struct schema_provider *) providers;
    bool has_rivals; /* some provider has two different manifests */
    size_t memory;   /* an estimate, in bytes */
};

void event_sources_deinit(struct event_sources *sources);

bool is_manifest_piece(const struct record *record);
pk_error *event_sources_add(struct event_sources *sources, const struct record *piece);

/* Which manifest describes the provider in that process: from 1, or 0 for none. */
uint32_t event_sources_choose(const struct event_sources *sources, const struct pikes_guid *guid,
                              uint32_t pid);
/* NULL for 0. */
const struct schema_provider *event_sources_provider(const struct event_sources *sources,
                                                     uint32_t choice);
