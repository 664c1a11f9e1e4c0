/* Unpacks the next chunks of a large file on a second thread. */
#pragma once

#include "trace/pikes/decoder.h"
#include "trace/pikes/file.h"

struct read_ahead;

/*
 * Tells it which chunk is wanted now, and starts it if *address is NULL and that is worth while.
 * If it has that chunk, it exchanges the decoder for one that lacks only decoder_bind. It never
 * fails: the caller reads any other chunk itself, and so finds what is wrong with it.
 */
bool read_ahead_take(struct read_ahead **address, struct pikes_file *file, uint64_t offset,
                     const struct chunk_header *header, struct decoder *decoder);
void read_ahead_destroy(struct read_ahead **address);
