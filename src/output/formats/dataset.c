/*
 * A Parquet dataset: FOLDER/TABLE/host=HOST/date=DATE/TRACE.parquet. A trace always gets the same
 * names, so exporting it again replaces its files. They get their names only when all are whole.
 * Rows that another copy of the same recording has already put there are left out.
 */
#include "base/file.h"
#include "base/timestamp.h"
#include "output/formats/dataset_copies.h"
#include "output/formats/dataset_rows.h"
#include "output/formats/rows.h"
#include "output/parquet/file.h"
#include "query/table/columns.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define NS_PER_DAY (86400 * NS_PER_SECOND)

enum {
    MOST_DAYS = 1000,
    LONGEST_HOST = 200 /* once escaped */
};

struct day {
    int64_t number;
    struct parquet_file *files[STORED_TABLES];
    const char *paths[STORED_TABLES];
    struct stored_rows stored[STORED_TABLES];
    bool has_looked[STORED_TABLES]; /* for stored rows */
};

struct dataset {
    struct row_store store;
    const struct export_job *job;
    const struct trace_summary *trace;
    int64_t trace_id;
    struct new_trace names;
    struct dataset_copies copies;
    struct key_columns {
        size_t time, pid, tid;
        bool is_events;
    } keys[STORED_TABLES];
    uint64_t unwritten[STORED_TABLES]; /* the columns that changed in rows which were left out */
    uint64_t new_events;
    uint64_t repeated_events;
    ARRAY(struct day) days;
    size_t last_day;
    struct arena arena;
};

static void dataset_deinit(struct dataset *dataset)
{
    for (size_t i = 0; i < dataset->days.count * STORED_TABLES; i++) {
        parquet_destroy(dataset->days.items[i / STORED_TABLES].files[i % STORED_TABLES]);
        stored_rows_deinit(&dataset->days.items[i / STORED_TABLES].stored[i % STORED_TABLES]);
    }
    ARRAY_DEINIT(&dataset->days);
    dataset_copies_deinit(&dataset->copies);
    arena_deinit(&dataset->arena);
}

static int64_t day_of(int64_t time)
{
    return MAX(time, 0) / NS_PER_DAY;
}

static pk_error *choose_day(struct row_store *store, int64_t time, size_t *part)
{
    struct dataset *dataset = CONTAINER_OF(store, struct dataset, store);
    int64_t number = day_of(time);
    size_t count = dataset->days.count;
    *part = dataset->last_day;
    if (*part < count && dataset->days.items[*part].number == number)
        return NULL;
    for (*part = 0; *part < count && dataset->days.items[*part].number != number;)
        ++*part;
    if (*part == MOST_DAYS)
        return error_new("%s: it covers more than %d days", dataset->trace->path, MOST_DAYS);
    TRY_ALLOC(*part < count || ARRAY_PUSH(&dataset->days, (struct day){number}));
    dataset->last_day = *part;
    return NULL;
}

static bool has_trace_id(const struct stored_table *table)
{
    return strcmp(table->columns[0].name, "trace_id") == 0;
}

/* NULL if memory ran out. */
static char *path_in(struct dataset *dataset, const char *table, const char *host, int64_t day,
                     const char *file)
{
    char date[TIMESTAMP_TEXT_SIZE];
    return arena_printf(&dataset->arena, "%s/%s/%s/date=%.10s/%s", dataset->job->path, table, host,
                        timestamp_format(day * NS_PER_DAY, date), file);
}

static char *path_of(struct dataset *dataset, const char *table, int64_t day)
{
    return path_in(dataset, table, dataset->names.host, day, dataset->names.file);
}

static size_t column_index(const struct stored_table *table, const char *name)
{
    size_t index = table->column_count - 1;
    while (index && strcmp(table->columns[index].name, name) != 0)
        index--;
    return index;
}

static pk_error *look_for_stored_rows(struct dataset *dataset, struct day *day,
                                      const struct stored_table *table)
{
    day->has_looked[table->index] = true;
    dataset->keys[table->index] = (struct key_columns){
        .time = column_index(table, "time_ns"),
        .pid = column_index(table, "pid"),
        .tid = column_index(table, "tid"),
        .is_events = strcmp(table->name, table_with_role(ROLE_EVENTS)->name) == 0,
    };
    for (size_t i = 0; i < dataset->copies.traces.count; i++) {
        const struct stored_trace *copy = &dataset->copies.traces.items[i];
        if (copy->end < dataset->trace->first_event)
            continue;
        const char *path = path_in(dataset, table->name, copy->host, day->number, copy->file);
        TRY_ALLOC(path);
        TRY(stored_rows_add_file(&day->stored[table->index], path));
    }
    return NULL;
}

static int64_t number_in(const struct datum *value)
{
    return value->type == DATUM_NULL ? 0 : value->number;
}

static pk_error *check_row(struct dataset *dataset, struct day *day,
                           const struct stored_table *table, const struct datum *row,
                           bool *is_stored)
{
    if (!day->has_looked[table->index])
        TRY(look_for_stored_rows(dataset, day, table));
    const struct key_columns *at = &dataset->keys[table->index];
    struct stored_rows *stored = &day->stored[table->index];
    if (stored->groups.count) {
        struct row_key key = {number_in(&row[at->time]), number_in(&row[at->pid]),
                              number_in(&row[at->tid])};
        TRY(stored_rows_take(stored, key, is_stored));
    }
    *(*is_stored ? &dataset->repeated_events : &dataset->new_events) += at->is_events;
    return NULL;
}

static pk_error *count_stored_events(struct dataset *dataset, const struct stored_trace *copy,
                                     uint64_t *count)
{
    *count = 0;
    int64_t first = day_of(copy->start), last = MIN(day_of(copy->end), first + MOST_DAYS);
    for (int64_t day = first; day <= last; day++) {
        const char *path =
            path_in(dataset, table_with_role(ROLE_EVENTS)->name, copy->host, day, copy->file);
        TRY_ALLOC(path);
        CLEANUP(parquet_reading_deinit) struct parquet_reading file = {0};
        if (access(path, F_OK) == 0)
            TRY(parquet_reading_init(&file, path));
        *count += file.row_count;
    }
    return NULL;
}

/*
 * Over all the copies of a recording, events + lost is what the latest had written. So a copy's
 * row has the difference, which is negative if it brings events that another counts as overwritten.
 */
static pk_error *settle_losses(struct dataset *dataset, struct parquet_file *file, int64_t *lost)
{
    uint64_t written = dataset->new_events + dataset->repeated_events + (uint64_t)*lost;
    TRY(dataset_copies_label(&dataset->copies, dataset->trace, written, file));
    uint64_t accounted = dataset->new_events, others_lost = 0, most = (uint64_t)*lost;
    bool was_overwritten = false;
    for (size_t i = 0; i < dataset->copies.traces.count; i++) {
        const struct stored_trace *copy = &dataset->copies.traces.items[i];
        if (!copy->shares_losses)
            continue;
        uint64_t events;
        TRY(count_stored_events(dataset, copy, &events));
        accounted += events + (uint64_t)copy->lost;
        others_lost += (uint64_t)copy->lost;
        /* What a merged trace had written includes other recordings, but its losses are listed. */
        most -= MIN(most, MIN(copy->merged_lost, (uint64_t)MAX(copy->lost, 0)));
        written = MAX(written, copy->written);
        was_overwritten |= copy->was_overwritten;
    }
    int64_t least = was_overwritten ? -(int64_t)MIN(dataset->new_events, others_lost) : 0;
    *lost = MIN(MAX((int64_t)(written - accounted), least), (int64_t)most);
    return NULL;
}

static pk_error *start_file(struct dataset *dataset, struct day *day,
                            const struct stored_table *table)
{
    const char *path = day->paths[table->index] = path_of(dataset, table->name, day->number);
    TRY_ALLOC(path);
    const char *folder = arena_copy(&dataset->arena, path, (size_t)(strrchr(path, '/') - path));
    TRY_ALLOC(folder);
    TRY(file_make_folders(folder, 0777));
    struct datum_column columns[RELATION_MAX_COLUMNS + 1];
    memcpy(columns, table->columns, table->column_count * sizeof *columns);
    columns[table->column_count] = (struct datum_column){"trace_id", DATUM_INTEGER};
    return parquet_create(path, columns, table->column_count + !has_trace_id(table),
                          &day->files[table->index]);
}

static pk_error *put(struct row_store *store, size_t part, const struct stored_table *table,
                     struct datum *row, uint64_t changed)
{
    struct dataset *dataset = CONTAINER_OF(store, struct dataset, store);
    struct day *day = &dataset->days.items[part];
    bool is_stored = false;
    if (table->index < STORED_FRAMES)
        TRY(check_row(dataset, day, table, row, &is_stored));
    uint64_t *unwritten = &dataset->unwritten[table->index];
    changed |= *unwritten;
    *unwritten = is_stored ? changed : 0;
    if (is_stored)
        return NULL;
    if (!day->files[table->index])
        TRY(start_file(dataset, day, table));
    row[table->column_count] = (struct datum){DATUM_INTEGER, .number = dataset->trace_id};
    if (table->index == STORED_TRACES)
        TRY(settle_losses(dataset, day->files[table->index],
                          &row[column_index(table, "lost")].number));
    return parquet_add(day->files[table->index], row, changed);
}

static bool is_new(const struct dataset *dataset, const char *path)
{
    for (size_t i = 0; i < dataset->days.count * STORED_TABLES; i++) {
        const char *own = dataset->days.items[i / STORED_TABLES].paths[i % STORED_TABLES];
        if (own && strcmp(own, path) == 0)
            return true;
    }
    return false;
}

/* An earlier export of the trace, with other filters, may have had rows where this one has none. */
static pk_error *remove_outdated(struct dataset *dataset)
{
    int64_t first = day_of(dataset->trace->start);
    int64_t last = MIN(day_of(dataset->trace->end), first + MOST_DAYS);
    AUTO_FOLDER DIR *tables = opendir(dataset->job->path);
    if (!tables)
        return error_errno(errno, "%s", dataset->job->path);
    for (const struct dirent *table; (table = readdir(tables));) {
        for (int64_t day = first; table->d_name[0] != '.' && day <= last; day++) {
            const char *path = path_of(dataset, table->d_name, day);
            TRY_ALLOC(path);
            if (!is_new(dataset, path) && unlink(path) != 0 && errno != ENOENT && errno != ENOTDIR)
                return error_errno(errno, "%s", path);
        }
    }
    return NULL;
}

/* The table `traces` has the highest index, so a trace is listed only once its rows are there. */
static pk_error *each_file(struct dataset *dataset, pk_error *(*act)(struct parquet_file *file))
{
    for (size_t table = 0; table < STORED_TABLES; table++) {
        for (size_t i = 0; i < dataset->days.count; i++) {
            if (dataset->days.items[i].files[table])
                TRY(act(dataset->days.items[i].files[table]));
        }
    }
    return NULL;
}

static pk_error *finish(struct row_store *store)
{
    struct dataset *dataset = CONTAINER_OF(store, struct dataset, store);
    TRY(each_file(dataset, parquet_finish));
    TRY(each_file(dataset, parquet_commit));
    return remove_outdated(dataset);
}

static pk_error *choose_names(struct dataset *dataset)
{
    /* Escaped as Hive does it, which the readers undo. */
    AUTO_BUFFER struct buffer escaped = {0};
    const char *host = trace_property(dataset->trace, "host");
    for (host = *host ? host : UNKNOWN_HOST; *host && escaped.size < LONGEST_HOST; host++) {
        if (isalnum((uint8_t)*host) || strchr("-._", *host))
            buffer_append_byte(&escaped, (uint8_t)*host);
        else
            buffer_printf(&escaped, "%%%02X", (uint8_t)*host);
    }
    dataset->names = (struct new_trace){
        .summary = dataset->trace,
        .host = arena_printf(&dataset->arena, "host=%s", buffer_string(&escaped)),
        .file = arena_printf(&dataset->arena, "%016" PRIx64 ".parquet", dataset->trace_id),
    };
    TRY_ALLOC(dataset->names.host && dataset->names.file);
    return buffer_check(&escaped);
}

static pk_error *export(const struct export_job *job)
{
    const struct trace_summary *trace = reader_trace(job->reader, 0);
    if (reader_trace_count(job->reader) > 1)
        return error_new("%s: unpack the archive first: a dataset takes one trace at a time",
                         trace->path);
    if (strcmp(job->path, "-") == 0)
        return error_usage("a dataset is a folder, and cannot go to standard output");
    CLEANUP(dataset_deinit)
    struct dataset dataset = {{choose_day, put, finish}, job, trace, trace_key(trace)};
    TRY(choose_names(&dataset));
    TRY(file_make_folders(job->path, 0777));
    TRY(dataset_copies_find(&dataset.copies, job->path, &dataset.names, job->warnings));
    if (dataset.copies.has_later_state) {
        warning_send(job->warnings, "%s: the dataset has a later copy of it, which stays",
                     trace->path);
        return NULL;
    }
    return rows_export(job, &dataset.store);
}

const struct export_format export_parquet = {"parquet", export, EXPORT_TABLES,
                                             .is_per_trace = true};
