/* pprof's profile.proto, gzipped. Its parts may come in any order, so each is written when met. */
#include "base/number.h"
#include "base/pair_map.h"
#include "output/formats/profile.h"
#include "output/formats/protobuf.h"
#include "output/stack_keys.h"

#include <zlib.h>

/* The fields of the message Profile. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING_TABLE = 6,
    TIME_NANOS = 9,
    DURATION_NANOS = 10,
    DEFAULT_SAMPLE_TYPE = 14,
};

/* Running out of memory is sticky, in `out`. */
struct document {
    struct staged_file *file;
    z_stream zip;
    struct buffer out;
    struct buffer zipped;
    struct buffer name;
    struct buffer locations; /* of the sample being written */
    struct map strings;
    struct pair_map mappings, functions, location_ids;
};

static void document_deinit(struct document *document)
{
    deflateEnd(&document->zip);
    buffer_deinit(&document->out);
    buffer_deinit(&document->zipped);
    buffer_deinit(&document->name);
    buffer_deinit(&document->locations);
    map_deinit(&document->strings);
    pair_map_deinit(&document->mappings);
    pair_map_deinit(&document->functions);
    pair_map_deinit(&document->location_ids);
}

static pk_error *flush(struct document *document, int mode)
{
    enum {
        ROOM = 64 << 10
    };
    TRY(buffer_check(&document->out));
    TRY(buffer_check(&document->name));
    document->zip.next_in = document->out.data;
    document->zip.avail_in = (unsigned)document->out.size;
    do {
        TRY_ALLOC(document->zip.next_out = buffer_reserve(&document->zipped, ROOM));
        document->zip.avail_out = ROOM;
        deflate(&document->zip, mode);
        buffer_commit(&document->zipped, document->zip.next_out);
        TRY(staged_file_drain(document->file, &document->zipped));
    } while (!document->zip.avail_out);
    buffer_clear(&document->out);
    return NULL;
}

/* Like those below, it may append to `out`, and so cannot be called inside a message. */
static uint64_t string_id(struct document *document, const char *text)
{
    struct bytes key = bytes_of_string(text ? text : "");
    uintptr_t number = (uintptr_t)map_get(&document->strings, key);
    if (!number) {
        number = document->strings.count + 1;
        document->out.failed |= !map_put(&document->strings, key, (void *)number);
        protobuf_text(&document->out, STRING_TABLE, key);
    }
    return number - 1;
}

/* A message whose fields from 1 on are all numbers. */
static void append_numbers(struct buffer *out, unsigned field, const uint64_t *numbers,
                           size_t count)
{
    size_t start = protobuf_begin(out, field);
    for (unsigned i = 0; i < count; i++) {
        if (numbers[i])
            protobuf_number(out, i + 1, numbers[i]);
    }
    protobuf_end(out, start);
}

/* True if the id is new. */
static bool find_id(struct document *document, struct pair_map *ids, const void *first,
                    const void *second, uint64_t *id)
{
    if ((*id = pair_map_get(ids, (uintptr_t)first, (uintptr_t)second)))
        return false;
    *id = ids->count + 1;
    document->out.failed |= !pair_map_put(ids, (uintptr_t)first, (uintptr_t)second, *id);
    return true;
}

/* It claims all symbols, so that pprof does not look for the binary. */
static uint64_t mapping_id(struct document *document, const struct code_module *module)
{
    uint64_t id = 0;
    if (!module || !find_id(document, &document->mappings, module, NULL, &id))
        return id;
    buffer_clear(&document->name);
    append_hex_bytes(&document->name, module->build_id);
    uint64_t build_id = string_id(document, buffer_string(&document->name));
    const uint64_t fields[] = {id,
                               module->base,
                               module->base + module->size,
                               0,
                               string_id(document, module->path),
                               build_id,
                               true,
                               true,
                               true,
                               true};
    append_numbers(&document->out, MAPPING, fields, COUNT_OF(fields));
    return id;
}

static uint64_t function_id(struct document *document, const struct stack_frame *frame)
{
    uint64_t id;
    const void *name = frame->function ? (const void *)frame->function : frame->module;
    if (!find_id(document, &document->functions, name, frame->file, &id))
        return id;
    buffer_clear(&document->name);
    append_frame_title(&document->name, frame);
    uint64_t text = string_id(document, buffer_string(&document->name));
    const uint64_t fields[] = {id, text, 0, string_id(document, frame->file)};
    append_numbers(&document->out, FUNCTION, fields, COUNT_OF(fields));
    return id;
}

/* Takes the frames at one address off the stack: those inlined, and the one that holds them. */
static uint64_t location_id(struct document *document, const struct stack **stack)
{
    const struct stack *first = *stack, *last = first;
    while ((last->frame->flags & FRAME_INLINED) && last->caller)
        last = last->caller;
    *stack = last->caller;
    uint64_t id;
    if (!find_id(document, &document->location_ids, first->frame, last->frame, &id))
        return id;
    uint64_t mapping = mapping_id(document, first->frame->module);
    for (const struct stack *at = first; at != *stack; at = at->caller)
        function_id(document, at->frame);
    size_t start = protobuf_begin(&document->out, LOCATION);
    protobuf_number(&document->out, 1, id);
    protobuf_number(&document->out, 2, mapping);
    protobuf_number(&document->out, 3, first->frame->address);
    for (const struct stack *at = first; at != *stack; at = at->caller)
        append_numbers(&document->out, 4,
                       (uint64_t[]){function_id(document, at->frame), at->frame->line}, 2);
    protobuf_end(&document->out, start);
    return id;
}

static void append_sample(struct document *document, const struct profile_group *group,
                          size_t value_count)
{
    struct buffer *out = &document->out;
    buffer_clear(&document->locations);
    for (const struct stack *stack = group->key.stack; stack;)
        protobuf_number(&document->locations, 1, location_id(document, &stack));
    out->failed |= document->locations.failed;
    const uint64_t labels[][3] = {
        {string_id(document, "process"), string_id(document, group->key.process)},
        {string_id(document, "thread"), string_id(document, group->key.thread)},
        {string_id(document, "pid"), 0, (uint64_t)group->key.pid},
        {string_id(document, "tid"), 0, (uint64_t)group->key.tid},
    };
    size_t start = protobuf_begin(out, SAMPLE);
    buffer_append(out, document->locations.data, document->locations.size);
    for (size_t i = 0; i < value_count; i++)
        protobuf_number(out, 2, (uint64_t)group->values[i]);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        append_numbers(out, 3, labels[i], COUNT_OF(labels[i]));
    protobuf_end(out, start);
}

/* pprof names the unit itself, and takes durations in nanoseconds. */
static uint64_t type_name_id(struct document *document, const struct profile_value *value)
{
    size_t size = strlen(value->name);
    buffer_clear(&document->name);
    buffer_append(&document->name, value->name,
                  size > 3 && strcmp(value->name + size - 3, "_ms") == 0 ? size - 3 : size);
    return string_id(document, buffer_string(&document->name));
}

static pk_error *write_profile(const struct profile *profile, struct staged_file *file)
{
    enum {
        GZIP_WINDOW = 15 + 16
    };
    CLEANUP(document_deinit) struct document document = {file};
    TRY_ALLOC(deflateInit2(&document.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
                           Z_DEFAULT_STRATEGY) == Z_OK);
    string_id(&document, "");
    for (size_t i = 0; i < profile->value_count; i++) {
        uint64_t name = type_name_id(&document, &profile->values[i]);
        uint64_t unit = string_id(&document, profile_unit(&profile->values[i]));
        append_numbers(&document.out, SAMPLE_TYPE, (uint64_t[]){name, unit}, 2);
        if (i == profile->measure)
            protobuf_number(&document.out, DEFAULT_SAMPLE_TYPE, name);
    }
    protobuf_number(&document.out, TIME_NANOS, (uint64_t)profile->start);
    protobuf_number(&document.out, DURATION_NANOS,
                    (uint64_t)profile->end - (uint64_t)profile->start);
    for (size_t i = 0; i < profile->groups.count; i++) {
        append_sample(&document, &profile->groups.items[i], profile->value_count);
        TRY(flush(&document, Z_NO_FLUSH));
    }
    return flush(&document, Z_FINISH);
}

static pk_error *export(const struct export_job *job)
{
    return profile_export(job, write_profile);
}

const struct export_format export_pprof = {"pprof", export, EXPORT_PROFILE};
