/* The list of tables, in the order of their sections in a report with no options. */
#include "query/table/table.h"

extern const struct table table_cpu;
extern const struct table table_waits;
extern const struct table table_regions;
extern const struct table table_events;
extern const struct table table_heap;
extern const struct table table_refs;
extern const struct table table_fleet;
extern const struct table table_verifier_findings, table_verifier_summary, table_verifier_modules,
    table_verifier_blocks, table_verifier_faults, table_verifier_levels, table_verifier_hangs,
    table_verifier_pending, table_verifier_pool, table_verifier_requests;

const struct table *const all_tables[] = {
    &table_cpu,
    &table_waits,
    &table_regions,
    &table_heap,
    &table_refs,
    &table_verifier_findings,
    &table_verifier_summary,
    &table_verifier_modules,
    &table_verifier_blocks,
    &table_verifier_faults,
    &table_verifier_levels,
    &table_verifier_hangs,
    &table_verifier_pending,
    &table_verifier_pool,
    &table_verifier_requests,
    &table_fleet,
    &table_events,
    NULL,
};
