/* The places to hook, as the recorder finds them in files and tells them to the agents. */
#pragma once

#include "unwind/thunks.h"
#include "wire/hash.h"
#include "wire/requests.h"

#include <limits.h>

#define PK_CALLS_VARIABLE "PIKES_CALLS"

enum {
    PK_POINTS = 4096,
    PK_POINT_MODULES = 2048,
    PK_POINT_VALUES = 12,
    PK_LONGEST_POINT_NAME = 255,
    PK_LONGEST_VALUE_NAME = 31,
    PK_LONGEST_VALUE_TEXT = 1023,
    PK_MODULE_KEY_BYTES = 1024,
    PK_ENTRIES_BEFORE_SITE = 40,
};

enum pk_value_kind {
    PK_VALUE_SIGNED,
    PK_VALUE_UNSIGNED,
    PK_VALUE_ADDRESS,
    PK_VALUE_FLOAT, /* this is stored in its own size, the others in 8 bytes */
    PK_VALUE_TEXT,
};

/* DWARF's numbers. The vector registers follow the 16 others directly. */
enum {
    PK_RAX = 0,
    PK_RDI = 5,
    PK_RSP = 7,
    PK_XMM0 = 16,
    PK_FLOAT_REGISTERS = 8,
    PK_NO_REGISTER = PK_XMM0 + PK_FLOAT_REGISTERS,
};

/* It is base + index * scale + offset, or else what is in memory there. */
struct pk_value {
    uint8_t kind;
    uint8_t size;
    uint8_t base;
    uint8_t index;
    uint8_t scale;
    bool is_in_memory;
    uint16_t is_in_module; /* the offset is an address of the file */
    int64_t offset;
};

enum pk_point_kind {
    PK_POINT_FUNCTION,
    PK_POINT_PROBE,
    PK_POINT_CATCH, /* these three end the calls that have been left */
    PK_POINT_LONGJMP,
    PK_POINT_THREAD_END,
    PK_POINT_THROW, /* these two start to leave them */
    PK_POINT_CANCEL,
    PK_POINT_LOADER, /* it acts on its caller's module, so it must not see a thunk */
};

/* Its addresses are the file's own. */
struct pk_point {
    uint64_t function;
    uint64_t size;
    uint64_t site;      /* of a probe; else the function's start */
    uint64_t semaphore; /* of a probe, or 0 */
    /* A bit for each byte around the site, from PK_ENTRIES_BEFORE_SITE before it, that a jump from
     * anywhere in the file may lead to. */
    uint64_t entries;
    uint8_t code[8]; /* at the site, to tell that it is the same build */
    uint8_t kind;
    uint8_t opcode;
    uint8_t value_count;
    bool has_result;
    struct pk_value values[PK_POINT_VALUES];
    struct pk_value result;
    char provider[64];
    /* TraceLogging's metadata, which has the name from its second byte on. */
    uint16_t start_size;
    uint16_t stop_size;
    char start[PK_LONGEST_POINT_NAME + 48 + PK_POINT_VALUES * (PK_LONGEST_VALUE_NAME + 2)];
    char stop[PK_LONGEST_POINT_NAME + 48];
};

struct pk_point_module {
    uint64_t key; /* 0 if the entry is free. It is stored last. */
    uint32_t first;
    uint32_t count;
};

struct pk_module_request {
    uint64_t key;
    char path[PATH_MAX];
};

struct pk_calls_shared {
    uint64_t key;
    struct pk_requests requests;
    struct pk_module_request asked[PK_REQUESTS];
    struct pk_point_module modules[PK_POINT_MODULES];
    struct pk_point points[PK_POINTS];
    /* The callers of all processes' thunks. A thunk that two need for different ones has none. */
    struct pk_thunk thunks[PK_THUNKS];
};

/* A file's start has its program headers and its build id, and is the same in memory. */
static inline uint64_t pk_module_key(const void *start)
{
    return pk_hash_bytes(0, start, PK_MODULE_KEY_BYTES) | 1;
}

/* The module's entry, or the free one that it would get. NULL if the table is full. */
static inline struct pk_point_module *pk_point_module_of(struct pk_calls_shared *shared,
                                                         uint64_t key)
{
    for (size_t i = 0; i < PK_POINT_MODULES; i++) {
        struct pk_point_module *module = &shared->modules[((key >> 1) + i) % PK_POINT_MODULES];
        uint64_t found = LOAD_ACQUIRE(&module->key);
        if (!found || found == key)
            return module;
    }
    return NULL;
}
