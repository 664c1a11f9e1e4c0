/* Matches rules against providers, and turns the result into gates. */
#include "wire/rules.h"

#include "base/glob.h"
#include "base/macros.h"
#include "wire/owner.h"

bool pk_rule_names(const struct pk_rule *rule, const struct pikes_guid *guid, const char *name)
{
    static const struct pikes_guid zeros;
    if (memcmp(&rule->guid, &zeros, sizeof zeros) != 0 &&
        memcmp(&rule->guid, guid, sizeof *guid) == 0)
        return true;
    /* Neither text need end in NUL within its array. */
    return rule->pattern[0] &&
           glob_matches_with(bytes_of(rule->pattern, strnlen(rule->pattern, PK_NAME_SIZE)),
                             bytes_of(name, strnlen(name, PK_NAME_SIZE)),
                             GLOB_ANY_CASE | GLOB_NO_SETS);
}

bool pk_rule_wants_event(const struct pk_rule *rule, const struct pikes_descriptor *descriptor)
{
    if (!pk_rule_wants(rule, descriptor->level, descriptor->keywords))
        return false;
    unsigned count = rule->id_count;
    for (unsigned i = 0; i < MIN(count, PK_RULE_IDS); i++) {
        if (rule->ids[i] == descriptor->id)
            return !rule->ids_excluded;
    }
    return !count || rule->ids_excluded;
}

bool pk_rule_takes_process(const struct pk_rule *rule, uint32_t pid)
{
    unsigned count = rule->pid_count;
    for (unsigned i = 0; i < MIN(count, PK_RULE_PIDS); i++) {
        if (rule->pids[i] == pid)
            return true;
    }
    return !count;
}

bool pk_slot_is_member(const struct pk_slot *slot, const struct pk_session *session)
{
    for (unsigned i = 0; i < PK_PRIVATE_SESSIONS; i++) {
        if (slot->identity.private_sessions[i] == session->serial)
            return true;
    }
    return false;
}

bool pk_session_reaches(const struct pk_session *session, const struct pk_slot *slot)
{
    return !session->is_private || pk_slot_is_member(slot, session);
}

/* The index of the rule that counts, or -1. */
static int find_rule(const struct pk_session *session, const struct pk_slot *slot)
{
    if (!pk_session_has_recorder(session) || !pk_session_reaches(session, slot))
        return -1;
    uint32_t count = LOAD(&session->rule_count);
    int found = -1;
    for (int i = 0; i < (int)MIN(count, PK_RULES); i++) {
        const struct pk_rule *rule = &session->rules[i];
        if (pk_rule_names(rule, &slot->identity.guid, slot->identity.name) &&
            (pk_rule_takes_process(rule, pk_owner_pid(LOAD_RELAXED(&slot->owner))) ||
             (session->tree_serial == session->serial && pk_slot_is_member(slot, session))) &&
            (found < 0 || rule->revision >= session->rules[found].revision))
            found = i;
    }
    return found >= 0 && session->rules[found].level ? found : -1;
}

static void find_standing_gate(const struct pk_slot *slot, uint64_t gate[PIKES_GATE_LEVELS])
{
    bool has_news = pk_slot_has_news(slot);
    uint64_t keywords = LOAD(&slot->standing_keywords);
    uint32_t highest = LOAD(&slot->standing_level);
    for (unsigned level = 0; level < PIKES_GATE_LEVELS; level++)
        gate[level] = has_news ? UINT64_MAX : level <= highest ? keywords : 0;
}

void pk_slot_apply_alone(struct pk_slot *slot)
{
    uint64_t gate[PIKES_GATE_LEVELS];
    find_standing_gate(slot, gate);
    for (unsigned level = 0; level < PIKES_GATE_LEVELS; level++)
        STORE_RELAXED(&slot->gate[level], gate[level]);
    /* It matches no route. */
    STORE(&slot->stamp, UINT64_MAX);
}

static void apply_once(struct pk_registry *registry, struct pk_slot *slot)
{
    uint64_t gate[PIKES_GATE_LEVELS], sessions = 0;
    find_standing_gate(slot, gate);
    for (uint64_t running = LOAD(&registry->sessions); running;) {
        unsigned index = pk_take_bit(&running);
        int found = find_rule(&registry->session[index], slot);
        if (found < 0)
            continue;
        struct pk_rule *rule = &registry->session[index].rules[found];
        if (!LOAD_RELAXED(&rule->matched))
            STORE_RELAXED(&rule->matched, 1);
        for (unsigned level = 0; level < PIKES_GATE_LEVELS && level <= rule->level; level++)
            gate[level] |= rule->any_keywords;
        STORE_RELAXED(&slot->rule_of[index], (uint8_t)found);
        sessions |= BIT(index);
    }
    STORE_RELEASE(&slot->sessions, sessions);
    bool stays_open = pk_slot_leftovers(slot, sessions);
    for (unsigned level = 0; level < PIKES_GATE_LEVELS; level++) {
        uint64_t kept = stays_open ? LOAD_RELAXED(&slot->gate[level]) : 0;
        STORE_RELAXED(&slot->gate[level], gate[level] | kept);
    }
    /* Pairs with the writer's load of the stamp: who sees this one sees all of the above. */
    STORE(&slot->stamp, ADD(&registry->stamps, PK_STAMP_UNIT));
}

void pk_slot_apply(struct pk_registry *registry, struct pk_slot *slot)
{
    uint32_t generation, incarnation;
    do {
        generation = LOAD(&registry->generation);
        incarnation = LOAD(&slot->incarnation);
        if (incarnation % 2 == 0)
            return;
        apply_once(registry, slot);
    } while (generation != LOAD(&registry->generation) || incarnation != LOAD(&slot->incarnation));
}

void pk_slot_release(struct pk_slot *slot, uint64_t owner, uint64_t self)
{
    /* Taking it over first keeps two who saw the same dead owner from both releasing it. */
    if (!SWAP_IF(&slot->owner, owner, self))
        return;
    STORE(&slot->incarnation, (LOAD(&slot->incarnation) + 1) & ~1u);
    STORE(&slot->owner, 0);
}
