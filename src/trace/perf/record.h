/* The kernel's perf records, as they are in a ring buffer or in a perf.data file. */
#pragma once

#include "base/cursor.h"

#include <linux/perf_event.h>

/* What an event's attributes say about the form of its records. */
struct perf_layout {
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_type;
    uint64_t registers; /* a mask of the user registers in a sample */
    uint32_t stack_size;
    bool has_trailer;     /* records other than samples end with their time and thread */
    uint16_t chain_limit; /* the most frames in a call chain; 0 for the kernel's default */
};

struct perf_layout perf_layout_of(const struct perf_event_attr *attributes);

struct perf_sample {
    uint64_t address;
    uint64_t data_address; /* such as that of a page fault */
    uint64_t period;
    uint64_t id;            /* of its event, or of the one that it was inherited from */
    struct bytes chain;     /* 64-bit addresses and PERF_CONTEXT_ marks, innermost first */
    struct bytes raw;       /* a tracepoint's fields */
    uint64_t abi;           /* PERF_SAMPLE_REGS_ABI_ */
    struct bytes registers; /* 64 bits for each bit of the layout's mask */
    struct bytes stack;     /* from the user's stack pointer up */
};

enum {
    PERF_BUILD_ID_MAX = 20,
    /* The user's part of a call chain, which the kernel writes as the thread leaves it. */
    PERF_DEFERRED_CHAIN = 22,
};

/* In a call chain, this and a cookie stand for a PERF_DEFERRED_CHAIN that comes later. */
#define PERF_CHAIN_IS_DEFERRED ((uint64_t)-640)
/* The pid and tid that are given here to all threads outside the recorder's pid namespace. */
#define PERF_OUTSIDE_ID ((uint32_t)INT32_MAX)

struct perf_mapping {
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    uint64_t inode;        /* 0 if unknown */
    struct bytes build_id; /* empty if unknown */
    const char *path;
    bool is_code;
};

/* What it points to lies in the bytes that it was read from. */
struct perf_record {
    uint32_t type;
    uint16_t misc;
    const struct perf_layout *layout;
    int64_t time; /* 0 if the record has none */
    uint32_t pid; /* that the record is about; UINT32_MAX if it does not say */
    uint32_t tid;
    uint32_t cpu;
    union {
        struct perf_sample sample;
        struct perf_mapping mapping; /* PERF_RECORD_MMAP and MMAP2 */
        const char *name;            /* PERF_RECORD_COMM */
        struct {
            uint32_t pid;
            uint32_t tid;
        } parent; /* PERF_RECORD_FORK and EXIT */
        struct {
            uint64_t cookie;
            struct bytes chain;
        } deferred;    /* PERF_DEFERRED_CHAIN; perf_record_copy does not keep it */
        uint64_t lost; /* PERF_RECORD_LOST and LOST_SAMPLES */
    };
};

/* Reads all of `in`, which is one record with its header, and may be hostile. */
pk_error *perf_record_read(struct cursor *in, const struct perf_layout *layout,
                           struct perf_record *out);
/* The id of the event that wrote a record, or 0. Events of one file keep it in the same place. */
uint64_t perf_record_id(struct bytes record, const struct perf_layout *layout);
/* A copy in one block, for free(), without the unused part of a stack. NULL if memory ran out. */
struct perf_record *perf_record_copy(const struct perf_record *record);
/* About what that copy takes. */
size_t perf_record_size(const struct perf_record *record);

static inline bool perf_record_is_mapping(const struct perf_record *record)
{
    return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}

static inline bool perf_record_is_in_kernel(const struct perf_record *record)
{
    return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}
