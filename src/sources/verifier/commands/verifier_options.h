/* The options that say what the verifier checks. */
#pragma once

#include "base/buffer.h"
#include "cli/core/command.h"
#include "sources/verifier/probe/segment.h"

extern const struct option_spec verifier_options[];

/* Not for typing: a command adds it if nothing will read the logs and the blocks. */
extern const struct option_spec verifier_findings_only;

struct verifier_request {
    struct pk_verifier_settings settings;
    struct buffer options, program; /* the two parts of the command that repeats the run */
};

/* `more_checks` are on whatever the options say. Call verifier_request_deinit regardless. */
pk_error *verifier_request_init(struct verifier_request *request, const struct arguments *arguments,
                                uint32_t more_checks);
void verifier_request_deinit(struct verifier_request *request);

static inline struct reproduction verifier_request_reproduction(struct verifier_request *request)
{
    return (struct reproduction){buffer_string(&request->options),
                                 buffer_string(&request->program)};
}
