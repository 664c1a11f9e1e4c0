/* One table's rows added up by thread and stack: what the formats without time are made from. */
#pragma once

#include "base/map.h"
#include "base/staged_file.h"
#include "output/formats/export.h"

enum {
    PROFILE_MAX_VALUES = 12
};

struct profile_value {
    const char *name;                  /* the aggregate's */
    const struct table_column *column; /* that is summed; NULL counts rows */
};

struct profile_group {
    struct profile_key {
        const struct stack *stack;
        const char *process; /* never NULL */
        const char *thread;
        int64_t pid;
        int64_t tid;
    } key;
    int64_t values[PROFILE_MAX_VALUES];
};

struct profile {
    struct row_consumer consumer;
    const struct table *table;
    struct profile_value values[PROFILE_MAX_VALUES];
    size_t value_count;
    size_t measure;
    int64_t first_weight; /* the measure of the first row */
    bool is_measure_given;
    bool has_unequal_weights;
    ARRAY(struct profile_group) groups; /* by thread; the totals are whole numbers */
    struct map group_numbers;
    int64_t start, end;
};

/* Reads the job's table, or else the first that has rows, and has `write` fill the file. */
pk_error *profile_export(const struct export_job *job,
                         pk_error *(*write)(const struct profile *profile,
                                            struct staged_file *file));

/* "nanoseconds", "bytes" or "count" */
const char *profile_unit(const struct profile_value *value);
