/* Lists each check's defects, leaves the known ones out of the verdict, and folds the repeats. */
#include "base/cleanup.h"
#include "output/verdict/baseline.h"
#include "query/own_frames.h"
#include "wire/hash.h"

enum {
    COMPARED_FRAMES = 32
};

static const uint64_t SEVERAL = UINT64_MAX;

static pk_error *describe_all(struct check_run *run, const struct check_output *output)
{
    AUTO_ARRAY ARRAY(struct defect) rows = {0};
    for (struct defect row = {0}; output->describe(run->state, rows.count, &row);
         row = (struct defect){0}) {
        row.total_count = row.count;
        row.total_bytes = row.bytes;
        TRY_ALLOC(ARRAY_PUSH(&rows, row));
    }
    run->row_count = rows.count;
    run->rows = TAKE_POINTER(rows.items);
    return NULL;
}

/* For each line that is in a defect's stack: the pid of the process that has it, or SEVERAL. */
static pk_error *find_owners(const struct check_run *run, struct pair_map *owners)
{
    for (const struct defect *row = run->rows; row < run->rows + run->row_count; row++) {
        const struct stack_frame *own[COMPARED_FRAMES];
        size_t count = row->rule ? stack_own_frames(row->target.stack, own, COMPARED_FRAMES) : 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t line = frame_hash(own[i]), pid = row->pid + UINT64_C(1);
            uint64_t owner = pair_map_get(owners, line, 0);
            TRY_ALLOC(pair_map_put(owners, line, 0, !owner || owner == pid ? pid : SEVERAL));
        }
    }
    return NULL;
}

/* The inner frames that several processes share, if those reach the defect's place; or 0. */
static uint64_t shared_frames(const struct defect *row, const struct pair_map *owners)
{
    const struct stack_frame *own[COMPARED_FRAMES];
    size_t count = stack_own_frames(row->target.stack, own, COMPARED_FRAMES);
    uint64_t key = identity_of(row).origin;
    bool has_place = false;
    for (size_t i = 0; i < count && pair_map_get(owners, frame_hash(own[i]), 0) == SEVERAL; i++) {
        key = pk_hash_word(key, frame_hash(own[i]));
        has_place |= own[i] == row->place;
    }
    return has_place ? key : 0;
}

static bool spans_processes(const struct check_run *run)
{
    const struct defect *first = NULL;
    for (size_t i = 0; i < run->row_count; i++) {
        if (!run->rows[i].rule)
            continue;
        first = first ?: &run->rows[i];
        if (run->rows[i].pid != first->pid)
            return true;
    }
    return false;
}

/* A defect in a library is one entry, whichever test called it. */
static pk_error *fold(struct check_run *run)
{
    CLEANUP(pair_map_deinit) struct pair_map owners = {0};
    CLEANUP(pair_map_deinit) struct pair_map leaders = {0};
    if (spans_processes(run))
        TRY(find_owners(run, &owners));
    for (size_t i = 0; i < run->row_count; i++) {
        struct defect *row = &run->rows[i];
        uint64_t key = !row->rule ? 0 : row->group ?: owners.count ? shared_frames(row, &owners) : 0;
        if (!key)
            continue;
        uint64_t kind = pk_hash_bytes(row->is_known, row->rule, strlen(row->rule));
        uint64_t number = pair_map_get(&leaders, key, kind);
        TRY_ALLOC(number || pair_map_put(&leaders, key, kind, i + 1));
        if (!number)
            continue;
        struct defect *leader = &run->rows[number - 1];
        leader->total_count += row->count;
        leader->total_bytes += row->bytes;
        leader->other_stacks += !row->group;
        row->is_folded = true;
    }
    return NULL;
}

pk_error *verdict_list_defects(struct verdict *verdict, struct baseline *baseline)
{
    FOR_EACH_RUN(run, verdict) {
        if (!run->is_judged && run != verdict->subject)
            continue;
        TRY(describe_all(run, check_output_of(verdict, run)));
        if (baseline->is_given)
            TRY(baseline_mark(baseline, run->rows, run->row_count));
        TRY(fold(run));
        if (baseline->is_given && !check_count_entries(run).failing)
            run->defects = 0;
    }
    return NULL;
}

struct entry_counts check_count_entries(const struct check_run *run)
{
    struct entry_counts counts = {0};
    for (size_t i = 0; i < run->row_count; i++) {
        const struct defect *row = &run->rows[i];
        counts.all += defect_is_entry(row);
        counts.known += defect_is_entry(row) && row->is_known && !row->is_doubtful;
        counts.failing += defect_is_entry(row) && !row->is_known && !row->is_doubtful;
    }
    return counts;
}
