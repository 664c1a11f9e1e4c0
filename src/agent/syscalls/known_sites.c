/*
 * Any process can write to the list, and it decides what code is replaced. So a copy counts only if
 * its hash is right, and that covers the bytes which it would replace.
 */
#include "agent/syscalls/known_sites.h"

#include "agent/process/process_log.h"
#include "base/macros.h"
#include "wire/atomic.h"
#include "wire/hash.h"

#include <string.h>

/* 0 if a site lies outside the segment. */
static uint64_t proof_of(const struct pk_segment *segment, uint64_t key,
                         const struct pk_site_list *list)
{
    uint64_t hash = pk_hash_bytes(key, &list->counts, sizeof list->counts);
    hash = pk_hash_bytes(hash, list->items, list->count * sizeof *list->items);
    for (const struct pk_site *site = list->items; site < list->items + list->count; site++) {
        if (site->before > site->offset ||
            (size_t)site->offset + site->after > (size_t)(segment->end - segment->start))
            return 0;
        hash = pk_hash_bytes(hash, segment->start + site->offset - site->before,
                             (size_t)site->before + site->after);
    }
    return hash | 1;
}

bool pk_known_sites_take(const struct pk_segment *segment, uint64_t key, struct pk_site_list *out)
{
    const struct pk_known_sites *all = pk_process_known_sites();
    for (const struct pk_known_sites *known = all; all && known < all + PK_KNOWN_SEGMENTS;
         known++) {
        /* Pairs with the store in pk_known_sites_give. */
        uint64_t proof = LOAD_RELAXED(&known->key) == key ? LOAD_ACQUIRE(&known->proof) : 0;
        if (!proof)
            continue;
        uint32_t count = LOAD_RELAXED(&known->count);
        out->count = MIN(count, PK_KNOWN_SITES);
        out->counts = (struct pk_site_counts){.found = known->found, .missed = known->missed};
        memcpy(out->items, known->sites, out->count * sizeof *out->items);
        return proof_of(segment, key, out) == proof;
    }
    return false;
}

void pk_known_sites_give(const struct pk_segment *segment, uint64_t key,
                         const struct pk_site_list *list)
{
    struct pk_known_sites *all = list->count <= PK_KNOWN_SITES ? pk_process_known_sites() : NULL;
    for (struct pk_known_sites *known = all; all && known < all + PK_KNOWN_SEGMENTS; known++) {
        if (LOAD_RELAXED(&known->key) == key)
            return;
        if (!SWAP_IF(&known->key, 0, key))
            continue;
        known->count = (uint32_t)list->count;
        known->found = list->counts.found;
        known->missed = list->counts.missed;
        memcpy(known->sites, list->items, list->count * sizeof *list->items);
        STORE_RELEASE(&known->proof, proof_of(segment, key, list));
        return;
    }
}
