/* Notes what was not checked. The writer stores that at its next flush. */
#include "record/outcome.h"

#include "record/recorder.h"

pk_error *recorder_note_unobserved(struct recorder *recorder, const char *source, uint32_t pid,
                                   const char *program, const char *format, ...)
{
    AUTO_BUFFER struct buffer reason = {0};
    BUFFER_PRINT_ARGUMENTS(&reason, format);
    TRY(buffer_check(&reason));
    return writer_note(&recorder->writer, &(struct trace_note){.kind = NOTE_UNOBSERVED,
                                                               .source = source,
                                                               .program = program,
                                                               .reason = buffer_string(&reason),
                                                               .pid = pid,
                                                               .processes = pid != 0});
}
