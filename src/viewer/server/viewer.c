/* The viewer's shared state, and the loading of its traces. */
#include "viewer/server/viewer.h"

#include "wire/atomic.h"

static pk_error *note_progress(struct watch *watch, enum watch_stage stage, double done)
{
    struct viewer *viewer = CONTAINER_OF(watch, struct viewer, watch);
    viewer->progress = stage == WATCH_READING ? (int)(MAX(done, 0) * PROGRESS_WHOLE) : 0;
    /* Cleared before `is_stopping` is read, and set after that is written, so no stop is missed. */
    __atomic_store_n(&watch->is_due, false, __ATOMIC_SEQ_CST);
    if (!viewer->is_stopping)
        return NULL;
    viewer_stop(viewer);
    return error_new("the viewer is stopping");
}

void viewer_stop(struct viewer *viewer)
{
    viewer->is_stopping = true;
    STORE(&viewer->watch.is_due, true);
}

void viewer_init(struct viewer *viewer)
{
    *viewer = (struct viewer){.page = PAGE_FOLDER "index.html",
                              .title = "",
                              .watch = {.tell = note_progress},
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .loaded = PTHREAD_COND_INITIALIZER};
}

void viewer_deinit(struct viewer *viewer)
{
    for (size_t i = VIEWER_MAX_PARTS; i--;) {
        if (viewer->parts[i].state && viewer->parts[i].part->deinit)
            viewer->parts[i].part->deinit(viewer->parts[i].state);
        free(viewer->parts[i].state);
    }
    store_timeline_deinit(&viewer->timeline);
    store_unload(&viewer->stores[SIDE_NEW]);
    store_unload(&viewer->stores[SIDE_BASE]);
    error_destroy(viewer->load_error);
}

void *viewer_part(struct viewer *viewer, const struct viewer_part *part)
{
    void *state = NULL;
    pthread_mutex_lock(&viewer->lock);
    for (size_t i = 0; !state && i < VIEWER_MAX_PARTS; i++) {
        if (!viewer->parts[i].state) {
            viewer->parts[i].part = part;
            viewer->parts[i].state = calloc(1, part->size);
        }
        if (viewer->parts[i].part == part)
            state = viewer->parts[i].state;
    }
    pthread_mutex_unlock(&viewer->lock);
    return state;
}

const pk_error *viewer_load(struct viewer *viewer, struct reader *readers[2])
{
    pk_error *error = NULL;
    for (size_t side = 0; side < 2; side++) {
        if (readers[side] && error)
            reader_destroy(readers[side]);
        else if (readers[side])
            error = store_load(&viewer->stores[side], readers[side]);
        readers[side] = NULL;
    }
    if (!error && viewer->stores[SIDE_NEW].reader)
        error = store_timeline_init(&viewer->timeline, &viewer->stores[SIDE_NEW]);
    viewer->progress = 0;
    pthread_mutex_lock(&viewer->lock);
    viewer->is_loaded = true;
    viewer->load_error = error;
    pthread_cond_broadcast(&viewer->loaded);
    pthread_mutex_unlock(&viewer->lock);
    return error;
}

pk_error *viewer_wait_for_trace(struct viewer *viewer)
{
    if (!viewer_has_trace(viewer, SIDE_NEW))
        return error_usage("no trace is open");
    pthread_mutex_lock(&viewer->lock);
    while (!viewer->is_loaded)
        pthread_cond_wait(&viewer->loaded, &viewer->lock);
    pthread_mutex_unlock(&viewer->lock);
    return viewer->load_error ? error_new("%s", viewer->load_error->message) : NULL;
}

static bool has_same_recordings(const struct reader *reader, const struct reader *first)
{
    bool is_same = reader_trace_count(reader) == reader_trace_count(first);
    for (size_t i = 0; is_same && i < reader_trace_count(first); i++)
        is_same = reader_trace(reader, i)->start == reader_trace(first, i)->start;
    return is_same;
}

pk_error *viewer_open_reader(struct viewer *viewer, enum side side, struct reader **out)
{
    struct reader_options options = viewer->sources[side];
    options.warnings = (struct warning_sink){0};
    options.watch = &viewer->watch;
    options.reads_ahead = true;
    TRY(reader_create(&options, out));
    if (has_same_recordings(*out, viewer->stores[side].reader))
        return NULL;
    reader_destroy(*out);
    *out = NULL;
    return error_new("%s now holds another recording than this page shows; start pikes view again",
                     options.paths[0]);
}

int64_t viewer_origin(const struct viewer *viewer)
{
    return viewer->stores[SIDE_NEW].start;
}
