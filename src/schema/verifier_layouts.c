/* The fields of each event of Pikes-Verifier. */
#include "schema/verifier_layouts.h"

#define NAMED(name, type, member)                          \
    {                                                      \
        name, VERIFIER_##type, offsetof(struct OF, member) \
    }
#define FIELD(type, member) NAMED(#member, type, member)
#define COUNTER(member) NAMED(#member, UNSIGNED, statistics.member)
/* NOLINTBEGIN(bugprone-macro-parentheses): these are members, and no expressions. */
#define POOL_USE(pool, member)                                                                    \
    NAMED(pool "_blocks", UNSIGNED, member.blocks), NAMED(pool "_bytes", UNSIGNED, member.bytes), \
        NAMED("peak_" pool "_blocks", UNSIGNED, member.peak_blocks),                              \
        NAMED("peak_" pool "_bytes", UNSIGNED, member.peak_bytes)
/* NOLINTEND(bugprone-macro-parentheses) */
#define FIELDS(name, ...) \
    static const struct verifier_field name[] = {FIELD(UNSIGNED, process), __VA_ARGS__, {0}}

#define OF pk_summary_event
FIELDS(summary, FIELD(HEX, checks), FIELD(STRING, guard), FIELD(STRING, guard_method),
       FIELD(UNSIGNED, log_size), FIELD(UNSIGNED, completion_ms), FIELD(UNSIGNED, cancel_ms),
       FIELD(UNSIGNED, force_cancellation), COUNTER(raises), COUNTER(spin_locks),
       COUNTER(synchronized), COUNTER(trims), COUNTER(attempted), COUNTER(succeeded),
       COUNTER(special), COUNTER(untagged), COUNTER(failed), COUNTER(failed_deliberately),
       COUNTER(over_budget), COUNTER(io_failed_deliberately), COUNTER(delayed_calls),
       COUNTER(unlisted_findings), POOL_USE("paged", statistics.paged),
       POOL_USE("nonpaged", statistics.nonpaged), FIELD(STRING, reproduce), COUNTER(exact_start),
       COUNTER(exact_end), FIELD(STRING, trap_limit));
#undef OF

#define OF pk_module_event
FIELDS(module, FIELD(UNSIGNED, module), FIELD(STRING, name), FIELD(STRING, path),
       FIELD(STRING, state), FIELD(HEX, base), POOL_USE("paged", paged),
       POOL_USE("nonpaged", nonpaged));
#undef OF

#define OF pk_block_event
FIELDS(block, FIELD(UNSIGNED, module), FIELD(HEX, address), FIELD(UNSIGNED, size),
       FIELD(STRING, tag), FIELD(STRING, pool));
#undef OF

#define OF pk_finding_event
FIELDS(finding, FIELD(UNSIGNED, finding), FIELD(STRING, kind), FIELD(STRING, message),
       FIELD(UNSIGNED, count), FIELD(STRING, module), FIELD(HEX, address), FIELD(UNSIGNED, size),
       FIELD(STRING, tag), FIELD(UNSIGNED, fatal), FIELD(HEX, fault));
#undef OF

#define OF pk_finding_stack_event
FIELDS(finding_stack, FIELD(UNSIGNED, finding), FIELD(UNSIGNED, position), FIELD(STRING, role));
#undef OF

#define OF pk_log_event
#define LOG(name, ...) FIELDS(name, FIELD(UNSIGNED, sequence), FIELD(STRING, action), __VA_ARGS__)
LOG(fault, NAMED("call", STRING, name), NAMED("descriptor", SIGNED, address), FIELD(UNSIGNED, size),
    NAMED("error", SIGNED, detail));
LOG(level, NAMED("cause", STRING, name), FIELD(HEX, address), NAMED("old", UNSIGNED, size),
    NAMED("new", SIGNED, detail));
LOG(hang, NAMED("call", STRING, name), FIELD(HEX, address), NAMED("elapsed_ms", UNSIGNED, size),
    NAMED("descriptor", SIGNED, detail));
LOG(pending, NAMED("call", STRING, name), NAMED("allowed", UNSIGNED, address),
    FIELD(UNSIGNED, size), NAMED("descriptor", SIGNED, detail));
LOG(pool, NAMED("tag", STRING, name), FIELD(HEX, address), FIELD(UNSIGNED, size));
LOG(request, NAMED("call", STRING, name), FIELD(HEX, address), FIELD(SIGNED, size),
    NAMED("descriptor", SIGNED, detail));

const struct verifier_layout *verifier_layout(unsigned id)
{
    static const struct verifier_layout layouts[PK_VERIFIER_EVENTS] = {
        [PK_VERIFIER_SUMMARY] = {"Summary", sizeof(struct pk_summary_event), summary},
        [PK_VERIFIER_MODULE] = {"Module", sizeof(struct pk_module_event), module},
        [PK_VERIFIER_BLOCK] = {"Block", sizeof(struct pk_block_event), block},
        [PK_VERIFIER_FINDING] = {"Finding", sizeof(struct pk_finding_event), finding},
        [PK_VERIFIER_FINDING_STACK] = {"FindingStack", sizeof(struct pk_finding_stack_event),
                                       finding_stack},
        [PK_VERIFIER_FAULT] = {"Fault", sizeof(struct pk_log_event), fault},
        [PK_VERIFIER_LEVEL] = {"Level", sizeof(struct pk_log_event), level},
        [PK_VERIFIER_HANG] = {"Hang", sizeof(struct pk_log_event), hang},
        [PK_VERIFIER_PENDING] = {"Pending", sizeof(struct pk_log_event), pending},
        [PK_VERIFIER_POOL] = {"Pool", sizeof(struct pk_log_event), pool},
        [PK_VERIFIER_REQUEST] = {"Request", sizeof(struct pk_log_event), request},
    };
    return id && id < PK_VERIFIER_EVENTS ? &layouts[id] : NULL;
}
