/* Finds the folders that hold logs: one for each data directory, user and channel. */
#pragma once

#include "base/error.h"
#include "base/file.h"

#include <sys/types.h>

#define LOG_ANY_USER ((uid_t)-1)

struct log_place {
    int fd; /* open only during the visit */
    const char *path;
    const char *folder; /* the last part of the path */
};

/*
 * Visits the folders of one channel, or of all if `folder` is NULL. Only root sees other users'.
 * Links, and folders that do not belong to the user whose number they have, are passed over.
 */
pk_error *log_places_visit(const char *folder, uid_t user,
                           pk_error *(*visit)(const struct log_place *place, void *context),
                           void *context);

/* NULL, with errno set, if it is not a real folder that can be read. */
DIR *log_open_folder(int parent, const char *name);
