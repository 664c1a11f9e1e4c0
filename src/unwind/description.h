/* A function's entry in .eh_frame (its FDE), with what it shares with others (its CIE). */
#pragma once

#include "unwind/scan.h"
#include "unwind/tables.h"

struct pk_description {
    const struct pk_tables *tables; /* that it is in */
    struct pk_bounds bounds;
    struct pk_scan common_program;
    struct pk_scan program;
    uint64_t code_factor;
    uint64_t data_factor;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool has_augmentation;
    bool is_signal_frame;
};

bool pk_description_find(const struct pk_tables *tables, uint64_t address,
                         struct pk_description *out);
