/* What a perf.data file says about its events, its machine and its binaries. */
#pragma once

#include "base/array.h"
#include "trace/perf/file.h"

struct perf_file_event {
    struct perf_event_attr attributes;
    struct perf_layout layout;
    const char *name;     /* or NULL */
    bool is_named_cycles; /* which tells, where only its processor knows its number */
    uint64_t samples;     /* these three are for whoever reads the records */
    double periods;
    double weight; /* nanoseconds for each unit of a sample's period; 0 if it is not of time */
};

/* A zeroed one is ready to use. */
struct perf_header {
    ARRAY(struct perf_file_event *) events;
    struct map events_by_id;
    struct map build_ids; /* from a path to a struct bytes */
    ARRAY(struct trace_property) properties;
    const char *machine; /* "x86_64", or NULL */
    int64_t wall_offset; /* the time since 1970, less the records' own; 0 if unknown */
    struct arena arena;
};

void perf_header_deinit(struct perf_header *header);

/* Also sets file->data. *damage is set, or left NULL, if only what follows the records is bad. */
pk_error *perf_header_read(struct perf_header *header, struct perf_file *file, pk_error **damage);
/* In a pipe the header comes as records. Others are passed over. */
pk_error *perf_header_take(struct perf_header *header, struct cursor *record);
/* The event that wrote one of the kernel's records; NULL only if there are no events. */
struct perf_file_event *perf_header_event(const struct perf_header *header, struct bytes record);

/* How many units of its event a sample stands for. */
uint64_t perf_event_period(const struct perf_file_event *event, const struct perf_record *sample);
