/* The viewer's shared state, and the loading of its traces. */
#include "viewer/server/viewer.h"

#include "viewer/store/store.h"

void viewer_init(struct viewer *viewer)
{
    *viewer = (struct viewer){.page = PAGE_FOLDER "index.html",
                              .title = "",
                              .turn = PTHREAD_MUTEX_INITIALIZER,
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
    store_destroy(viewer->stores[SIDE_NEW]);
    store_destroy(viewer->stores[SIDE_BASE]);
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
            error = store_create(viewer, readers[side], &viewer->stores[side]);
        readers[side] = NULL;
    }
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

pk_error *viewer_open_reader(const struct viewer *viewer, enum side side, struct reader **out)
{
    struct reader_options options = viewer->sources[side];
    options.warnings = (struct warning_sink){0};
    options.watch = NULL;
    return reader_create(&options, out);
}

pk_error *viewer_note_progress(struct viewer *viewer, const struct reader *reader, int64_t time)
{
    struct reader_totals totals = reader_totals(reader);
    double share =
        ((double)time - (double)totals.start) / MAX((double)totals.end - (double)totals.start, 1);
    viewer->progress = (int)(MIN(MAX(share, 0), 1) * PROGRESS_WHOLE);
    return viewer->is_stopping ? error_new("the viewer is stopping") : NULL;
}

int64_t viewer_origin(const struct viewer *viewer)
{
    return viewer->stores[SIDE_NEW]->start;
}
