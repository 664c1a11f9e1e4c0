/* Thrift's compact protocol, in which Parquet's headers and footer are written. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum thrift_type {
    THRIFT_TRUE = 1,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
};

/* A struct that is being written. Its fields come in rising order, at most 15 apart. */
struct thrift {
    struct buffer *out;
    unsigned last_field;
};

static inline void thrift_field(struct thrift *in, unsigned field, enum thrift_type type)
{
    buffer_append_byte(in->out, (uint8_t)((field - in->last_field) << 4 | type));
    in->last_field = field;
}

static inline void thrift_integer(struct thrift *in, unsigned field, enum thrift_type type,
                                  int64_t value)
{
    thrift_field(in, field, type);
    buffer_append_varint(in->out, zigzag_encode(value));
}

static inline void thrift_binary(struct thrift *in, unsigned field, struct bytes value)
{
    thrift_field(in, field, THRIFT_BINARY);
    buffer_append_sized(in->out, value);
}

/* The items follow, with no field headers. */
static inline void thrift_list(struct thrift *in, unsigned field, enum thrift_type type,
                               size_t count)
{
    thrift_field(in, field, THRIFT_LIST);
    buffer_append_byte(in->out, (uint8_t)(MIN(count, 15) << 4 | type));
    if (count >= 15)
        buffer_append_varint(in->out, count);
}

static inline struct thrift thrift_struct(struct thrift *in, unsigned field)
{
    thrift_field(in, field, THRIFT_STRUCT);
    return (struct thrift){in->out};
}

/* Ends that many structs, innermost first. */
static inline void thrift_end(struct thrift *in, unsigned count)
{
    while (count--)
        buffer_append_byte(in->out, 0);
}

/* These take a cursor at the start of a struct. A field that is absent is 0 or empty. */
pk_error *thrift_read_integer(struct cursor in, unsigned field, int64_t *out);
pk_error *thrift_read_binary(struct cursor in, unsigned field, struct bytes *out);
pk_error *thrift_read_list(struct cursor in, unsigned field, struct cursor *items, uint64_t *count);
/* This one must be there. */
pk_error *thrift_read_struct(struct cursor in, unsigned field, struct cursor *out);
pk_error *thrift_skip_struct(struct cursor *in);
