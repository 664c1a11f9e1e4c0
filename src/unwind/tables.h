/*
 * One ELF file's unwind tables. They are read in place and may be hostile. Addresses here are the
 * file's own, without the bias that loading adds.
 */
#pragma once

#include "base/bytes.h"

/* An entry of .eh_frame_hdr. Both are relative to pk_tables.index_address. */
struct pk_index_entry {
    int32_t function;
    int32_t description;
};

struct pk_tables {
    struct bytes frames; /* .eh_frame, and perhaps what follows it in its segment */
    uint64_t frames_address;
    struct bytes index; /* sorted entries, in any alignment; empty if the file has none */
    uint64_t index_address;
    uint64_t entry_point;
    bool is_debug_frame;           /* `frames` is a .debug_frame */
    const struct pk_tables *debug; /* for the functions that are not in these; or NULL */
    const struct pk_go_table *go;  /* or NULL */
};

/* For a .debug_frame, which needs an index. It is not loaded, so any address near its code serves.
 */
static inline struct pk_tables pk_tables_of_debug_frame(struct bytes frames, uint64_t near_code)
{
    return (struct pk_tables){
        .frames = frames, .frames_address = near_code, .is_debug_frame = true};
}

/* A section of a whole 64-bit ELF file. Empty if it is not there, or is compressed. */
struct bytes pk_file_section(struct bytes file, const char *name, uint64_t *address);

/*
 * Finds the tables in a whole 64-bit ELF file, or in a copy of the vDSO, which must outlive them.
 * False, with empty tables, if it has none.
 */
bool pk_tables_from_file(struct pk_tables *tables, struct bytes file);
/* From the .eh_frame_hdr at `header_address`, within a loaded segment that is at `address`. */
bool pk_tables_from_segment(struct pk_tables *tables, struct bytes segment, uint64_t address,
                            uint64_t header_address);

/*
 * Static executables have no index, and no function is found without one. This gives the number of
 * entries to make room for, or 0 if there is no need.
 */
size_t pk_tables_index_needs(const struct pk_tables *tables);
/* `room` must outlive the tables. */
void pk_tables_build_index(struct pk_tables *tables, struct pk_index_entry *room, size_t count);

struct pk_bounds {
    uint64_t start;
    uint64_t end;
};

bool pk_tables_find_function(const struct pk_tables *tables, uint64_t address,
                             struct pk_bounds *out);
/* Lists the functions, in no order and with no need of an index. Start *position at 0. */
bool pk_tables_next_function(const struct pk_tables *tables, size_t *position,
                             struct pk_bounds *out);
