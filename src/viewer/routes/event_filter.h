/* Remembers which of a cache's events pass one filter, so that scrolling tests none again. */
#pragma once

#include "query/filter.h"
#include "query/store/event_cache.h"
#include "viewer/routes/selection.h"

enum {
    RECENT_FILTERS = 8
};

/* The events of one batch that pass. */
struct batch_matches {
    bool is_known;
    uint32_t count;
    const uint8_t *bits; /* NULL if all or none do */
};

/* A zeroed one has no filter yet. */
struct event_filter {
    struct buffer key;
    struct filter *where;      /* or NULL */
    struct filter *standing;   /* or NULL */
    struct selection *threads; /* or NULL */
    bool has_activity;
    struct pikes_guid activity;
    ARRAY(struct batch_matches) batches;
    struct arena arena;
};

void event_filter_deinit(struct event_filter *filter);

/*
 * Makes the first the one for the parameters where, hide, only and activity. `standing` is one more
 * condition, the same in every call, or NULL.
 */
pk_error *event_filter_choose(struct event_filter recent[RECENT_FILTERS],
                              const struct request *request, const char *standing);

/* Whether event_filter_match has the answer at hand. */
bool event_filter_knows(const struct event_filter *filter, size_t batch);
/* `open` is used as needed. */
pk_error *event_filter_match(struct event_filter *filter, struct event_cache *cache, size_t index,
                             struct open_batch *open, struct batch_matches *out);

static inline bool matches_has(struct batch_matches matches, size_t index)
{
    return matches.bits ? matches.bits[index / 8] >> index % 8 & 1 : matches.count > 0;
}
