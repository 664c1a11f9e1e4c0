/* Two hash tables with chains, in which a newer start comes before an older one. */
#include "sources/events/tables/regions_open.h"

#include "base/guid.h"
#include "query/table/tuples.h"
#include "sources/events/tables/regions_subject.h"

#include <stdlib.h>

enum {
    BUCKET_BITS = 16,
    BUCKETS = 1 << BUCKET_BITS,
    MOST_SHARING_THREADS = 256 /* of one activity, that are searched for the stop's own */
};

static struct open_region **bucket_of(const struct open_regions *open, enum region_index index,
                                      const struct region_kind *kind, const struct event *event)
{
    union cell key[3] = {{.bits = (uintptr_t)kind}, {event->pid}, {event->tid}};
    if (index == BY_ACTIVITY)
        memcpy(&key[1], event->activity, sizeof *event->activity);
    return &open->buckets[(size_t)index * BUCKETS + (tuples_hash(key, 3) >> (64 - BUCKET_BITS))];
}

static void enter(struct open_regions *open, enum region_index index, struct open_region *region)
{
    struct open_region **bucket = bucket_of(open, index, region->kind, &region->start);
    region->chains[index].link = bucket;
    region->chains[index].next = *bucket;
    if (*bucket)
        (*bucket)->chains[index].link = &region->chains[index].next;
    *bucket = region;
}

static const struct pikes_guid *copy_guid(struct pikes_guid *to, const struct pikes_guid *from)
{
    return from ? memcpy(to, from, sizeof *to) : NULL;
}

pk_error *open_regions_add(struct open_regions *open, struct region_kind *kind,
                           const struct event *start, struct open_region **out)
{
    if (!open->buckets)
        TRY_ALLOC(open->buckets =
                      calloc((size_t)REGION_INDEXES * BUCKETS, sizeof(struct open_region *)));
    struct open_region *region = *out = malloc(sizeof *region + start->payload.size);
    TRY_ALLOC(region);
    *region = (struct open_region){.kind = kind, .start = *start};
    copy_short(region->payload, start->payload.data, start->payload.size);
    region->start.payload.data = region->payload;
    region->start.activity = copy_guid(&region->activities[0], start->activity);
    region->start.related_activity = copy_guid(&region->activities[1], start->related_activity);
    region->start.windows = NULL;
    region->start.entry = NULL;
    enter(open, BY_THREAD, region);
    if (start->activity)
        enter(open, BY_ACTIVITY, region);
    return NULL;
}

struct open_region *open_regions_find(const struct open_regions *open, enum region_index index,
                                      const struct region_kind *kind, const struct event *stop)
{
    if (!open->buckets || (index == BY_ACTIVITY && !stop->activity))
        return NULL;
    struct open_region *latest = NULL, *region = *bucket_of(open, index, kind, stop);
    for (size_t seen = 0; region && seen < MOST_SHARING_THREADS;
         region = region->chains[index].next) {
        if (region->kind != kind ||
            (index == BY_ACTIVITY && !guid_equal(region->start.activity, stop->activity)))
            continue;
        if (region->start.pid == stop->pid && region->start.tid == stop->tid)
            return region;
        if (index == BY_ACTIVITY && !seen++)
            latest = region;
    }
    return latest;
}

void open_region_destroy(struct open_region *region)
{
    for (size_t i = 0; i < REGION_INDEXES && region->chains[i].link; i++) {
        struct open_region *next = *region->chains[i].link = region->chains[i].next;
        if (next)
            next->chains[i].link = region->chains[i].link;
    }
    subject_destroy(region->subject);
    free(region);
}

void open_regions_clear(struct open_regions *open)
{
    for (size_t i = 0; open->buckets && i < BUCKETS; i++) {
        for (struct open_region *region = open->buckets[i], *next; region; region = next) {
            next = region->chains[BY_THREAD].next;
            region->kind->unstopped++;
            subject_destroy(region->subject);
            free(region);
        }
    }
    free(open->buckets);
    open->buckets = NULL;
}
