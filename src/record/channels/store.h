/* Changes what is installed. Running programs have heard of a change by the time it returns. */
#pragma once

#include "record/channels/channel.h"

/* The providers of one scope, locked against other changes. */
struct store {
    enum pk_scope scope;
    char directory[PATH_MAX];
    int lock;
    struct installed_list installed;
};

/* Call store_deinit regardless. */
pk_error *store_init(struct store *store, enum pk_scope scope, const struct warning_sink *warnings);
void store_deinit(struct store *store);

/* By name in any letter case, or by GUID. NULL if it is not installed. */
struct installed_provider *store_find(const struct store *store, const char *name);

enum store_use {
    STORE_TO_LOG,    /* its channels are set up too */
    STORE_TO_DECODE, /* they are not */
};

/*
 * Replaces a provider with the same GUID, and keeps the settings that commands have chosen.
 * The schema must outlive the store.
 */
pk_error *store_install(struct store *store, const struct schema_provider *schema,
                        const char *manifest, enum store_use use,
                        const struct installed_provider **out);
pk_error *store_uninstall(struct store *store, struct installed_provider *provider);

struct channel_change {
    bool enable;
    bool disable;
    uint64_t max_size; /* 0 leaves it */
};

pk_error *store_change(struct store *store, const char *folder, struct channel_change change);
