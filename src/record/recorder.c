/* Paces the draining and flushing, and keeps the counts exact when the file cannot be written. */
#include "record/recorder.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "record/placement.h"

#include <stdio.h>
#include <sys/utsname.h>

#define CLOCK_POINT_INTERVAL (60 * NS_PER_SECOND)

enum {
    CHUNKS_IN_MEMORY = 8,
    /* For events that only pass through the pool, and that nobody waits to write. */
    LEAST_PASSING_POOL = 64 << 20,
};

/* For giving the pool its memory before the session starts. The rest is done in spare time. */
#define POPULATE_BUDGET NS_PER_SECOND

static pk_error *describe_session(struct recorder *recorder, const struct recorder_options *options)
{
    static const char *const modes[] = {"drop", "wait", "overwrite"};
    const struct pk_pool_shape *shape = &recorder->pool.view->shape;
    const char *origin = options->session ? options->session : options->command;
    struct utsname host;
    uname(&host);
    char kernel[2 * sizeof host.release], processors[24], buffer[QUANTITY_TEXT_SIZE];
    snprintf(kernel, sizeof kernel, "%s %s", host.sysname, host.release);
    snprintf(processors, sizeof processors, "%ld", sysconf(_SC_NPROCESSORS_CONF));
    const struct trace_property properties[] = {
        {"host", host.nodename},
        {"system", kernel},
        {"machine", host.machine},
        {"processors", processors},
        {"clock", shape->clock == PK_CLOCK_COUNTER ? PK_COUNTER_SOURCE : "monotonic"},
        {"buffer", format_size((uint64_t)shape->chunk_size * shape->chunk_count, buffer)},
        {"on_full", modes[options->on_full]},
        {"recorder", "pikes " PIKES_VERSION},
        {options->session ? "session" : "command", origin},
    };
    return writer_session(&recorder->writer, timeline_now(&recorder->timeline).trace, properties,
                          COUNT_OF(properties) - !origin);
}

/* Programs must neither wait for a full disk nor lose events to it uncounted, so draining goes on.
 */
static bool try_to_save(struct recorder *recorder, const struct chunk *chunk)
{
    if (recorder->file_failure)
        return false;
    recorder->file_failure = recorder->output.sink.put(&recorder->output.sink, chunk);
    if (recorder->file_failure)
        warning_send(&recorder->notes,
                     "%s; the recording has stopped, and further events are counted as lost",
                     recorder->file_failure->message);
    return !recorder->file_failure;
}

static pk_error *put_background(struct chunk_sink *sink, const struct chunk *chunk)
{
    try_to_save(CONTAINER_OF(sink, struct recorder, background_sink), chunk);
    return NULL;
}

static pk_error *put_in_file(struct chunk_sink *sink, const struct chunk *chunk)
{
    struct recorder *recorder = CONTAINER_OF(sink, struct recorder, file_sink);
    if (try_to_save(recorder, chunk))
        return NULL;
    recorder->unsaved_events += chunk->header.kind == CHUNK_EVENTS ? chunk->header.count : 0;
    return tally_add(&recorder->unsaved, chunk, LOSS_NOT_SAVED);
}

bool recorder_is_triggered(const struct recorder *recorder)
{
    return recorder->trigger && LOAD(&recorder->trigger->has_fired);
}

static pk_error *put_first(struct chunk_sink *sink, const struct chunk *chunk)
{
    struct recorder *recorder = CONTAINER_OF(sink, struct recorder, first_sink);
    struct trigger *trigger = recorder->trigger;
    if (trigger)
        TRY(trigger->sink.put(&trigger->sink, chunk));
    if (!recorder->newest.limit || preamble_takes(chunk->header.kind))
        return recorder->destination->put(recorder->destination, chunk);
    /* What came before the event that fires the trigger must not make room for what follows it. */
    uint64_t droppable = trigger ? LOAD(&trigger->passed) : UINT64_MAX;
    if (trigger)
        droppable -= MIN(droppable, CHUNKS_IN_MEMORY / 2);
    return newest_add(&recorder->newest, chunk, droppable);
}

/* A pool that overwrites is not read until the end, which a trigger or a session's probes need. */
static enum pk_on_full set_up_sinks(struct recorder *recorder,
                                    const struct recorder_options *options)
{
    recorder->file_sink.put = put_in_file;
    recorder->first_sink.put = put_first;
    recorder->destination = options->sink ?: &recorder->file_sink;
    writer_init(&recorder->writer, &recorder->first_sink);
    if ((recorder->trigger = options->trigger))
        recorder->flush_interval = RECORDER_TRIGGER_INTERVAL;
    if (options->on_full != PK_ON_FULL_OVERWRITE || !(options->trigger || options->has_probes))
        return options->on_full;
    recorder->newest.limit = options->buffer_size;
    recorder->writer.chunk_size =
        MIN(recorder->writer.chunk_size, options->buffer_size / CHUNKS_IN_MEMORY);
    return PK_ON_FULL_DROP;
}

static pk_error *start(struct recorder *recorder, const struct recorder_options *options)
{
    recorder->output.fd = -1;
    recorder->flush_interval = RECORDER_FLUSH_INTERVAL;
    if (!options->sink)
        TRY(output_init(&recorder->output, options->path));
    TRY(user_enter(&options->user));
    threads_fit_to_address_limit();
    TRY(session_init(&recorder->session, options->is_private || options->may_lack_registry));
    recorder->session.entry->is_private = options->is_private;
    enum pk_clock clock = timeline_best_clock();
    enum pk_on_full on_full = set_up_sinks(recorder, options);
    uint64_t pool_size = MAX(options->buffer_size, recorder->newest.limit ? LEAST_PASSING_POOL : 0);
    TRY(pool_init(&recorder->pool, recorder->session.serial, pool_size, on_full, clock));
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + POPULATE_BUDGET;
    while (pool_populate(&recorder->pool) && clock_now(CLOCK_MONOTONIC) < deadline)
        continue;
    timeline_init(&recorder->timeline, clock);
    recorder->background_sink.put = put_background;
    writer_init(&recorder->background,
                options->sink ? &recorder->first_sink : &recorder->background_sink);
    drain_init(&recorder->drain, recorder->pool.view, &recorder->timeline, &recorder->writer);
    recorder->naming = (struct naming){&recorder->writer.dictionary, options->symbols};
    TRY(describe_session(recorder, options));
    TRY(TAKE_POINTER(recorder->file_failure));
    /* A program that ends may also wait for its leak scan. */
    if (options->on_full == PK_ON_FULL_WAIT || options->is_private || options->has_probes ||
        (!options->session && options->rule_count && options->rules[0].pid_count))
        pulse_init(&recorder->pulse, recorder->pool.view->memory);
    session_start(&recorder->session, recorder->pool.id, options->rules, options->rule_count);
    return NULL;
}

pk_error *recorder_create(const struct recorder_options *options, struct recorder **out)
{
    struct recorder *recorder = calloc(1, sizeof *recorder);
    TRY_ALLOC(recorder);
    pk_error *error = start(recorder, options);
    error = error_first(error, user_leave(&options->user));
    if (error)
        recorder_destroy(&recorder);
    *out = recorder;
    return error;
}

void recorder_destroy(struct recorder **address)
{
    struct recorder *recorder = *address;
    if (!recorder)
        return;
    probes_deinit(&recorder->probes);
    session_deinit(&recorder->session);
    pulse_deinit(&recorder->pulse);
    pool_deinit(&recorder->pool);
    drain_deinit(&recorder->drain);
    naming_deinit(&recorder->naming);
    writer_deinit(&recorder->writer);
    writer_deinit(&recorder->background);
    newest_deinit(&recorder->newest);
    output_deinit(&recorder->output);
    error_destroy(recorder->file_failure);
    free(recorder);
    *address = NULL;
}

pk_error *recorder_add_probes(struct recorder *recorder, probe_list *probes,
                              const struct probe_target *target)
{
    recorder->notes = target->notes;
    recorder->probes = *probes;
    *probes = (probe_list){0};
    PROBES_CALL(&recorder->probes, reserve, recorder, target);
    PROBES_CALL(&recorder->probes, start, recorder, target);
    recorder->probes_started = clock_now(CLOCK_MONOTONIC);
    return NULL;
}

static pk_error *report_loss(struct recorder *recorder, uint64_t count, enum loss_cause cause)
{
    int64_t now = timeline_now(&recorder->timeline).trace;
    struct trace_loss loss = {count, now, now, .cause = cause};
    return count ? writer_loss(&recorder->writer, &loss) : NULL;
}

static pk_error *report_unmapped(struct recorder *recorder)
{
    uint64_t count = EXCHANGE(&recorder->session.entry->unmapped, 0);
    recorder->unmapped += count;
    return report_loss(recorder, count, LOSS_NO_BUFFER);
}

static pk_error *write_clock_point(struct recorder *recorder)
{
    struct clock_point point = timeline_now(&recorder->timeline);
    recorder->next_clock_point = point.monotonic + CLOCK_POINT_INTERVAL;
    return writer_clock(&recorder->writer, &point);
}

pk_error *recorder_work(struct recorder *recorder)
{
    int64_t now = clock_now(CLOCK_MONOTONIC);
    bool is_due = now >= recorder->last_flush + recorder->flush_interval;
    if (is_due)
        pool_repair(&recorder->pool);
    recorder->sealed = LOAD(&recorder->pool.view->memory->sealed);
    placement_avoid_writers(recorder->pool.view);
    TRY(drain_pass(&recorder->drain, &recorder->full_left));
    PROBES_CALL(&recorder->probes, work, recorder);
    TRY(naming_work(&recorder->naming));
    if (!is_due)
        return NULL;
    recorder->last_flush = now;
    TRY(report_unmapped(recorder));
    TRY(writer_flush(&recorder->writer));
    TRY(writer_flush(&recorder->background));
    return now >= recorder->next_clock_point ? write_clock_point(recorder) : NULL;
}

pk_error *recorder_flush(struct recorder *recorder, bool in_any_order)
{
    int64_t patience = recorder->drain.patience;
    recorder->drain.patience = in_any_order ? 0 : patience;
    recorder->last_flush = INT64_MIN;
    pk_error *error = recorder_work(recorder);
    recorder->drain.patience = patience;
    return error;
}

void recorder_rest(struct recorder *recorder, uint32_t doorbell, int64_t deadline)
{
    enum {
        SHORT_REST_NS = 10 * 1000
    };
    if (pool_populate(&recorder->pool))
        return;
    int64_t now = clock_now(CLOCK_MONOTONIC);
    int64_t left = MIN(deadline, recorder->last_flush + recorder->flush_interval) - now;
    /* Early passes let symbols load while a short program runs, and not after it. */
    if (probes_were_asked_for(&recorder->probes))
        left = MIN(left, MAX(now - recorder->probes_started, 5 * NS_PER_MS));
    if (recorder->full_left && LOAD(&recorder->pool.view->memory->waiting))
        left = MIN(left, SHORT_REST_NS);
    /* Chunks that were held back leave less room than pool_sleep counts on. */
    if (recorder->full_left && recorder->drain.patience)
        left = MIN(left, 2 * NS_PER_MS);
    if (left > 0)
        pool_sleep(&recorder->pool, doorbell, recorder->sealed, left);
}

static pk_error *save_the_rest(struct recorder *recorder)
{
    TRY(drain_last_pass(&recorder->drain));
    PROBES_CALL(&recorder->probes, finish, recorder);
    /* The events are safe, however long a symbol server takes. */
    TRY(writer_flush(&recorder->writer));
    TRY(writer_flush(&recorder->background));
    TRY(naming_finish(&recorder->naming));
    TRY(report_unmapped(recorder));
    TRY(writer_finish(&recorder->writer));
    return write_clock_point(recorder);
}

/* Whatever the file does not have is lost. Saying so takes little room, so it may still succeed. */
static void count_unsaved(struct recorder *recorder)
{
    struct writer *writer = &recorder->writer;
    writer_discard_events(writer);
    uint64_t total = drain_total(&recorder->drain) + recorder->unmapped;
    recorder->lost = total - MIN(total, writer->written);
    uint64_t reported = writer->lost;
    for (size_t i = 0; i < writer->losses.count; i++)
        reported += writer->losses.items[i].count;
    error_destroy(
        report_loss(recorder, recorder->lost - MIN(recorder->lost, reported), LOSS_NOT_SAVED));
    error_destroy(writer_flush(writer));
}

static pk_error *stop_probes(struct recorder *recorder)
{
    for (int are_last = 0; are_last <= 1; are_last++) {
        for (size_t i = 0; i < recorder->probes.count; i++) {
            struct probe *probe = recorder->probes.items[i];
            if (probe->stop && probe->stops_last == are_last)
                TRY(probe->stop(probe, recorder));
        }
    }
    return NULL;
}

static pk_error *finish_file(struct recorder *recorder)
{
    recorder->events -= recorder->unsaved_events;
    recorder->lost += recorder->unsaved_events;
    recorder->output.is_ending = true;
    pk_error *error = tally_write(&recorder->unsaved, &recorder->output.sink);
    error = error_first(error, output_finish(&recorder->output, recorder->end_time));
    return error_first(TAKE_POINTER(recorder->file_failure), error);
}

pk_error *recorder_stop(struct recorder *recorder, pk_error *error)
{
    if (!error)
        error = stop_probes(recorder);
    session_stop(&recorder->session);
    pool_close(&recorder->pool);
    if (!error)
        error = save_the_rest(recorder);
    recorder->events = recorder->writer.written;
    recorder->lost = recorder->writer.lost;
    if (error)
        count_unsaved(recorder);
    error = error_first(error, newest_write(&recorder->newest, recorder->destination));
    recorder->events -= MIN(recorder->events, recorder->newest.dropped_events);
    recorder->lost += recorder->newest.dropped_events;
    recorder->end_time = MAX(timeline_now(&recorder->timeline).trace, recorder->writer.last_time);
    if (recorder->destination != &recorder->file_sink)
        return error;
    return error_first(error, finish_file(recorder));
}
