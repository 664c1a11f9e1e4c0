/* The check of reference counts, which for the viewer also keeps each count's history. */
#include "sources/refs/tables/check.h"

enum {
    BATCH_CHANGES = 1024
};

static void deinit(void *state)
{
    struct blame_run *run = state;
    blame_deinit(&run->blame);
    ref_tracker_deinit(&run->tracker);
    map_deinit(&run->process_names);
    spill_deinit(&run->changes);
    ARRAY_DEINIT(&run->objects);
    ARRAY_DEINIT(&run->history);
}

static pk_error *begin(void *state, const struct reader *reader, struct check_scope scope)
{
    (void)reader;
    ((struct blame_run *)state)->scope = scope;
    return NULL;
}

static pk_error *add(void *state, const struct event *event, bool is_wanted)
{
    struct blame_run *run = state;
    struct ref_record record;
    run->latest = NULL;
    if (!is_wanted || !ref_event_read(&run->reader, event, &record))
        return NULL;
    run->has_seen_any = true;
    if (!check_scope_holds(&run->scope, event))
        return NULL;
    TRY(ref_tracker_add(&run->tracker, &record, &run->latest));
    if (!run->scope.keeps_details || !ref_record_balance(&record))
        return NULL;
    struct count_change change = {.object = run->latest,
                                  .time = record.time,
                                  .count = record.value,
                                  .change = ref_record_balance(&record)};
    return spill_append(&run->changes, bytes_of(&change, sizeof change));
}

static pk_error *add_to_history(struct blame_run *run, const struct ref_object *object,
                                const struct count_change *changes, size_t count)
{
    count_history *history = &run->history;
    for (size_t i = 0; i < count; i++) {
        struct count_change change = changes[i];
        if (change.object != object)
            continue;
        int64_t before =
            history->count ? history->items[history->count - 1].count : object->first_count;
        if (change.count == REFS_COUNT_UNKNOWN)
            change.count = (int32_t)(before + change.change);
        TRY_ALLOC(ARRAY_PUSH(history, change));
    }
    return NULL;
}

pk_error *blame_read_history(struct blame_run *run, const struct ref_object *object)
{
    struct count_change batch[BATCH_CHANGES];
    run->history.count = 0;
    for (uint64_t at = 0, size; at < spill_size(&run->changes); at += size) {
        size = MIN(spill_size(&run->changes) - at, sizeof batch);
        TRY(spill_read(&run->changes, at, batch, size));
        TRY(add_to_history(run, object, batch, size / sizeof *batch));
    }
    return NULL;
}

static pk_error *list_objects(struct blame_run *run)
{
    CLEANUP(pair_map_deinit) struct pair_map at_fault = {0};
    for (size_t i = 0; i < run->blame.faults.count; i++) {
        const struct fault *fault = &run->blame.faults.items[i];
        TRY_ALLOC(ARRAY_PUSH(&run->objects, (struct listed_object){fault->object, fault}) &&
                  pair_map_put(&at_fault, (uintptr_t)fault->object, 0, 1));
    }
    for (size_t i = 0; i < run->tracker.objects.count; i++) {
        const struct ref_object *object = run->tracker.objects.items[i];
        TRY_ALLOC(pair_map_get(&at_fault, (uintptr_t)object, 0) ||
                  ARRAY_PUSH(&run->objects, (struct listed_object){object}));
    }
    return NULL;
}

static pk_error *finish(struct check_run *check, bool was_interrupted)
{
    (void)was_interrupted;
    struct blame_run *run = check->state;
    TRY(ref_tracker_finish(&run->tracker));
    TRY(blame_init(&run->blame, &run->tracker,
                   &(struct blame_options){.suppressions = run->scope.suppressions}));
    check->defects = run->blame.faults.count;
    check->has_seen_any = run->has_seen_any;
    return run->scope.keeps_details ? list_objects(run) : NULL;
}

static const char *suppression_kind(size_t index)
{
    return index ? NULL : BLAME_RULE;
}

const struct check blame_check = {
    .provider = REFS_PROVIDER_NAME,
    .if_none_seen = "no reference counts were recorded",
    .needs_every_event = true,
    .suppression_kind = suppression_kind,
    .state_size = sizeof(struct blame_run),
    .deinit = deinit,
    .begin = begin,
    .add = add,
    .finish = finish,
};
