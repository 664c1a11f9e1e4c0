/*
 * How a type's payloads are cut into columns, so that like bytes lie together and compress well. A
 * layout is stored with its events, and any payload survives any layout: what is left over when a
 * step does not fit, or after the last step, goes to one more column.
 *
 * Strings and that rest are "pieces". A piece's column holds a number: twice its size if its bytes
 * come next in COLUMN_PIECES, or one more than twice the index of an earlier piece that it repeats.
 */
#pragma once

#include "base/bytes.h"
#include "schema/event.h"

/* A step is one of these, plus the log2 of a width in its low 4 bits. */
enum step_kind {
    STEP_COPY = 0x00,       /* that many bytes, up to 16 */
    STEP_DIFFERENCE = 0x10, /* an integer of 2 to 8 bytes, less the one before it in its lane */
    STEP_TERMINATED = 0x20, /* characters of that width, through the first zero */
    STEP_COUNTED = 0x30,    /* a 16-bit size, and that many bytes */
};

enum {
    LAYOUT_MAX_STEPS = 32
};

struct layout {
    uint8_t count;
    uint8_t steps[LAYOUT_MAX_STEPS];
};

/* Before its steps' columns a type has one for how many steps were left out, and after for the
 * rest. */
enum {
    EXTRA_COLUMNS = 2
};

/* The columns that come before any type's. */
enum {
    COLUMN_LANES,
    COLUMN_TIMES,
    COLUMN_ACTIVITIES,
    COLUMN_PIECES,
    SHARED_COLUMNS
};

/* A lane is one origin's events of one type with the same flags. */
enum {
    LANE_ACTIVITY = 1,
    LANE_RELATED = 2,
    /* These two are stored apart, where readers of older versions do not look. */
    LANE_STACK = 4,
    LANE_LOG_RECORD = 8,
    MAX_LANES = 16384
};

static inline unsigned step_width(uint8_t step)
{
    return 1u << (step & 15);
}

bool step_is_valid(uint8_t step);
struct layout layout_of(const struct event_type *type);
