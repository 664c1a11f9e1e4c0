/* Turns the built-in layouts into schemas, and reads the fields that the reader itself needs. */
#pragma once

#include "base/map.h"
#include "schema/decode.h"
#include "trace/etl/classes.h"
#include "trace/etl/order.h"
#include "trace/etl/recent.h"

/* The fields that roles use. */
enum part {
    PART_PID,
    PART_TID,
    PART_NAME,
    PART_ADDRESS,
    PART_SIZE,
    PART_TIMESTAMP,
    PART_PARENT,
    PART_COMMAND,
    PART_STATUS,
    PART_FLAGS,
    PART_FILE,
    PART_KEY,
    PART_DRIVE,
    PART_REQUEST,
    PART_RESULT,
    PART_TICKS,
    PART_COUNT
};

struct layout_part {
    const struct schema_field *field; /* NULL if the layout lacks it */
    size_t offset;
    size_t size;
};

struct etl_layout {
    const struct event_class *class;
    struct event_type type; /* with no schema if the class has no such event */
    enum role role;
    bool is_stackless; /* as its class lists it */
    struct layout_part parts[PART_COUNT];
};

/* A zeroed one is ready to use. */
struct layouts {
    struct arena arena;
    struct map known;
    struct recent recent;
};

void layouts_deinit(struct layouts *layouts);

/* Sets *out to NULL if the record's class is not built in. */
pk_error *layouts_find(struct layouts *layouts, const struct record_identity *identity,
                       const struct etl_layout **out);

/* Builds a schema from fields in the notation of classes.h. */
pk_error *layout_schema(const char *name, const char *fields, struct arena *arena,
                        struct schema_event **out);

/* Gives `otherwise` if the layout or the payload lacks the part. */
static inline uint64_t layout_number(const struct etl_layout *layout, enum part which,
                                     struct bytes payload, uint64_t otherwise)
{
    const struct layout_part *part = &layout->parts[which];
    if (!part->field || payload.size < part->offset + part->size)
        return otherwise;
    const uint8_t *at = payload.data + part->offset;
    return part->size == 8 ? load_u64(at) : load_u32(at);
}

/* Visits the records of built-in classes in buffers that the survey noted, and frees the list. */
pk_error *layouts_reread(struct layouts *layouts, struct etl_file *file, buffer_list *buffers,
                         pk_error *(*visit)(void *context, const struct etl_layout *layout,
                                            const struct record *record,
                                            const struct buffer_entry *buffer),
                         void *context);

/* Replaces the content of `out` with the part as UTF-8, or with nothing. */
pk_error *layout_text(const struct etl_layout *layout, enum part which, struct bytes payload,
                      struct decoded *scratch, struct buffer *out);
