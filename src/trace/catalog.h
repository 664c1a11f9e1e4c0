/* Gives each kind of event one struct event_type, and finds the schema that describes it. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "schema/event.h"

enum {
    TYPE_STRING_ONLY = 1,
    TYPE_DERIVED = 8, /* a reader made its events from another format's own, for the tables */
    TYPE_FROM_WINDOWS = 16,
};

struct manifest_set;
struct pikes_event;

/* All that a trace says about a kind of event. */
struct type_description {
    struct pikes_guid provider_guid;
    const char *provider_name;
    struct pikes_descriptor descriptor;
    uint64_t schema_id;    /* of the provider's compiled schema, or 0 */
    struct bytes metadata; /* TraceLogging's, or empty */
    uint8_t pointer_size;
    uint8_t wchar_size;
    uint8_t flags;
    enum event_form form; /* `metadata` makes it TraceLogging */
    /* The rest is not stored in .pikes files. The pointers must outlive the catalog's use. */
    const struct schema_provider *provider; /* with `schema`: what the stream itself has found */
    const struct schema_event *schema;
    const struct schema_event *last_resort; /* if the user's manifests have none either */
};

/* Of an event that a source or a reader makes, as if a program of this machine had written it. */
struct type_description type_description_of(const char *provider, const struct pikes_event *event);

/* The form that .pikes files hold. What is read points into the input. */
void type_description_write(const struct type_description *description, struct buffer *out);
pk_error *type_description_read(struct cursor *in, struct type_description *out);

/* A zeroed catalog is ready to use. */
struct catalog {
    struct arena arena;
    struct map schemas;             /* by id */
    struct manifest_set *manifests; /* for events whose trace has no schema; or NULL */
    struct map types;               /* by description */
    struct map texts;               /* of the records of event logs */
    bool prefers_providers;         /* as in reader_options */
    struct buffer key;
    uint64_t last_names_id; /* for event.names_id */
};

void catalog_deinit(struct catalog *catalog);

/* Reads a compiled schema, unless one with its id is known. */
pk_error *catalog_add_schema(struct catalog *catalog, struct cursor *in);
/* The user's manifest for a provider, which this loads if need be; or NULL. */
pk_error *catalog_find_manifest(struct catalog *catalog, const struct pikes_guid *guid,
                                const struct schema_provider **out);

/* Metadata that cannot be read gives a type with no schema, not an error. */
pk_error *catalog_type(struct catalog *catalog, const struct type_description *description,
                       const struct event_type **out);
