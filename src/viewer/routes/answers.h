/* The results of recent questions, so that scrolling and expanding compute nothing. */
#pragma once

#include "viewer/store/pass.h"

/*
 * A group's `mark` is its id: a hash of its path, which stays the
 * same when the selection changes.
 */
struct answer {
    struct question question;
    struct plan plan;
    struct result result;
    uint64_t idle_count;
    struct pass passes[2]; /* ended, but the result names the base's view */
    struct buffer key;
};

enum {
    KEPT_ANSWERS = 16
};

/* Start it zeroed. */
struct answers {
    struct answer *latest[KEPT_ANSWERS]; /* newest first */
};

/* Takes a struct answers, or a part's state that starts with one. */
void answers_deinit(void *state);
/* It takes the question, which is then empty. The answer lasts until the next call. */
pk_error *answers_get(struct answers *answers, struct viewer *viewer, struct question *question,
                      const struct answer **out);
/* The same, with the answers that all routes share while it is their turn. */
pk_error *answer_question(struct viewer *viewer, struct question *question,
                          const struct answer **out);
pk_error *answer_request(struct viewer *viewer, const struct request *request,
                         const struct answer **out);

/* NULL if no group has that id. */
const struct group *answer_find(const struct answer *answer, uint32_t id);
/* "duration", "bytes", "percent" or "number" */
const char *aggregate_unit(const struct aggregate *aggregate);
/* A group's function and module, if it is a frame or of the column `function`; else NULLs. */
void group_function(const struct result *result, const struct group *group, const char **function,
                    const char **module);
