/* Writes verified processes as a trace, so that a running one needs no reports of its own. */
#include "sources/verifier/probe/file.h"

#include "base/timestamp.h"

pk_error *verifier_file_init(struct verifier_file *file, const char *path, int64_t start)
{
    *file = (struct verifier_file){.output.fd = -1};
    writer_init(&file->writer, &file->output.sink);
    file->events.writer = &file->writer;
    file->naming.dictionary = &file->writer.dictionary;
    TRY(output_init(&file->output, path));
    const struct trace_property recorder = {"recorder", "pikes " PIKES_VERSION};
    return writer_session(&file->writer, start, &recorder, 1);
}

pk_error *verifier_file_finish(struct verifier_file *file)
{
    TRY(naming_work(&file->naming));
    TRY(naming_finish(&file->naming));
    TRY(writer_finish(&file->writer));
    TRY(output_place(&file->output));
    return output_finish(&file->output, MAX(clock_now(CLOCK_REALTIME), file->writer.last_time));
}

void verifier_file_deinit(struct verifier_file *file)
{
    naming_deinit(&file->naming);
    writer_deinit(&file->writer);
    output_deinit(&file->output);
}

pk_error *verifier_snapshot(pid_t pid, const struct pk_hang_settings *hang, const char *path)
{
    CLEANUP(segment_deinit) struct segment segment;
    struct process_slot slot;
    TRY(segment_init_from_process(&segment, pid, &slot));
    if (hang && !(segment.settings.checks & PK_CHECK_HANG))
        return error_new("process %d was started without the check \"hang\"", pid);
    if (hang)
        segment_set_hang(&slot, *hang);
    segment.settings.is_brief = false;
    int64_t now = clock_now(CLOCK_REALTIME);
    CLEANUP(verifier_file_deinit) struct verifier_file file;
    TRY(verifier_file_init(&file, path, MIN(MAX(segment.header->start_time, 0), now)));
    TRY(verifier_save(&file.events, &segment, &slot, now));
    return verifier_file_finish(&file);
}
