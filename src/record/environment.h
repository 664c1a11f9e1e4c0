/* Variables that a recorded command gets and the tool itself does not. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

/* A zeroed one is ready to use. */
struct environment {
    ARRAY(char *) changes; /* "NAME=value", one for each name */
    const char *library;   /* to be preloaded, or NULL; see record/preload.h */
    struct arena arena;
};

void environment_deinit(struct environment *environment);
pk_error *environment_set(struct environment *environment, const char *name, const char *value);
/* As the command would see it, or NULL. */
const char *environment_get(const struct environment *environment, const char *name);
/* Changes the calling process's own: for the child of a fork. False if memory ran out. */
bool environment_apply(const struct environment *environment);
