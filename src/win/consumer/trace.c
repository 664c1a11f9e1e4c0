/* Opens a file or a session, and keeps the caller's settings. */
#include "win/consumer/trace.h"

#include "base/cleanup.h"
#include "win/common/text.h"
#include "win/consumer/deliver.h"
#include "win/consumer/log_header.h"
#include "win/tdh/library.h"

#include <pthread.h>
#include <strings.h>

enum {
    BUFFER_SIZE = 64 << 10
};

/* Keeps trace_cancel from a reader that is being replaced. */
static pthread_mutex_t reader_lock = PTHREAD_MUTEX_INITIALIZER;

static void replace_reader(struct trace *trace, struct reader *reader)
{
    records_forget(&trace->records);
    pthread_mutex_lock(&reader_lock);
    struct reader *old = trace->reader;
    trace->reader = reader;
    if (reader && trace->is_cancelled)
        reader_cancel(reader);
    pthread_mutex_unlock(&reader_lock);
    reader_destroy(old);
}

void trace_cancel(struct trace *trace)
{
    pthread_mutex_lock(&reader_lock);
    trace->is_cancelled = trace->is_live;
    if (trace->reader && trace->is_live)
        reader_cancel(trace->reader);
    pthread_mutex_unlock(&reader_lock);
}

static ULONG open_reader(struct trace *trace, struct reader **out)
{
    if (!trace->is_live)
        return result_of(reader_create(&(struct reader_options){&trace->name, 1}, out),
                         ERROR_FILE_CORRUPT);
    struct reader_options options = {
        .live = {trace->name, deliver_while_idle, trace, .drains_when_cancelled = true}};
    ULONG result = result_of_session(reader_create(&options, out));
    return result == ERROR_NOT_SUPPORTED ? ERROR_WMI_INSTANCE_NOT_FOUND : result;
}

ULONG trace_reopen(struct trace *trace)
{
    struct reader *reader = NULL;
    TRY_RESULT(open_reader(trace, &reader));
    replace_reader(trace, reader);
    library_expire();
    const struct trace_summary *summary = trace->summary = reader_trace(reader, 0);
    bool has_buffers = summary->windows && reader_trace_count(reader) == 1;
    trace->buffers_read = has_buffers ? &summary->windows->buffers_read : NULL;
    trace->start = reader_totals(reader).start;
    trace->was_read = false;
    /* Windows delivers stacks as they are stored, and leaves joining them to the consumer. */
    if (has_buffers)
        reader_skip_stacks(reader);

    EVENT_TRACE_LOGFILEW *logfile = &trace->logfile;
    TRY_RESULT(log_header_make(reader, trace->is_live ? trace->name : NULL, &trace->header));
    log_header_view(buffer_bytes(&trace->header), &logfile->LogfileHeader);
    logfile->BuffersRead = 0;
    logfile->BufferSize = has_buffers ? logfile->LogfileHeader.BufferSize : BUFFER_SIZE;
    logfile->EventsLost = logfile->LogfileHeader.EventsLost;
    logfile->IsKernelTrace =
        summary->windows ? summary->windows->mode & EVENT_TRACE_SYSTEM_LOGGER_MODE ||
                               strcmp(summary->windows->session_name, KERNEL_LOGGER_NAMEA) == 0
                         : trace->is_live && strcasecmp(trace->name, KERNEL_LOGGER_NAMEA) == 0;
    return ERROR_SUCCESS;
}

static bool keep_string(struct trace *trace, LPWSTR *string, bool is_wide)
{
    struct bytes text = caller_string(*string, SIZE_MAX, is_wide);
    if (!text.data)
        return true;
    void *copy = arena_alloc(&trace->arena, text.size + sizeof(WCHAR), 1);
    *string = copy ? memcpy(copy, text.data, text.size) : NULL;
    return copy;
}

/* A relative path is made absolute: the file is opened again for each later ProcessTrace. */
static ULONG keep_names(struct trace *trace, bool is_wide)
{
    EVENT_TRACE_LOGFILEW *logfile = &trace->logfile;
    AUTO_BUFFER struct buffer text = {0};
    const char *name = caller_text(
        &text, trace->is_live ? logfile->LoggerName : logfile->LogFileName, SIZE_MAX, is_wide);
    if (!*name && !text.failed)
        return ERROR_BAD_PATHNAME;
    AUTO_FREE char *folder = trace->is_live || *name == '/' ? NULL : getcwd(NULL, 0);
    trace->name = folder ? arena_printf(&trace->arena, "%s/%s", folder, name)
                         : arena_strdup(&trace->arena, name);
    bool is_kept = trace->name && !text.failed &&
                   keep_string(trace, &logfile->LogFileName, is_wide) &&
                   keep_string(trace, &logfile->LoggerName, is_wide);
    return is_kept ? ERROR_SUCCESS : ERROR_NOT_ENOUGH_MEMORY;
}

static ULONG open_trace(struct trace *trace, bool is_wide)
{
    ULONG mode = trace->logfile.ProcessTraceMode;
    trace->is_live = mode & PROCESS_TRACE_MODE_REAL_TIME;
    trace->records.context = trace->logfile.Context;
    trace->records.has_raw_times = mode & PROCESS_TRACE_MODE_RAW_TIMESTAMP;
    TRY_RESULT(keep_names(trace, is_wide));
    ULONG result = trace_reopen(trace);
    /* As in Windows, it is ProcessTrace that reports a missing session. */
    return result == ERROR_WMI_INSTANCE_NOT_FOUND ? ERROR_SUCCESS : result;
}

ULONG trace_create(EVENT_TRACE_LOGFILEW *logfile, bool is_wide, struct trace **out)
{
    struct trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return ERROR_NOT_ENOUGH_MEMORY;
    trace->logfile = *logfile;
    ULONG result = open_trace(trace, is_wide);
    if (result) {
        trace_destroy(trace);
        return result;
    }
    logfile->LogfileHeader = trace->logfile.LogfileHeader;
    logfile->BufferSize = trace->logfile.BufferSize;
    logfile->EventsLost = trace->logfile.EventsLost;
    logfile->IsKernelTrace = trace->logfile.IsKernelTrace;
    *out = trace;
    return ERROR_SUCCESS;
}

void trace_destroy(struct trace *trace)
{
    replace_reader(trace, NULL);
    records_deinit(&trace->records);
    buffer_deinit(&trace->header);
    arena_deinit(&trace->arena);
    free(trace);
}
