/* The tags of a compiled schema. They are stored for ever: add slots only at the end of a table. */
#include "schema/compiled/layout.h"

#include "base/macros.h"
#include "schema/predefined.h"

#include <xxhash.h>

#define SLOT(slot_kind, member, ...)                                                         \
    {                                                                                        \
        .kind = (slot_kind), .name = #member, .offset = offsetof(OWNER, member), __VA_ARGS__ \
    }
#define SIZE_OF(member) sizeof(((OWNER *)0)->member)
#define NUMBER(member, most) SLOT(SLOT_NUMBER, member, .size = SIZE_OF(member), .limit = (most))
#define HINT(member, most) SLOT(SLOT_HINT, member, .size = SIZE_OF(member), .limit = (most))
#define TEXT(member) SLOT(SLOT_TEXT, member)
#define NAME(member) SLOT(SLOT_NAME, member)
#define GUID(member) SLOT(SLOT_GUID, member)
#define LIST(items, count, item_record) \
    SLOT(SLOT_LIST, items, .count_offset = offsetof(OWNER, count), .record = &(item_record))
#define REFERENCE(member, list) SLOT(SLOT_REFERENCE, member, .target = &provider_slots[list])
#define RECORD(slots)                         \
    {                                         \
        sizeof(OWNER), slots, COUNT_OF(slots) \
    }

enum {
    PROVIDER_CHANNELS = 7,
    PROVIDER_MAPS,
    PROVIDER_TEMPLATES,
    PROVIDER_SLOT_COUNT = 14
};

static const struct slot provider_slots[PROVIDER_SLOT_COUNT];
static const struct record field_record;

#define OWNER struct schema_name
static const struct slot name_slots[] = {
    NAME(name), NUMBER(value, UINT64_MAX), TEXT(message), NUMBER(task, UINT16_MAX), GUID(guid),
};
static const struct record name_record = RECORD(name_slots);

static const struct slot entry_slots[] = {NUMBER(value, UINT64_MAX), NAME(message)};
static const struct record entry_record = RECORD(entry_slots);
#undef OWNER

#define OWNER struct schema_map
static const struct slot map_slots[] = {
    NAME(name),
    NUMBER(is_bits, 1),
    LIST(entries.items, entries.count, entry_record),
};
static const struct record map_record = RECORD(map_slots);
#undef OWNER

#define OWNER struct schema_field
static const struct slot field_slots[] = {
    NAME(name),
    NUMBER(in, IN_WBEM_SID),
    HINT(out, OUT_TYPE_COUNT - 1),
    NUMBER(count.kind, EXTENT_REST),
    NUMBER(count.value, UINT32_MAX),
    NUMBER(length.kind, EXTENT_PREFIXED),
    NUMBER(length.value, UINT32_MAX),
    REFERENCE(map, PROVIDER_MAPS),
    LIST(members.items, members.count, field_record),
    NUMBER(optional, 1),
};
static const struct record field_record = RECORD(field_slots);
#undef OWNER

#define OWNER struct schema_template
static const struct slot template_slots[] = {
    NAME(name),
    LIST(fields.items, fields.count, field_record),
    TEXT(user_data),
};
static const struct record template_record = RECORD(template_slots);
#undef OWNER

#define OWNER struct schema_channel
static const struct slot channel_slots[] = {
    NAME(name),
    NUMBER(value, UINT8_MAX),
    TEXT(message),
    TEXT(id),
    NUMBER(type, CHANNEL_DEBUG),
    NUMBER(keyword, UINT64_MAX),
    NUMBER(imported, 1),
    NUMBER(enabled, 1),
    NUMBER(max_size, UINT64_MAX),
    NUMBER(retention, 1),
    NUMBER(auto_backup, 1),
    NUMBER(publishing_level, UINT8_MAX),
    NUMBER(publishing_keywords, UINT64_MAX),
};
static const struct record channel_record = RECORD(channel_slots);
#undef OWNER

#define OWNER struct schema_event
static const struct slot event_slots[] = {
    NAME(name),
    NUMBER(descriptor.id, UINT16_MAX),
    NUMBER(descriptor.version, UINT8_MAX),
    NUMBER(descriptor.channel, UINT8_MAX),
    NUMBER(descriptor.level, UINT8_MAX),
    NUMBER(descriptor.opcode, UINT8_MAX),
    NUMBER(descriptor.task, UINT16_MAX),
    NUMBER(descriptor.keywords, UINT64_MAX),
    TEXT(message),
    REFERENCE(template, PROVIDER_TEMPLATES),
    REFERENCE(channel, PROVIDER_CHANNELS),
    NUMBER(not_logged, 1),
    TEXT(declared_name),
    TEXT(attributes),
};
static const struct record event_record = RECORD(event_slots);
#undef OWNER

#define OWNER struct schema_provider
static const struct slot provider_slots[PROVIDER_SLOT_COUNT] = {
    NAME(name),
    GUID(guid),
    TEXT(message),
    LIST(levels.items, levels.count, name_record),
    LIST(tasks.items, tasks.count, name_record),
    LIST(opcodes.items, opcodes.count, name_record),
    LIST(keywords.items, keywords.count, name_record),
    [PROVIDER_CHANNELS] = LIST(channels, channel_count, channel_record),
    [PROVIDER_MAPS] = LIST(maps, map_count, map_record),
    [PROVIDER_TEMPLATES] = LIST(templates, template_count, template_record),
    LIST(events, event_count, event_record),
    GUID(control_guid),
    GUID(group_guid),
    LIST(listed, listed_count, event_record),
};
const struct record provider_record = RECORD(provider_slots);
#undef OWNER

_Static_assert(COUNT_OF(provider_slots) <= MOST_SLOTS && COUNT_OF(event_slots) <= MOST_SLOTS &&
                   COUNT_OF(channel_slots) <= MOST_SLOTS,
               "the longest tables fit");

uint64_t compiled_schema_id(struct bytes rest)
{
    return XXH3_64bits(rest.data, rest.size);
}
