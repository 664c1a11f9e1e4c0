/* The first record of an .etl file, which gives its clock and the facts of its session. */
#pragma once

#include "trace/etl/file.h"
#include "trace/etl/record.h"

/* Sets the file's `log` and `clock`, unless the record is not such a header. */
pk_error *log_header_read(struct etl_file *file, const struct record *record, bool *found);
/* For a file whose header is lost. `raw_time` is that of its first record. */
void log_header_guess(struct etl_file *file, int64_t raw_time);
/* Fills in the summary's properties and losses, once its time span is known. `computer` may be
 * NULL. */
pk_error *log_header_summarize(struct etl_file *file, const char *computer,
                               uint64_t buffers_after_losses);

enum {
    LOG_MODE_CIRCULAR = 0x2,
    LOG_MODE_MERGED = 0x10000,
};
