/* A temporary trace for commands that record and then read, in a private folder under $TMPDIR. */
#include "cli/core/scratch_trace.h"

#include "base/cleanup.h"
#include "cli/core/input.h"
#include "cli/core/recording.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>

pk_error *scratch_trace_init(struct scratch_trace *trace)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char folder[PATH_MAX], *path;
    snprintf(folder, sizeof folder, "%s/pikes-XXXXXX", parent);
    if (!mkdtemp(folder))
        return error_errno(errno, "cannot record into %s", parent);
    if (asprintf(&path, "%s/" DEFAULT_TRACE, folder) < 0) {
        rmdir(folder);
        return error_no_memory();
    }
    trace->path = path;
    return NULL;
}

pk_error *scratch_trace_record(struct scratch_trace *trace, const struct arguments *arguments)
{
    if (arguments->operands.count)
        return error_usage("give either traces or %s, not both",
                           arguments->program ? "\"-- COMMAND\"" : "-p");
    TRY(scratch_trace_init(trace));
    return recording_run_to_read(arguments, trace->path);
}

void scratch_trace_deinit(struct scratch_trace *trace)
{
    if (!trace->path)
        return;
    unlink(trace->path);
    rmdir(dirname(trace->path));
    free(TAKE_POINTER(trace->path));
}
