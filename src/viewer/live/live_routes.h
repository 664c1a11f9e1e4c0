/* What a command needs of the live view. */
#pragma once

#include "viewer/server/viewer.h"

/* Starts watching a real-time session that is running, as the page can. */
pk_error *viewer_watch_session(struct viewer *viewer, const char *name);
/* Gives the number of events that were watched and are in no file. */
uint64_t viewer_end_watching(struct viewer *viewer);
/* Writes what was watched as a new trace. */
pk_error *viewer_save_watched(struct viewer *viewer, const char *path);
