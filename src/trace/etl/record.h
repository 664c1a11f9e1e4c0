/* The records in a buffer: finding where each starts, and reading every type of header. */
#pragma once

#include "schema/event.h"

enum {
    RECORD_EXTENDED = 0x1,
    RECORD_STRING_ONLY = 0x4,
    RECORD_MESSAGE = 0x8,
    RECORD_NO_CPU_TIME = 0x10,
    RECORD_32_BIT = 0x20,
    RECORD_64_BIT = 0x40,
    RECORD_CLASSIC = 0x100,
};

/* In a WPP message's identity. */
enum {
    MESSAGE_HAS_SEQUENCE = 0x1,
    MESSAGE_OF_UNKNOWN_WIDTH = 0x2, /* it does not give the size of its pointers */
};

/* What a record is, all but its metadata. It has no padding, so that it can be a key. */
struct record_identity {
    struct pikes_guid guid;
    struct pikes_descriptor descriptor;
    uint8_t form; /* enum event_form */
    uint8_t pointer_size;
    uint8_t string_only;
    uint8_t message_flags;
    uint32_t variant; /* 0 here: for the caller */
};

/* Stack frames or a key to them, from an extended item. */
struct record_stack {
    struct bytes frames;
    uint64_t key;
    uint64_t match; /* not 0 if another event has the other half */
    uint8_t pointer_size;
};

struct record {
    struct record_identity identity;
    struct windows_record header;
    struct bytes payload;
    struct bytes metadata;      /* TraceLogging's */
    struct bytes provider_name; /* with no NUL */
    struct record_stack stack;
    const struct pikes_guid *activity; /* NULL if none */
    const struct pikes_guid *related_activity;
    uint32_t sequence;     /* set only with MESSAGE_HAS_SEQUENCE */
    uint32_t start;        /* in its buffer's content: for the caller to set */
    bool has_broken_items; /* then the payload starts at the broken one */
};

/* Goes through a buffer's content, which is 8-aligned. After damage it finds the next record. */
struct record_walk {
    struct bytes content;
    int64_t earliest; /* the raw times that are possible */
    int64_t latest;
    int64_t time; /* of the last record; one with no possible time of its own keeps it */
    size_t start; /* of the last record */
    size_t next;
    size_t searched;    /* no search for a record goes back before this */
    const char *damage; /* the first that was met, or NULL */
    size_t damage_at;
};

/* False at the end. */
bool record_walk_next(struct record_walk *walk);
/* Whether a whole record could start here, judging strictly by its first 8 bytes. */
bool record_is_likely(const uint8_t *at, size_t left);
/* `at` is where a walk found a record, and `time` the time that it gave. */
void record_read(const uint8_t *at, int64_t time, struct record *out);
