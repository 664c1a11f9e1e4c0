/*
 * Looks up rows that a dataset holds. A row group is read when a row falls in its time, and dropped
 * when ordered rows have passed it.
 */
#include "output/formats/dataset_rows.h"

#include "base/cleanup.h"
#include "base/search.h"

#include <errno.h>

struct stored_row {
    struct row_key key;
    size_t taken; /* in the first of equal rows: how many of them */
};

struct stored_group {
    const struct parquet_reading *file;
    size_t index;
    int64_t first_time;
    int64_t last_time;
    ARRAY(struct stored_row) rows; /* sorted; empty until it is read */
};

void stored_rows_deinit(struct stored_rows *rows)
{
    for (size_t i = 0; i < rows->groups.count; i++)
        ARRAY_DEINIT(&rows->groups.items[i].rows);
    for (size_t i = 0; i < rows->files.count; i++) {
        parquet_reading_deinit(rows->files.items[i]);
        free(rows->files.items[i]);
    }
    ARRAY_DEINIT(&rows->groups);
    ARRAY_DEINIT(&rows->files);
}

pk_error *stored_rows_add_file(struct stored_rows *rows, const char *path)
{
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&rows->files, rows->files.count + 1));
    struct parquet_reading *file = calloc(1, sizeof *file);
    TRY_ALLOC(file);
    rows->files.items[rows->files.count++] = file;
    TRY(parquet_reading_init(file, path));
    for (size_t i = 0; i < file->groups.count; i++) {
        struct stored_group group = {file, i};
        TRY(parquet_read_bounds(file, i, "time_ns", &group.first_time, &group.last_time));
        TRY_ALLOC(ARRAY_PUSH(&rows->groups, group));
    }
    return NULL;
}

/* A stored_row starts with its key. */
static int compare_keys(const void *first, const void *second)
{
    const struct row_key *a = first, *b = second;
    int order = COMPARE(a->time, b->time);
    order = order ? order : COMPARE(a->pid, b->pid);
    return order ? order : COMPARE(a->tid, b->tid);
}

static pk_error *read_group(struct stored_group *group)
{
    AUTO_ARRAY parquet_numbers times = {0};
    AUTO_ARRAY parquet_numbers pids = {0};
    AUTO_ARRAY parquet_numbers tids = {0};
    TRY(parquet_read_column(group->file, group->index, "time_ns", &times));
    TRY(parquet_read_column(group->file, group->index, "pid", &pids));
    TRY(parquet_read_column(group->file, group->index, "tid", &tids));
    for (size_t i = 0; i < MIN(times.count, MIN(pids.count, tids.count)); i++) {
        struct stored_row row = {{times.items[i], pids.items[i], tids.items[i]}};
        TRY_ALLOC(ARRAY_PUSH(&group->rows, row));
    }
    ARRAY_SORT(&group->rows, compare_keys);
    return NULL;
}

static bool take_from(struct stored_group *group, const struct row_key *key)
{
    struct stored_row *rows = group->rows.items;
    size_t count = group->rows.count;
    size_t low = COUNT_LEADING(i, count, compare_keys(&rows[i], key) < 0);
    if (low == count || low + rows[low].taken == count ||
        compare_keys(&rows[low + rows[low].taken], key) != 0)
        return false;
    rows[low].taken++;
    return true;
}

pk_error *stored_rows_take(struct stored_rows *rows, struct row_key key, bool *found)
{
    *found = false;
    rows->is_out_of_order |= key.time < rows->last_time;
    rows->last_time = key.time;
    for (size_t i = 0; i < rows->groups.count && !*found; i++) {
        struct stored_group *group = &rows->groups.items[i];
        if (key.time > group->last_time && group->rows.count && !rows->is_out_of_order)
            ARRAY_DEINIT(&group->rows);
        if (key.time < group->first_time || key.time > group->last_time)
            continue;
        if (!group->rows.count)
            TRY(read_group(group));
        *found = take_from(group, &key);
    }
    return NULL;
}
