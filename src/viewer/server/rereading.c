/* Runs an analysis once, and remembers how it went. */
#include "viewer/server/rereading.h"

void rereading_deinit(struct rereading *rereading)
{
    reader_destroy(rereading->reader);
    error_destroy(rereading->error);
}

pk_error *rereading_once(struct rereading *rereading, struct viewer *viewer,
                         pk_error *(*analyse)(struct rereading *, struct viewer *))
{
    if (!rereading->is_done) {
        TRY(viewer_open_reader(viewer, SIDE_NEW, &rereading->reader));
        rereading->error = analyse(rereading, viewer);
        rereading->is_done = true;
    }
    return rereading->error ? error_new("%s", rereading->error->message) : NULL;
}
