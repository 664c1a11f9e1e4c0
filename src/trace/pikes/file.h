/* Finds and loads the chunks of a .pikes file, and reports the damage that it meets. */
#pragma once

#include "trace/pikes/index.h"
#include "trace/stream.h"

struct pikes_file {
    struct trace_file input;
    struct read_context *context;
    struct trace_summary *summary;
    struct chunk_codec codec;
    struct chunk_index index;
    unsigned warnings;
};

void pikes_file_deinit(struct pikes_file *file);

/* *valid is false unless an undamaged header is at the offset. */
pk_error *pikes_file_header(const struct trace_file *input, uint64_t offset,
                            struct chunk_header *out, bool *valid);
/* Reads the end chunk, if the file has one. */
pk_error *pikes_file_end(const struct trace_file *input, struct chunk_header *out, bool *valid);

/* Moves *offset to the first whole chunk at or after it, or to `end`, warning of what it skips. */
pk_error *pikes_file_seek(struct pikes_file *file, uint64_t *offset, uint64_t end,
                          struct chunk_header *out);
pk_error *pikes_file_load(struct pikes_file *file, uint64_t offset,
                          const struct chunk_header *header, struct buffer *out);
/* The same for another thread, which has a codec of its own. */
pk_error *pikes_file_load_with(struct chunk_codec *codec, const struct trace_file *input,
                               uint64_t offset, const struct chunk_header *header,
                               struct buffer *out);

/* Consumes an error about the chunk at `offset` and warns of it, unless it is not about damage. */
pk_error *pikes_file_forgive(struct pikes_file *file, uint64_t offset, pk_error *error);
void pikes_file_warn(struct pikes_file *file, const char *format, ...) PRINTF(2, 3);

/* Fills file->index, from the file's own or else by walking its chunks, and the summary's times. */
pk_error *pikes_file_map(struct pikes_file *file);
