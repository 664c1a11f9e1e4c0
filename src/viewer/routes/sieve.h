/* Remembers which of a journal's events pass one filter, so that scrolling tests none again. */
#pragma once

#include "query/filter.h"
#include "viewer/routes/journal.h"
#include "viewer/routes/selection.h"

enum {
    RECENT_SIEVES = 8
};

/* The events of one sheet that pass. */
struct sifted {
    bool is_known;
    uint32_t count;
    const uint8_t *bits; /* NULL if all or none do */
};

/* A zeroed one has no filter yet. */
struct sieve {
    struct buffer key;
    struct filter *filter;     /* or NULL */
    struct filter *standing;   /* or NULL */
    struct selection *threads; /* or NULL */
    bool has_activity;
    struct pikes_guid activity;
    ARRAY(struct sifted) sheets;
    struct arena arena;
};

void sieve_deinit(struct sieve *sieve);

/*
 * Makes the first the one for the parameters where, hide, only and activity. `standing` is one more
 * condition, the same in every call, or NULL.
 */
pk_error *sieve_choose(struct sieve recent[RECENT_SIEVES], const struct request *request,
                       const char *standing);

/* Whether sieve_sift has the answer at hand. */
bool sieve_knows(const struct sieve *sieve, size_t sheet);
/* `open` is used as needed. */
pk_error *sieve_sift(struct sieve *sieve, struct journal *journal, size_t index,
                     struct open_sheet *open, struct sifted *out);

static inline bool sifted_has(struct sifted sifted, size_t index)
{
    return sifted.bits ? sifted.bits[index / 8] >> index % 8 & 1 : sifted.count > 0;
}
