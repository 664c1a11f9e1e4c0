/* A layout's text is parsed when its first event is met. The text is the project's own. */
#include "trace/etl/layouts.h"

#include <stdlib.h>

/* Real traces use a few hundred. Past this, an event is treated as of an unknown class. */
enum {
    MOST_LAYOUTS = 20000
};

/* Past the end of any payload. */
enum {
    NO_FIXED_OFFSET = 1 << 20
};

/* Those below it have the same names in every provider. */
enum {
    FIRST_OWN_OPCODE = 10
};

static const struct field_type {
    const char *name;
    enum in_type in;
    enum out_type out;
    bool has_length; /* "[N]" is a length and not a count */
} field_types[] = {
    {"u8", IN_UINT8},
    {"u16", IN_UINT16},
    {"u32", IN_UINT32},
    {"u64", IN_UINT64},
    {"i8", IN_INT8},
    {"i16", IN_INT16},
    {"i32", IN_INT32},
    {"i64", IN_INT64},
    {"x8", IN_UINT8, OUT_HEX8},
    {"x16", IN_UINT16, OUT_HEX16},
    {"x32", IN_UINT32, OUT_HEX32},
    {"x64", IN_UINT64, OUT_HEX64},
    {"pid", IN_UINT32, OUT_PID},
    {"tid", IN_UINT32, OUT_TID},
    {"status", IN_UINT32, OUT_NTSTATUS},
    {"ptr", IN_POINTER},
    {"size", IN_SIZE},
    {"time", IN_FILETIME},
    {"guid", IN_GUID},
    {"sid", IN_WBEM_SID},
    {"plainsid", IN_SID},
    {"port", IN_UINT16, OUT_PORT},
    {"ip4", IN_UINT32, OUT_IPV4},
    {"ip6", IN_BINARY, OUT_IPV6},
    {"str", IN_STRING, OUT_DEFAULT, true},
    {"wstr", IN_WIDE_STRING, OUT_DEFAULT, true},
    {"wstrs", IN_WIDE_STRING},
    {"bytes", IN_BINARY, OUT_DEFAULT, true},
    {"struct", IN_STRUCT},
    {"f64", IN_DOUBLE},
    {"bool", IN_BOOLEAN},
    {"hresult", IN_UINT32, OUT_HRESULT},
};

static const struct {
    const char *name;
    enum part part;
} part_names[] = {
    {"ImageFileName", PART_NAME},
    {"ImageName", PART_NAME},
    {"ThreadName", PART_NAME},
    {"FileName", PART_NAME},
    {"ComputerName", PART_NAME},
    {"ImageBase", PART_ADDRESS},
    {"InstructionPointer", PART_ADDRESS},
    {"ImageSize", PART_SIZE},
    {"TimeDateStamp", PART_TIMESTAMP},
    {"OpenPath", PART_NAME},
    {"NtPath", PART_NAME},
    {"VirtualAddress", PART_ADDRESS},
    {"BaseAddress", PART_ADDRESS},
    {"TransferSize", PART_SIZE},
    {"IoSize", PART_SIZE},
    {"IOSize", PART_SIZE},
    {"size", PART_SIZE},
    {"ByteCount", PART_SIZE},
    {"RegionSize", PART_SIZE},
    {"PeakWorkingSetSize", PART_SIZE},
    {"ParentId", PART_PARENT},
    {"ParentProcessID", PART_PARENT},
    {"CommandLine", PART_COMMAND},
    {"ExitStatus", PART_STATUS},
    {"ExitCode", PART_STATUS},
    {"NtStatus", PART_STATUS},
    {"Status", PART_STATUS},
    {"Flags", PART_FLAGS},
    {"FileObject", PART_FILE},
    {"FileKey", PART_KEY},
    {"DosPath", PART_DRIVE},
    {"Irp", PART_REQUEST},
    {"IrpPtr", PART_REQUEST},
    {"IORequestPacket", PART_REQUEST},
    {"ExtraInfo", PART_RESULT},
    {"ExtraInformation", PART_RESULT},
    {"HighResResponseTime", PART_TICKS},
    {"InitialTime", PART_TICKS},
};

void layouts_deinit(struct layouts *layouts)
{
    map_deinit(&layouts->known);
    arena_deinit(&layouts->arena);
}

static struct schema_extent parse_extent(const char *text, struct schema_fields earlier)
{
    for (size_t i = 0; i < earlier.count; i++) {
        if (strcmp(earlier.items[i].name, text) == 0)
            return (struct schema_extent){EXTENT_SIBLING, (uint32_t)i};
    }
    return (struct schema_extent){*text == '*' ? EXTENT_REST : EXTENT_FIXED,
                                  (uint32_t)strtoul(text, NULL, 10)};
}

/* Takes the first "NUMBER NAME" off a list. False if it is empty. */
static bool take_entry(const char **list, uint64_t *number, struct bytes *name)
{
    if (!**list)
        return false;
    char *space;
    *number = strtoull(*list, &space, 0);
    const char *end = strchrnul(space, ',');
    *name = bytes_of(space + 1, (size_t)(end - space - 1));
    *list = end + (*end ? strlen(", ") : 0);
    return true;
}

static size_t count_items(const char *list)
{
    size_t count = 1;
    for (; (list = strpbrk(list, ",;")); list++)
        count++;
    return count;
}

static pk_error *make_map(const char *name, struct arena *arena, const struct schema_map **out)
{
    const struct class_map *row = class_maps;
    while (row->name && strcmp(row->name, name) != 0)
        row++;
    if (!row->name)
        return error_new("a built-in layout has the unknown map \"%s\"", name);
    struct schema_map *map = ARENA_NEW(arena, struct schema_map, 1);
    struct schema_name *entry = ARENA_NEW(arena, struct schema_name, count_items(row->entries));
    TRY_ALLOC(map && entry);
    *map = (struct schema_map){.name = row->name, .is_bits = row->is_bits, .entries.items = entry};
    struct bytes text;
    uint64_t value;
    for (const char *list = row->entries; take_entry(&list, &value, &text); map->entries.count++) {
        entry->value = value;
        TRY_ALLOC((entry++)->message = arena_copy(arena, text.data, text.size));
    }
    *out = map;
    return NULL;
}

/* The field's name points into `text`. */
static pk_error *parse_field(char *text, struct schema_fields earlier, struct arena *arena,
                             struct schema_field *out)
{
    char *rest;
    text += strspn(text, " ");
    out->optional = *text == '?';
    char *map_name = strtok_r(text, "?[] ", &rest);
    const char *type_name = strsep(&map_name, ":");
    const char *second = strtok_r(NULL, "[] ", &rest), *third = strtok_r(NULL, " ", &rest);
    out->name = third ? third : second;
    TRY(map_name ? make_map(map_name, arena, &out->map) : NULL);
    for (size_t i = 0; second && i < COUNT_OF(field_types); i++) {
        const struct field_type *type = &field_types[i];
        if (strcmp(type->name, type_name) != 0)
            continue;
        out->in = type->in;
        out->out = type->out;
        if (third)
            *(type->has_length ? &out->length : &out->count) = parse_extent(second, earlier);
        return NULL;
    }
    return error_new("a built-in layout has the unknown type \"%s\"", type_name);
}

/* A list's fields lie together, so a struct's members get a list of their own. */
static pk_error *parse_fields(char *text, struct arena *arena, struct schema_fields *out)
{
    struct schema_field *field = ARENA_NEW(arena, struct schema_field, count_items(text));
    TRY_ALLOC(out->items = field);
    for (; text && *text; field++, out->count++) {
        TRY(parse_field(strsep(&text, ","), *out, arena, field));
        if (field->in == IN_STRUCT && text)
            TRY(parse_fields(strsep(&text, ";"), arena, &field->members));
    }
    return NULL;
}

pk_error *layout_schema(const char *name, const char *fields, struct arena *arena,
                        struct schema_event **out)
{
    struct schema_event *event = ARENA_NEW(arena, struct schema_event, 1);
    struct schema_template *template = ARENA_NEW(arena, struct schema_template, 1);
    char *text = arena_strdup(arena, fields);
    TRY_ALLOC(name && event && template && text);
    template->name = name;
    TRY(parse_fields(text, arena, &template->fields));
    *event = (struct schema_event){.name = name, .template = *fields ? template : NULL};
    *out = event;
    return NULL;
}

/* Empty if the list has no such event. */
static struct bytes find_event_name(const char *events, unsigned id)
{
    struct bytes name;
    for (uint64_t number; take_entry(&events, &number, &name);) {
        if (number == id)
            return name;
    }
    return bytes_of_string("");
}

static const struct class_layout *choose(const struct event_class *class,
                                         struct pikes_descriptor descriptor)
{
    const struct class_layout *best = NULL;
    for (const struct class_layout *row = class->layouts; row && row->events; row++) {
        if (row->version <= descriptor.version && (!best || row->version > best->version) &&
            find_event_name(row->events, descriptor.id).size)
            best = row;
    }
    return best;
}

static void find_parts(struct etl_layout *layout)
{
    struct schema_fields fields = event_type_fields(&layout->type);
    size_t offset = 0;
    for (size_t i = 0; i < fields.count; i++) {
        const struct schema_field *field = &fields.items[i];
        size_t size = in_type_size(field->in, layout->type.pointer_size);
        enum part part = field->out == OUT_PID   ? PART_PID
                         : field->out == OUT_TID ? PART_TID
                                                 : PART_COUNT;
        for (size_t j = 0; j < COUNT_OF(part_names); j++)
            part =
                *part_names[j].name == *field->name && strcmp(part_names[j].name, field->name) == 0
                    ? part_names[j].part
                    : part;
        if (part != PART_COUNT)
            layout->parts[part] = (struct layout_part){field, offset, size};
        offset = size && field->count.kind == EXTENT_NONE ? offset + size : NO_FIXED_OFFSET;
    }
}

/* "Process/Start". A name that has its own class keeps it. */
static const char *full_name(const struct event_class *class, struct bytes name,
                             struct arena *arena)
{
    if (class_is_provider(class) || memchr(name.data, '/', name.size) ||
        bytes_equal(name, bytes_of_string(class->name)))
        return arena_copy(arena, name.data, name.size);
    return arena_printf(arena, "%s/%.*s", class->name, (int)name.size, (const char *)name.data);
}

/* It gives only the names of the event's task and opcode, which are the parts of the event's. */
static pk_error *make_provider(struct etl_layout *layout, struct arena *arena)
{
    const struct pikes_descriptor *descriptor = &layout->type.descriptor;
    const char *name = layout->type.schema->name, *slash = strchrnul(name, '/');
    struct schema_provider *provider = ARENA_NEW(arena, struct schema_provider, 1);
    struct schema_name *names = ARENA_NEW(arena, struct schema_name, 2);
    TRY_ALLOC(provider && names);
    names[0] = (struct schema_name){.name = arena_copy(arena, name, (size_t)(slash - name)),
                                    .value = descriptor->task};
    names[1] = (struct schema_name){.name = *slash ? slash + 1 : name, .value = descriptor->opcode};
    TRY_ALLOC(names[0].name);
    *provider = (struct schema_provider){
        .name = layout->class->name,
        .guid = layout->class->guid,
        .tasks = {&names[0], descriptor->task != 0},
        .opcodes = {&names[1], descriptor->opcode >= FIRST_OWN_OPCODE},
    };
    layout->type.provider = provider;
    return NULL;
}

static pk_error *build(struct etl_layout *layout, struct arena *arena)
{
    const struct class_layout *row = choose(layout->class, layout->type.descriptor);
    if (!row)
        return NULL;
    struct bytes name = find_event_name(row->events, layout->type.descriptor.id);
    struct schema_event *schema = NULL;
    TRY(layout_schema(full_name(layout->class, name, arena), row->fields, arena, &schema));
    layout->type.schema = schema;
    TRY(schema && class_is_provider(layout->class) ? make_provider(layout, arena) : NULL);
    layout->role = row->role;
    for (const uint16_t *id = layout->class->stackless; id && *id; id++)
        layout->is_stackless |= *id == layout->type.descriptor.id;
    find_parts(layout);
    return NULL;
}

static NOINLINE pk_error *search(struct layouts *layouts, const struct record_identity *identity,
                                 const struct etl_layout **out)
{
    const struct pikes_descriptor *descriptor = &identity->descriptor;
    bool is_classic = identity->form == EVENT_FORM_CLASSIC;
    *out = NULL;
    if (!is_classic && identity->form != EVENT_FORM_MANIFEST)
        return NULL;
    const struct event_class *class = event_class_find(&identity->guid, is_classic);
    if (!class)
        return NULL;
    uintptr_t key[] = {(uintptr_t) class, (uintptr_t)descriptor->id << 16U |
                                              descriptor->version << 8U | identity->pointer_size};
    if ((*out = map_get(&layouts->known, MAP_KEY(key))))
        return NULL;
    if (layouts->known.count == MOST_LAYOUTS)
        return NULL;

    struct etl_layout *layout = ARENA_NEW(&layouts->arena, struct etl_layout, 1);
    TRY_ALLOC(layout && map_put(&layouts->known, MAP_KEY(key), layout));
    layout->class = class;
    layout->type = (struct event_type){
        .descriptor = *descriptor, .pointer_size = identity->pointer_size, .wchar_size = 2};
    *out = layout;
    return build(layout, &layouts->arena);
}

pk_error *layouts_find(struct layouts *layouts, const struct record_identity *identity,
                       const struct etl_layout **out)
{
    struct recent_entry *entry = recent_entry(&layouts->recent, identity);
    if (LIKELY(recent_holds(entry, identity))) {
        *out = entry->found;
        return NULL;
    }
    TRY(search(layouts, identity, out));
    *entry = (struct recent_entry){*identity, *out};
    return NULL;
}

pk_error *layouts_reread(struct layouts *layouts, struct etl_file *file, buffer_list *buffers,
                         pk_error *(*visit)(void *context, const struct etl_layout *layout,
                                            const struct record *record,
                                            const struct buffer_entry *buffer),
                         void *context)
{
    AUTO_BUFFER struct buffer content = {0};
    for (size_t i = 0; i < buffers->count; i++) {
        const struct buffer_entry *entry = &buffers->items[i];
        size_t used;
        TRY(etl_file_load(file, entry->order.rank, &entry->header, &content, &used));
        for (struct record_walk walk = buffer_walk(file, entry, buffer_bytes(&content));
             record_walk_next(&walk);) {
            struct record record;
            const struct etl_layout *layout;
            record_read(walk.content.data + walk.start, walk.time, &record);
            record.start = (uint32_t)walk.start;
            TRY(layouts_find(layouts, &record.identity, &layout));
            TRY(layout ? visit(context, layout, &record, entry) : NULL);
        }
    }
    ARRAY_DEINIT(buffers);
    return NULL;
}

pk_error *layout_text(const struct etl_layout *layout, enum part which, struct bytes payload,
                      struct decoded *scratch, struct buffer *out)
{
    const struct schema_field *field = layout->parts[which].field;
    buffer_clear(out);
    if (!field)
        return NULL;
    size_t index = (size_t)(field - event_type_fields(&layout->type).items);
    TRY(decode_event(&(struct event){.type = &layout->type, .payload = payload}, scratch));
    if (index < scratch->field_count)
        value_append_text(out, &scratch->values.items[index]);
    buffer_string(out);
    return buffer_check(out);
}
