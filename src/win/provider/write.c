/* The EventWrite functions, and the checks that go before them. None takes a lock. */
#include "runtime/write.h"
#include "base/bytes.h"
#include "base/macros.h"
#include "win/provider/registration.h"

#include <pikes/provider.h>
#include <pikes/win/mcgen.h>

#include <stdatomic.h>

/*
 * Gives EventWrite the lasting struct pikes_event that the short path of writing needs. A table
 * whose entries are written once. Two providers that share a key and a descriptor share an entry,
 * which costs time but is safe: a route is only ever current for one registration.
 */
enum {
    TABLE_BITS = 12,
    MOST_PROBES = 8
};

enum entry_state {
    EMPTY,
    FILLING,
    READY
};

static struct entry {
    /* READY is stored with release after the rest; it pairs with the acquire below. */
    _Alignas(64) _Atomic uint32_t state;
    uint32_t provider_key;
    struct pikes_event event;
} table[1 << TABLE_BITS];

/* NULL if there is no room for it. Takes no lock. */
static struct pikes_event *pk_etw_known_event(uint32_t provider_key,
                                              const struct pikes_descriptor *descriptor)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = (load_u64(descriptor) + descriptor->keywords + provider_key) * golden_ratio;
    for (size_t i = 0; i < MOST_PROBES; i++) {
        struct entry *entry = &table[((hash >> (64 - TABLE_BITS)) + i) % (1 << TABLE_BITS)];
        uint32_t state = atomic_load_explicit(&entry->state, memory_order_acquire);
        if (state == EMPTY && atomic_compare_exchange_strong(&entry->state, &state, FILLING)) {
            entry->provider_key = provider_key;
            entry->event.descriptor = *descriptor;
            atomic_store_explicit(&entry->state, READY, memory_order_release);
            return &entry->event;
        }
        if (state == READY && entry->provider_key == provider_key &&
            memcmp(&entry->event.descriptor, descriptor, sizeof *descriptor) == 0)
            return &entry->event;
    }
    return NULL;
}

_Static_assert(sizeof(EVENT_DESCRIPTOR) == sizeof(struct pikes_descriptor), "one layout");
_Static_assert(sizeof(GUID) == sizeof(struct pikes_guid), "one layout");

struct event_data {
    const EVENT_DATA_DESCRIPTOR *items;
    size_t count;
    bool typed;
    size_t size;        /* of the payload */
    const void *origin; /* where the program made its call */
};

static const unsigned char *address_of(const EVENT_DATA_DESCRIPTOR *item)
{
    return (const unsigned char *)(uintptr_t)item->Ptr;
}

static bool is_payload(const struct event_data *data, size_t index)
{
    return !data->typed || data->items[index].Type == EVENT_DATA_DESCRIPTOR_TYPE_NONE;
}

/* Adds up the payload, and gives the event its metadata if it has any. False if it is malformed. */
static bool measure(struct event_data *data, struct pikes_event *event)
{
    const size_t size_prefix = sizeof(uint16_t);
    for (size_t i = 0; i < data->count; i++) {
        const EVENT_DATA_DESCRIPTOR *item = &data->items[i];
        if (item->Size && !item->Ptr)
            return false;
        if (is_payload(data, i)) {
            data->size += item->Size;
        } else if (item->Type == EVENT_DATA_DESCRIPTOR_TYPE_EVENT_METADATA && item->Size) {
            if (event->metadata || item->Size <= size_prefix || item->Size > UINT16_MAX)
                return false;
            event->metadata = address_of(item) + size_prefix;
            event->metadata_size = item->Size - size_prefix;
        }
    }
    return true;
}

/* Most fields are 32-bit numbers, which are not worth a call to memcpy. */
static unsigned char *put_item(unsigned char *to, const EVENT_DATA_DESCRIPTOR *item)
{
    return item->Size == sizeof(uint32_t) ? pikes_put(to, address_of(item), sizeof(uint32_t))
                                          : pikes_put(to, address_of(item), item->Size);
}

static ALWAYS_INLINE ULONG write_data(const struct pikes_provider *provider,
                                      struct pikes_event *event, const struct event_data *data,
                                      const GUID *activity, const GUID *related)
{
    struct pikes_write write;
    unsigned char *to =
        pk_write_begin_for(&write, provider, event, data->size, (const struct pikes_guid *)activity,
                           (const struct pikes_guid *)related, data->origin);
    for (; to; to = pikes_write_next(&write))
        for (size_t i = 0; i < data->count; i++)
            if (is_payload(data, i))
                to = put_item(to, &data->items[i]);
    return pikes_mc_result(&write);
}

static ULONG write_event(REGHANDLE handle, const EVENT_DESCRIPTOR *descriptor, const GUID *activity,
                         const GUID *related, size_t count, const EVENT_DATA_DESCRIPTOR *items,
                         const void *origin)
{
    struct pk_etw_registration *registration = pk_etw_find(handle);
    if (!registration)
        return ERROR_INVALID_HANDLE;
    if (!descriptor || count > MAX_EVENT_DATA_DESCRIPTORS || (count && !items))
        return ERROR_INVALID_PARAMETER;
    const struct pikes_provider *provider = pk_etw_provider(registration);
    if (!pikes_gate_open(provider, descriptor->Level, descriptor->Keyword))
        return ERROR_SUCCESS;

    struct pikes_event event = {0};
    memcpy(&event.descriptor, descriptor, sizeof event.descriptor);
    struct event_data data = {items, count, registration->typed_descriptors, 0, origin};
    if (!measure(&data, &event))
        return ERROR_INVALID_PARAMETER;
    /* Metadata belongs to the caller and may change, so an event that has it cannot be kept. */
    struct pikes_event *known =
        event.metadata ? NULL : pk_etw_known_event(registration->guid.Data1, &event.descriptor);
    return write_data(provider, known ? known : &event, &data, activity, related);
}

ULONG EventWrite(REGHANDLE RegHandle, PCEVENT_DESCRIPTOR EventDescriptor, ULONG UserDataCount,
                 PEVENT_DATA_DESCRIPTOR UserData)
{
    return write_event(RegHandle, EventDescriptor, NULL, NULL, UserDataCount, UserData,
                       __builtin_return_address(0));
}

ULONG EventWriteTransfer(REGHANDLE RegHandle, PCEVENT_DESCRIPTOR EventDescriptor,
                         LPCGUID ActivityId, LPCGUID RelatedActivityId, ULONG UserDataCount,
                         PEVENT_DATA_DESCRIPTOR UserData)
{
    return write_event(RegHandle, EventDescriptor, ActivityId, RelatedActivityId, UserDataCount,
                       UserData, __builtin_return_address(0));
}

ULONG EventWriteEx(REGHANDLE RegHandle, PCEVENT_DESCRIPTOR EventDescriptor, ULONG64 Filter,
                   ULONG Flags, LPCGUID ActivityId, LPCGUID RelatedActivityId, ULONG UserDataCount,
                   PEVENT_DATA_DESCRIPTOR UserData)
{
    /* Filter's bits name sessions that sent filter data to the callback, and none does. */
    (void)Filter;
    (void)Flags;
    return write_event(RegHandle, EventDescriptor, ActivityId, RelatedActivityId, UserDataCount,
                       UserData, __builtin_return_address(0));
}

/* Counts the terminator too, and stops just past the largest payload. */
static ULONG wide_string_size(const void *text, size_t wchar_size)
{
    if (wchar_size != sizeof(uint16_t))
        return (wcsnlen(text, PIKES_MAX_PAYLOAD / sizeof(wchar_t)) + 1) * sizeof(wchar_t);
    const uint16_t *units = text;
    size_t length = 0;
    while (length < PIKES_MAX_PAYLOAD / sizeof *units && units[length])
        length++;
    return (length + 1) * sizeof *units;
}

ULONG EventWriteString(REGHANDLE RegHandle, UCHAR Level, ULONGLONG Keyword, PCWSTR String)
{
    /* No tags, the event's name, and one field of type 1: a wide string. */
    static const char metadata[] = "\0String\0Message\0\1";

    struct pk_etw_registration *registration = pk_etw_find(RegHandle);
    if (!registration)
        return ERROR_INVALID_HANDLE;
    if (!String)
        return ERROR_INVALID_PARAMETER;
    const struct pikes_provider *provider = pk_etw_provider(registration);
    if (!pikes_gate_open(provider, Level, Keyword))
        return ERROR_SUCCESS;

    struct pikes_event event = {
        .descriptor = {.level = Level, .keywords = Keyword},
        .metadata = metadata,
        .metadata_size = sizeof metadata - 1,
        .flags = PIKES_EVENT_STRING_ONLY,
    };
    EVENT_DATA_DESCRIPTOR item;
    EventDataDescCreate(&item, String, wide_string_size(String, registration->wchar_size));
    struct event_data data = {&item, 1, false, item.Size, __builtin_return_address(0)};
    return write_data(provider, &event, &data, NULL, NULL);
}

BOOLEAN EventEnabled(REGHANDLE RegHandle, PCEVENT_DESCRIPTOR EventDescriptor)
{
    struct pk_etw_registration *registration = pk_etw_find(RegHandle);
    if (!registration || !EventDescriptor)
        return FALSE;
    const struct pikes_provider *provider = pk_etw_provider(registration);
    return pikes_gate_open(provider, EventDescriptor->Level, EventDescriptor->Keyword) &&
           pikes_event_enabled(provider, (const struct pikes_descriptor *)EventDescriptor);
}

BOOLEAN EventProviderEnabled(REGHANDLE RegHandle, UCHAR Level, ULONGLONG Keyword)
{
    struct pk_etw_registration *registration = pk_etw_find(RegHandle);
    if (!registration)
        return FALSE;
    const struct pikes_provider *provider = pk_etw_provider(registration);
    return pikes_gate_open(provider, Level, Keyword) && pikes_enabled(provider, Level, Keyword);
}
