/* The routes threads and timeline. They only read the store, so they need not wait their turn. */
#include "base/cleanup.h"
#include "viewer/server/routes.h"
#include "viewer/routes/selection.h"
#include "viewer/store/tracks.h"

enum {
    MOST_LANES = 128
};

struct thread_totals {
    const struct owner *owner; /* its last names */
    double cpu;
    uint64_t rows;
    uint64_t regions;
};

struct census {
    const struct store *store;
    struct thread_totals *by_owner;
    int64_t owners[BLOCK_ROWS];
};

static void count_samples(struct census *census)
{
    const struct store *store = census->store;
    for (size_t i = 0; i < store_table(store, "cpu")->blocks.count; i++) {
        for (size_t at = 0; at < store->cpu_sums[i].count; at++) {
            const struct owner_sum *sum = &store->cpu_sums[i].owners[at];
            census->by_owner[sum->owner].rows += sum->rows;
            census->by_owner[sum->owner].cpu += sum->weight;
        }
    }
}

static void count_block(struct census *census, const struct stored_table *stored,
                        const struct block *block)
{
    bool is_regions = strcmp(stored->table->name, "regions") == 0;
    block_unpack(block, COLUMN_OWNER, census->owners);
    for (size_t i = 0; i < block->count; i++) {
        census->by_owner[census->owners[i]].rows++;
        census->by_owner[census->owners[i]].regions += is_regions;
    }
}

static void count_rows(struct census *census)
{
    static const char *const names[] = {"waits", "regions", "heap", "refs", "events"};
    for (size_t name = 0; name < COUNT_OF(names); name++) {
        const struct stored_table *stored = store_table(census->store, names[name]);
        bool is_events = strcmp(names[name], "events") == 0;
        for (size_t i = 0; i < stored->blocks.count; i++) {
            const struct packed_column *types = &stored->blocks.items[i]->columns[COLUMN_TYPE];
            if (!is_events || types->width || is_plain_event(stored_type(types->base)))
                count_block(census, stored, stored->blocks.items[i]);
        }
    }
}

/* A thread that was renamed has several owners. The first of them gets the sums. */
static pk_error *join_owners(struct census *census)
{
    CLEANUP(pair_map_deinit) struct pair_map firsts = {0};
    for (size_t i = 0; i < census->store->owners.count; i++) {
        const struct owner *owner = &census->store->owners.items[i];
        struct thread_totals own = census->by_owner[i];
        uint64_t first = pair_map_get(&firsts, (uint64_t)owner->pid, (uint64_t)owner->tid);
        if (!first) {
            TRY_ALLOC(pair_map_put(&firsts, (uint64_t)owner->pid, (uint64_t)owner->tid, i + 1));
            census->by_owner[i].owner = owner;
            continue;
        }
        struct thread_totals *sums = &census->by_owner[first - 1];
        bool is_better = owner->process && *owner->process && (own.cpu || !sums->cpu);
        *sums = (struct thread_totals){is_better ? owner : sums->owner, sums->cpu + own.cpu,
                                       sums->rows + own.rows, sums->regions + own.regions};
    }
    return NULL;
}

static pk_error *answer_threads(struct viewer *viewer, const struct request *request,
                                struct json *out)
{
    (void)request;
    const struct store *store = viewer->stores[SIDE_NEW];
    AUTO_FREE struct thread_totals *by_owner = calloc(store->owners.count + 1, sizeof *by_owner);
    AUTO_FREE struct census *census = malloc(sizeof *census);
    TRY_ALLOC(by_owner && census);
    census->store = store;
    census->by_owner = by_owner;
    count_samples(census);
    count_rows(census);
    TRY(join_owners(census));
    put_array(out, NULL);
    for (const struct thread_totals *one = by_owner; one < by_owner + store->owners.count; one++) {
        if (!one->owner || !one->rows)
            continue;
        put_object(out, NULL);
        put_integer(out, "pid", one->owner->pid);
        put_integer(out, "tid", one->owner->tid);
        put_text(out, "process", one->owner->process);
        put_text(out, "thread", one->owner->thread);
        put_real(out, "cpu", one->cpu);
        put_integer(out, "rows", (int64_t)one->rows);
        put_integer(out, "regions", (int64_t)one->regions);
        end_object(out);
    }
    end_array(out);
    return NULL;
}

struct picture {
    struct tracks tracks;
    struct lane lanes[MOST_LANES];
    size_t lane_count;
    struct arena arena;
};

static void picture_deinit(struct picture *picture)
{
    for (size_t i = 0; i < picture->lane_count; i++)
        ARRAY_DEINIT(&picture->lanes[i].regions);
    arena_deinit(&picture->arena);
}

static struct lane *find_lane(struct picture *picture, int64_t pid, int64_t tid, bool is_process)
{
    for (struct lane *lane = picture->lanes; lane < picture->lanes + picture->lane_count; lane++) {
        if (lane->pid == pid && lane->is_process == is_process && (is_process || lane->tid == tid))
            return lane;
    }
    return NULL;
}

static pk_error *make_lanes(struct picture *picture, const struct request *request)
{
    struct thread_set wanted;
    TRY(thread_set_read(request, "lanes", &wanted));
    if (wanted.count > MOST_LANES)
        return error_usage("a picture has at most %d lanes", MOST_LANES);
    for (size_t i = 0; i < wanted.count; i++) {
        const struct thread_choice *choice = &wanted.items[i];
        struct lane *lane = &picture->lanes[picture->lane_count++];
        *lane = (struct lane){choice->pid, choice->is_whole_process ? 0 : choice->tid,
                              choice->is_whole_process};
        for (size_t track = 0; track < TRACK_COUNT; track++)
            TRY_ALLOC(lane->strips[track] = ARENA_NEW(&picture->arena, struct strip_column,
                                                      picture->tracks.window.width + 1));
    }
    return NULL;
}

/* A row goes to its thread's lane, or else to its process's. */
static pk_error *assign_owners(struct picture *picture, const struct request *request)
{
    const struct store *store = picture->tracks.store;
    struct selection selection;
    TRY(selection_read(request, store->start, &selection));
    struct lane **lanes = picture->tracks.lane_of_owner =
        ARENA_NEW(&picture->arena, struct lane *, store->owners.count + 1);
    TRY_ALLOC(lanes);
    for (size_t i = 0; i < store->owners.count; i++) {
        const struct owner *owner = &store->owners.items[i];
        if (selection_keeps_thread(&selection, (int32_t)owner->pid, (int32_t)owner->tid) &&
            !(lanes[i] = find_lane(picture, owner->pid, owner->tid, false)))
            lanes[i] = find_lane(picture, owner->pid, 0, true);
    }
    return NULL;
}

static void add_threads_to_processes(struct picture *picture)
{
    for (struct lane *lane = picture->lanes; lane < picture->lanes + picture->lane_count; lane++) {
        struct lane *process = lane->is_process ? NULL : find_lane(picture, lane->pid, 0, true);
        for (size_t track = 0; process && track < TRACK_COUNT; track++)
            strip_merge(process->strips[track], lane->strips[track], picture->tracks.window.width);
    }
}

static void put_lane(struct json *out, const struct tracks *tracks, const struct lane *lane)
{
    static const char *const names[TRACK_COUNT] = {"cpu",    "marked", "waits", "short_regions",
                                                   "events", "errors", "heap"};
    put_object(out, NULL);
    for (size_t track = 0; track < TRACK_COUNT; track++)
        put_strip(out, names[track], lane->strips[track], tracks->window.width);
    put_array(out, "regions");
    for (size_t i = 0; i < lane->regions.count; i++) {
        const struct drawn_region *region = &lane->regions.items[i];
        put_object(out, NULL);
        put_integer(out, "time",
                    (int64_t)((uint64_t)region->time - (uint64_t)tracks->store->start));
        put_integer(out, "duration", region->duration);
        put_text(out, "name", region->name);
        end_object(out);
    }
    end_array(out);
    end_object(out);
}

struct shared_marks {
    struct marks marks;
    pthread_mutex_t lock; /* on Linux, zeroed is unlocked */
};

static void shared_marks_deinit(void *state)
{
    marks_deinit(state);
}

static pk_error *fill_with_marks(struct viewer *viewer, struct tracks *tracks, const char *function)
{
    static const struct viewer_part part = {sizeof(struct shared_marks), shared_marks_deinit};
    struct shared_marks *shared = viewer_part(viewer, &part);
    TRY_ALLOC(shared);
    tracks->marks = &shared->marks;
    pthread_mutex_lock(&shared->lock);
    pk_error *error = marks_choose(tracks->marks, tracks->store, function);
    error = error ? error : tracks_fill(tracks);
    pthread_mutex_unlock(&shared->lock);
    return error;
}

static pk_error *answer_timeline(struct viewer *viewer, const struct request *request,
                                 struct json *out)
{
    CLEANUP(picture_deinit) struct picture picture = {{viewer->stores[SIDE_NEW]}};
    TRY(window_read(request, picture.tracks.store, &picture.tracks.window));
    TRY(make_lanes(&picture, request));
    TRY(assign_owners(&picture, request));
    const char *function = request_text(request, "function", NULL);
    TRY(function ? fill_with_marks(viewer, &picture.tracks, function)
                 : tracks_fill(&picture.tracks));
    add_threads_to_processes(&picture);
    put_array(out, NULL);
    for (size_t i = 0; i < picture.lane_count; i++)
        put_lane(out, &picture.tracks, &picture.lanes[i]);
    end_array(out);
    return NULL;
}

const struct route timeline_routes[] = {
    {"threads", ROUTE_TRACE | ROUTE_CONCURRENT, answer_threads},
    {"timeline", ROUTE_TRACE | ROUTE_CONCURRENT, answer_timeline},
    {NULL},
};
