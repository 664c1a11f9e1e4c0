/* The verifier's reports. */
#pragma once

#include "output/stack.h"
#include "sources/verifier/tables/run.h"

/* The bits of `pikes verifier FLAGS`. */
enum verifier_section {
    SECTION_MODULES = 0x1,
    SECTION_BLOCKS = 0x2,
    SECTION_FAULTS = 0x4,
    SECTION_LEVELS = 0x8,
    SECTION_HANGS = 0x20,
    SECTION_PENDING = 0x40,
    SECTION_POOL = 0x80,
    SECTION_REQUESTS = 0x100,
};

struct verifier_query {
    unsigned sections;
    const char *image; /* or NULL */
    uint64_t count;    /* of a log's entries, if `has_count` */
    uint64_t address;
    bool has_count;
    bool has_address;
};

/* What --each-failure did. */
struct failure_totals {
    size_t sites;
    size_t runs;
    size_t passed;
};

/* The section that shows a log. */
enum verifier_section section_of_log(enum pk_log log);
/* Each entry that the query asks for, newest first, and then NULL. Start *cursor zeroed. */
struct log_cursor {
    size_t position;
    size_t shown;
};
const struct verified_entry *query_next_entry(const struct verifier_query *query,
                                              const struct verified_process *process,
                                              enum pk_log log, struct log_cursor *cursor);
bool query_wants_module(const struct verifier_query *query, const struct pk_module_event *module);

void verifier_append_findings(struct buffer *out, const struct verifier_run *run);
void verifier_append_query(struct buffer *out, const struct verifier_run *run,
                           const struct verifier_query *query);
/* `totals` may be NULL. */
void verifier_append_json(struct buffer *out, const struct verifier_run *run,
                          const struct verifier_query *query, const struct failure_totals *totals);

/* Parts of that, which the viewer's route shares. `left_out` is NULL, or roles and then NULL. */
void verifier_put_fields(struct json *out, enum pk_verifier_event id, const void *fields);
void verifier_put_related(struct json *out, const struct verified_finding *finding,
                          const char *const *left_out);
