/* Folded stacks, as flamegraph.pl and its kin read them: "process;outer;inner 12". */
#include "output/formats/profile.h"
#include "output/stack_keys.h"

struct line {
    const char *text;
    int64_t value;
};

struct folding {
    struct stack_keys keys;
    struct buffer text;
    struct map numbers;
    ARRAY(struct line) lines;
    struct arena arena;
};

static void folding_deinit(struct folding *folding)
{
    stack_keys_deinit(&folding->keys);
    buffer_deinit(&folding->text);
    map_deinit(&folding->numbers);
    ARRAY_DEINIT(&folding->lines);
    arena_deinit(&folding->arena);
}

static pk_error *fold(struct folding *folding, const struct profile_key *key, int64_t value)
{
    struct buffer *text = &folding->text;
    buffer_clear(text);
    append_folded_name(text, bytes_of_string(*key->process ? key->process : "[unknown]"));
    TRY(append_folded_stack(&folding->keys, key->stack, text));
    TRY(buffer_check(text));
    size_t number = (size_t)map_get(&folding->numbers, buffer_bytes(text));
    if (!number) {
        struct line line = {arena_copy(&folding->arena, text->data, text->size)};
        TRY_ALLOC(line.text && ARRAY_PUSH(&folding->lines, line));
        number = folding->lines.count;
        TRY_ALLOC(map_put(&folding->numbers, buffer_bytes(text), (void *)number));
    }
    int64_t *total = &folding->lines.items[number - 1].value;
    *total = (int64_t)((uint64_t)*total + (uint64_t)value);
    return NULL;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->text, ((const struct line *)b)->text);
}

static pk_error *write_profile(const struct profile *profile, struct staged_file *file)
{
    /* The format's readers expect samples to be counted, which is right only if all weigh the same.
     */
    bool counts = !profile->is_measure_given && profile->table->role == ROLE_PROFILE &&
                  !profile->has_unequal_weights;
    size_t measure = counts ? 0 : profile->measure;
    CLEANUP(folding_deinit) struct folding folding = {0};
    for (size_t i = 0; i < profile->groups.count; i++) {
        const struct profile_group *group = &profile->groups.items[i];
        if (group->values[measure])
            TRY(fold(&folding, &group->key, group->values[measure]));
    }
    ARRAY_SORT(&folding.lines, compare_lines);
    AUTO_BUFFER struct buffer out = {0};
    for (size_t i = 0; i < folding.lines.count; i++) {
        const struct line *line = &folding.lines.items[i];
        buffer_printf(&out, "%s %jd\n", line->text, (intmax_t)line->value);
        TRY(staged_file_drain_if_full(file, &out));
    }
    return staged_file_drain(file, &out);
}

static pk_error *export(const struct export_job *job)
{
    return profile_export(job, write_profile);
}

const struct export_format export_folded = {"folded", export, EXPORT_PROFILE};
