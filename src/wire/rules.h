/* Decides which sessions get which events. Programs and recorders run the same code. */
#pragma once

#include "wire/registry.h"

static inline const struct pk_rule *pk_slot_rule(const struct pk_registry *registry,
                                                 const struct pk_slot *slot, unsigned session)
{
    return &registry->session[session].rules[LOAD_RELAXED(&slot->rule_of[session]) % PK_RULES];
}

static inline bool pk_rule_wants(const struct pk_rule *rule, unsigned level, uint64_t keywords)
{
    if (level > rule->level)
        return false;
    return !keywords || ((keywords & rule->any_keywords) &&
                         (keywords & rule->all_keywords) == rule->all_keywords);
}

bool pk_rule_wants_event(const struct pk_rule *rule, const struct pikes_descriptor *descriptor);
bool pk_rule_names(const struct pk_rule *rule, const struct pikes_guid *guid, const char *name);
bool pk_rule_takes_process(const struct pk_rule *rule, uint32_t pid);

/* Whether the slot's process may be recorded by this session at all. */
bool pk_session_reaches(const struct pk_session *session, const struct pk_slot *slot);
/* Whether its process is under the command, or in the tree, that the session records. */
bool pk_slot_is_member(const struct pk_slot *slot, const struct pk_session *session);

/*
 * Sets the slot's gate from the sessions' rules. Call it after changing a session and then
 * `generation`, or after making the slot ready. Any number of callers may race: one that stored a
 * stale answer sees that, and stores again.
 */
void pk_slot_apply(struct pk_registry *registry, struct pk_slot *slot);

/* The same for a slot that is in no registry, and so has only its channels. */
void pk_slot_apply_alone(struct pk_slot *slot);

static inline bool pk_slot_has_news(const struct pk_slot *slot)
{
    return LOAD(&slot->channel_changes) != LOAD(&slot->channel_changes_read);
}

/* The sessions that have left the provider, and whose pools its program may still have. */
static inline uint64_t pk_slot_leftovers(const struct pk_slot *slot, uint64_t sessions)
{
    uint64_t leftovers = LOAD(&slot->attached) & ~sessions;
    return leftovers && LOAD(&slot->attached_incarnation) == LOAD(&slot->incarnation) ? leftovers
                                                                                      : 0;
}

/* Frees a slot if `owner` still holds it. `self` is the caller's owner word. */
void pk_slot_release(struct pk_slot *slot, uint64_t owner, uint64_t self);
