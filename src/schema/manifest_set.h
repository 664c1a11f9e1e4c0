/* The providers of the manifests that a user supplies for decoding. A zeroed set is empty. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "schema/schema.h"

#include <pthread.h>

struct manifest_set {
    struct arena arena;
    ARRAY(const struct schema_provider *) providers; /* those that have been loaded */
    bool uses_installed;          /* manifest_set_find looks among the installed ones last */
    struct warning_sink warnings; /* for what manifest_set_find loads */
    struct map offers;            /* by GUID: the files that may describe it, the last first */
    struct map answers;           /* by GUID: what manifest_set_find has said */
    pthread_mutex_t lock;         /* readers on several threads may share a set */
};

void manifest_set_deinit(struct manifest_set *set);

/*
 * Adds a manifest, or each one in a folder; a provider replaces any earlier one with its GUID.
 * Those of a folder are loaded only when they are asked for. Errors in a manifest are warnings
 * here; it fails only if the path gives no provider at all.
 */
pk_error *manifest_set_add(struct manifest_set *set, const char *path);
/* Sets *out to NULL if nothing describes the provider. It lives as long as the set. */
pk_error *manifest_set_find(struct manifest_set *set, const struct pikes_guid *guid,
                            const struct schema_provider **out);

#define NO_MANIFEST_IN_FOLDER "no .man, .manifest, .xml or .mof file in it describes a provider"

/* Calls `visit` for each file in the folder that is named as manifests are, in order of name. */
pk_error *manifest_folder_visit(const char *folder,
                                pk_error *(*visit)(void *context, const char *path), void *context);
