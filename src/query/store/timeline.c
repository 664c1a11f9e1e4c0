/*
 * Draws tracks from a few columns of the blocks in the window. Processor time is also summed for
 * each block, so a block that falls in one column of the picture is not unpacked at all.
 */
#include "query/store/timeline.h"

#include "base/cleanup.h"
#include "query/table/columns.h"

enum {
    LEAST_SLICE_COLUMNS = 2,
    LEAST_WAIT_COLUMNS = 3,
    MOST_SLICES = 2000 /* in a lane */
};

struct thread_sum {
    uint32_t thread;
    uint32_t rows;
    double amount;
};

struct block_sums {
    int64_t longest; /* of the amounts */
    size_t count;
    const struct thread_sum *threads; /* NULL until it is summed */
};

/* One block, unpacked, and where its rows go. */
struct drawing_pass {
    const struct store_timeline *timeline;
    struct window window;
    struct lane *const *lanes;
    struct highlight *highlight;
    int64_t times[BLOCK_ROWS], threads[BLOCK_ROWS], lengths[BLOCK_ROWS], extras[BLOCK_ROWS];
    struct thread_sum sums[BLOCK_ROWS];
    uint32_t sum_numbers[]; /* by thread: its index in `sums` + 1, or 0 */
};

static struct drawing_pass *pass_create(const struct store_timeline *timeline)
{
    struct drawing_pass *pass =
        calloc(1, sizeof *pass + timeline->store->threads.count * sizeof *pass->sum_numbers);
    if (pass)
        pass->timeline = timeline;
    return pass;
}

/* Sets the extras to what is not 0 for the idle rows. */
static pk_error *unpack_idle(struct drawing_pass *pass, const struct timeline_track *track,
                             const struct block *block)
{
    if (track->stored->table->idle_cell)
        TRY(block_unpack(block, track->stored->table->idle_cell, pass->extras));
    else
        memset(pass->extras, 0, sizeof pass->extras);
    return NULL;
}

/* Of the rows whose extra is 0. */
static pk_error *sum_block(struct drawing_pass *pass, const struct timeline_track *track,
                           const struct block *block, struct arena *arena, struct block_sums *out)
{
    TRY(block_unpack(block, COLUMN_THREAD, pass->threads));
    TRY(block_unpack(block, track->amount->cell, pass->lengths));
    struct block_sums sums = {0};
    for (size_t i = 0; i < block->count; i++) {
        if (pass->extras[i])
            continue;
        uint32_t *number = &pass->sum_numbers[pass->threads[i]];
        if (!*number) {
            pass->sums[sums.count++] = (struct thread_sum){.thread = (uint32_t)pass->threads[i]};
            *number = (uint32_t)sums.count;
        }
        pass->sums[*number - 1].rows++;
        pass->sums[*number - 1].amount += (double)pass->lengths[i];
        sums.longest = MAX(sums.longest, pass->lengths[i]);
    }
    for (size_t i = 0; i < sums.count; i++)
        pass->sum_numbers[pass->sums[i].thread] = 0;
    TRY_ALLOC(sums.threads = arena_copy(arena, pass->sums, sums.count * sizeof *sums.threads));
    *out = sums;
    return NULL;
}

static pk_error *sum_blocks(struct store_timeline *timeline, struct timeline_track *track)
{
    AUTO_FREE struct drawing_pass *pass = pass_create(timeline);
    track->sums = ARENA_NEW(&timeline->arena, struct block_sums, track->stored->blocks.count);
    TRY_ALLOC(pass && track->sums);
    for (size_t i = 0; i < track->stored->blocks.count; i++) {
        const struct block *block = track->stored->blocks.items[i];
        TRY(unpack_idle(pass, track, block));
        TRY(sum_block(pass, track, block, &timeline->arena, &track->sums[i]));
    }
    return NULL;
}

/* False if no event of the trace gets a mark. */
static bool choose_marked_types(struct store_timeline *timeline, const struct track *track)
{
    const struct scan *scan = &timeline->store->scan;
    bool has_any = false;
    for (size_t i = 0; i <= scan->types.count; i++) {
        const struct event_type *type = i ? scan->types.items[i - 1].type : NULL;
        bool is_marked = !track->wants || (type && track->wants(type));
        timeline->marks_by_type[i] |= (uint32_t)is_marked << timeline->track_count;
        has_any |= is_marked;
    }
    return has_any;
}

static pk_error *add_track(struct store_timeline *timeline, const struct stored_table *stored,
                           const struct track *track)
{
    if (timeline->track_count == TIMELINE_MAX_TRACKS)
        return error_new("a timeline has at most %d tracks", TIMELINE_MAX_TRACKS);
    if (track->kind == TRACK_MARKS && !choose_marked_types(timeline, track))
        return NULL;
    const struct table_column *columns = stored->table->columns;
    struct timeline_track *added = &timeline->tracks[timeline->track_count++];
    *added = (struct timeline_track){
        .track = track,
        .stored = stored,
        .amount = track->amount ? columns_find(columns, track->amount) : NULL,
        .detail = track->detail ? columns_find(columns, track->detail) : NULL};
    return track->kind == TRACK_RUNNING ? sum_blocks(timeline, added) : NULL;
}

pk_error *store_timeline_init(struct store_timeline *timeline, const struct store *store)
{
    timeline->store = store;
    TRY_ALLOC(timeline->marks_by_type =
                  ARENA_NEW(&timeline->arena, uint32_t, store->scan.types.count + 1));
    for (size_t i = 0; i < store->table_count; i++) {
        const struct stored_table *stored = &store->tables[i];
        const struct track *track = stored->row_count ? stored->table->tracks : NULL;
        for (; track && track->name; track++)
            TRY(add_track(timeline, stored, track));
    }
    return NULL;
}

void store_timeline_deinit(struct store_timeline *timeline)
{
    arena_deinit(&timeline->arena);
}

static uint32_t marks_of(const struct store_timeline *timeline, int64_t stored)
{
    const struct event_type *type = stored_type(stored);
    return timeline->marks_by_type[type ? type->index + 1 : 0];
}

/* A bit for each of the table's tracks of that kind. */
static uint32_t tracks_of(const struct store_timeline *timeline, const struct stored_table *stored,
                          enum track_kind kind)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < timeline->track_count; i++) {
        const struct timeline_track *track = &timeline->tracks[i];
        bits |= (uint32_t)(track->stored == stored && track->track->kind == kind) << i;
    }
    return bits;
}

/* False if its events are all of one type, which none of those tracks marks. */
static bool may_have_marks(const struct store_timeline *timeline, const struct block *block,
                           uint32_t tracks)
{
    const struct packed_column *types = &block->columns[COLUMN_TYPE];
    return types->width || (marks_of(timeline, types->base) & tracks);
}

static pk_error *total_table(const struct store_timeline *timeline,
                             const struct stored_table *stored, struct thread_totals *out)
{
    uint32_t running = tracks_of(timeline, stored, TRACK_RUNNING);
    uint32_t slices = tracks_of(timeline, stored, TRACK_SLICES);
    uint32_t marks = tracks_of(timeline, stored, TRACK_MARKS);
    int64_t threads[BLOCK_ROWS];
    for (size_t i = 0; i < stored->blocks.count; i++) {
        const struct block *block = stored->blocks.items[i];
        for (uint32_t left = running; left; left &= left - 1) {
            const struct block_sums *sums = &timeline->tracks[__builtin_ctz(left)].sums[i];
            for (const struct thread_sum *sum = sums->threads; sum < sums->threads + sums->count;
                 sum++) {
                out[sum->thread].rows += sum->rows;
                out[sum->thread].running += sum->amount;
                out[sum->thread].amounts[__builtin_ctz(left)] += sum->amount;
            }
        }
        /* The events that other tables are made from have been counted there. */
        if (running ||
            (stored->table->role == ROLE_EVENTS && !may_have_marks(timeline, block, marks)))
            continue;
        TRY(block_unpack(block, COLUMN_THREAD, threads));
        for (size_t row = 0; row < block->count; row++)
            out[threads[row]].rows++;
        for (uint32_t left = slices; left; left &= left - 1) {
            for (size_t row = 0; row < block->count; row++)
                out[threads[row]].amounts[__builtin_ctz(left)]++;
        }
    }
    return NULL;
}

pk_error *store_timeline_total_threads(const struct store_timeline *timeline,
                                       struct thread_totals *out)
{
    const struct store *store = timeline->store;
    for (size_t i = 0; i < store->table_count; i++)
        TRY(total_table(timeline, &store->tables[i], out));
    CLEANUP(pair_map_deinit) struct pair_map firsts = {0};
    for (size_t i = 0; i < store->threads.count; i++) {
        const struct named_thread *named = &store->threads.items[i];
        uint64_t first = pair_map_get(&firsts, (uint64_t)named->pid, (uint64_t)named->tid);
        if (!first) {
            TRY_ALLOC(pair_map_put(&firsts, (uint64_t)named->pid, (uint64_t)named->tid, i + 1));
            out[i].named = named;
            continue;
        }
        struct thread_totals *sums = &out[first - 1];
        if (named->process && *named->process && (out[i].running || !sums->running))
            sums->named = named;
        sums->rows += out[i].rows;
        sums->running += out[i].running;
        for (size_t track = 0; track < timeline->track_count; track++)
            sums->amounts[track] += out[i].amounts[track];
    }
    return NULL;
}

void highlight_deinit(struct highlight *highlight)
{
    ARRAY_DEINIT(&highlight->by_stack);
    arena_deinit(&highlight->arena);
    *highlight = (struct highlight){0};
}

pk_error *highlight_choose(struct highlight *highlight, const char *function)
{
    if (highlight->function && strcmp(highlight->function, function) == 0)
        return NULL;
    highlight_deinit(highlight);
    TRY_ALLOC(highlight->function = arena_strdup(&highlight->arena, function));
    return NULL;
}

/* Also sets the extras of the rows that lack the function. */
static pk_error *skip_unless_highlighted(struct drawing_pass *pass, const struct block *block)
{
    struct highlight *highlight = pass->highlight;
    int64_t stacks[BLOCK_ROWS];
    TRY(block_unpack(block, ROW_STACK, stacks));
    for (size_t i = 0; i < block->count; i++)
        pass->extras[i] |= !stack_has_frame((union cell){stacks[i]}.stack, highlight->function,
                                            MATCH_EXACT, &highlight->by_stack);
    return NULL;
}

static pk_error *unpack(struct drawing_pass *pass, const struct block *block, unsigned length_cell)
{
    TRY(block_unpack(block, ROW_TIME, pass->times));
    TRY(block_unpack(block, COLUMN_THREAD, pass->threads));
    TRY(block_unpack(block, length_cell, pass->lengths));
    return NULL;
}

/* Of the unpacked rows, those whose extra is 0. */
static void add_spans(const struct drawing_pass *pass, const struct block *block, size_t series)
{
    const struct window window = pass->window;
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = pass->lanes[pass->threads[i]];
        if (lane && !pass->extras[i])
            series_add_span(lane->series[series], &window, pass->times[i], pass->lengths[i], 1);
    }
}

static void add_sums(const struct drawing_pass *pass, const struct block_sums *sums, size_t series,
                     size_t column)
{
    for (const struct thread_sum *sum = sums->threads; sum < sums->threads + sums->count; sum++) {
        struct lane *lane = pass->lanes[sum->thread];
        if (lane)
            lane->series[series][column].amount += sum->amount * pass->window.scale;
    }
}

static pk_error *add_highlighted_sums(struct drawing_pass *pass, size_t index, size_t block_index,
                                      size_t column)
{
    const struct timeline_track *track = &pass->timeline->tracks[index];
    const struct block *block = track->stored->blocks.items[block_index];
    struct highlight *highlight = pass->highlight;
    if (!highlight->sums[index])
        TRY_ALLOC(highlight->sums[index] =
                      ARENA_NEW(&highlight->arena, struct block_sums, track->stored->blocks.count));
    struct block_sums *sums = &highlight->sums[index][block_index];
    if (!sums->threads) {
        TRY(unpack_idle(pass, track, block));
        TRY(skip_unless_highlighted(pass, block));
        TRY(sum_block(pass, track, block, &highlight->arena, sums));
    }
    add_sums(pass, sums, pass->timeline->track_count, column);
    return NULL;
}

static pk_error *draw_running(struct drawing_pass *pass, size_t index, size_t block_index)
{
    const struct timeline_track *track = &pass->timeline->tracks[index];
    const struct block *block = track->stored->blocks.items[block_index];
    const struct block_sums *sums = &track->sums[block_index];
    const struct window *window = &pass->window;
    double from = window_place(window, block->first);
    double to = window_place(window, block->last) + (double)sums->longest * window->scale;
    if (from >= 0 && to >= from && to < (double)window->width && (size_t)from == (size_t)to) {
        add_sums(pass, sums, index, (size_t)from);
        return pass->highlight ? add_highlighted_sums(pass, index, block_index, (size_t)from)
                               : NULL;
    }
    TRY(unpack(pass, block, track->amount->cell));
    TRY(unpack_idle(pass, track, block));
    add_spans(pass, block, index);
    if (!pass->highlight)
        return NULL;
    TRY(skip_unless_highlighted(pass, block));
    add_spans(pass, block, pass->timeline->track_count);
    return NULL;
}

static pk_error *draw_level(struct drawing_pass *pass, size_t index, const struct block *block)
{
    TRY(unpack(pass, block, ROW_DURATION));
    TRY(block_unpack(block, pass->timeline->tracks[index].amount->cell, pass->extras));
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = pass->lanes[pass->threads[i]];
        if (lane && pass->extras[i] != NO_NUMBER)
            series_add_span(lane->series[index], &pass->window, pass->times[i], pass->lengths[i],
                            (double)pass->extras[i]);
    }
    return NULL;
}

static pk_error *draw_slices(struct drawing_pass *pass, size_t index, const struct block *block)
{
    const struct table_column *detail = pass->timeline->tracks[index].detail;
    const struct window *window = &pass->window;
    TRY(unpack(pass, block, ROW_DURATION));
    TRY(block_unpack(block, detail->cell, pass->extras));
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = pass->lanes[pass->threads[i]];
        int64_t time = pass->times[i];
        double columns = (double)pass->lengths[i] * window->scale;
        if (!lane || time > window->end || window_place(window, time) + MAX(columns, 0) < 0)
            continue;
        if (lane->is_process || columns < LEAST_SLICE_COLUMNS ||
            lane->slices.count == MOST_SLICES) {
            series_add_instant(lane->series[index], window, time, 1);
            continue;
        }
        union cell name = {pass->extras[i]};
        TRY_ALLOC(
            ARRAY_PUSH(&lane->slices,
                       (struct slice){.time = time,
                                      .duration = pass->lengths[i],
                                      .name = (detail->derive ? detail->derive(name) : name).text,
                                      .track = index}));
    }
    return NULL;
}

static pk_error *fill_waits(struct drawing_pass *pass, const struct timeline_track *track,
                            const struct block *block, const uint32_t *places)
{
    const struct track_wakers *names = track->track->wakers;
    const struct {
        const char *column;
        size_t offset;
    } cells[] = {
        {track->track->detail, offsetof(struct single_wait, detail)},
        {names->call, offsetof(struct single_wait, call)},
        {names->function, offsetof(struct single_wait, function)},
        {names->waker, offsetof(struct single_wait, waker)},
        {names->waker_pid, offsetof(struct single_wait, waker_pid)},
        {names->waker_tid, offsetof(struct single_wait, waker_tid)},
        {names->waker_function, offsetof(struct single_wait, waker_function)},
        {names->ready, offsetof(struct single_wait, ready)},
    };
    for (size_t cell = 0; cell < COUNT_OF(cells); cell++) {
        TRY(block_unpack(block,
                         columns_find(track->stored->table->columns, cells[cell].column)->cell,
                         pass->extras));
        for (size_t i = 0; i < block->count; i++) {
            if (places[i])
                memcpy((char *)&pass->lanes[pass->threads[i]]->waits.items[places[i] - 1] +
                           cells[cell].offset,
                       &pass->extras[i], sizeof(union cell));
        }
    }
    return NULL;
}

/* Of the unpacked rows whose extra is 0. A thread's waits do not overlap, so a lane has few. */
static pk_error *list_waits(struct drawing_pass *pass, const struct timeline_track *track,
                            const struct block *block)
{
    const struct window *window = &pass->window;
    uint32_t places[BLOCK_ROWS] = {0}; /* in the row's lane, from 1 */
    bool has_any = false;
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = pass->lanes[pass->threads[i]];
        double columns = (double)pass->lengths[i] * window->scale;
        if (columns < LEAST_WAIT_COLUMNS || !lane || lane->is_process || pass->extras[i] ||
            pass->times[i] > window->end || window_place(window, pass->times[i]) + columns < 0 ||
            lane->waits.count == MOST_SLICES)
            continue;
        TRY_ALLOC(ARRAY_PUSH(&lane->waits, (struct single_wait){.time = pass->times[i],
                                                                .duration = pass->lengths[i]}));
        places[i] = (uint32_t)lane->waits.count;
        has_any = true;
    }
    return has_any ? fill_waits(pass, track, block, places) : NULL;
}

/* The first of a table's tracks of marks draws them all. */
static pk_error *draw_marks(struct drawing_pass *pass, size_t index, const struct block *block)
{
    const struct store_timeline *timeline = pass->timeline;
    uint32_t tracks = tracks_of(timeline, timeline->tracks[index].stored, TRACK_MARKS);
    if ((size_t)__builtin_ctz(tracks) != index || !may_have_marks(timeline, block, tracks))
        return NULL;
    TRY(unpack(pass, block, COLUMN_TYPE));
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = pass->lanes[pass->threads[i]];
        for (uint32_t left = marks_of(timeline, pass->lengths[i]) & tracks; lane && left;
             left &= left - 1)
            series_add_instant(lane->series[__builtin_ctz(left)], &pass->window, pass->times[i], 1);
    }
    return NULL;
}

static pk_error *draw_block(struct drawing_pass *pass, size_t index, size_t block_index)
{
    const struct timeline_track *track = &pass->timeline->tracks[index];
    const struct block *block = track->stored->blocks.items[block_index];
    if (block->first > pass->window.end || block->last < pass->window.start)
        return NULL;
    switch (track->track->kind) {
    case TRACK_RUNNING:
        return draw_running(pass, index, block_index);
    case TRACK_SLICES:
        return draw_slices(pass, index, block);
    case TRACK_WAITING:
        TRY(unpack(pass, block, ROW_DURATION));
        TRY(unpack_idle(pass, track, block));
        add_spans(pass, block, index);
        return track->track->wakers ? list_waits(pass, track, block) : NULL;
    case TRACK_LEVEL:
        return draw_level(pass, index, block);
    case TRACK_MARKS:
        return draw_marks(pass, index, block);
    }
    return NULL;
}

pk_error *store_timeline_draw(const struct store_timeline *timeline, const struct window *window,
                              struct lane *const *lanes, struct highlight *highlight)
{
    AUTO_FREE struct drawing_pass *pass = pass_create(timeline);
    TRY_ALLOC(pass);
    pass->window = *window;
    pass->lanes = lanes;
    pass->highlight = highlight;
    for (size_t index = 0; index < timeline->track_count; index++) {
        for (size_t i = 0; i < timeline->tracks[index].stored->blocks.count; i++)
            TRY(draw_block(pass, index, i));
    }
    return NULL;
}
