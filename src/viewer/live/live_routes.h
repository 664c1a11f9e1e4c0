/* What a command needs of the live view. */
#pragma once

#include "viewer/server/viewer.h"

/* Starts watching a real-time session that is running, as the page can. */
pk_error *viewer_watch_session(struct viewer *viewer, const char *name);
