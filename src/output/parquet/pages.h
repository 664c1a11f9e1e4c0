/* Encodes a column of a row group as pages, with their metadata. */
#pragma once

#include "output/parquet/column.h"

enum {
    DELTA_BLOCK = 128,
    DELTA_MINIBLOCK = 32,
};

/* Memory for encoding one column after another. Start it zeroed. */
struct parquet_encoder {
    struct ZSTD_CCtx_s *compressor;
    ARRAY(int64_t) numbers;
    struct buffer content;
    struct buffer packed;
};

void parquet_encoder_deinit(struct parquet_encoder *encoder);

/* Appends the pages, which will start at `offset` in the file, and a ColumnChunk about them. */
pk_error *parquet_column_encode(const struct parquet_column *column, size_t row_count,
                                struct parquet_encoder *encoder, uint64_t offset,
                                struct buffer *pages, struct buffer *metadata);
/* Appends its SchemaElement. */
void parquet_column_describe(const struct datum_column *spec, struct buffer *out);
