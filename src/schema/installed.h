/* The providers whose manifests are installed, for this user or for the whole system. */
#pragma once

#include "base/buffer.h"
#include "schema/manifest_set.h"
#include "wire/installed.h"

struct installed_provider {
    enum pk_scope scope;
    const char *path;     /* of its file */
    const char *manifest; /* where it was installed from */
    struct pk_installed head;
    struct bytes compiled;
    const struct schema_provider *schema;
};

/* A zeroed list is empty. */
struct installed_list {
    struct arena arena;
    ARRAY(struct installed_provider *) providers;
};

void installed_list_deinit(struct installed_list *list);
/* Adds those of one scope. A file that cannot be read is a warning. */
pk_error *installed_list_add(struct installed_list *list, enum pk_scope scope,
                             const struct warning_sink *warnings);

/* Reads one provider's schema into the arena, or leaves *out as it is. Damage is a warning. */
pk_error *installed_find(const struct pikes_guid *guid, struct arena *arena,
                         const struct warning_sink *warnings, const struct schema_provider **out);

/* Appends the bytes of the provider's file. */
void installed_write(const struct installed_provider *provider, struct buffer *out);

/* Adds each installed provider once: the user's hides the system's with the same GUID. */
pk_error *manifest_set_add_installed(struct manifest_set *set, const struct warning_sink *warnings);
