/* One thing that happened to a counted object, from a trace or from a text log. */
#pragma once

#include "base/error.h"
#include "schema/event.h"
#include "sources/refs/events.h"

/* How a log spells addresses. Zeroed, it is "0x1f". */
struct address_style {
    uint8_t digits; /* at least so many */
    bool is_upper;
    bool is_bare; /* without 0x */
};

/* The class name and the line are valid until the next record. */
struct ref_record {
    enum refs_operation operation;
    struct bytes class_name; /* empty if unknown */
    uint64_t address;
    uint64_t serial; /* 0 if unknown */
    int32_t value;   /* as in the events */
    uint64_t holder;
    uint32_t pid;
    uint64_t thread; /* 0 if unknown */
    int64_t time;    /* in a log, the line's number */
    const struct stack *stack;
    struct address_style style;
    struct bytes line;    /* a log's own first line; empty in a trace */
    bool has_bare_frames; /* with no "#01:" before them */
};

/* Returns 0 for an event that is not of Pikes-Refs. */
enum refs_operation refs_operation_of(const struct event_type *type);
/* As the events have it: "AddRef". */
const char *refs_operation_name(enum refs_operation operation);

/* Remembers what each type of event is. A zeroed one is ready to use, for one reader's events. */
struct ref_event_reader {
    const struct event_type *types[64];
    uint8_t operations[64];
};

/* False if the event is another provider's, or too short. */
bool ref_event_read(struct ref_event_reader *reader, const struct event *event,
                    struct ref_record *out);

/* What a record adds to the object's count. */
static inline int ref_record_balance(const struct ref_record *record)
{
    return (record->operation == REFS_ADDREF) - (record->operation == REFS_RELEASE);
}
