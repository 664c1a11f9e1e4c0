/* speedscope's JSON: a sampled profile for each thread, with each distinct stack once. */
#include "base/escape.h"
#include "base/number.h"
#include "base/pair_map.h"
#include "output/formats/profile.h"
#include "output/stack_keys.h"

struct document {
    const struct profile *profile;
    struct staged_file *file;
    struct buffer out;
    struct buffer name;
    struct stack_keys keys;
    struct pair_map frame_numbers; /* by function and module, from 1 */
    ARRAY(const struct stack_frame *) frames;
};

static void document_deinit(struct document *document)
{
    buffer_deinit(&document->out);
    buffer_deinit(&document->name);
    stack_keys_deinit(&document->keys);
    pair_map_deinit(&document->frame_numbers);
    ARRAY_DEINIT(&document->frames);
}

static pk_error *append_frame_number(struct document *document, const struct stack_frame *frame)
{
    uint64_t function = (uintptr_t)frame->function;
    uint64_t module = frame->module ? (uintptr_t)frame->module->name : 0;
    uint64_t number = pair_map_get(&document->frame_numbers, function, module);
    if (!number) {
        TRY_ALLOC(ARRAY_PUSH(&document->frames, frame));
        number = document->frames.count;
        TRY_ALLOC(pair_map_put(&document->frame_numbers, function, module, number));
    }
    append_unsigned(&document->out, number - 1);
    return NULL;
}

static pk_error *append_stack(struct document *document, const struct stack *stack)
{
    static const struct stack_frame unknown;
    TRY(stack_keys_walk(&document->keys, stack));
    buffer_append_byte(&document->out, '[');
    if (!stack)
        TRY(append_frame_number(document, &unknown));
    for (size_t i = document->keys.path.count; i--;) {
        TRY(append_frame_number(document, document->keys.path.items[i]->frame));
        buffer_append(&document->out, ",", i > 0);
    }
    buffer_append_byte(&document->out, ']');
    return staged_file_drain_if_full(document->file, &document->out);
}

static pk_error *append_name(struct document *document)
{
    escape_json_string(&document->out, buffer_string(&document->name));
    buffer_clear(&document->name);
    return buffer_check(&document->name);
}

/* speedscope refuses a weight below 0, which a balance can be. */
static pk_error *append_thread(struct document *document, const struct profile_group *groups,
                               size_t count)
{
    struct buffer *out = &document->out;
    size_t measure = document->profile->measure;
    const char *unit = profile_unit(&document->profile->values[measure]);
    const struct profile_key *key = &groups->key;
    buffer_printf(&document->name, "%s (%jd) %s%s(%jd)", key->process, (intmax_t)key->pid,
                  key->thread, *key->thread ? " " : "", (intmax_t)key->tid);
    buffer_printf(out, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":",
                  strcmp(unit, "count") == 0 ? "none" : unit);
    TRY(append_name(document));
    buffer_append_string(out, ",\"samples\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, ",", i > 0);
        TRY(append_stack(document, groups[i].key.stack));
    }
    buffer_append_string(out, "],\"weights\":[");
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t weight = (uint64_t)MAX(groups[i].values[measure], 0);
        buffer_append(out, ",", i > 0);
        append_unsigned(out, weight);
        total += weight;
    }
    buffer_printf(out, "],\"startValue\":0,\"endValue\":%ju}", (uintmax_t)total);
    return NULL;
}

static pk_error *append_frames(struct document *document)
{
    for (size_t i = 0; i < document->frames.count; i++) {
        const struct stack_frame *frame = document->frames.items[i];
        const char *file = frame->file ? frame->file : frame->module ? frame->module->name : NULL;
        buffer_append_string(&document->out, i ? ",{\"name\":" : "{\"name\":");
        append_frame_title(&document->name, frame);
        TRY(append_name(document));
        if (file) {
            buffer_append_string(&document->out, ",\"file\":");
            escape_json_string(&document->out, file);
        }
        buffer_append_byte(&document->out, '}');
    }
    return NULL;
}

static pk_error *write_profile(const struct profile *profile, struct staged_file *file)
{
    CLEANUP(document_deinit) struct document document = {profile, file};
    buffer_printf(&document.out,
                  "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                  "\"exporter\":\"pikes@" PIKES_VERSION "\",\"name\":\"%s\",\"profiles\":[",
                  profile->table->summary);
    const struct profile_group *groups = profile->groups.items;
    size_t index = 0, busiest = 0;
    double most = 0;
    for (size_t first = 0, end = 0; first < profile->groups.count; first = end, index++) {
        double total = 0;
        for (; end < profile->groups.count && groups[end].key.pid == groups[first].key.pid &&
               groups[end].key.tid == groups[first].key.tid;
             end++)
            total += groups[end].key.pid ? (double)groups[end].values[profile->measure] : 0;
        busiest = total > most ? index : busiest;
        most = MAX(most, total);
        buffer_append(&document.out, ",", first > 0);
        TRY(append_thread(&document, &groups[first], end - first));
    }
    buffer_printf(&document.out, "],\"activeProfileIndex\":%zu,\"shared\":{\"frames\":[", busiest);
    TRY(append_frames(&document));
    buffer_append_string(&document.out, "]}}\n");
    return staged_file_drain(file, &document.out);
}

static pk_error *export(const struct export_job *job)
{
    return profile_export(job, write_profile);
}

const struct export_format export_speedscope = {"speedscope", export, EXPORT_PROFILE};
