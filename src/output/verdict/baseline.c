/* Reads earlier reports, and pairs each place in them with at most one place of today's. */
#include "output/verdict/baseline.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text_file.h"
#include "wire/hash.h"

#include <errno.h>

enum {
    MOST_FILE_BYTES = 256 << 20
};

static void place_set_deinit(struct place_set *set)
{
    ARRAY_DEINIT(&set->places);
    pair_map_deinit(&set->by_lines);
}

static pk_error *place_set_add(struct place_set *set, const struct defect *defect, size_t *index)
{
    struct defect_place place = {.identity = identity_of(defect), .size = defect->size};
    if (!pair_map_get(&set->by_lines, place.identity.lines, 0))
        TRY_ALLOC(ARRAY_PUSH(&set->places, place) &&
                  pair_map_put(&set->by_lines, place.identity.lines, 0, set->places.count));
    *index = pair_map_get(&set->by_lines, place.identity.lines, 0) - 1;
    return NULL;
}

void baseline_deinit(struct baseline *baseline)
{
    place_set_deinit(&baseline->known);
    arena_deinit(&baseline->arena);
    map_deinit(&baseline->texts);
    map_deinit(&baseline->modules);
}

const char *earlier_text(const json_t *row, const char *key)
{
    return json_string_value(json_object_get(row, key));
}

uint64_t earlier_number(const json_t *row, const char *key)
{
    double number = json_number_value(json_object_get(row, key));
    return number > 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

/* As in a reader, equal texts and modules have equal addresses. */
static const char *shared_text(struct baseline *baseline, const json_t *frame, const char *key)
{
    const char *text = earlier_text(frame, key);
    const char *shared = text ? map_intern(&baseline->texts, bytes_of_string(text)) : NULL;
    baseline->has_failed |= text && !shared;
    return shared;
}

static const struct code_module *shared_module(struct baseline *baseline, const json_t *frame)
{
    const char *name = shared_text(baseline, frame, "module");
    struct code_module *module = map_get(&baseline->modules, MAP_KEY(name));
    if (module || !name)
        return module;
    if ((module = ARENA_NEW(&baseline->arena, struct code_module, 1)))
        *module = (struct code_module){.name = name, .path = name};
    baseline->has_failed |= !module || !map_put(&baseline->modules, MAP_KEY(name), module);
    return module;
}

const struct stack *earlier_stack(struct baseline *baseline, const json_t *row, const char *key)
{
    const json_t *list = json_object_get(row, key);
    size_t count = MIN(json_array_size(list), (size_t)STACK_MAX_DEPTH);
    if (!count)
        return NULL;
    struct stack *nodes = ARENA_NEW(&baseline->arena, struct stack, count);
    struct stack_frame *frames = ARENA_NEW(&baseline->arena, struct stack_frame, count);
    baseline->has_failed |= !nodes || !frames;
    if (!nodes || !frames)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *frame = json_array_get(list, i);
        frames[i] = (struct stack_frame){
            .address = strtoull(earlier_text(frame, "address") ?: "", NULL, 16),
            .module = shared_module(baseline, frame),
            .function = shared_text(baseline, frame, "function"),
            .file = shared_text(baseline, frame, "file"),
            .line = (uint32_t)earlier_number(frame, "line")};
        nodes[i] = (struct stack){.caller = i + 1 < count ? &nodes[i + 1] : NULL,
                                  .frame = &frames[i],
                                  .depth = (uint16_t)(count - i)};
    }
    return nodes;
}

static pk_error *add_rows(struct baseline *baseline, const struct check_output *output,
                          const json_t *rows)
{
    for (size_t i = 0, index; i < json_array_size(rows); i++) {
        struct defect defect = {0};
        bool is_defect = output->read_row(baseline, json_array_get(rows, i), &defect);
        TRY_ALLOC(!baseline->has_failed);
        if (is_defect)
            TRY(place_set_add(&baseline->known, &defect, &index));
    }
    return NULL;
}

static pk_error *add_report(struct baseline *baseline, const json_t *report, const char *name)
{
    bool has_any = false;
    for (const struct source *const *source = all_sources; *source; source++) {
        const struct check_output *output = (*source)->check_output;
        if (!output)
            continue;
        const json_t *own = json_object_get(report, output->key) ?: report;
        const json_t *rows = json_object_get(own, output->rows_key);
        has_any |= json_is_array(rows);
        baseline->is_cut |= earlier_number(own, "sites_left_out") != 0;
        TRY(add_rows(baseline, output, rows));
    }
    return has_any
               ? NULL
               : error_new("%s: is %s; a baseline is what \"--format json --report FILE\" writes",
                           name,
                           json_object_get(report, "runs") ? "SARIF" : "not a report of defects");
}

pk_error *baseline_parse(struct baseline *baseline, struct bytes content, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    uint32_t line;
    pk_error *error = text_decode(content, text_marked_encoding(content), &text, &line);
    TRY(error_prefix(error, "%s:%u", name, line));
    json_error_t problem;
    errno = 0;
    json_t *report = json_loadb(text.size ? (const char *)text.data : "", text.size,
                                JSON_DECODE_INT_AS_REAL, &problem);
    /* Jansson takes a lack of memory for a mistake in the text. */
    TRY_ALLOC(report || errno != ENOMEM);
    if (!report)
        return error_new("%s:%d: %s; a baseline is what \"--format json --report FILE\" writes",
                         name, problem.line, problem.text);
    baseline->is_given = true;
    error = add_report(baseline, report, name);
    json_decref(report);
    return error;
}

pk_error *baseline_read(struct baseline *baseline, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, MOST_FILE_BYTES, &content));
    return baseline_parse(baseline, buffer_bytes(&content), path);
}

/* The surest evidence comes first, so that what is left over is the likeliest to be new. */
enum evidence {
    SAME_LINES_AND_SIZE,
    SAME_PATH_AND_SIZE,
    SAME_LINES,
    SAME_PATH,
    SAME_NAMES_AND_SIZE, /* a file was renamed */
    SIMILAR_PATH,        /* a call was added, or optimized away */
    EVIDENCES
};

static uint64_t key_of(const struct defect_place *place, enum evidence evidence)
{
    const struct identity *identity = &place->identity;
    const uint64_t keys[EVIDENCES] = {
        [SAME_LINES_AND_SIZE] = identity->lines,
        [SAME_PATH_AND_SIZE] = identity->path,
        [SAME_LINES] = identity->lines,
        [SAME_PATH] = identity->path,
        /* "main" alone does not say which program it is. */
        [SAME_NAMES_AND_SIZE] = identity->names + (identity->count > 1 ? 0 : identity->program),
        [SIMILAR_PATH] = identity->origin + identity->frames[0]};
    bool has_size = evidence != SAME_LINES && evidence != SAME_PATH;
    return pk_hash_word(keys[evidence], has_size ? place->size : 0);
}

static bool is_part_of(const struct identity *part, const struct identity *whole)
{
    size_t found = 0;
    for (size_t i = 0; i < whole->count && found < part->count; i++)
        found += whole->frames[i] == part->frames[found];
    /* Added frames may have pushed the outer ones off the end. */
    return found == part->count || (whole->count == IDENTITY_FRAMES && found + 2 >= part->count &&
                                    whole->frames[IDENTITY_FRAMES - 1] == part->frames[found - 1]);
}

static pk_error *pair_places(struct place_set *known, struct place_set *today,
                             enum evidence evidence)
{
    /* The unpaired places of each key are a list, linked by indexes from 1. */
    CLEANUP(pair_map_deinit) struct pair_map firsts = {0};
    AUTO_FREE uint64_t *next = calloc(known->places.count + 1, sizeof *next);
    TRY_ALLOC(next);
    for (size_t i = known->places.count; i--;) {
        uint64_t key = key_of(&known->places.items[i], evidence);
        next[i] = pair_map_get(&firsts, key, 0);
        TRY_ALLOC(known->places.items[i].is_paired || pair_map_put(&firsts, key, 0, i + 1));
    }
    for (size_t i = 0; i < today->places.count; i++) {
        struct defect_place *place = &today->places.items[i];
        for (uint64_t at = pair_map_get(&firsts, key_of(place, evidence), 0);
             at && !place->is_paired; at = next[at - 1]) {
            struct defect_place *old = &known->places.items[at - 1];
            if (!old->is_paired &&
                (evidence != SIMILAR_PATH || is_part_of(&old->identity, &place->identity) ||
                 is_part_of(&place->identity, &old->identity)))
                old->is_paired = place->is_paired = true;
        }
    }
    return NULL;
}

pk_error *baseline_mark(struct baseline *baseline, struct defect *rows, size_t count)
{
    CLEANUP(place_set_deinit) struct place_set today = {0};
    AUTO_FREE size_t *places = calloc(count + 1, sizeof *places);
    TRY_ALLOC(places);
    for (size_t i = 0; i < count; i++) {
        if (rows[i].rule)
            TRY(place_set_add(&today, &rows[i], &places[i]));
    }
    for (enum evidence evidence = 0; evidence < EVIDENCES; evidence++)
        TRY(pair_places(&baseline->known, &today, evidence));
    for (size_t i = 0; i < count && today.places.count; i++) {
        rows[i].is_compared = rows[i].rule != NULL;
        rows[i].is_known = rows[i].rule && today.places.items[places[i]].is_paired;
    }
    return NULL;
}
