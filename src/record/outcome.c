/* The notes go to the writer, which stores them at its next flush. */
#include "record/outcome.h"

#include "record/recorder.h"

static pk_error *add(struct recorder *recorder, struct trace_note note)
{
    note.processes = note.pid != 0;
    return writer_note(&recorder->writer, &note);
}

pk_error *recorder_note_source(struct recorder *recorder, const char *source)
{
    return add(recorder, (struct trace_note){.kind = NOTE_SOURCE, .source = source});
}

pk_error *recorder_note_unobserved(struct recorder *recorder, const char *source, uint32_t pid,
                                   const char *program, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pk_error *reason = error_new_va(format, arguments);
    va_end(arguments);
    pk_error *error = add(recorder, (struct trace_note){.kind = NOTE_UNOBSERVED,
                                                        .source = source,
                                                        .program = program,
                                                        .reason = reason->message,
                                                        .pid = pid});
    error_destroy(reason);
    return error;
}

static pk_error *add_ending(struct recorder *recorder, enum note_kind kind, uint32_t pid,
                            const char *program, int number)
{
    return add(recorder,
               (struct trace_note){
                   .kind = kind, .number = (uint32_t)number, .program = program, .pid = pid});
}

pk_error *recorder_note_ending(struct recorder *recorder, uint32_t pid, const char *program,
                               int status, int signal)
{
    return add_ending(recorder, signal ? NOTE_KILLED : NOTE_EXITED, pid, program, signal ?: status);
}

pk_error *recorder_note_time_up(struct recorder *recorder, uint32_t pid, const char *program)
{
    return add_ending(recorder, NOTE_TIME_UP, pid, program, 0);
}
