/* What a request asks of a table: a preset, its adjustments, and the selection. */
#pragma once

#include "viewer/server/request.h"
#include "viewer/store/store.h"

/* Its texts are its own. */
struct question {
    struct query query; /* `by` is `grouped` and then `listed` */
    const struct table *table;
    const char *grouped; /* the columns left of the grouping bar */
    const char *listed;  /* those right of it */
    const char *where;   /* beside the preset's */
    bool has_base;
    struct time_range ranges[2]; /* by side */
    bool *kept_owners[2];        /* by side and owner */
    const char *selected;        /* the selection as text, to tell questions apart */
    struct arena arena;
};

/* Call question_deinit regardless. */
pk_error *question_init(struct question *question, const struct viewer *viewer,
                        const struct request *request);
void question_deinit(struct question *question);

/* Both are lists with commas, and may be empty. */
pk_error *question_regroup(struct question *question, const char *grouped, const char *listed);
/* The list without the names in `dropped`, which is like ",pid,tid,". NULL if memory ran out. */
const char *question_without(struct question *question, const char *list, const char *dropped);
size_t list_length(const char *list);
bool list_has(const char *list, const char *name);
