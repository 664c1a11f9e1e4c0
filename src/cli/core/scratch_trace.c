/* A temporary trace for commands that record and then read, in a private folder under $TMPDIR. */
#include "cli/core/scratch_trace.h"

#include "base/cleanup.h"
#include "cli/core/input.h"
#include "cli/core/recording.h"

#include <errno.h>
#include <stdio.h>

/* NULL if memory ran out. */
static char *join(const char *folder, const char *name)
{
    char *path;
    return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

pk_error *scratch_trace_init(struct scratch_trace *trace)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    AUTO_FREE char *folder = join(parent, "pikes-XXXXXX");
    TRY_ALLOC(folder);
    if (!mkdtemp(folder))
        return error_errno(errno, "cannot record into %s", parent);
    trace->folder = TAKE_POINTER(folder);
    TRY_ALLOC(trace->path = join(trace->folder, DEFAULT_TRACE));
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
    if (trace->path)
        unlink(trace->path);
    if (trace->folder)
        rmdir(trace->folder);
    free(TAKE_POINTER(trace->path));
    free(TAKE_POINTER(trace->folder));
}
