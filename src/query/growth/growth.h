/* Judges whether functions' shares and regions' percentiles grew past bounds, beyond noise. */
#pragma once

#include "base/map.h"
#include "query/table/result.h"
#include "query/table/scan.h"

struct growth_bound {
    const char *text;  /* as it was given */
    const char *glob;  /* of the functions or regions, or NULL for all */
    double percentile; /* of regions, from 0 to 100; or 0 for a share */
    double amount;     /* a fraction: of all samples, or of the base's percentile */
    int64_t duration;  /* in place of the latter */
    uint64_t compared; /* how many functions or regions; 0 means that it was not checked */
};

/* A figure that is past its bound. Shares are fractions, and percentiles nanoseconds. */
struct growth_finding {
    const struct growth_bound *bound;
    const char *name;
    bool is_self; /* the share without what the function calls */
    double before, now;
    double least_growth; /* that the samples prove */
    bool is_proven;      /* that is past the bound too */
};

struct growth_side {
    struct row_consumer samples, regions;
    struct growth *growth;
    const struct reader *reader;
    unsigned weight_cell, idle_cell;
    const struct table_column *name_column;
    ARRAY(struct weighed_stack) stacks;
    struct pair_map stack_numbers; /* by stack and run; from 1 */
    double *run_weights;           /* by trace */
    size_t run_count;
    double weight, squares; /* the sums of the samples' weights, and of their squares */
};

/* A zeroed one has no bounds. It must not be moved. */
struct growth {
    ARRAY(struct growth_bound) bounds;
    ARRAY(struct growth_finding) findings; /* the proven ones first */
    struct growth_side sides[2];
    ARRAY(struct function_shares *) functions;
    ARRAY(struct region_times *) regions;
    struct map by_function, by_region;
    struct arena arena;
};

void growth_deinit(struct growth *growth);
/* "share=5", "share:parse_*=2", "p99=20%" or "p50:Request=5ms". The text must outlive it. */
pk_error *growth_add_bound(struct growth *growth, const char *text);
/* Before the scan of a side begins. The reader must last until growth_judge. */
pk_error *growth_watch(struct growth *growth, enum side which, struct scan *scan,
                       const struct reader *reader, const struct row_selection *selection);
pk_error *growth_judge(struct growth *growth);

static inline bool growth_is_proven(const struct growth *growth)
{
    return growth->findings.count && growth->findings.items[0].is_proven;
}
