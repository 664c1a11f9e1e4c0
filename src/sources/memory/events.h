/* The events of the provider Pikes-Memory. They are stored. */
#pragma once

#include "wire/layout.h"

#include <stdbool.h>
#include <string.h>

#define PK_MEMORY_PROVIDER "Pikes-Memory"

/*
 * A new program, whose `parent` is 0, or the child of that parent's Fork with the same number.
 * `is_joined`: it already had mappings when the recording reached it.
 */
#define PK_MEMORY_START_FIELDS(F) F(U32, parent) F(U32, fork) F(U8, is_joined)
PK_EVENT_STRUCT(pk_memory_start, PK_MEMORY_START_FIELDS);

#define PK_MEMORY_FORK_FIELDS(F) F(U32, number)

/* One comes before each exec, and another if that fails. */
#define PK_MEMORY_EXEC_FIELDS(F) F(U8, has_failed)

enum pk_memory_kind {
    PK_MEMORY_GONE, /* only for a Region: it is unmapped, or has no resident page left */
    PK_MEMORY_ANONYMOUS,
    PK_MEMORY_SHARED,
    PK_MEMORY_HEAP,
    PK_MEMORY_STACK,
    PK_MEMORY_FILE,
    PK_MEMORY_STATIC, /* it follows a file's data, as zeroed variables do */
    PK_MEMORY_OTHER,  /* the kernel's */
    PK_MEMORY_OWN,    /* pikes' libraries, buffers and tables */
    PK_MEMORY_KINDS
};

static inline bool is_own_library(const char *path)
{
    return path && (strstr(path, "/libpikes-") || strstr(path, "/libpikes.so"));
}

/*
 * A Map comes after the call, and replaces whatever was there. An Unmap comes before the call. So
 * they are in a true order also when one thread reuses the addresses that another gave back.
 */
#define PK_MEMORY_MAP_FIELDS(F) F(HEX, address) F(U64, size) F(U8, kind) F(TEXT, path)
PK_EVENT_STRUCT(pk_memory_map, PK_MEMORY_MAP_FIELDS);

#define PK_MEMORY_UNMAP_FIELDS(F) F(HEX, address) F(U64, size)
PK_EVENT_STRUCT(pk_memory_unmap, PK_MEMORY_UNMAP_FIELDS);

/* It comes after the call. Another thread may have mapped the old addresses during that. */
#define PK_MEMORY_REMAP_FIELDS(F) \
    F(HEX, address) F(U64, size) F(HEX, old_address) F(U64, old_size) F(U64, duration_ns)
PK_EVENT_STRUCT(pk_memory_remap, PK_MEMORY_REMAP_FIELDS);

/*
 * One of the kernel's mappings that has resident pages. A Measurement is preceded by those that
 * have changed since the process's last one. Each replaces the one with the same address.
 */
#define PK_MEMORY_REGION_FIELDS(F) \
    F(HEX, address) F(U64, size) F(U64, resident) F(U8, kind) F(TEXT, path)
PK_EVENT_STRUCT(pk_memory_region, PK_MEMORY_REGION_FIELDS);

/*
 * Which pages of the last Region are resident, in order of address: the range has 64 equal parts,
 * and `bits` has one for each. Without any, the Region's resident pages count as evenly spread.
 */
#define PK_MEMORY_PAGES_FIELDS(F) F(HEX, address) F(U64, size) F(HEX, bits)
PK_EVENT_STRUCT(pk_memory_pages, PK_MEMORY_PAGES_FIELDS);

/* In bytes. `peak_rss` is the kernel's own record. `pss` is 0 if the regions could not be read. */
#define PK_MEMORY_MEASUREMENT_FIELDS(F) F(U64, rss) F(U64, pss) F(U64, swap) F(U64, peak_rss)
PK_EVENT_STRUCT(pk_memory_measurement, PK_MEMORY_MEASUREMENT_FIELDS);

#define PK_FAULT_UNKNOWN_DURATION UINT64_MAX

/*
 * It stands for `count` page faults. Its time is when the fault ended, if that is known. The
 * address is 0 if they were only counted, and the path is empty unless the kernel gave it.
 */
#define PK_MEMORY_FAULT_FIELDS(F) \
    F(HEX, address) F(U64, count) F(U64, bytes) F(U64, duration_ns) F(U8, is_major) F(TEXT, path)
PK_EVENT_STRUCT(pk_memory_fault, PK_MEMORY_FAULT_FIELDS);

#define PK_EACH_MEMORY_EVENT(X)                                              \
    X(PK_MEMORY_START, 1, "Start", PK_MEMORY_START_FIELDS)                   \
    X(PK_MEMORY_FORK, 2, "Fork", PK_MEMORY_FORK_FIELDS)                      \
    X(PK_MEMORY_EXEC, 3, "Exec", PK_MEMORY_EXEC_FIELDS)                      \
    X(PK_MEMORY_MAP, 4, "Map", PK_MEMORY_MAP_FIELDS)                         \
    X(PK_MEMORY_UNMAP, 5, "Unmap", PK_MEMORY_UNMAP_FIELDS)                   \
    X(PK_MEMORY_REMAP, 6, "Remap", PK_MEMORY_REMAP_FIELDS)                   \
    X(PK_MEMORY_REGION, 7, "Region", PK_MEMORY_REGION_FIELDS)                \
    X(PK_MEMORY_PAGES, 8, "Pages", PK_MEMORY_PAGES_FIELDS)                   \
    X(PK_MEMORY_MEASUREMENT, 9, "Measurement", PK_MEMORY_MEASUREMENT_FIELDS) \
    X(PK_MEMORY_END, 10, "End", PK_NO_FIELDS)                                \
    X(PK_MEMORY_FAULT, 11, "Fault", PK_MEMORY_FAULT_FIELDS)

enum pk_memory_event {
    PK_EACH_MEMORY_EVENT(PK_AS_EVENT_ID) PK_MEMORY_EVENTS
};
