/* Reads an event of Pikes-Verifier into its struct of verifier/events.h. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "schema/decode.h"
#include "sources/verifier/tables/layouts.h"

union verifier_fields {
    uint64_t process;
    struct pk_summary_event summary;
    struct pk_module_event module;
    struct pk_block_event block;
    struct pk_finding_event finding;
    struct pk_finding_stack_event finding_stack;
    struct pk_log_event log;
};

/* Start it zeroed. The strings that it gives last as long as it does. */
struct verifier_decoder {
    struct decoded decoded;
    struct map strings;
    struct arena arena;
};

void verifier_decoder_deinit(struct verifier_decoder *decoder);

/* 0 unless it is one of the verifier's. */
enum pk_verifier_event verifier_event_id(const struct event_type *type);
/* Of such an event. What it lacks is 0 or "". */
pk_error *verifier_decode(struct verifier_decoder *decoder, const struct event *event,
                          union verifier_fields *out);
