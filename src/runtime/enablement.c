/* Answers from the rules themselves, where the gate alone is not exact. */
#include "runtime/enablement.h"

#include "runtime/attach.h"
#include "runtime/registration.h"
#include "wire/rules.h"

/* Those whose recorder is alive: a program that only asks never reaches the check in a write. */
static uint64_t live_sessions(const struct pk_slot *slot)
{
    if (slot && pk_slot_leftovers(slot, LOAD_RELAXED(&slot->sessions)))
        pk_detach_ended((struct pk_slot *)slot);
    uint64_t live = 0;
    for (uint64_t sessions = slot ? LOAD_ACQUIRE(&slot->sessions) : 0; sessions;) {
        unsigned index = pk_take_bit(&sessions);
        if (pk_session_has_recorder(&pk_runtime.registry->session[index]))
            live |= BIT(index);
    }
    return live;
}

static const struct pk_channels *channels_of(const struct pikes_provider *provider)
{
    return pk_channels_of(LOAD_ACQUIRE(&provider->registration), pk_provider_slot(provider));
}

int pikes_enabled(const struct pikes_provider *provider, unsigned level, uint64_t keywords)
{
    const struct pk_slot *slot = pk_provider_slot(provider);
    for (uint64_t sessions = live_sessions(slot); sessions;) {
        const struct pk_rule *rule =
            pk_slot_rule(pk_runtime.registry, slot, pk_take_bit(&sessions));
        if (pk_rule_wants(rule, level, keywords))
            return 1;
    }
    return pk_channels_want(channels_of(provider), level, keywords);
}

int pikes_event_enabled(const struct pikes_provider *provider,
                        const struct pikes_descriptor *descriptor)
{
    const struct pk_slot *slot = pk_provider_slot(provider);
    for (uint64_t sessions = live_sessions(slot); sessions;) {
        const struct pk_rule *rule =
            pk_slot_rule(pk_runtime.registry, slot, pk_take_bit(&sessions));
        if (pk_rule_wants_event(rule, descriptor))
            return 1;
    }
    return pk_channels_want_event(channels_of(provider), descriptor);
}

struct pikes_enablement pk_enablement_of(const struct pk_slot *slot, uint64_t sessions)
{
    struct pikes_enablement all = {.all_keywords = sessions ? UINT64_MAX : 0};
    for (; sessions; all.sessions++) {
        const struct pk_rule *rule =
            pk_slot_rule(pk_runtime.registry, slot, pk_take_bit(&sessions));
        all.any_keywords |= rule->any_keywords;
        all.all_keywords &= rule->all_keywords;
        all.level = rule->level > all.level ? rule->level : all.level;
    }
    return all;
}

struct pikes_enablement pikes_get_enablement(const struct pikes_provider *provider)
{
    const struct pk_slot *slot = pk_provider_slot(provider);
    struct pikes_enablement all = pk_enablement_of(slot, live_sessions(slot));
    pk_channels_add_to(channels_of(provider), &all);
    return all;
}
