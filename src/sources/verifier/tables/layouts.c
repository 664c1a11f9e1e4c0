/* The fields of each event of Pikes-Verifier. */
#include "sources/verifier/tables/layouts.h"

#define NAMED(name, type, member)                          \
    {                                                      \
        name, VERIFIER_##type, offsetof(struct OF, member) \
    }
#define FIELD(type, member) NAMED(#member, type, member)
#define FIELDS(name, ...) \
    static const struct verifier_field name[] = {FIELD(UNSIGNED, process), __VA_ARGS__, {0}}

#define AS_UNSIGNED(member) FIELD(UNSIGNED, member),
#define AS_HEX(member) FIELD(HEX, member),
#define AS_STRING(member) FIELD(STRING, member),
#define AS_MEMBER(type, member)
#define AS_PART(name, path) NAMED(name, UNSIGNED, path),
/* NOLINTBEGIN(bugprone-macro-parentheses): these are members, and no expressions. */
#define AS_POOL(pool, path)                           \
    AS_PART(pool "_blocks", path.blocks)              \
    AS_PART(pool "_bytes", path.bytes)                \
    AS_PART("peak_" pool "_blocks", path.peak_blocks) \
    AS_PART("peak_" pool "_bytes", path.peak_bytes)
/* NOLINTEND(bugprone-macro-parentheses) */
#define AS_FIELD(type, ...) AS_##type(__VA_ARGS__)
#define LIST(name, EACH) \
    static const struct verifier_field name[] = {FIELD(UNSIGNED, process), EACH(AS_FIELD){0}}

#define OF pk_summary_event
LIST(summary, PK_SUMMARY_FIELDS);
#undef OF
#define OF pk_module_event
LIST(module, PK_MODULE_FIELDS);
#undef OF
#define OF pk_block_event
LIST(block, PK_BLOCK_FIELDS);
#undef OF
#define OF pk_finding_event
LIST(finding, PK_FINDING_FIELDS);
#undef OF
#define OF pk_finding_stack_event
LIST(finding_stack, PK_FINDING_STACK_FIELDS);
#undef OF

/* The logs share one struct, and each has its own names for the members. */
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
