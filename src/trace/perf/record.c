/* Reads the fields that profiling needs, and steps over the rest. */
#include "trace/perf/record.h"

#include <stdlib.h>
#include <sys/mman.h>

#define TRAILER_FIELDS                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* Newer than some kernel headers. */
enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
    BRANCH_SIZE = 24,
};

struct perf_layout perf_layout_of(const struct perf_event_attr *attributes)
{
    return (struct perf_layout){.sample_type = attributes->sample_type,
                                .read_format = attributes->read_format,
                                .branch_type = attributes->branch_sample_type,
                                .registers = attributes->sample_regs_user,
                                .stack_size = attributes->sample_stack_user,
                                .has_trailer = attributes->sample_id_all,
                                .chain_limit = attributes->sample_max_stack};
}

static size_t size_of_fields(uint64_t mask)
{
    return sizeof(uint64_t) * (size_t)__builtin_popcountll(mask);
}

/* The 64-bit fields that are in `present`, in the order given. */
static pk_error *read_fields(struct cursor *in, uint64_t present, const uint64_t *order,
                             struct perf_record *out)
{
    for (uint64_t value; *order; order++) {
        if (!(present & *order))
            continue;
        TRY(CURSOR_READ(in, &value));
        if (*order == PERF_SAMPLE_TID) {
            out->pid = (uint32_t)value;
            out->tid = (uint32_t)(value >> 32);
        } else if (*order == PERF_SAMPLE_TIME) {
            out->time = value >> 62 ? 0 : (int64_t)value;
        } else if (*order == PERF_SAMPLE_CPU) {
            out->cpu = (uint32_t)value;
        } else if (*order == PERF_SAMPLE_IP) {
            out->sample.address = value;
        } else if (*order == PERF_SAMPLE_ADDR) {
            out->sample.data_address = value;
        } else if (*order == PERF_SAMPLE_PERIOD) {
            out->sample.period = value;
        } else if (*order == PERF_SAMPLE_ID && out->type == PERF_RECORD_SAMPLE) {
            out->sample.id = value;
        }
    }
    return NULL;
}

/* A count, `gap` bytes, and that many items. */
static pk_error *take_counted(struct cursor *in, size_t gap, size_t item_size, struct bytes *out)
{
    uint64_t count;
    TRY(CURSOR_READ(in, &count));
    TRY(cursor_skip(in, gap));
    return cursor_take(in, MIN(count, UINT32_MAX) * item_size, out);
}

static pk_error *skip_counters(struct cursor *in, uint64_t format)
{
    size_t times =
        size_of_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t each = sizeof(uint64_t) + size_of_fields(format & (PERF_FORMAT_ID | FORMAT_LOST));
    if (format & PERF_FORMAT_GROUP)
        return take_counted(in, times, each, &(struct bytes){0});
    return cursor_skip(in, times + each);
}

static pk_error *read_extras(struct cursor *in, const struct perf_layout *layout,
                             struct perf_sample *out)
{
    if (layout->sample_type & PERF_SAMPLE_RAW) {
        uint32_t size;
        TRY(CURSOR_READ(in, &size));
        TRY(cursor_take(in, size, &out->raw));
    }
    if (!(layout->sample_type & PERF_SAMPLE_BRANCH_STACK))
        return NULL;
    return take_counted(in, size_of_fields(layout->branch_type & BRANCH_INDEX),
                        BRANCH_SIZE + size_of_fields(layout->branch_type & BRANCH_COUNTERS),
                        &(struct bytes){0});
}

static pk_error *read_user_state(struct cursor *in, const struct perf_layout *layout,
                                 struct perf_sample *out)
{
    if (layout->sample_type & PERF_SAMPLE_REGS_USER) {
        TRY(CURSOR_READ(in, &out->abi));
        TRY(cursor_take(in, out->abi ? size_of_fields(layout->registers) : 0, &out->registers));
    }
    if (!(layout->sample_type & PERF_SAMPLE_STACK_USER))
        return NULL;
    TRY(take_counted(in, 0, 1, &out->stack));
    uint64_t filled = 0;
    TRY(out->stack.size ? CURSOR_READ(in, &filled) : NULL);
    out->stack.size = MIN(out->stack.size, filled);
    return NULL;
}

static bool has_user_part(const struct perf_record *record)
{
    const struct bytes chain = record->sample.chain;
    for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
        uint64_t entry = load_u64(chain.data + at);
        if (entry == PERF_CONTEXT_USER || entry == PERF_CHAIN_IS_DEFERRED)
            return true;
    }
    return record->sample.abi || !perf_record_is_in_kernel(record);
}

static pk_error *read_sample(struct cursor *in, struct perf_record *out)
{
    static const uint64_t order[] = {
        PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,
        PERF_SAMPLE_TID,        PERF_SAMPLE_TIME,
        PERF_SAMPLE_ADDR,       PERF_SAMPLE_ID,
        PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,
        PERF_SAMPLE_PERIOD,     0,
    };
    const struct perf_layout *layout = out->layout;
    TRY(read_fields(in, layout->sample_type, order, out));
    if (layout->sample_type & PERF_SAMPLE_READ)
        TRY(skip_counters(in, layout->read_format));
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        TRY(take_counted(in, 0, sizeof(uint64_t), &out->sample.chain));
    TRY(read_extras(in, layout, &out->sample));
    TRY(read_user_state(in, layout, &out->sample));
    /* The kernel gives 0 for a thread of another pid namespace too, but the idle one has no user.
     */
    if (!out->pid && has_user_part(out))
        out->pid = out->tid = PERF_OUTSIDE_ID;
    return NULL;
}

/* Takes the trailer off the end of `in`. */
static pk_error *read_trailer(struct cursor *in, struct perf_record *out)
{
    static const uint64_t order[] = {
        PERF_SAMPLE_TID,       PERF_SAMPLE_TIME, PERF_SAMPLE_ID,
        PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,  0,
    };
    size_t size = size_of_fields(out->layout->sample_type & TRAILER_FIELDS);
    if (size > cursor_left(in))
        return cursor_error_short(in, size);
    struct cursor trailer = *in;
    trailer.at = in->end -= size;
    return read_fields(&trailer, out->layout->sample_type, order, out);
}

static pk_error *read_owner(struct cursor *in, struct perf_record *out)
{
    TRY(CURSOR_READ(in, &out->pid));
    return CURSOR_READ(in, &out->tid);
}

static pk_error *read_mapping(struct cursor *in, struct perf_record *out)
{
    enum {
        IDENTITY_SIZE = 24
    };
    struct perf_mapping *mapping = &out->mapping;
    TRY(read_owner(in, out));
    TRY(CURSOR_READ(in, &mapping->start));
    TRY(CURSOR_READ(in, &mapping->size));
    TRY(CURSOR_READ(in, &mapping->offset));
    mapping->is_code = !(out->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (out->type == PERF_RECORD_MMAP2) {
        struct bytes file;
        TRY(cursor_take(in, IDENTITY_SIZE + 2 * sizeof(uint32_t), &file));
        if (out->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            mapping->build_id = bytes_of(file.data + 4, MIN(file.data[0], PERF_BUILD_ID_MAX));
        else
            mapping->inode = load_u64(file.data + 8);
        /* perf gives no protection for the kernel and its modules. */
        if (!perf_record_is_in_kernel(out))
            mapping->is_code = load_u32(file.data + IDENTITY_SIZE) & PROT_EXEC;
    }
    return cursor_string(in, &mapping->path);
}

static pk_error *read_task(struct cursor *in, struct perf_record *out)
{
    TRY(CURSOR_READ(in, &out->pid));
    TRY(CURSOR_READ(in, &out->parent.pid));
    TRY(CURSOR_READ(in, &out->tid));
    return CURSOR_READ(in, &out->parent.tid);
}

pk_error *perf_record_read(struct cursor *in, const struct perf_layout *layout,
                           struct perf_record *out)
{
    struct perf_event_header header;
    TRY(CURSOR_READ(in, &header));
    memset(out, 0, sizeof *out);
    out->type = header.type;
    out->misc = header.misc;
    out->layout = layout;
    out->pid = out->tid = UINT32_MAX;
    if (header.type == PERF_RECORD_SAMPLE)
        return read_sample(in, out);
    if (layout->has_trailer)
        TRY(read_trailer(in, out));
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_mapping(in, out);
    case PERF_RECORD_COMM:
        TRY(read_owner(in, out));
        return cursor_string(in, &out->name);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return read_task(in, out);
    case PERF_RECORD_LOST:
        TRY(cursor_skip(in, sizeof(uint64_t)));
        return CURSOR_READ(in, &out->lost);
    case PERF_RECORD_LOST_SAMPLES:
        return CURSOR_READ(in, &out->lost);
    case PERF_DEFERRED_CHAIN:
        TRY(CURSOR_READ(in, &out->deferred.cookie));
        return take_counted(in, 0, sizeof(uint64_t), &out->deferred.chain);
    default:
        return NULL;
    }
}

uint64_t perf_record_id(struct bytes record, const struct perf_layout *layout)
{
    const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t type = layout->sample_type;
    bool is_sample = load_u32(record.data) == PERF_RECORD_SAMPLE;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || !(is_sample || layout->has_trailer))
        return 0;
    size_t others =
        type & PERF_SAMPLE_IDENTIFIER ? 0 : size_of_fields(type & (is_sample ? before : after));
    if (record.size < sizeof(struct perf_event_header) + others + sizeof(uint64_t))
        return 0;
    return load_u64(is_sample ? record.data + sizeof(struct perf_event_header) + others
                              : record.data + record.size - others - sizeof(uint64_t));
}

size_t perf_record_size(const struct perf_record *record)
{
    const struct perf_sample *sample = &record->sample;
    if (record->type == PERF_RECORD_SAMPLE)
        return sizeof *record + sample->chain.size + sample->raw.size + sample->registers.size +
               sample->stack.size;
    if (perf_record_is_mapping(record))
        return sizeof *record + record->mapping.build_id.size + strlen(record->mapping.path) + 1;
    return sizeof *record + (record->type == PERF_RECORD_COMM ? strlen(record->name) + 1 : 0);
}

static void move_bytes(uint8_t **to, struct bytes *bytes)
{
    if (bytes->size)
        memcpy(*to, bytes->data, bytes->size);
    bytes->data = *to;
    *to += bytes->size;
}

struct perf_record *perf_record_copy(const struct perf_record *record)
{
    struct perf_record *copy = malloc(perf_record_size(record));
    if (!copy)
        return NULL;
    *copy = *record;
    uint8_t *rest = (uint8_t *)(copy + 1);
    if (record->type == PERF_RECORD_SAMPLE) {
        move_bytes(&rest, &copy->sample.chain);
        move_bytes(&rest, &copy->sample.registers);
        move_bytes(&rest, &copy->sample.stack);
        move_bytes(&rest, &copy->sample.raw);
    } else if (perf_record_is_mapping(record)) {
        move_bytes(&rest, &copy->mapping.build_id);
        copy->mapping.path = memcpy(rest, record->mapping.path, strlen(record->mapping.path) + 1);
    } else if (record->type == PERF_RECORD_COMM) {
        copy->name = memcpy(rest, record->name, strlen(record->name) + 1);
    }
    return copy;
}
