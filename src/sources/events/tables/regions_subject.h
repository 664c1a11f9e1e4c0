/*
 * Pairs the starts and stops of Windows providers by what they are about. Many are written by
 * whichever thread happened to run: a thread's start by its creator, a request's end in a DPC.
 */
#pragma once

#include "schema/decode.h"
#include "sources/events/tables/regions_open.h"

/* Zeroed, it is ready to use. */
struct subjects {
    struct mark **buckets;
    struct decoded decoded;
};

/* After the regions have been cleared. */
void subjects_deinit(struct subjects *subjects);

/* Notes what a new region is about, until it is destroyed. */
pk_error *subjects_add(struct subjects *subjects, struct open_region *region);
/* Sets *out to the start that the stop is known to end, or to NULL. */
pk_error *subjects_find(struct subjects *subjects, const struct region_kind *kind,
                        const struct event *stop, struct open_region **out);
/* Takes NULL. */
void subject_destroy(struct subject *subject);
