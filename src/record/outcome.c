/* Notes what was not checked. The writer stores that at its next flush. */
#include "record/outcome.h"

#include "record/recorder.h"

pk_error *recorder_note_unobserved(struct recorder *recorder, const char *source, uint32_t pid,
                                   const char *program, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pk_error *reason = error_new_va(format, arguments);
    va_end(arguments);
    pk_error *error = writer_note(&recorder->writer, &(struct trace_note){.kind = NOTE_UNOBSERVED,
                                                                          .source = source,
                                                                          .program = program,
                                                                          .reason = reason->message,
                                                                          .pid = pid,
                                                                          .processes = pid != 0});
    error_destroy(reason);
    return error;
}
