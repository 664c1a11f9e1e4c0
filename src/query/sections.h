/* A report's sections: which tables and queries answer what was asked, and their scans. */
#pragma once

#include "query/summary/summary.h"
#include "query/table/presets.h"
#include "query/table/result.h"
#include "query/table/scan.h"

/* Its texts must outlive the sections. */
struct report_request {
    const char *view; /* or NULL */
    const struct presets *presets;
    struct query_setting {
        const char *key; /* as for query_set */
        const char *value;
    } settings[16];
    size_t setting_count;
    const char *const *filters; /* as for --where */
    size_t filter_count;
    bool has_base;
    bool is_live;
    bool is_text;
    bool is_picture;
    bool is_json;
    int64_t step;          /* of a timeline; or 0, for a round length that makes at most... */
    size_t most_intervals; /* ...so many */
};

struct section {
    struct plan plan;
    struct pipeline pipelines[2]; /* by side */
    const char *title;
};

/* Start it zeroed, but for the request. Destroy it before the readers. */
struct sections {
    struct report_request request;
    /* An overview shows all that have rows. Otherwise sections_best is the one to show. */
    ARRAY(struct section *) list;
    bool is_overview;
    bool has_summary; /* a filter would make its shares false, and so would several traces */
    struct summary summary;
    struct query asked; /* the settings alone */
    struct scan scans[2];
    struct arena arena;
};

/* Mistakes show here, before any trace is opened. */
pk_error *sections_choose(struct sections *sections);
/* The new side first: the base then gets the same intervals. */
pk_error *sections_scan(struct sections *sections, enum side side, struct reader *reader,
                        struct time_range range);
void sections_deinit(struct sections *sections);

/* Whether the table had rows on either side, before any filter. */
bool sections_have_rows(const struct sections *sections, const struct table *table);
/* The first whose table had rows, or else the first. */
const struct section *sections_best(const struct sections *sections);
/* Whether frames without names could have changed the results. */
bool sections_depend_on_names(const struct sections *sections, enum side side);
