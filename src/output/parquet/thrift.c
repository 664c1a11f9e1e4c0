/* Finds fields in Thrift structs of the types that pikes writes. */
#include "output/parquet/thrift.h"

enum {
    DEEPEST = 16,
    LONG_LIST = 15
};

static pk_error *start_list(struct cursor *in, unsigned *type, uint64_t *count)
{
    uint8_t head;
    TRY(CURSOR_READ(in, &head));
    *type = head & 15;
    *count = head >> 4;
    return *count == LONG_LIST ? cursor_varint(in, count) : NULL;
}

static pk_error *skip(struct cursor *in, unsigned type, unsigned depth);

/* Goes to the value of a field, or past the struct's end, which leaves *type 0. */
static pk_error *seek(struct cursor *in, unsigned wanted, unsigned *type, unsigned depth)
{
    for (unsigned field = 0;;) {
        uint8_t head;
        TRY(CURSOR_READ(in, &head));
        *type = head & 15;
        field += head >> 4;
        if (!head || field == wanted)
            return NULL;
        TRY(skip(in, *type, depth + 1));
    }
}

static pk_error *skip(struct cursor *in, unsigned type, unsigned depth)
{
    uint64_t number;
    if (type == THRIFT_TRUE)
        return NULL;
    if (type == THRIFT_I32 || type == THRIFT_I64)
        return cursor_varint(in, &number);
    if (type == THRIFT_BINARY)
        return cursor_sized(in, &(struct bytes){0});
    if (depth > DEEPEST || (type != THRIFT_STRUCT && type != THRIFT_LIST))
        return cursor_error(in, "it was not written by pikes");
    if (type == THRIFT_STRUCT)
        return seek(in, UINT32_MAX, &type, depth);
    TRY(start_list(in, &type, &number));
    /* In a list a boolean takes a byte. */
    if (type == THRIFT_TRUE)
        return cursor_skip(in, number);
    while (number--)
        TRY(skip(in, type, depth + 1));
    return NULL;
}

pk_error *thrift_skip_struct(struct cursor *in)
{
    return skip(in, THRIFT_STRUCT, 0);
}

pk_error *thrift_read_integer(struct cursor in, unsigned field, int64_t *out)
{
    unsigned type;
    uint64_t value = 0;
    TRY(seek(&in, field, &type, 0));
    if (type)
        TRY(cursor_varint(&in, &value));
    *out = zigzag_decode(value);
    return NULL;
}

pk_error *thrift_read_binary(struct cursor in, unsigned field, struct bytes *out)
{
    unsigned type;
    *out = bytes_of("", 0);
    TRY(seek(&in, field, &type, 0));
    return type ? cursor_sized(&in, out) : NULL;
}

pk_error *thrift_read_list(struct cursor in, unsigned field, struct cursor *items, uint64_t *count)
{
    unsigned type;
    *items = in;
    *count = 0;
    TRY(seek(items, field, &type, 0));
    return type ? start_list(items, &type, count) : NULL;
}

pk_error *thrift_read_struct(struct cursor in, unsigned field, struct cursor *out)
{
    unsigned type;
    *out = in;
    TRY(seek(out, field, &type, 0));
    return type == THRIFT_STRUCT ? NULL : cursor_error(out, "it was not written by pikes");
}
