/* Adds up rows by thread and stack, in memory that follows the distinct stacks, not the rows. */
#include "output/formats/profile.h"

#include "query/table/columns.h"
#include "trace/advice.h"

struct gathering {
    const struct export_job *job;
    struct scan scan;
    ARRAY(struct profile *) profiles;
    struct arena arena;
};

static void gathering_deinit(struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->profiles.count; i++) {
        ARRAY_DEINIT(&gathering->profiles.items[i]->groups);
        map_deinit(&gathering->profiles.items[i]->group_numbers);
    }
    ARRAY_DEINIT(&gathering->profiles);
    scan_deinit(&gathering->scan);
    arena_deinit(&gathering->arena);
}

const char *profile_unit(const struct profile_value *value)
{
    enum cell_type type = value->column ? value->column->type : CELL_INTEGER;
    return type == CELL_DURATION ? "nanoseconds" : type == CELL_BYTES ? "bytes" : "count";
}

static pk_error *take(struct row_consumer *consumer, const union cell *row,
                      const struct event *event)
{
    (void)event;
    struct profile *profile = CONTAINER_OF(consumer, struct profile, consumer);
    const char *process = row[ROW_PROCESS].text, *thread = row[ROW_THREAD].text;
    struct profile_key key = {row[ROW_STACK].stack, process ? process : "", thread ? thread : "",
                              row[ROW_PID].number, row[ROW_TID].number};
    bool is_first = !profile->groups.count;
    size_t number = (size_t)map_get(&profile->group_numbers, MAP_KEY(key));
    if (!number) {
        TRY_ALLOC(ARRAY_PUSH(&profile->groups, (struct profile_group){key}));
        number = profile->groups.count;
        TRY_ALLOC(map_put(&profile->group_numbers, MAP_KEY(key), (void *)number));
    }
    int64_t *totals = profile->groups.items[number - 1].values;
    for (size_t i = 0; i < profile->value_count; i++) {
        const struct table_column *column = profile->values[i].column;
        int64_t value = column ? column_read(column, row).number : 1;
        if (value != NO_NUMBER && __builtin_add_overflow(totals[i], value, &totals[i]))
            totals[i] = INT64_MAX;
        if (i == profile->measure) {
            profile->first_weight = is_first ? value : profile->first_weight;
            profile->has_unequal_weights |= value != profile->first_weight;
        }
    }
    return NULL;
}

static void list_values(struct profile *profile, const struct table_column *columns)
{
    profile->values[profile->value_count++] = (struct profile_value){"count"};
    for (const struct table_aggregate *sum = profile->table->aggregates; sum && sum->name; sum++) {
        const struct table_column *column =
            sum->function == AGGREGATE_SUM ? columns_find(columns, sum->column) : NULL;
        if (!column || column->type == CELL_REAL || profile->value_count == PROFILE_MAX_VALUES)
            continue;
        size_t index = strcmp(sum->name, "count") == 0 ? 0 : profile->value_count++;
        profile->values[index] = (struct profile_value){sum->name, column};
    }
}

static pk_error *choose_measure(struct profile *profile, const char *given)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < profile->value_count; i++) {
        if (strcmp(profile->values[i].name, given ? given : profile->table->measure) == 0) {
            profile->measure = i;
            return NULL;
        }
        buffer_printf(&names, "%s%s", i ? ", " : "", profile->values[i].name);
    }
    return given ? error_usage("--measure: the table %s has %s, not \"%s\"", profile->table->name,
                               buffer_string(&names), given)
                 : NULL;
}

static pk_error *add_table(void *context, const struct table *table)
{
    struct gathering *gathering = context;
    struct profile *profile = ARENA_NEW(&gathering->arena, struct profile, 1);
    if (table->is_per_process && !gathering->job->table)
        return error_usage("the table %s has no stacks", table->name);
    const struct table_column *columns = table_all_columns(table, &gathering->arena);
    TRY_ALLOC(profile && columns);
    *profile = (struct profile){{take}, table, .is_measure_given = gathering->job->measure};
    list_values(profile, columns);
    TRY(choose_measure(profile, gathering->job->measure));
    TRY(scan_add_consumer(&gathering->scan, table, &gathering->job->selection, &profile->consumer));
    TRY_ALLOC(ARRAY_PUSH(&gathering->profiles, profile));
    return NULL;
}

static int compare_groups(const void *first, const void *second)
{
    const struct profile_key *a = first, *b = second;
    int order = a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
    order = order ? order : strcmp(a->process, b->process);
    order = order ? order : strcmp(a->thread, b->thread);
    return order ? order : COMPARE(a->stack ? a->stack->id : 0, b->stack ? b->stack->id : 0);
}

pk_error *profile_export(const struct export_job *job,
                         pk_error *(*write)(const struct profile *profile,
                                            struct staged_file *file))
{
    CLEANUP(gathering_deinit) struct gathering gathering = {job};
    CLEANUP(staged_file_deinit) struct staged_file file = STAGED_FILE_INIT;
    TRY(export_each_table(job, add_table, &gathering));
    TRY(staged_file_init(&file, job->path));
    gathering.scan.wants_first_only = true;
    TRY(scan_run(&gathering.scan, job->reader, job->selection.range));

    for (size_t i = 0; i < gathering.profiles.count; i++) {
        struct profile *profile = gathering.profiles.items[i];
        if (!scan_table(&gathering.scan, profile->table)->has_rows)
            continue;
        struct reader_totals totals = reader_totals(job->reader);
        profile->start = MAX(totals.start, job->selection.range.from);
        profile->end = MAX(MIN(totals.end, job->selection.range.to), profile->start);
        ARRAY_SORT(&profile->groups, compare_groups);
        if (!profile->groups.count)
            export_warn_of_no_rows(job, profile->table);
        TRY(write(profile, &file));
        return staged_file_commit(&file);
    }
    const struct table *table = job->table;
    const char *hint = table ? advice_for_table(job->reader, table->name, table->hint) : NULL;
    return error_new("the trace has no %ss%s%s", table ? table->row_name : "event",
                     hint ? "; " : "", hint ?: "");
}
