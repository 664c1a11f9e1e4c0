/*
 * Reads any number of traces as one stream of events, oldest first, in bounded memory. What several
 * copies of a recording hold comes once, and so do their losses.
 */
#pragma once

#include "base/error.h"
#include "schema/event.h"
#include "trace/summary.h"

struct buffer;
struct commands;
struct late_names;
struct manifest_set;
struct reader;
struct stack_table;
struct stream_sink;
struct suppressions;
struct symbolizer_options;
struct watch;

/* Adds streams that no path names, such as a channel's log. */
typedef pk_error *stream_opener(struct stream_sink *sink, const void *request);

/* For a real-time session. reader_create's errnum is ENOENT if it is not running, and ENOTSUP if it
 * is not real-time. reader_next then waits for events, and ends when the session stops. */
struct live_options {
    const char *session; /* its name, or NULL */
    /* Called before each batch of events is fetched, so before any wait. It may be NULL. */
    pk_error *(*idle)(void *context);
    void *context;
    const int *descriptor;      /* of a link that carries the chunks already; or NULL */
    bool drains_when_cancelled; /* it first gives all the events that were written until then */
};

/* Keeps a part of what traces hold from everything that reads them. */
struct reader_censor {
    /* Appends a payload for the event, or returns false to leave its own. */
    bool (*edit_payload)(const struct event *event, struct buffer *out);
    /* How many bytes stay of a trace's property "command". */
    size_t (*kept_of_command)(const char *command);
};

struct reader_options {
    const char *const *paths; /* files, archives or folders; "-" is standard input */
    size_t path_count;
    /* For events whose trace has no schema for them. It must outlive the reader. Or NULL. */
    struct manifest_set *manifests;
    struct warning_sink warnings; /* told of each damaged place as it is found */
    struct live_options live;     /* in place of the paths */
    stream_opener *open;          /* or NULL */
    const void *request;
    /* With NULL, frames have only the names that their trace holds. */
    const struct symbolizer_options *symbols;
    struct watch *watch; /* or NULL */
    /* `manifests` also replace a trace's own schema, for events whose fields lie alike. */
    bool prefers_providers;
    const struct suppressions *suppressions; /* it only carries them to its tables; or NULL */
    const struct reader_censor *censor;      /* or NULL */
    bool reads_ahead; /* a thread may help with large files, so the reader must not cross a fork */
};

pk_error *reader_create(const struct reader_options *options, struct reader **out);
void reader_destroy(struct reader *reader);

/* Keeps events with from <= time <= to. After the first reader_next it may only narrow. */
void reader_set_range(struct reader *reader, int64_t from, int64_t to);
/* Replaces the watch that it was opened with. */
void reader_set_watch(struct reader *reader, struct watch *watch);
void reader_set_suppressions(struct reader *reader, const struct suppressions *suppressions);
const struct suppressions *reader_suppressions(const struct reader *reader);
/* Says whether events of a type are still read. Once it has said no, they may never come. */
struct type_demand {
    pk_error *(*ask)(struct type_demand *demand, const struct event_type *type, bool *out);
    /* The same for their stacks. */
    pk_error *(*ask_stacks)(struct type_demand *demand, const struct event_type *type, bool *out);
};

/* For the events that a stream has to work to make. NULL wants all but the background. */
void reader_set_demand(struct reader *reader, struct type_demand *demand);
/* Allows events to come without their stacks, which is faster. Before any is read. */
void reader_skip_stacks(struct reader *reader);

/* Sets *out to NULL at the end. Damage is a warning, not an error. */
pk_error *reader_next(struct reader *reader, const struct event **out);
/* The same, with the background events too. The caller gives each of those to the next function. */
pk_error *reader_next_of_any(struct reader *reader, const struct event **out);
pk_error *reader_note_background(struct reader *reader, const struct event *event);
/* Those of the processes that have started in what was read so far. */
const struct commands *reader_commands(const struct reader *reader);
/* A live reader ends after its current batch. Safe in any thread and in a signal handler. */
void reader_cancel(struct reader *reader);

/* For making stacks that can stand beside those of its events. */
struct stack_table *reader_stacks(struct reader *reader);
/* How well the locations read so far are named. */
const struct late_names *reader_names(const struct reader *reader);

size_t reader_trace_count(const struct reader *reader);
/* Complete from the start, except that `damaged` and `unreadable` grow as damage is found. */
const struct trace_summary *reader_trace(const struct reader *reader, size_t index);

/* Over all the traces. */
struct reader_totals {
    int64_t start;
    int64_t end;
    uint64_t lost;
    uint64_t lost_stacks;
    uint64_t unreadable;
    bool damaged;
};

struct reader_totals reader_totals(const struct reader *reader);
