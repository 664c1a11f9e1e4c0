/* speedscope's JSON: a sampled profile for each thread, with each distinct stack once. */
#include "base/json.h"
#include "base/pair_map.h"
#include "output/formats/profile.h"
#include "output/stack_keys.h"

struct document {
    const struct profile *profile;
    struct staged_file *file;
    struct json *out;
    struct stack_keys keys;
    struct pair_map frame_numbers; /* by function and module, from 1 */
    ARRAY(const struct stack_frame *) frames;
};

static void document_deinit(struct document *document)
{
    stack_keys_deinit(&document->keys);
    pair_map_deinit(&document->frame_numbers);
    ARRAY_DEINIT(&document->frames);
}

static pk_error *put_frame_number(struct document *document, const struct stack_frame *frame)
{
    uint64_t function = (uintptr_t)frame->function;
    uint64_t module = frame->module ? (uintptr_t)frame->module->name : 0;
    uint64_t number = pair_map_get(&document->frame_numbers, function, module);
    if (!number) {
        TRY_ALLOC(ARRAY_PUSH(&document->frames, frame));
        number = document->frames.count;
        TRY_ALLOC(pair_map_put(&document->frame_numbers, function, module, number));
    }
    put_unsigned(document->out, NULL, number - 1);
    return NULL;
}

static pk_error *put_sample(struct document *document, const struct stack *stack)
{
    static const struct stack_frame unknown;
    TRY(stack_keys_walk(&document->keys, stack));
    put_array(document->out, NULL);
    if (!stack)
        TRY(put_frame_number(document, &unknown));
    for (size_t i = document->keys.path.count; i--;)
        TRY(put_frame_number(document, document->keys.path.items[i]->frame));
    end_array(document->out);
    return staged_file_drain_if_full(document->file, document->out->buffer);
}

/* speedscope refuses a weight below 0, which a balance can be. */
static pk_error *put_thread(struct document *document, const struct profile_group *groups,
                            size_t count)
{
    struct json *out = document->out;
    size_t measure = document->profile->measure;
    const char *unit = profile_unit(&document->profile->values[measure]);
    const struct profile_key *key = &groups->key;
    put_object(out, NULL);
    put_text(out, "type", "sampled");
    put_text(out, "unit", strcmp(unit, "count") == 0 ? "none" : unit);
    put_format(out, "name", "%s (%jd) %s%s(%jd)", key->process, (intmax_t)key->pid, key->thread,
               *key->thread ? " " : "", (intmax_t)key->tid);
    put_array(out, "samples");
    for (size_t i = 0; i < count; i++)
        TRY(put_sample(document, groups[i].key.stack));
    end_array(out);
    put_array(out, "weights");
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t weight = (uint64_t)MAX(groups[i].values[measure], 0);
        put_unsigned(out, NULL, weight);
        total += weight;
    }
    end_array(out);
    put_unsigned(out, "startValue", 0);
    put_unsigned(out, "endValue", total);
    end_object(out);
    return NULL;
}

static void put_frames(struct json *out, const struct document *document)
{
    put_array(out, "frames");
    for (size_t i = 0; i < document->frames.count; i++) {
        const struct stack_frame *frame = document->frames.items[i];
        const char *file = frame->file ? frame->file : frame->module ? frame->module->name : NULL;
        put_object(out, NULL);
        append_frame_title(begin_text(out, "name"), frame);
        end_text(out);
        if (file)
            put_text(out, "file", file);
        end_object(out);
    }
    end_array(out);
}

static pk_error *write_profile(const struct profile *profile, struct staged_file *file)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json *out = &(struct json){.buffer = &text};
    CLEANUP(document_deinit)
    struct document document = {.profile = profile, .file = file, .out = out};
    put_object(out, NULL);
    put_text(out, "$schema", "https://www.speedscope.app/file-format-schema.json");
    put_text(out, "exporter", "pikes@" PIKES_VERSION);
    put_text(out, "name", profile->table->summary);
    put_array(out, "profiles");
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
        TRY(put_thread(&document, &groups[first], end - first));
    }
    end_array(out);
    put_unsigned(out, "activeProfileIndex", busiest);
    put_object(out, "shared");
    put_frames(out, &document);
    end_object(out);
    end_document(out);
    return staged_file_drain(file, &text);
}

static pk_error *export(const struct export_job *job)
{
    return profile_export(job, write_profile);
}

const struct export_format export_speedscope = {"speedscope", export, EXPORT_PROFILE};
