/* A trace of verified processes alone, written without a recording. */
#pragma once

#include "record/naming.h"
#include "sources/verifier/probe/save.h"
#include "trace/pikes/output.h"

/* It must not move. */
struct verifier_file {
    struct output output;
    struct writer writer;
    struct naming naming;
    struct verifier_writer events;
};

/* `path` must outlive it. Call verifier_file_deinit regardless. */
pk_error *verifier_file_init(struct verifier_file *file, const char *path, int64_t start);
pk_error *verifier_file_finish(struct verifier_file *file);
void verifier_file_deinit(struct verifier_file *file);

/* Saves a running process, after changing its hang settings unless `hang` is NULL. */
pk_error *verifier_snapshot(pid_t pid, const struct pk_hang_settings *hang, const char *path);
