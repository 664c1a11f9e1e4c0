/*
 * What a provider's events mean. Manifests, compiled schemas and TraceLogging metadata all become
 * this model. It lives in an arena and does not change once built. Optional strings are NULL.
 *
 * Every source guarantees what the comments here say, whatever its input was. It does not
 * guarantee that text is UTF-8, that names differ, or that an array's items take any bytes.
 */
#pragma once

#include <pikes/types.h>

#include <stdbool.h>

/* How a field is laid out. The numbers are TDH's, and are stored in traces. */
enum in_type {
    IN_NULL = 0,
    IN_WIDE_STRING = 1,
    IN_STRING = 2,
    IN_INT8 = 3,
    IN_UINT8 = 4,
    IN_INT16 = 5,
    IN_UINT16 = 6,
    IN_INT32 = 7,
    IN_UINT32 = 8,
    IN_INT64 = 9,
    IN_UINT64 = 10,
    IN_FLOAT = 11,
    IN_DOUBLE = 12,
    IN_BOOLEAN = 13, /* 4 bytes */
    IN_BINARY = 14,
    IN_GUID = 15,
    IN_POINTER = 16,
    IN_FILETIME = 17,
    IN_SYSTEMTIME = 18,
    IN_SID = 19,
    IN_HEX32 = 20,
    IN_HEX64 = 21,
    IN_COUNTED_WIDE_STRING = 22, /* counted types start with their size in bytes, in 16 bits */
    IN_COUNTED_STRING = 23,
    IN_STRUCT = 24,
    IN_COUNTED_BINARY = 25,
    /* WBEM's, for kernel and classic events. No manifest has these. */
    IN_REVERSED_WIDE_STRING = 302, /* counted, with the size in big-endian order */
    IN_REVERSED_STRING = 303,
    IN_SIZE = 308,     /* a number as wide as a pointer */
    IN_HEX_DUMP = 309, /* bytes after their size in 32 bits */
    IN_WBEM_SID = 310, /* two pointers and a SID, or four zero bytes for none */
};

/* How a field is shown. The numbers are TDH's, and are stored in traces. */
enum out_type {
    OUT_DEFAULT = 0,
    OUT_STRING = 1,
    OUT_DATETIME = 2,
    OUT_INT8 = 3,
    OUT_UINT8 = 4,
    OUT_INT16 = 5,
    OUT_UINT16 = 6,
    OUT_INT32 = 7,
    OUT_UINT32 = 8,
    OUT_INT64 = 9,
    OUT_UINT64 = 10,
    OUT_FLOAT = 11,
    OUT_DOUBLE = 12,
    OUT_BOOLEAN = 13,
    OUT_GUID = 14,
    OUT_HEX_BINARY = 15,
    OUT_HEX8 = 16,
    OUT_HEX16 = 17,
    OUT_HEX32 = 18,
    OUT_HEX64 = 19,
    OUT_PID = 20,
    OUT_TID = 21,
    OUT_PORT = 22,
    OUT_IPV4 = 23,
    OUT_IPV6 = 24,
    OUT_SOCKET_ADDRESS = 25,
    OUT_CIM_DATETIME = 26,
    OUT_ETW_TIME = 27,
    OUT_XML = 28,
    OUT_ERROR_CODE = 29,
    OUT_WIN32_ERROR = 30,
    OUT_NTSTATUS = 31,
    OUT_HRESULT = 32,
    OUT_DATETIME_INVARIANT = 33,
    OUT_JSON = 34,
    OUT_UTF8 = 35,
    OUT_PKCS7 = 36,
    OUT_CODE_POINTER = 37,
    OUT_DATETIME_UTC = 38,
};

enum {
    SCHEMA_MAX_DEPTH = 16,       /* field lists inside one another, counting the template's own */
    SCHEMA_MAX_EXTENT = 65535,   /* the largest fixed count or length */
    SCHEMA_OTHER_VERSIONS = 255, /* a classic event of this version stands for those not listed */
};

/* Where a field's count or length comes from. */
enum extent_kind {
    EXTENT_NONE,
    EXTENT_FIXED,     /* `value` is the number */
    EXTENT_SIBLING,   /* `value` indexes an earlier integer field of the same list */
    EXTENT_TOP_LEVEL, /* in a struct: `value` indexes an earlier integer field of the template */
    EXTENT_PREFIXED,  /* 16 bits in the payload, just before the data */
    EXTENT_REST,      /* a count of fixed-size items: as many as the payload still holds */
};

struct schema_extent {
    enum extent_kind kind;
    uint32_t value;
};

/* A named number: a level, task, opcode, keyword or map entry. */
struct schema_name {
    const char *name; /* NULL for a map entry */
    const char *symbol;
    const char *message; /* the text to show, with references resolved; a map entry has one */
    uint64_t value;
    uint32_t task;          /* an opcode that belongs to one task: that task's value; else 0 */
    struct pikes_guid guid; /* a task's eventGUID, or zeros */
    uint32_t line;          /* in the manifest, or 0 */
};

struct schema_names {
    const struct schema_name *items;
    size_t count;
};

struct schema_map {
    const char *name;
    const char *symbol;
    bool is_bits;
    struct schema_names entries;
    uint32_t line;
};

struct schema_fields {
    const struct schema_field *items;
    size_t count;
};

struct schema_field {
    const char *name;
    enum in_type in;
    enum out_type out;
    struct schema_extent count;   /* anything but EXTENT_NONE makes it an array */
    struct schema_extent length;  /* characters of a string, bytes of IN_BINARY; else ignored */
    const struct schema_map *map; /* only on an integer */
    struct schema_fields members; /* of IN_STRUCT */
    uint32_t line;
    bool optional; /* a payload that ends just before this top-level field still fits */
};

struct schema_template {
    const char *name;
    struct schema_fields fields;
    const char *user_data; /* the XML inside <UserData>, with its %1 insertions */
    uint32_t line;
};

enum channel_type {
    CHANNEL_ADMIN,
    CHANNEL_OPERATIONAL,
    CHANNEL_ANALYTIC,
    CHANNEL_DEBUG
};

struct schema_channel {
    const char *name;
    const char *id; /* chid */
    const char *symbol;
    const char *message;
    enum channel_type type;
    uint8_t value;
    uint64_t keyword; /* the bit that it adds to its events, or 0 */
    bool imported;
    bool enabled;                 /* as the manifest says */
    uint64_t max_size;            /* bytes, or 0 if the manifest does not say */
    bool retention;               /* a full log keeps its oldest events */
    bool auto_backup;             /* a full log is set aside and a new one begun */
    uint8_t publishing_level;     /* 0 lets every level through */
    uint64_t publishing_keywords; /* 0 lets every keyword through */
    uint32_t line;
};

struct schema_event {
    struct pikes_descriptor descriptor;
    const char *name;                       /* what users see and filter on; never NULL */
    const char *symbol;                     /* the C name: the manifest's, or the one mc makes up */
    const char *message;                    /* with its %1 insertions */
    const struct schema_template *template; /* NULL if it has no fields */
    const struct schema_channel *channel;
    const char *declared_name; /* the manifest's name attribute */
    const char *attributes;    /* "KEY=value;KEY=value" */
    bool not_logged;
    uint32_t line;
};

struct schema_provider {
    const char *name;
    const char *symbol;
    const char *message;
    struct pikes_guid guid;
    struct pikes_guid control_guid; /* zeros unless the manifest gives one */
    struct pikes_guid group_guid;   /* likewise */
    /* The provider's own; the predefined win: ones are not listed. */
    struct schema_names levels, tasks, opcodes, keywords, filters;
    const struct schema_channel *channels;
    size_t channel_count;
    const struct schema_map *maps;
    size_t map_count;
    const struct schema_template *templates;
    size_t template_count;
    const struct schema_event *events; /* in the manifest's order */
    size_t event_count;
    const struct schema_event *listed; /* events of which only the message is known */
    size_t listed_count;
    uint32_t line;
};

/* NULL if the provider has no such event. */
const struct schema_event *schema_find_event(const struct schema_provider *provider, uint16_t id,
                                             uint8_t version);

/* Whether their fields have the same types, counts and lengths, in the same order. */
bool schema_events_lie_alike(const struct schema_event *a, const struct schema_event *b);

/* The bytes that one value takes, or 0 if that depends on the value. */
static inline size_t in_type_size(enum in_type type, size_t pointer_size)
{
    static const uint8_t sizes[] = {
        [IN_INT8] = 1,  [IN_UINT8] = 1,  [IN_INT16] = 2,    [IN_UINT16] = 2,
        [IN_INT32] = 4, [IN_UINT32] = 4, [IN_INT64] = 8,    [IN_UINT64] = 8,
        [IN_FLOAT] = 4, [IN_DOUBLE] = 8, [IN_BOOLEAN] = 4,  [IN_GUID] = 16,
        [IN_HEX32] = 4, [IN_HEX64] = 8,  [IN_FILETIME] = 8, [IN_SYSTEMTIME] = 16,
    };
    if (type == IN_POINTER || type == IN_SIZE)
        return pointer_size;
    return (size_t)type < sizeof sizes ? sizes[type] : 0;
}

bool in_type_is_integer(enum in_type type);
/* Whether the field's value may be another field's count or length. */
bool schema_field_gives_extent(const struct schema_field *field);
