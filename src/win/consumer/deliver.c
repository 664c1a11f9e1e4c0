/* A callback may throw, so nothing inside guard_call holds a resource. */
#include "win/consumer/deliver.h"

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "record/control.h"
#include "win/consumer/ahead.h"
#include "win/consumer/guard.h"
#include "win/consumer/tournament.h"

enum {
    FEW_TRACES = 8 /* their readers fit in the cache together */
};

static inline bool is_over(const struct run *run)
{
    return atomic_load_explicit(&run->is_over, memory_order_relaxed);
}

static void end_run(struct run *run, ULONG result)
{
    run->result = run->result ? run->result : result;
    run->is_over = true;
}

static void to_classic(const EVENT_RECORD *record, EVENT_TRACE *out)
{
    const EVENT_HEADER *header = &record->EventHeader;
    const EVENT_DESCRIPTOR *descriptor = &header->EventDescriptor;
    *out = (EVENT_TRACE){
        .Header = {.Size = (USHORT)MIN(sizeof out->Header + record->UserDataLength, UINT16_MAX),
                   .Class = {descriptor->Opcode, descriptor->Level, descriptor->Version},
                   .ThreadId = header->ThreadId,
                   .ProcessId = header->ProcessId,
                   .TimeStamp = header->TimeStamp,
                   .Guid = header->ProviderId,
                   .ProcessorTime = header->ProcessorTime},
        .MofData = record->UserData,
        .MofLength = record->UserDataLength,
        .BufferContext = record->BufferContext,
    };
}

static ALWAYS_INLINE void call(struct trace *trace, EVENT_RECORD *record)
{
    EVENT_TRACE_LOGFILEW *logfile = &trace->logfile;
    trace->filled += record->EventHeader.Size;
    logfile->CurrentTime = record->EventHeader.TimeStamp.QuadPart;
    if (UNLIKELY(!logfile->EventCallback))
        return;
    if (LIKELY(logfile->ProcessTraceMode & PROCESS_TRACE_MODE_EVENT_RECORD)) {
        logfile->EventRecordCallback(record);
    } else {
        to_classic(record, &logfile->CurrentEvent);
        logfile->EventCallback(&logfile->CurrentEvent);
    }
}

static void end_buffer(struct trace *trace)
{
    EVENT_TRACE_LOGFILEW *logfile = &trace->logfile;
    struct reader_totals totals = reader_totals(trace->reader);
    logfile->BuffersRead++;
    logfile->Filled = MIN(trace->filled, logfile->BufferSize);
    logfile->EventsLost = (ULONG)MIN(totals.lost + totals.unreadable, UINT32_MAX);
    logfile->LogfileHeader.EventsLost = logfile->EventsLost;
    trace->filled = 0;
    if (!is_over(trace->run) && logfile->BufferCallback && !logfile->BufferCallback(logfile))
        end_run(trace->run, ERROR_CANCELLED);
}

static void deliver_own(struct trace *trace, enum own_event which, int64_t time, struct bytes data)
{
    EVENT_RECORD record;
    if (!record_make_own(&trace->records, which, time, data, &record))
        end_run(trace->run, ERROR_NOT_ENOUGH_MEMORY);
    if (!is_over(trace->run))
        call(trace, &record);
}

/* A raw time counts from the header's, so that must be a whole FILETIME. */
static void deliver_header(struct trace *trace)
{
    bool is_32 = trace->logfile.LogfileHeader.PointerSize == 4;
    deliver_own(trace, is_32 ? OWN_HEADER_32 : OWN_HEADER,
                trace->start - trace->start % NS_PER_TICK, buffer_bytes(&trace->header));
}

static ALWAYS_INLINE void deliver_next(struct run *run, struct trace *trace)
{
    EVENT_RECORD record;
    if (LIKELY(record_make(&trace->records, trace->next, &record)))
        call(trace, &record);
    else
        end_run(run, ERROR_NOT_ENOUGH_MEMORY);
}

static ALWAYS_INLINE void fetch(struct run *run, struct trace *trace)
{
    pk_error *error = trace->ahead ? ahead_next(trace->ahead, trace->reader, &trace->next)
                                   : reader_next(trace->reader, &trace->next);
    if (UNLIKELY(error)) {
        trace->next = NULL;
        end_run(run, result_of(error, ERROR_FILE_CORRUPT));
    }
}

static inline bool is_wanted(const struct run *run, const struct event *event)
{
    return event->time >= run->from && event->time <= run->to;
}

static NOINLINE bool is_repeat(struct run *run, size_t index)
{
    bool is_it;
    pk_error *error = repeats_check(&run->repeats, index, run->traces[index]->next, &is_it);
    if (error)
        end_run(run, result_of(error, ERROR_NOT_ENOUGH_MEMORY));
    return error || is_it;
}

/* An .etl file has buffers of its own. In any other, the header is the first. */
static NOINLINE void pass_buffers(struct trace *trace)
{
    trace->left_in_buffer = trace->buffers_read ? 1 : EVENTS_PER_BUFFER;
    if (!trace->buffers_read) {
        end_buffer(trace);
        return;
    }
    while (trace->logfile.BuffersRead < MIN(*trace->buffers_read, UINT32_MAX))
        end_buffer(trace);
    if (!trace->next && trace->filled)
        end_buffer(trace);
}

/* Leaves the first event waiting, and gives the time of the header. */
static int64_t start_file(struct run *run, struct trace *trace)
{
    /* Windows' own header event is delivered whatever the range. */
    if (!trace->buffers_read)
        reader_set_range(trace->reader, run->from, run->to);
    fetch(run, trace);
    trace->has_stored_header = trace->next && event_is_log_header(trace->next);
    return trace->next ? MIN(trace->start, trace->next->time) : trace->start;
}

static NOINLINE void begin_file(struct run *run, struct trace *trace)
{
    if (trace->has_stored_header) {
        deliver_next(run, trace);
        fetch(run, trace);
    } else {
        deliver_header(trace);
    }
    pass_buffers(trace);
}

static void deliver_files(void *argument)
{
    struct run *run = argument;
    struct tournament tree;
    entrant first[MOST_TRACES] = {0};
    for (size_t i = 0; i < run->count; i++)
        first[i] = entrant_of(start_file(run, run->traces[i]), i);
    entrant winner = tournament_start(&tree, first, run->count);
    while (winner != ENTRANT_DONE && !is_over(run)) {
        size_t index = (size_t)winner;
        struct trace *trace = run->traces[index];
        __builtin_prefetch(trace->records.last_kind);
        if (UNLIKELY(!trace->left_in_buffer)) {
            begin_file(run, trace);
        } else {
            if (LIKELY(is_wanted(run, trace->next) &&
                       !(run->repeats.are_possible && is_repeat(run, index))))
                deliver_next(run, trace);
            fetch(run, trace);
            if (UNLIKELY(!--trace->left_in_buffer || !trace->next))
                pass_buffers(trace);
        }
        winner = tournament_next(&tree, index,
                                 trace->next ? entrant_of(trace->next->time, index) : ENTRANT_DONE);
    }
}

static inline void report_loss(struct trace *trace)
{
    if (LIKELY(trace->summary->lost == trace->lost))
        return;
    trace->lost = trace->summary->lost;
    /* Not later than the events that follow it. */
    deliver_own(trace, OWN_LOST, trace->last_time, bytes_of("", 0));
}

static void end_batch(void *argument)
{
    struct trace *trace = argument;
    report_loss(trace);
    if (trace->filled)
        end_buffer(trace);
}

pk_error *deliver_while_idle(void *argument)
{
    struct trace *trace = argument;
    if (trace->left_in_buffer && !guard_call(end_batch, trace))
        end_run(trace->run, ERROR_NOACCESS);
    if (is_over(trace->run))
        reader_cancel(trace->reader);
    return NULL;
}

static bool is_running(const char *session)
{
    struct control control;
    return result_of_session(control_open(session, &control)) != ERROR_WMI_INSTANCE_NOT_FOUND;
}

static void deliver_session(void *argument)
{
    struct run *run = argument;
    struct trace *trace = run->traces[0];
    reader_set_range(trace->reader, run->from, run->to);
    /* One that has stopped since OpenTrace still gives what it recorded until then. */
    bool has_stopped = !is_running(trace->name);
    if (has_stopped)
        fetch(run, trace);
    if (has_stopped && !trace->next)
        end_run(run, ERROR_WMI_INSTANCE_NOT_FOUND);
    trace->left_in_buffer = 1;
    trace->last_time = trace->start;
    trace->lost = 0;
    deliver_header(trace);
    if (!has_stopped)
        fetch(run, trace);
    for (; trace->next && !is_over(run); fetch(run, trace)) {
        report_loss(trace);
        trace->last_time = trace->next->time;
        if (!is_over(run))
            deliver_next(run, trace);
    }
    end_batch(trace);
}

static pk_error *find_copies(struct run *run)
{
    const struct trace_summary *traces[MOST_TRACES];
    for (size_t i = 0; i < run->count; i++)
        traces[i] = run->traces[i]->summary;
    return repeats_init(&run->repeats, traces, run->count);
}

ULONG deliver_all(struct run *run)
{
    AUTO_FREE struct ahead *aheads =
        run->count > FEW_TRACES ? calloc(run->count, sizeof *aheads) : NULL;
    for (size_t i = 0; i < run->count; i++) {
        struct trace *trace = run->traces[i];
        if (trace->was_read || !trace->reader)
            TRY_RESULT(trace_reopen(trace));
        trace->was_read = true;
        trace->ahead = aheads && !trace->buffers_read ? &aheads[i] : NULL;
        trace->left_in_buffer = trace->filled = 0;
    }
    TRY_RESULT(result_of(find_copies(run), ERROR_NOT_ENOUGH_MEMORY));
    if (!guard_call(run->traces[0]->is_live ? deliver_session : deliver_files, run))
        end_run(run, ERROR_NOACCESS);
    repeats_deinit(&run->repeats);
    return run->result;
}
