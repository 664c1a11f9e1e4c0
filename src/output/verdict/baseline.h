/* The defects of earlier reports in JSON, and which of today's are among them. */
#pragma once

#include "base/map.h"
#include "base/pair_map.h"
#include "output/verdict/identity.h"

#include <jansson.h>

/* All the defects that have the same kind and lines. */
struct defect_place {
    struct identity identity;
    uint64_t size; /* of the first */
    bool is_paired;
};

struct place_set {
    ARRAY(struct defect_place) places;
    struct pair_map by_lines; /* a place's index, from 1 */
};

/* A zeroed one is empty. */
struct baseline {
    struct place_set known;
    bool is_given;
    bool is_cut; /* a report left out some of its rows */
    /* For the stacks of the report that is being read. */
    struct arena arena;
    struct map texts, modules;
    bool has_failed;
};

void baseline_deinit(struct baseline *baseline);
pk_error *baseline_read(struct baseline *baseline, const char *path);
/* The content of a file, in UTF-8 or UTF-16. `name` is for errors. */
pk_error *baseline_parse(struct baseline *baseline, struct bytes content, const char *name);
/* Sets `is_known` in a check's rows. */
pk_error *baseline_mark(struct baseline *baseline, struct defect *rows, size_t count);

/* For a source's `read_row`. What is missing, or of another type, is NULL or 0. */
const char *earlier_text(const json_t *row, const char *key);
uint64_t earlier_number(const json_t *row, const char *key);
const struct stack *earlier_stack(struct baseline *baseline, const json_t *row, const char *key);
