/* The results of recent requests, so that scrolling and expanding compute nothing. */
#pragma once

#include "viewer/routes/table_request.h"

/* A group's `mark` is its id: a hash of its path, which outlasts a change of the selection. */
struct cached_result {
    struct table_request asked;
    struct plan plan;
    struct result result;
    uint64_t idle_count;
    struct table_run runs[2]; /* ended, but the result names the base's view */
    struct buffer key;
};

enum {
    KEPT_RESULTS = 16
};

/* Start it zeroed. */
struct result_cache {
    struct cached_result *latest[KEPT_RESULTS]; /* newest first */
};

/* Takes a struct result_cache, or a part's state that starts with one. */
void result_cache_deinit(void *state);
/* It takes over the request, which is then empty. The answer lasts until the next call. */
pk_error *result_cache_get(struct result_cache *cache, struct viewer *viewer,
                           struct table_request *asked, const struct cached_result **out);
/* The same, with the cache that the main queue's routes share. */
pk_error *cached_result_for(struct viewer *viewer, struct table_request *asked,
                            const struct cached_result **out);
pk_error *cached_result_of_request(struct viewer *viewer, const struct request *request,
                                   const struct cached_result **out);

/* NULL if no group has that id. */
const struct group *cached_result_find(const struct cached_result *answer, uint32_t id);
/* "duration", "bytes", "percent" or "number" */
const char *unit_of(enum cell_type type);
const char *aggregate_unit(const struct aggregate *aggregate);
/* A group's function and module, if it is a frame or of the column `function`; else NULLs. */
void group_function(const struct result *result, const struct group *group, const char **function,
                    const char **module);
/* Whether a row has the group's cells. Of a stack it need only have the group's functions. */
bool group_holds_row(const struct result *result, const struct group *group, const union cell *row);
