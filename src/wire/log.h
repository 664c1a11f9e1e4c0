/*
 * A channel's log: a folder of numbered segments that any process appends to with one system call
 * and no lock. Every file in it is a run of records. docs/reference/log-format.md gives the layout.
 */
#pragma once

#include "base/bytes.h"

#include <pikes/types.h>

#define PK_LOG_MAGIC "\x89PKL"
#define PK_LOG_SEGMENT ".log"
#define PK_LOG_SCHEMA ".schema"
#define PK_LOG_TALLY ".tally"

#define PK_LOG_LEAST_SIZE (UINT64_C(64) << 10)
#define PK_LOG_USUAL_SIZE (UINT64_C(20) << 20)
#define PK_LOG_MOST_SIZE (UINT64_C(4) << 30)

enum {
    PK_LOG_VERSION = 1,
    PK_LOG_NAME_SIZE = 32,       /* of a file in the folder */
    PK_LOG_MAX_ENTRY = 132 << 10 /* a payload, as much metadata, and the rest */
};

enum pk_log_kind {
    PK_LOG_KIND_ENTRY = 1,
    PK_LOG_KIND_SCHEMA = 2,
    PK_LOG_KIND_LOST = 3,  /* counts to add */
    PK_LOG_KIND_TALLY = 4, /* the counts of all the segments that are gone */
    PK_LOG_KIND_SEAL = 5,  /* what follows in this segment is written again in a later one */
};

struct pk_log_header {
    char magic[4];
    uint32_t checksum; /* of all that follows it in the record */
    uint32_t size;     /* with this header */
    uint16_t version;
    uint16_t kind;
};

/* The provider's name with its NUL, the metadata and the payload follow. */
struct pk_log_entry {
    struct pk_log_header header;
    int64_t time;
    uint64_t schema_id;
    struct pikes_guid provider;
    struct pikes_descriptor descriptor;
    struct pikes_guid activities[2];
    uint32_t pid;
    uint32_t tid;
    uint16_t cpu;
    uint16_t metadata_size;
    uint8_t pointer_size;
    uint8_t wchar_size;
    uint8_t activity_count;
    uint8_t flags;
    char process_name[32];
    char thread_name[16];
};

enum pk_log_fate {
    PK_LOG_OVERWRITTEN,
    PK_LOG_CLEARED,
    PK_LOG_TOO_LARGE,
    PK_LOG_NOT_SAVED,
    PK_LOG_FATES
};

struct pk_log_counts {
    struct pk_log_header header;
    uint64_t of[PK_LOG_FATES];
};

_Static_assert(sizeof(struct pk_log_entry) == 160 && sizeof(struct pk_log_counts) == 48,
               "the stored layout");

/* 32-bit FNV-1a. */
static inline uint32_t pk_log_checksum(const uint8_t *record, size_t size)
{
    uint32_t hash = 2166136261u;
    for (size_t i = offsetof(struct pk_log_header, size); i < size; i++)
        hash = (hash ^ record[i]) * 16777619u;
    return hash;
}

/* Fills in the header of a record whose body is complete. */
static inline struct bytes pk_log_finish(void *record, enum pk_log_kind kind, size_t size)
{
    struct pk_log_header *header = record;
    *header = (struct pk_log_header){{0}, 0, (uint32_t)size, PK_LOG_VERSION, kind};
    memcpy(header->magic, PK_LOG_MAGIC, sizeof header->magic);
    header->checksum = pk_log_checksum(record, size);
    return bytes_of(record, size);
}

/* Walks the records in a piece of a file. */
struct pk_log_scan {
    struct bytes window;
    bool has_more;  /* the file goes on, and the window can hold any record that matters */
    size_t at;      /* where to look next */
    size_t checked; /* bytes that failed their checksum, which bounds the work on a hostile file */
};

/* The next whole record, passing over anything else; NULL at the end of the window. */
static inline const uint8_t *pk_log_next(struct pk_log_scan *scan, struct pk_log_header *header)
{
    size_t size = scan->window.size;
    for (; size - scan->at >= sizeof *header && scan->checked / 64 <= size; scan->at++) {
        const uint8_t *record = scan->window.data + scan->at;
        memcpy(header, record, sizeof *header);
        if (memcmp(header->magic, PK_LOG_MAGIC, sizeof header->magic) != 0 ||
            header->size < sizeof *header || header->size > size)
            continue;
        if (header->size > size - scan->at) {
            if (scan->has_more)
                return NULL;
        } else if (pk_log_checksum(record, header->size) == header->checksum) {
            scan->at += header->size;
            return record;
        } else {
            scan->checked += header->size;
        }
    }
    if (scan->checked / 64 > size)
        scan->at = size;
    return NULL;
}

static inline char *pk_put_hex(char *to, uint64_t value, unsigned digits)
{
    while (digits--)
        *to++ = "0123456789abcdef"[(value >> 4 * digits) & 15];
    return to;
}

/* 16 hex digits and the extension. Returns `name`. */
static inline char *pk_log_name(uint64_t number, const char *extension, char name[PK_LOG_NAME_SIZE])
{
    stpcpy(pk_put_hex(name, number, 16), extension);
    return name;
}

/* 0 if it is not such a name. */
static inline uint64_t pk_log_number(const char *name, const char *extension)
{
    if (strspn(name, "0123456789abcdef") != 16 || strcmp(name + 16, extension) != 0)
        return 0;
    uint64_t number = 0;
    for (size_t i = 0; i < 16; i++)
        number = number << 4 | (uint64_t)(name[i] <= '9' ? name[i] - '0' : name[i] - 'a' + 10);
    return number;
}
