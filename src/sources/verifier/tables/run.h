/* What a trace says of the processes that were verified. Its stacks are the reader's. */
#pragma once

#include "query/verdict/check.h"
#include "sources/verifier/tables/fields.h"

struct verified_block {
    struct pk_block_event fields;
    const struct stack *stack;
};

struct verified_entry {
    struct pk_log_event fields;
    const struct stack *stack;
    int64_t time;
    uint32_t tid;
    uint32_t cpu;
};

struct verified_finding {
    struct pk_finding_event fields;
    const struct verified_process *process;
    struct event event; /* a lasting copy */
    const struct stack *stack;
    struct {
        const char *role; /* NULL if there is none here */
        const struct stack *stack;
    } related[PK_VERIFIER_RELATED];
};

struct verified_process {
    uint32_t pid;
    const char *name;
    struct pk_summary_event summary;
    /* At the end these are sorted: by name, by module and address, newest first. */
    ARRAY(struct pk_module_event) modules;
    ARRAY(struct verified_block) blocks;
    ARRAY(struct verified_entry) logs[PK_LOGS];
};

/* The state of verifier_check. What to keep may be set before it begins. */
struct verifier_run {
    bool keeps_blocks;
    unsigned kept_logs; /* a bit for each */

    struct check_scope scope;
    ARRAY(struct verified_process *) processes;
    /* At the end: oldest first, and the same one in several processes only once. */
    ARRAY(struct verified_finding *) findings;
    size_t suppressed;

    struct verifier_decoder decoder;
    struct map by_number;
};

extern const struct check verifier_check;

/* NULL if it has none in that role. */
const struct stack *finding_related(const struct verified_finding *finding, const char *role);

/* Leaves out the functions of <pikes/verifier.h>, which are inlined into their callers. */
const struct stack *stack_without_header(const struct stack *stack);
/* The innermost of the program's own frames, if possible in the module. NULL with no stack. */
const struct stack_frame *stack_frame_in(const struct stack *stack, const char *module);
