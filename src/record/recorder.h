/* One recording: a session, its pool, and the file that its events go to. */
#pragma once

#include "base/timestamp.h"
#include "record/drain.h"
#include "record/naming.h"
#include "record/newest.h"
#include "record/pool.h"
#include "record/probe.h"
#include "record/pulse.h"
#include "record/session.h"
#include "record/tally.h"
#include "record/user.h"
#include "trace/pikes/output.h"

/* A killed recorder costs at most the events of one interval. */
#define RECORDER_FLUSH_INTERVAL (250 * NS_PER_MS)
/* A trigger sees an event at most about this long after it was written. */
#define RECORDER_TRIGGER_INTERVAL (50 * NS_PER_MS)

/* Looks at the chunks as they are made, and may end the recording. */
struct trigger {
    struct chunk_sink sink;
    uint64_t passed; /* chunks of events in which it found no reason to fire; any thread sets it */
    bool has_fired;  /* likewise. The recorder sees it at its next pass. */
};

struct recorder_options {
    const char *path;
    struct chunk_sink *sink; /* in place of a file, or NULL */
    const struct pk_rule *rules;
    size_t rule_count; /* at most PK_RULES */
    enum pk_on_full on_full;
    uint64_t buffer_size;
    struct trigger *trigger; /* or NULL. It must outlive the recorder. */
    bool has_probes;         /* for a named session */
    bool is_private;
    bool may_lack_registry; /* as a private session may: it is still of use to its probes */
    struct user user;
    const char *command;               /* for the trace's properties, or NULL */
    const char *session;               /* likewise */
    struct symbolizer_options symbols; /* the paths must outlive the recorder */
};

struct recorder {
    struct session session;
    struct session *joined_session; /* the same in the registry of joined agents, or NULL */
    struct pool pool;
    struct timeline timeline;
    struct pulse pulse;
    struct output output;
    /* In front of `output`. After its first failure the chunks are only counted. */
    struct chunk_sink file_sink;
    pk_error *file_failure;
    struct loss_tally unsaved;
    uint64_t unsaved_events;
    struct warning_sink notes;
    /* In front of the file or the caller's sink, which is `destination`. */
    struct chunk_sink first_sink;
    struct chunk_sink *destination;
    struct trigger *trigger;
    struct newest_chunks newest; /* it has a limit if it overwrites in place of the pool */
    struct writer writer;
    /* For background events, which have no stacks. They get chunks of their own, and no count. */
    struct writer background;
    struct chunk_sink background_sink;
    struct drain drain;
    struct naming naming;
    probe_list probes; /* it owns them */

    uint32_t sealed; /* the pool's, when the last pass began */
    bool full_left;
    int64_t flush_interval; /* it may be changed between passes */
    int64_t last_flush;     /* CLOCK_MONOTONIC */
    int64_t probes_started; /* likewise */
    int64_t next_clock_point;
    uint64_t unmapped;

    /* Set by recorder_stop. Together they are every event that was written. */
    uint64_t events;
    uint64_t lost;
    int64_t end_time;
};

/*
 * The session is running when it returns. The file has no name until output_place, and is opened
 * with the caller's own rights even if the rest is done as `options->user`.
 */
pk_error *recorder_create(const struct recorder_options *options, struct recorder **out);
void recorder_destroy(struct recorder **address);

/* Takes over the probes, also if it fails, and starts them. The target must outlive the recorder.
 */
pk_error *recorder_add_probes(struct recorder *recorder, probe_list *probes,
                              const struct probe_target *target);

/* Saves what has been written so far; recorder_stop reports a full disk. After an error, only
 * recorder_stop may follow. */
pk_error *recorder_work(struct recorder *recorder);
/* The same, and hands it all to the sink now. `in_any_order` waits for no write in progress. */
pk_error *recorder_flush(struct recorder *recorder, bool in_any_order);
/* Waits for more work, for pool_ring, or until `deadline` on CLOCK_MONOTONIC. */
void recorder_rest(struct recorder *recorder, uint32_t doorbell, int64_t deadline);

/* Whether its trigger has fired, so that it should be stopped. */
bool recorder_is_triggered(const struct recorder *recorder);

/* Closes the gates and ends the file. It takes over the error that ends the recording, if any. */
pk_error *recorder_stop(struct recorder *recorder, pk_error *error);
