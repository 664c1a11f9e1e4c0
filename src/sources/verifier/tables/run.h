/* What a trace says of the processes that were verified. Its stacks are the reader's. */
#pragma once

#include "query/verdict/check.h"
#include "sources/verifier/tables/fields.h"

/* A module, an outstanding block or an entry of a log. */
struct verified_item {
    union {
        struct pk_module_event module;
        struct pk_block_event block;
        struct pk_log_event log;
    };
    const struct stack *stack;
    int64_t time;
    uint32_t tid;
    uint32_t cpu;
};

typedef ARRAY(struct verified_item) verified_items;

struct verified_finding {
    struct pk_finding_event fields;
    const char *command; /* of its process, or NULL */
    const struct verified_process *process;
    struct event event; /* a lasting copy */
    const struct stack *stack;
    struct related_stack related[PK_VERIFIER_RELATED];
};

struct verified_process {
    uint32_t pid;
    const char *name;
    struct pk_summary_event summary;
    /* By their event. At the end they are sorted: by name, by module and address, newest first. */
    verified_items items[PK_VERIFIER_EVENTS];
};

#define FOR_EACH_VERIFIED(item, process, id)                              \
    for (const struct verified_item *(item) = (process)->items[id].items; \
         (item) && (item) < (process)->items[id].items + (process)->items[id].count; (item)++)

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
    bool shows_sections; /* in text: the statistics and those sections */
    bool hides_findings; /* in text */
};

/* What --each-failure did. */
struct failure_totals {
    size_t sites;
    size_t runs;
    size_t passed;
};

/* The state of verifier_check. The first members may be set before it begins. */
struct verifier_run {
    struct verifier_query query;    /* says what is kept and reported, beside the findings */
    struct failure_totals failures; /* if `has_failures` */
    bool has_failures;

    struct check_scope scope;
    const struct commands *commands;
    ARRAY(struct verified_process *) processes;
    /* At the end: oldest first, and the same one in several processes only once. */
    ARRAY(struct verified_finding *) findings;
    size_t suppressed;

    struct verifier_decoder decoder;
    struct map by_number;
};

extern const struct check verifier_check;

/* The section that shows the events with that id, or 0 for those that are always kept. */
enum verifier_section section_of(enum pk_verifier_event id);

/* NULL if it has none in that role. */
const struct stack *finding_related(const struct verified_finding *finding, const char *role);

/* What suppressions see of a finding. `stack` is its own, or else the first of its others. */
struct suppression_target finding_target(const char *kind, const struct stack *stack);

/* Leaves out the functions of <pikes/verifier.h>, which are inlined into their callers. */
const struct stack *stack_without_header(const struct stack *stack);
/* The innermost of the program's own frames, if possible in the module. NULL with no stack. */
const struct stack_frame *stack_frame_in(const struct stack *stack, const char *module);
