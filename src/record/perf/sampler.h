/* A probe that samples any perf events, with whole stacks, in all that is being recorded. */
#pragma once

#include "record/perf/counters.h"
#include "record/probe.h"
#include "trace/perf/walk.h"
#include "trace/pikes/writer.h"

struct event_sample {
    size_t event;     /* an index into the options' events */
    uint64_t period;  /* how many of the event it stands for */
    uint64_t address; /* of the data, for an event that has one, such as a page fault */
    bool is_in_kernel;
    /* It is no sample, but what the event counted beyond its samples. Its stack is [unsampled]. */
    bool is_rest;
    struct outgoing_event outgoing; /* with its time, origin and stack: add a type and a payload */
    uint8_t raw[48];                /* the start of a tracepoint's fields, with PERF_SAMPLE_RAW */
};

struct followed_record {
    const struct perf_record *record;
    int64_t time;                     /* in the trace */
    const struct perf_thread *thread; /* never NULL for a sample */
    size_t event;                     /* of a sample */
    struct perf_walker *walker;
};

struct sampler_options {
    /*
     * If one has a frequency, none has a period above 1. Of a sample's form they give only
     * PERF_SAMPLE_RAW and `sample_stack_user`, of which the first one's counts for all.
     */
    struct sampled_event *events;
    size_t event_count;
    int64_t interval;   /* the nanoseconds that are expected between samples on one processor */
    bool is_bounded;    /* they cannot come faster than that */
    const char *cgroup; /* the folder of the one that -a is confined to, or NULL */
    bool wants_rest;    /* so that each event's periods add up to its count */
    /* Called on the recorder's thread, in time order. */
    pk_error *(*write)(void *context, struct writer *writer, struct event_sample *sample);
    /* In its place, these get all records in time order, on another thread, and not unwound. */
    pk_error *(*follow)(void *context, const struct followed_record *seen);
    pk_error *(*caught_up)(void *context);
    void (*destroy)(void *context); /* with the probe, or at once if it cannot be made; or NULL */
    void *context;
};

/*
 * The events must outlive the probe. If perf events are refused, the probe's `reserve` fails. Lost
 * samples are counted in the trace. Another probe may own this one, and call all its hooks.
 */
pk_error *sampler_create(const struct sampler_options *options, struct probe **out);
