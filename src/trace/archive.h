/* Unpacks the traces in a gzip or zip file into temporary files. */
#pragma once

#include "symbols/packed_file.h"
#include "trace/stream.h"

struct archive_visitor {
    /* Whether to unpack a member of a zip file, given its name and first bytes. */
    bool (*wants)(const char *name, struct bytes head);
    /* `name` is NULL for a gzip file. `damage` says why the content may be wrong, or is NULL. */
    pk_error *(*take)(void *context, const char *name, int *fd, uint64_t size, const char *damage);
    void *context;
    struct packed_file **symbols; /* a list that gains a zip file's PDB and .tmf files; or NULL */
};

bool is_archive(struct bytes head);
pk_error *archive_unpack(const struct trace_file *file, struct bytes head,
                         const struct archive_visitor *visitor);
