/* A record is checked once, by its size, and then read with no further checks. */
#include "trace/etl/record.h"

#include "base/macros.h"
#include "trace/etl/classes.h"

enum header_kind {
    HEADER_NONE,
    HEADER_KERNEL,
    HEADER_CLASSIC,
    HEADER_EVENT,
    HEADER_MESSAGE,
    HEADER_OPAQUE, /* only its size is known */
};

enum {
    SYSTEM_SIZE = 32,
    COMPACT_SIZE = 24,
    PERFINFO_SIZE = 16,
    CLASSIC_SIZE = 48,
    INSTANCE_SIZE = CLASSIC_SIZE + sizeof(struct windows_instance),
    SMALLEST_SIZE = 8,
    TYPE_MESSAGE = 15,
    MARKER_HEADER = 0xc0,
    MARKER_MESSAGE = 0x90,
    CHANNEL_TRACELOGGING = 11,
};

/* In a kernel header's version: hardware counters, of 8 bytes each, come before the payload. */
enum {
    VERSION_COUNTERS = 0x700,
    VERSION_PEBS_INDEX = 0x8000
};

/* The parts that follow a message's first 8 bytes, in this order. */
enum {
    MESSAGE_SEQUENCE = 0x1,
    MESSAGE_GUID = 0x2,
    MESSAGE_COMPONENT = 0x4, /* in place of the GUID */
    MESSAGE_TIME = 0x8 | 0x10,
    MESSAGE_THREAD = 0x20,
    MESSAGE_32_BIT = 0x40,
    MESSAGE_64_BIT = 0x80,
};

enum item_type {
    ITEM_RELATED_ACTIVITY = 1,
    ITEM_SID = 2,
    ITEM_INSTANCE = 4,
    ITEM_STACK_32 = 5,
    ITEM_STACK_64 = 6,
    ITEM_METADATA = 11,
    ITEM_TRAITS = 12,
    ITEM_STACK_KEY_32 = 17,
    ITEM_STACK_KEY_64 = 18,
};

static const struct header_type {
    uint8_t kind;
    uint8_t size;
    uint8_t time_at; /* 0 if it has none */
    uint8_t pointer_size;
} header_types[256] = {
    [1] = {HEADER_KERNEL, SYSTEM_SIZE, 16, 4},
    [2] = {HEADER_KERNEL, SYSTEM_SIZE, 16, 8},
    [3] = {HEADER_KERNEL, COMPACT_SIZE, 16, 4},
    [4] = {HEADER_KERNEL, COMPACT_SIZE, 16, 8},
    [10] = {HEADER_CLASSIC, CLASSIC_SIZE, 16, 4},
    [11] = {HEADER_CLASSIC, INSTANCE_SIZE, 16, 4},
    [12 ... 14] = {HEADER_OPAQUE, 4, 0, 8},
    [TYPE_MESSAGE] = {HEADER_MESSAGE, SMALLEST_SIZE, 0, 8},
    [16] = {HEADER_KERNEL, PERFINFO_SIZE, 8, 4},
    [17] = {HEADER_KERNEL, PERFINFO_SIZE, 8, 8},
    [18] = {HEADER_EVENT, 80, 16, 4},
    [19] = {HEADER_EVENT, 80, 16, 8},
    [20] = {HEADER_CLASSIC, CLASSIC_SIZE, 16, 8},
    [21] = {HEADER_CLASSIC, INSTANCE_SIZE, 16, 8},
};

static inline uint8_t type_number(const uint8_t *at)
{
    return at[3] == MARKER_MESSAGE ? TYPE_MESSAGE : at[2];
}

static inline size_t message_id_at(const uint8_t *at)
{
    return SMALLEST_SIZE + (at[6] & MESSAGE_SEQUENCE ? 4 : 0);
}

/* The header type with the size and time that this record's own flags give it. */
static inline struct header_type header_of(const uint8_t *at)
{
    struct header_type header = header_types[type_number(at)];
    if (header.kind == HEADER_KERNEL) {
        unsigned version = load_u16(at);
        header.size += 8 * (((version & VERSION_COUNTERS) >> 8) + !!(version & VERSION_PEBS_INDEX));
    } else if (UNLIKELY(header.kind == HEADER_MESSAGE)) {
        uint8_t flags = at[6];
        size_t size = message_id_at(at) + (flags & MESSAGE_COMPONENT ? 4
                                           : flags & MESSAGE_GUID    ? 16
                                                                     : 0);
        header.time_at = flags & MESSAGE_TIME ? (uint8_t)size : 0;
        header.size = (uint8_t)(size + (header.time_at ? 8 : 0) + (flags & MESSAGE_THREAD ? 8 : 0));
        header.pointer_size = flags & MESSAGE_32_BIT ? 4 : 8;
    }
    return header;
}

static inline size_t stored_size(const uint8_t *at, struct header_type header)
{
    return load_u16(at + (header.kind == HEADER_KERNEL ? 4 : 0));
}

/* 0 if no whole record is here. */
static inline size_t record_size(const uint8_t *at, size_t left, struct header_type *header)
{
    if (left < SMALLEST_SIZE)
        return 0;
    *header = header_of(at);
    size_t size = stored_size(at, *header);
    return header->kind && at[3] & 0x80 && size >= header->size && size <= left ? size : 0;
}

static inline size_t aligned(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

bool record_is_likely(const uint8_t *at, size_t left)
{
    struct header_type header;
    return record_size(at, left, &header) && header.kind != HEADER_OPAQUE &&
           (at[3] == MARKER_HEADER ||
            (at[3] == MARKER_MESSAGE && (!at[2] || at[2] == TYPE_MESSAGE)));
}

static bool is_end(struct bytes content, size_t at)
{
    return at + 4 > content.size || load_u32(content.data + at) == UINT32_MAX;
}

static inline bool is_possible(const struct record_walk *walk, int64_t time)
{
    return time >= walk->earliest && time <= walk->latest;
}

/* In the midst of damage, a record needs a possible time and a likely successor. */
static bool is_convincing(const struct record_walk *walk, size_t start)
{
    const uint8_t *at = walk->content.data + start;
    if (!record_is_likely(at, walk->content.size - start))
        return false;
    struct header_type header = header_of(at);
    size_t next = start + aligned(stored_size(at, header));
    return header.time_at && is_possible(walk, (int64_t)load_u64(at + header.time_at)) &&
           (is_end(walk->content, next) ||
            record_is_likely(walk->content.data + next, walk->content.size - next));
}

static void note_damage(struct record_walk *walk, const char *damage, size_t at)
{
    if (walk->damage)
        return;
    walk->damage = damage;
    walk->damage_at = at;
}

/* No record is at `next`. Moves it to one, if there is another. */
static NOINLINE bool recover(struct record_walk *walk)
{
    struct bytes content = walk->content;
    size_t failed = walk->next;
    walk->next = content.size;
    if (is_end(content, failed)) {
        size_t at = failed;
        while (at < content.size && (content.data[at] == 0xff || !content.data[at]))
            at++;
        if (at < content.size)
            note_damage(walk, "the records end early", failed);
        return false;
    }
    note_damage(walk, "no record starts here", failed);
    /* The last record's size may have been false, and have covered others. */
    size_t from = MAX(walk->start + SMALLEST_SIZE, walk->searched);
    walk->searched = failed;
    for (size_t at = from; at < content.size; at += 8) {
        if (is_convincing(walk, at)) {
            walk->next = at;
            return true;
        }
    }
    return false;
}

bool record_walk_next(struct record_walk *walk)
{
    struct header_type header;
    size_t size;
    while (UNLIKELY(!(size = record_size(walk->content.data + walk->next,
                                         walk->content.size - walk->next, &header)))) {
        if (!recover(walk))
            return false;
    }
    walk->start = walk->next;
    walk->next = MIN(walk->start + aligned(size), walk->content.size);
    int64_t time = (int64_t)load_u64(walk->content.data + walk->start + header.time_at);
    if (LIKELY(header.time_at && is_possible(walk, time)))
        walk->time = time;
    else if (header.time_at && time)
        note_damage(walk, "a record's time is impossible, so it takes the one before", walk->start);
    return true;
}

static void read_thread(const uint8_t *at, struct windows_record *out)
{
    out->tid = load_u32(at);
    out->pid = load_u32(at + 4);
}

static void read_cpu_time(const uint8_t *at, struct windows_record *out)
{
    out->kernel_time = load_u32(at);
    out->user_time = load_u32(at + 4);
}

static void read_kernel(const uint8_t *at, struct record *out)
{
    size_t size = header_types[at[2]].size;
    out->identity.guid = *kernel_group_guid(at[7]);
    out->identity.descriptor =
        (struct pikes_descriptor){.version = at[0], .opcode = at[6], .task = at[7]};
    out->header.flags = RECORD_CLASSIC | (size == SYSTEM_SIZE ? 0 : RECORD_NO_CPU_TIME);
    if (size >= COMPACT_SIZE)
        read_thread(at + 8, &out->header);
    if (size == SYSTEM_SIZE)
        read_cpu_time(at + 24, &out->header);
}

static void read_classic(const uint8_t *at, struct record *out)
{
    memcpy(&out->identity.guid, at + 24, sizeof out->identity.guid);
    out->identity.descriptor =
        (struct pikes_descriptor){.opcode = at[4], .level = at[5], .version = at[6]};
    out->header.flags = RECORD_CLASSIC;
    read_thread(at + 8, &out->header);
    read_cpu_time(at + 40, &out->header);
    if (header_types[at[2]].size == INSTANCE_SIZE)
        out->header.instance = (const struct windows_instance *)(at + CLASSIC_SIZE);
}

static void read_message(const uint8_t *at, struct record *out)
{
    uint8_t flags = at[6];
    if (flags & (MESSAGE_COMPONENT | MESSAGE_GUID))
        memcpy(&out->identity.guid, at + message_id_at(at), flags & MESSAGE_COMPONENT ? 4 : 16);
    out->identity.descriptor.id = load_u16(at + 4);
    if (!(flags & (MESSAGE_32_BIT | MESSAGE_64_BIT)))
        out->identity.message_flags = MESSAGE_OF_UNKNOWN_WIDTH;
    if (flags & MESSAGE_SEQUENCE) {
        out->identity.message_flags |= MESSAGE_HAS_SEQUENCE;
        out->sequence = load_u32(at + SMALLEST_SIZE);
    }
    out->header.flags = RECORD_MESSAGE | RECORD_NO_CPU_TIME;
    if (flags & MESSAGE_THREAD)
        read_thread(out->payload.data - 8, &out->header);
}

static void read_stack_item(enum item_type type, struct bytes data, struct record_stack *out)
{
    out->pointer_size = type == ITEM_STACK_32 || type == ITEM_STACK_KEY_32 ? 4 : 8;
    if (data.size < 8U + out->pointer_size)
        return;
    out->match = load_u64(data.data);
    if (type == ITEM_STACK_32 || type == ITEM_STACK_64)
        out->frames = bytes_of(data.data + 8, data.size - 8);
    else
        memcpy(&out->key, data.data + 8, out->pointer_size);
}

static void read_item(enum item_type type, struct bytes data, struct record *out)
{
    /* Metadata and traits start with their own size. */
    size_t inner = data.size < 2 ? 0 : MIN(load_u16(data.data), data.size);
    switch (type) {
    case ITEM_RELATED_ACTIVITY:
        if (data.size >= sizeof *out->related_activity)
            out->related_activity = (const struct pikes_guid *)data.data;
        break;
    case ITEM_SID:
        if (data.size >= 8 && data.size == 8 + 4U * data.data[1])
            out->header.user = data;
        break;
    case ITEM_INSTANCE:
        if (data.size >= sizeof *out->header.instance)
            out->header.instance = (const struct windows_instance *)data.data;
        break;
    case ITEM_METADATA:
        out->identity.form = EVENT_FORM_TRACELOGGING;
        if (inner > 2)
            out->metadata = bytes_of(data.data + 2, inner - 2);
        break;
    case ITEM_TRAITS:
        if (inner > 2)
            out->provider_name =
                bytes_of(data.data + 2, strnlen((const char *)data.data + 2, inner - 2));
        break;
    case ITEM_STACK_32:
    case ITEM_STACK_64:
    case ITEM_STACK_KEY_32:
    case ITEM_STACK_KEY_64:
        read_stack_item(type, data, &out->stack);
        break;
    }
}

static void read_items(struct record *out)
{
    struct bytes *rest = &out->payload;
    const uint8_t *first = rest->data;
    for (bool has_more = true; has_more;) {
        const uint8_t *item = rest->data;
        size_t size = rest->size < 8 ? 0 : load_u16(item + 6);
        out->has_broken_items = 8 + size > rest->size;
        if (out->has_broken_items)
            break;
        read_item(load_u16(item + 2), bytes_of(item + 8, size), out);
        has_more = item[4] & 1;
        size = MIN(aligned(MAX(8 + size, load_u16(item))), rest->size);
        *rest = bytes_of(item + size, rest->size - size);
    }
    out->header.extended = bytes_of(first, (size_t)(rest->data - first));
}

/* A name and its NUL follow the size, and for metadata a tag. 0 if no such block starts here. */
static size_t block_size(struct bytes bytes, size_t name_at)
{
    size_t size = bytes.size < 2 ? 0 : load_u16(bytes.data);
    bool fits = size > name_at && size <= bytes.size;
    return fits && memchr(bytes.data + name_at, 0, size - name_at) ? size : 0;
}

/* Before Windows 10, TraceLogging's traits and metadata were written as the start of the payload.
 */
static NOINLINE void read_inline_items(struct record *out)
{
    struct bytes all = out->payload;
    size_t traits = block_size(all, 2);
    struct bytes rest = bytes_of(all.data + traits, all.size - traits);
    size_t metadata = traits ? block_size(rest, 3) : 0;
    if (!metadata)
        return;
    read_item(ITEM_TRAITS, all, out);
    read_item(ITEM_METADATA, rest, out);
    out->payload = bytes_of(rest.data + metadata, rest.size - metadata);
}

static void read_event(const uint8_t *at, struct record *out)
{
    memcpy(&out->identity.guid, at + 24, sizeof out->identity.guid);
    memcpy(&out->identity.descriptor, at + 40, sizeof out->identity.descriptor);
    uint16_t flags = out->header.flags = load_u16(at + 4);
    out->header.properties = load_u16(at + 6);
    read_thread(at + 8, &out->header);
    read_cpu_time(at + 56, &out->header);
    if (load_u64(at + 64) | load_u64(at + 72))
        out->activity = (const struct pikes_guid *)(at + 64);
    if (flags & (RECORD_32_BIT | RECORD_64_BIT))
        out->identity.pointer_size = flags & RECORD_32_BIT ? 4 : 8;
    out->identity.string_only = !!(flags & RECORD_STRING_ONLY);
    if (flags & RECORD_EXTENDED)
        read_items(out);
    if (out->identity.descriptor.channel == CHANNEL_TRACELOGGING &&
        out->identity.form != EVENT_FORM_TRACELOGGING)
        read_inline_items(out);
}

/* In parts, because compilers clear the whole with an instruction that is slow to start. */
static inline void clear(struct record *out)
{
    out->identity = (struct record_identity){0};
    out->header = (struct windows_record){.pid = UNKNOWN_ID, .tid = UNKNOWN_ID};
    out->metadata = out->provider_name = (struct bytes){0};
    out->stack = (struct record_stack){0};
    out->activity = out->related_activity = NULL;
    out->has_broken_items = false;
}

void record_read(const uint8_t *at, int64_t time, struct record *out)
{
    struct header_type header = header_of(at);
    struct record_identity *identity = &out->identity;
    clear(out);
    identity->pointer_size = header.pointer_size;
    out->header.raw_time = time;
    out->header.header_type = type_number(at);
    out->payload = bytes_of(at + header.size, stored_size(at, header) - header.size);
    if (header.kind == HEADER_KERNEL)
        read_kernel(at, out);
    else if (header.kind == HEADER_EVENT)
        read_event(at, out);
    else if (header.kind == HEADER_CLASSIC)
        read_classic(at, out);
    else if (header.kind == HEADER_MESSAGE)
        read_message(at, out);
    else
        identity->descriptor.id = at[2];

    out->header.flags |= identity->pointer_size == 4 ? RECORD_32_BIT : RECORD_64_BIT;
    if (out->header.flags & RECORD_MESSAGE) {
        identity->form = EVENT_FORM_WPP;
    } else if (out->header.flags & RECORD_CLASSIC) {
        identity->form = EVENT_FORM_CLASSIC;
        identity->descriptor.id = identity->descriptor.opcode;
    }
}
