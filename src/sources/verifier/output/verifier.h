/* What the verifier's text and its JSON share. */
#pragma once

#include "output/stack.h"
#include "output/verdict.h"
#include "sources/verifier/tables/run.h"

/* Whether the query asks for a module, a block or a log's entry, after `shown` others. */
bool query_wants(const struct verifier_query *query, enum pk_verifier_event id,
                 const struct verified_item *item, size_t shown);
void verifier_append_query(struct buffer *out, const struct verifier_run *run);

/* For its struct check_output. */
extern const char *const verifier_lists[];
pk_error *verifier_put_rows(struct defect_list *list, const void *state);
void verifier_put_totals(const struct defect_list *list, const void *state);
