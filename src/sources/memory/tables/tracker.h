/*
 * Follows the events of Pikes-Memory, and so knows each process's mappings and how much of each is
 * resident. Events that make no sense are passed over.
 */
#pragma once

#include "base/map.h"
#include "base/pair_map.h"
#include "query/table/table.h"
#include "sources/memory/tables/mapping_set.h"
#include "sources/memory/tables/regions.h"

/* What no call was seen to map, of one part and path. Its range gives only its size. */
struct unseen_memory {
    struct mapping mapping;
    uint64_t resident; /* at the last measurement */
    uint64_t at_peak;  /* at the highest */
};

/* One program in one process. */
struct address_space {
    uint32_t pid;
    const char *name;
    bool has_started;
    bool is_followed; /* the calls that map memory have been seen since its start */
    bool is_in_exec;
    bool has_exited; /* so what its threads still do is passed over */
    struct mapping_set mappings;
    struct region_list regions;
    bool has_changed; /* either of those, since the last measurement */
    ARRAY(struct unseen_memory) unseen;
    struct pair_map unseen_places;

    /* As of the last measurement. */
    int64_t measured_at; /* 0 before the first */
    struct pk_memory_measurement measurement;
    uint64_t parts[MEMORY_PARTS]; /* they add up to its rss */
    uint64_t highest;
    bool is_at_peak;

    void *data; /* the observer's, until `ended` */
};

/* Any may be NULL. */
struct memory_observer {
    void *context;
    pk_error *(*measured)(void *context, struct address_space *space);
    pk_error *(*unmapped)(void *context, struct address_space *space, const struct mapping *piece,
                          int64_t time);
    /* Its mappings and regions are still there. */
    pk_error *(*ended)(void *context, struct address_space *space, int64_t time);
    void (*destroy_data)(void *data);
};

/* Start it zeroed, and with an observer. */
struct memory_tracker {
    struct memory_observer observer;
    ARRAY(struct address_space *) spaces; /* one for each pid */
    struct map by_pid;
    ARRAY(struct forked_mappings) forks; /* whose children have not yet started */
    ARRAY(struct map_caller) callers;    /* by stack id */
};

void memory_tracker_deinit(struct memory_tracker *tracker);

bool is_memory_event(const struct event_type *type);
/* Texts go to the sink's pool. */
pk_error *memory_tracker_apply(struct memory_tracker *tracker, const struct event *event,
                               struct row_sink *sink);
/* Ends those that are left. */
pk_error *memory_tracker_finish(struct memory_tracker *tracker, int64_t time);
/* The event's, which is made if it is new. */
pk_error *memory_tracker_space(struct memory_tracker *tracker, const struct event *event,
                               struct row_sink *sink, struct address_space **out);

/* The part and the path of what is at the address. False if nothing is known there. */
bool space_describe(const struct address_space *space, uint64_t address, enum memory_part *part,
                    const char **path);
/* Adds the addresses of PART_HEAP. False if memory ran out. */
bool space_list_heap(const struct address_space *space, range_set *out);

#define MEMORY_PART_CHOICES "heap|mapped|files|stacks|other"
extern const char *const memory_part_names[MEMORY_PARTS];
/* The path of all that pikes itself has in a process. */
extern const char memory_own_path[];

/* Copies the start of the event's payload. False if that is too short. */
#define MEMORY_PAYLOAD(event, out) \
    ((event)->payload.size >= sizeof *(out) && memcpy(out, (event)->payload.data, sizeof *(out)))
/* The text that follows `offset` bytes of the payload. *out is NULL if it is empty. */
pk_error *memory_payload_text(const struct event *event, size_t offset, struct row_sink *sink,
                              const char **out);
