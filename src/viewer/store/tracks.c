/* Sums rows into the timeline's pixels. It reads a few columns of the blocks in the window. */
#include "viewer/store/tracks.h"

#include "base/cleanup.h"
#include "trace/samples.h"

enum {
    LEAST_REGION_COLUMNS = 2,
    MOST_REGIONS = 2000, /* in a lane */
    LEVEL_ERROR = 2
};

enum verdict {
    UNKNOWN,
    YES,
    NO
};

struct filling {
    const struct tracks *tracks;
    const struct stored_table *stored;
    size_t block_index;
    ARRAY(uint8_t) by_type; /* whether it is plain */
    int64_t times[BLOCK_ROWS], owners[BLOCK_ROWS], lengths[BLOCK_ROWS], extras[BLOCK_ROWS];
};

bool is_plain_event(const struct event_type *type)
{
    return type && strncmp(type->provider_name, "Pikes-", 6) != 0 &&
           !cpu_source_has_samples(cpu_source_of(type));
}

static void unpack(struct filling *filling, const struct block *block, unsigned length_cell,
                   unsigned extra_cell)
{
    block_unpack(block, ROW_TIME, filling->times);
    block_unpack(block, COLUMN_OWNER, filling->owners);
    block_unpack(block, length_cell, filling->lengths);
    block_unpack(block, extra_cell, filling->extras);
}

static struct lane *lane_at(const struct filling *filling, size_t row)
{
    return filling->tracks->lane_of_owner[filling->owners[row]];
}

/* SIZE_MAX unless the whole block of samples lies in one column. */
static size_t only_column(const struct filling *filling, const struct block *block)
{
    const struct window *window = &filling->tracks->window;
    int64_t longest = filling->tracks->store->cpu_sums[filling->block_index].longest;
    double from = window_place(window, block->first);
    double to = window_place(window, block->last) + (double)longest * window->scale;
    bool is_one =
        from >= 0 && to >= from && to < (double)window->width && (size_t)from == (size_t)to;
    return is_one ? (size_t)from : SIZE_MAX;
}

static void add_sums(const struct tracks *tracks, const struct block_sums *sums, enum track track,
                     size_t column)
{
    for (const struct owner_sum *sum = sums->owners; sum < sums->owners + sums->count; sum++) {
        struct lane *lane = tracks->lane_of_owner[sum->owner];
        if (lane)
            lane->strips[track][column].amount += sum->weight * tracks->window.scale;
    }
}

/* Of the unpacked rows, those whose extra is 0. */
static void add_spans(const struct filling *filling, const struct block *block, enum track track)
{
    const struct window window = filling->tracks->window;
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = lane_at(filling, i);
        if (lane && !filling->extras[i])
            strip_add_span(lane->strips[track], &window, filling->times[i], filling->lengths[i], 1);
    }
}

static pk_error *fill_each_sample(struct filling *filling, const struct block *block)
{
    unpack(filling, block, stored_cell(filling->stored, "weight"),
           filling->stored->table->idle_cell);
    add_spans(filling, block, TRACK_CPU);
    if (!filling->tracks->marks)
        return NULL;
    TRY(marks_find_skipped(filling->tracks->marks, block, filling->extras));
    add_spans(filling, block, TRACK_MARKED);
    return NULL;
}

static pk_error *fill_samples(struct filling *filling, const struct block *block)
{
    const struct tracks *tracks = filling->tracks;
    size_t column = only_column(filling, block);
    if (column == SIZE_MAX)
        return fill_each_sample(filling, block);
    add_sums(tracks, &tracks->store->cpu_sums[filling->block_index], TRACK_CPU, column);
    if (!tracks->marks)
        return NULL;
    const struct block_sums *marked;
    TRY(marks_sums(tracks->marks, filling->block_index, &marked));
    add_sums(tracks, marked, TRACK_MARKED, column);
    return NULL;
}

static pk_error *fill_waits(struct filling *filling, const struct block *block)
{
    unpack(filling, block, ROW_DURATION, filling->stored->table->idle_cell);
    add_spans(filling, block, TRACK_WAITS);
    return NULL;
}

static pk_error *fill_heap(struct filling *filling, const struct block *block)
{
    unpack(filling, block, ROW_DURATION, stored_cell(filling->stored, "size"));
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = lane_at(filling, i);
        if (lane)
            strip_add_span(lane->strips[TRACK_HEAP], &filling->tracks->window, filling->times[i],
                           filling->lengths[i], (double)filling->extras[i]);
    }
    return NULL;
}

static pk_error *fill_regions(struct filling *filling, const struct block *block)
{
    const struct window *window = &filling->tracks->window;
    unpack(filling, block, ROW_DURATION, stored_cell(filling->stored, "name"));
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = lane_at(filling, i);
        struct drawn_region region = {filling->times[i], filling->lengths[i],
                                      (union cell){filling->extras[i]}.text};
        double columns = (double)region.duration * window->scale;
        if (!lane || region.time > window->end || window_place(window, region.time) + columns < 0)
            continue;
        if (!lane->is_process && columns >= LEAST_REGION_COLUMNS &&
            lane->regions.count < MOST_REGIONS)
            TRY_ALLOC(ARRAY_PUSH(&lane->regions, region));
        else
            strip_add_instant(lane->strips[TRACK_REGIONS], window, region.time, 1);
    }
    return NULL;
}

static pk_error *fill_events(struct filling *filling, const struct block *block)
{
    const struct packed_column *types = &block->columns[COLUMN_TYPE];
    if (!types->width && !is_plain_event(stored_type(types->base)))
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&filling->by_type, filling->tracks->store->types.count));
    unpack(filling, block, ROW_DURATION, COLUMN_TYPE);
    for (size_t i = 0; i < block->count; i++) {
        struct lane *lane = lane_at(filling, i);
        const struct event_type *type = stored_type(filling->extras[i]);
        uint8_t *verdict = &filling->by_type.items[type->index];
        if (!*verdict)
            *verdict = is_plain_event(type) ? YES : NO;
        if (!lane || *verdict == NO)
            continue;
        strip_add_instant(lane->strips[TRACK_EVENTS], &filling->tracks->window, filling->times[i],
                          1);
        if (type->descriptor.level && type->descriptor.level <= LEVEL_ERROR)
            strip_add_instant(lane->strips[TRACK_ERRORS], &filling->tracks->window,
                              filling->times[i], 1);
    }
    return NULL;
}

pk_error *tracks_fill(const struct tracks *tracks)
{
    static const struct {
        const char *table;
        pk_error *(*fill)(struct filling *filling, const struct block *block);
    } sources[] = {
        {"cpu", fill_samples},     {"waits", fill_waits},   {"heap", fill_heap},
        {"regions", fill_regions}, {"events", fill_events},
    };
    AUTO_FREE struct filling *filling = calloc(1, sizeof *filling);
    TRY_ALLOC(filling);
    filling->tracks = tracks;
    pk_error *error = NULL;
    for (size_t source = 0; source < COUNT_OF(sources); source++) {
        filling->stored = store_table(tracks->store, sources[source].table);
        for (size_t i = 0; !error && i < filling->stored->blocks.count; i++) {
            const struct block *block = filling->stored->blocks.items[i];
            filling->block_index = i;
            if (block->first <= tracks->window.end && block->last >= tracks->window.start)
                error = sources[source].fill(filling, block);
        }
    }
    ARRAY_DEINIT(&filling->by_type);
    return error;
}
