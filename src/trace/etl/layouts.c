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

static const struct field_type {
    const char *name;
    enum in_type in;
    enum out_type out;
    bool has_length; /* "[N]" is a length and not a count */
    const struct schema_map *map;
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
    {"gcheap", IN_UINT32, .map = &dotnet_heap_map},
    {"gcreason", IN_UINT32, .map = &dotnet_reason_map},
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
    {"Flags", PART_FLAGS},
    {"FileObject", PART_FILE},
    {"FileKey", PART_KEY},
    {"DosPath", PART_DRIVE},
    {"Irp", PART_REQUEST},
    {"IrpPtr", PART_REQUEST},
    {"ExtraInfo", PART_RESULT},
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

/* The field's name points into `text`. */
static pk_error *parse_field(char *text, struct schema_fields earlier, struct schema_field *out)
{
    char *rest;
    text += strspn(text, " ");
    out->optional = *text == '?';
    const char *type_name = strtok_r(text, "?[] ", &rest);
    const char *second = strtok_r(NULL, "[] ", &rest), *third = strtok_r(NULL, " ", &rest);
    out->name = third ? third : second;
    for (size_t i = 0; second && i < COUNT_OF(field_types); i++) {
        const struct field_type *type = &field_types[i];
        if (strcmp(type->name, type_name) != 0)
            continue;
        out->in = type->in;
        out->out = type->out;
        out->map = type->map;
        if (third)
            *(type->has_length ? &out->length : &out->count) = parse_extent(second, earlier);
        return NULL;
    }
    return error_new("a built-in layout has the unknown type \"%s\"", type_name);
}

pk_error *layout_schema(const char *name, const char *fields, struct arena *arena,
                        struct schema_event **out)
{
    size_t most = 1;
    for (const char *at = fields; *at; at++)
        most += *at == ',';
    struct schema_event *event = ARENA_NEW(arena, struct schema_event, 1);
    struct schema_template *template = ARENA_NEW(arena, struct schema_template, 1);
    struct schema_field *items = ARENA_NEW(arena, struct schema_field, most);
    char *text = arena_strdup(arena, fields);
    TRY_ALLOC(name && event && template && items && text);
    *template = (struct schema_template){name, {items}};
    struct schema_fields *list = &template->fields;
    for (char *field; *fields && (field = strsep(&text, ",")); items++) {
        TRY(parse_field(field, *list, items));
        list->count++;
        if (items->in == IN_STRUCT) {
            list = &items->members;
            list->items = items + 1;
        }
    }
    *event = (struct schema_event){.name = name, .template = *fields ? template : NULL};
    *out = event;
    return NULL;
}

/* Empty if the list has no such event. */
static struct bytes find_event_name(const char *events, unsigned id)
{
    for (const char *at = events; *at; at += strspn(at, ", ")) {
        char *name;
        bool is_it = strtoul(at, &name, 10) == id;
        at = strchrnul(++name, ',');
        if (is_it)
            return bytes_of(name, (size_t)(at - name));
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
            part = strcmp(part_names[j].name, field->name) == 0 ? part_names[j].part : part;
        if (part != PART_COUNT)
            layout->parts[part] = (struct layout_part){field, offset, size};
        offset = size && field->count.kind == EXTENT_NONE ? offset + size : NO_FIXED_OFFSET;
    }
}

/* "Process/Start". A name that has its own class keeps it. */
static const char *full_name(const struct event_class *class, struct bytes name,
                             struct arena *arena)
{
    if (memchr(name.data, '/', name.size) || bytes_equal(name, bytes_of_string(class->name)))
        return arena_copy(arena, name.data, name.size);
    return arena_printf(arena, "%s/%.*s", class->name, (int)name.size, (const char *)name.data);
}

/* The runtime's own messages list their fields like this. */
static const char *list_fields(struct schema_fields fields, struct arena *arena)
{
    const char *text = "";
    for (size_t i = 0;
         text && i < fields.count && !fields.items[i].optional && !fields.items[i].count.kind; i++)
        text =
            arena_printf(arena, "%s%s%s=%%%zu", text, i ? ";%n" : "", fields.items[i].name, i + 1);
    return text;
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
    if (schema && row->role == ROLE_LAST_RESORT)
        TRY_ALLOC(schema->message = list_fields(event_type_fields(&layout->type), arena));
    layout->role = row->role;
    find_parts(layout);
    return NULL;
}

static NOINLINE pk_error *search(struct layouts *layouts, const struct record_identity *identity,
                                 const struct etl_layout **out)
{
    const struct pikes_descriptor *descriptor = &identity->descriptor;
    bool is_classic = identity->form == EVENT_FORM_CLASSIC;
    *out = NULL;
    if ((!is_classic && identity->form != EVENT_FORM_MANIFEST) || descriptor->id > UINT8_MAX)
        return NULL;
    const struct event_class *class = event_class_find(&identity->guid, is_classic);
    if (!class)
        return NULL;
    uintptr_t key[] = {(uintptr_t) class,
                       descriptor->id << 16U | descriptor->version << 8U | identity->pointer_size};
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
