/* The routes threads and timeline. They only read the store, so they run beside the others. */
#include "base/cleanup.h"
#include "viewer/routes/selection.h"
#include "viewer/routes/window.h"
#include "viewer/server/routes.h"

#include <stdio.h>

enum {
    MOST_LANES = 128
};

pk_error *answer_threads(struct viewer *viewer, const struct request *request, struct json *out)
{
    (void)request;
    const struct store_timeline *timeline = &viewer->timeline;
    size_t count = timeline->store->threads.count;
    AUTO_FREE struct thread_totals *totals = calloc(count + 1, sizeof *totals);
    TRY_ALLOC(totals);
    TRY(store_timeline_total_threads(timeline, totals));
    put_array(out, NULL);
    for (const struct thread_totals *one = totals; one < totals + count; one++) {
        if (!one->named || !one->rows)
            continue;
        put_object(out, NULL);
        put_integer(out, "pid", one->named->pid);
        put_integer(out, "tid", one->named->tid);
        put_text(out, "process", one->named->process);
        put_text(out, "thread", one->named->thread);
        put_integer(out, "rows", (int64_t)one->rows);
        for (size_t i = 0; i < timeline->track_count; i++) {
            const struct track *track = timeline->tracks[i].track;
            if (track->kind == TRACK_RUNNING || track->kind == TRACK_SLICES)
                put_real(out, track->name, one->amounts[i]);
        }
        end_object(out);
    }
    end_array(out);
    return NULL;
}

struct picture {
    const struct store_timeline *timeline;
    struct window window;
    struct lane lanes[MOST_LANES];
    size_t lane_count;
    struct lane **lane_of_thread;
    struct arena arena;
};

static void picture_deinit(struct picture *picture)
{
    for (size_t i = 0; i < picture->lane_count; i++) {
        ARRAY_DEINIT(&picture->lanes[i].slices);
        ARRAY_DEINIT(&picture->lanes[i].waits);
    }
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
        *lane = (struct lane){.pid = choice->pid,
                              .tid = choice->is_whole_process ? 0 : choice->tid,
                              .is_process = choice->is_whole_process};
        for (size_t track = 0; track <= picture->timeline->track_count; track++)
            TRY_ALLOC(lane->series[track] =
                          ARENA_NEW(&picture->arena, struct bin, picture->window.width + 1));
    }
    return NULL;
}

/* A row goes to its thread's lane, or else to its process's. */
static pk_error *assign_threads(struct picture *picture, const struct request *request)
{
    const struct store *store = picture->timeline->store;
    struct selection selection;
    TRY(selection_read(request, store->start, &selection));
    struct lane **lanes = picture->lane_of_thread =
        ARENA_NEW(&picture->arena, struct lane *, store->threads.count + 1);
    TRY_ALLOC(lanes);
    for (size_t i = 0; i < store->threads.count; i++) {
        const struct named_thread *named = &store->threads.items[i];
        if (selection_keeps_thread(&selection, (int32_t)named->pid, (int32_t)named->tid) &&
            !(lanes[i] = find_lane(picture, named->pid, named->tid, false)))
            lanes[i] = find_lane(picture, named->pid, 0, true);
    }
    return NULL;
}

static void add_threads_to_processes(struct picture *picture)
{
    for (struct lane *lane = picture->lanes; lane < picture->lanes + picture->lane_count; lane++) {
        struct lane *process = lane->is_process ? NULL : find_lane(picture, lane->pid, 0, true);
        for (size_t track = 0; process && track <= picture->timeline->track_count; track++) {
            for (size_t i = 0; i < picture->window.width; i++) {
                process->series[track][i].amount += lane->series[track][i].amount;
                process->series[track][i].step += lane->series[track][i].step;
            }
        }
    }
}

static void put_slices(struct json *out, const struct picture *picture, const struct lane *lane,
                       size_t track)
{
    const char *name = picture->timeline->tracks[track].track->name;
    char key[64];
    snprintf(key, sizeof key, "short_%s", name);
    put_series(out, key, lane->series[track], picture->window.width);
    put_array(out, name);
    for (size_t i = 0; i < lane->slices.count; i++) {
        const struct slice *slice = &lane->slices.items[i];
        if (slice->track != track)
            continue;
        put_object(out, NULL);
        put_integer(out, "time",
                    (int64_t)((uint64_t)slice->time - (uint64_t)picture->timeline->store->start));
        put_integer(out, "duration", slice->duration);
        put_text(out, "name", slice->name);
        end_object(out);
    }
    end_array(out);
}

static void put_number(struct json *out, const char *key, union cell cell)
{
    if (cell.number != NO_NUMBER)
        put_integer(out, key, cell.number);
}

static void put_waits(struct json *out, const struct picture *picture, const struct lane *lane)
{
    put_array(out, "single_waits");
    for (size_t i = 0; i < lane->waits.count; i++) {
        const struct single_wait *wait = &lane->waits.items[i];
        put_object(out, NULL);
        put_integer(out, "time",
                    (int64_t)((uint64_t)wait->time - (uint64_t)picture->timeline->store->start));
        put_integer(out, "duration", wait->duration);
        put_text(out, "reason", wait->detail.text);
        put_text(out, "call", wait->call.text);
        put_text(out, "function", wait->function.text);
        put_text(out, "waker", wait->waker.text);
        put_text(out, "waker_function", wait->waker_function.text);
        put_number(out, "waker_pid", wait->waker_pid);
        put_number(out, "waker_tid", wait->waker_tid);
        put_number(out, "ready", wait->ready);
        end_object(out);
    }
    end_array(out);
}

static void put_lane(struct json *out, const struct picture *picture, const struct lane *lane)
{
    const struct store_timeline *timeline = picture->timeline;
    put_object(out, NULL);
    for (size_t i = 0; i < timeline->track_count; i++) {
        if (timeline->tracks[i].track->kind == TRACK_SLICES)
            put_slices(out, picture, lane, i);
        else
            put_series(out, timeline->tracks[i].track->name, lane->series[i],
                       picture->window.width);
    }
    if (lane->waits.count)
        put_waits(out, picture, lane);
    put_series(out, "marked", lane->series[timeline->track_count], picture->window.width);
    end_object(out);
}

static void deinit(void *state)
{
    highlight_deinit(state);
}

/* What a highlight learns serves the next zoom. */
static const struct viewer_part part = {sizeof(struct highlight), deinit};

pk_error *answer_timeline(struct viewer *viewer, const struct request *request, struct json *out)
{
    CLEANUP(picture_deinit) struct picture picture = {.timeline = &viewer->timeline};
    TRY(window_read(request, &viewer->stores[SIDE_NEW], &picture.window));
    TRY(make_lanes(&picture, request));
    TRY(assign_threads(&picture, request));
    const char *function = request_text(request, "function", NULL);
    struct highlight *highlight = NULL;
    if (function) {
        TRY_ALLOC(highlight = viewer_part(viewer, &part));
        TRY(highlight_choose(highlight, function));
    }
    TRY(store_timeline_draw(picture.timeline, &picture.window, picture.lane_of_thread, highlight));
    add_threads_to_processes(&picture);
    put_array(out, NULL);
    for (size_t i = 0; i < picture.lane_count; i++)
        put_lane(out, &picture, &picture.lanes[i]);
    end_array(out);
    return NULL;
}
