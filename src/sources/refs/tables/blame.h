/* Pairs each AddRef with its Release, and names the calls that are left over. */
#pragma once

#include "query/verdict/suppressions.h"
#include "sources/refs/tables/choice.h"
#include "sources/refs/tables/names.h"

/* Its rule in SARIF, and the kind of its suppressions. */
#define BLAME_RULE "reference-count"

/* In the order of the report: causes come before their effects. */
enum fault_kind {
    FAULT_EXTRA_RELEASE,
    FAULT_LEAK,
    FAULT_CYCLE,
    FAULT_UNDESTROYED, /* it has a Create or a Ctor, and no count */
    FAULT_UNEXPLAINED, /* it is alive by calls that were not recorded */
    FAULT_HELD,        /* by another object that leaked */
    FAULT_KINDS
};

enum suspect_reason {
    REASON_HOLDER,        /* its holder never let go */
    REASON_USUAL_PARTNER, /* balanced objects undo it at `partner`, and this one does not */
    REASON_NOVEL,         /* no balanced object has the site */
    REASON_SCOPE,         /* there are no balanced objects, and the other calls pair off */
    REASON_ALTERNATIVE,   /* the calls also pair off with this one left over, but less well */
    REASON_CREATED,
    REASONS
};

struct suspect {
    const struct stack *stack;
    const struct stack *site; /* the part of it beyond AddRef itself and its helpers */
    int64_t balance;
    enum suspect_reason reason;
    const struct stack *partner; /* the site that usually undoes it, or NULL */
    uint64_t examples;           /* balanced objects that show that */
    uint64_t holder;
    const struct ref_object *owner;      /* the object that the holder is in, or NULL */
    const struct ref_class *owner_class; /* without that: a leaked class that seems to own it */
    uint64_t key;                        /* equal for suspects that are one fault */
};

struct fault {
    const struct ref_object *object;
    enum fault_kind kind;
    int64_t balance;
    bool is_certain; /* no other site would do nearly as well */
    bool adds_up;
    struct suspect *suspects; /* the likeliest first */
    size_t suspect_count;
    size_t group; /* from 0 */
};

/* Objects of one class that went wrong in the same way. */
struct fault_group {
    const struct fault *faults;
    size_t count;
};

struct blame_options {
    struct object_choice choice;
    struct function_list *excluded; /* references taken under these are meant to stay; or NULL */
    const struct suppressions *suppressions; /* or NULL */
};

struct blame {
    ARRAY(struct fault) faults; /* group by group */
    ARRAY(struct fault_group) groups;
    uint64_t object_count; /* all that were chosen */
    uint64_t kept_count;   /* alive by right */
    uint64_t older_count;  /* alive by references from before the first record */
    uint64_t gap_count;    /* whose calls do not add up to their counts */
    uint64_t suppressed_count;
    struct arena arena;
};

void blame_deinit(struct blame *blame);
/* The tracker must be finished, and outlive the result. Call blame_deinit also if it fails. */
pk_error *blame_init(struct blame *blame, const struct ref_tracker *tracker,
                     const struct blame_options *options);

/* That of the likeliest suspect, or NULL. */
static inline const struct stack *fault_site(const struct fault *fault)
{
    return fault->suspect_count ? fault->suspects->site : NULL;
}

static inline struct suppression_target fault_target(const struct fault *fault)
{
    return (struct suppression_target){.kind = BLAME_RULE,
                                       .stack =
                                           fault->suspect_count ? fault->suspects->stack : NULL,
                                       .class_name = fault->object->class->name};
}

/* "leak" */
const char *fault_kind_name(enum fault_kind kind);
/* "holder" */
const char *suspect_reason_name(enum suspect_reason reason);
