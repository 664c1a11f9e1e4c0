/* All that the tables say about one address: where the frame is, and where each register went. */
#pragma once

#include "unwind/machine.h"
#include "unwind/scan.h"
#include "unwind/tables.h"

enum pk_place_kind {
    PK_UNCHANGED,
    PK_UNDEFINED,
    PK_AT_OFFSET, /* from the CFA, which is the caller's stack pointer */
    PK_IS_OFFSET,
    PK_IN_REGISTER, /* plus the offset */
    PK_AT_EXPRESSION,
    PK_IS_EXPRESSION,
};

struct pk_place {
    uint8_t kind;
    uint8_t number; /* of the register */
    int32_t offset; /* for an expression, its position in the tables */
};

struct pk_places {
    struct pk_place cfa;
    struct pk_place saved[PK_REGISTERS];
};

struct pk_row {
    const struct pk_tables *tables; /* that hold its expressions */
    struct pk_places places;
    uint8_t return_column;
    bool is_signal_frame;
};

bool pk_row_find(const struct pk_tables *tables, uint64_t address, struct pk_row *out);

static inline struct pk_scan pk_place_expression(const struct pk_tables *tables,
                                                 struct pk_place place)
{
    struct pk_scan in = pk_scan_of(tables->frames, tables->frames_address);
    pk_scan_take(&in, (uint32_t)place.offset);
    return pk_scan_take(&in, pk_scan_uleb(&in));
}
