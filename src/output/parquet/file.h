/* Writes one Parquet file, holding at most two row groups in memory. */
#pragma once

#include "base/staged_file.h"
#include "output/datum.h"

struct parquet_file;

/* The path and the columns' names must outlive it. */
pk_error *parquet_create(const char *path, const struct datum_column *columns, size_t count,
                         struct parquet_file **out);
/* Discards a file that was not committed. */
void parquet_destroy(struct parquet_file *file);

/* A value for each column. Those without a bit in `changed` must be as in the row before. */
pk_error *parquet_add(struct parquet_file *file, const struct datum *row, uint64_t changed);
/* Adds a pair to the file's metadata. */
void parquet_label(struct parquet_file *file, const char *key, const char *value);
/* Writes the rest. The file still has no name. */
pk_error *parquet_finish(struct parquet_file *file);
pk_error *parquet_commit(struct parquet_file *file);
