/* Writes the events of Pikes-Refs. */
#pragma once

#include "sources/refs/events.h"
#include "sources/refs/runtime/objects.h"

struct pk_ref_record {
    enum refs_operation operation;
    struct refs_payload payload;
    const struct pk_ref_class *class;
    pk_stack stack;
    uint64_t holder;
};

static inline struct pk_ref_record pk_ref_record(enum refs_operation operation,
                                                 const struct pk_ref_object *object, int32_t value,
                                                 pk_stack stack)
{
    return (struct pk_ref_record){operation,
                                  {object->address, LOAD_RELAXED(&object->serial), value},
                                  LOAD_RELAXED(&object->class),
                                  stack};
}

/* Takes the choice from the recorder's variables, and registers. False if they are not set. */
bool pk_ref_events_start(void);
void pk_ref_event_write(const struct pk_ref_record *record);

static inline void pk_ref_write(enum refs_operation operation, const struct pk_ref_object *object,
                                int32_t value, pk_stack stack)
{
    struct pk_ref_record record = pk_ref_record(operation, object, value, stack);
    pk_ref_event_write(&record);
}
