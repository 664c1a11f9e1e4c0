/*
 * Decides which calls fail. Each stack has a sequence of decisions of its own, so that a seed gives
 * the same failures wherever modules are loaded and however threads interleave.
 */
#include "sources/verifier/agent/core.h"
#include "wire/hash.h"

static struct {
    uint64_t calls;
    bool is_past_delay;
    pk_stack last;
    const char *last_name;
} injection;

void injection_start(void)
{
    injection.calls = 0;
    injection.is_past_delay = !verifier.settings.fail_delay;
}

pk_stack injection_last(const char **name)
{
    *name = LOAD(&injection.last_name);
    return LOAD(&injection.last);
}

/* The loader treats some failures, such as of a thread's local storage, as fatal. */
static bool is_open_to_injection(const struct pk_verifier_node *node)
{
    return (node->flags & (PK_NODE_VERIFIED | PK_NODE_BY_LOADER)) == PK_NODE_VERIFIED;
}

static bool has_chosen_tag(uint32_t tag)
{
    for (uint32_t i = 0; i < verifier.settings.tag_count; i++) {
        if (verifier.settings.tags[i] == tag)
            return true;
    }
    return !verifier.settings.tag_count;
}

static bool is_delayed(void)
{
    if (!LOAD_RELAXED(&injection.is_past_delay)) {
        uint64_t elapsed = pk_clock_read(PK_CLOCK_MONOTONIC) - (uint64_t)verifier.header->start;
        if (elapsed < verifier.settings.fail_delay)
            return true;
        STORE_RELAXED(&injection.is_past_delay, true);
    }
    return verifier.settings.fail_skip && ADD(&injection.calls, 1) <= verifier.settings.fail_skip;
}

static uint64_t draw(const struct pk_verifier_node *node, uint64_t stream, uint32_t call)
{
    return pk_hash_word(pk_hash_word(pk_hash_word(verifier.settings.seed, stream), node->site),
                        call);
}

static bool decide(struct pk_verifier_node *node)
{
    const struct pk_verifier_settings *settings = &verifier.settings;
    if (is_delayed()) {
        VERIFIER_COUNT(delayed_calls);
        return false;
    }
    uint32_t call = ADD(&node->calls, 1);
    if (settings->is_survey)
        return false;
    if (settings->fail_site)
        return node->site == settings->fail_site && call == 1;
    return (uint32_t)draw(node, PK_CHECK_FAULTS, call) < settings->fail_threshold;
}

NOINLINE bool verifier_should_fail(pk_stack stack, const struct failure *failure)
{
    struct pk_verifier_node *node = verifier_node(stack);
    if (!verifier_checks(PK_CHECK_FAULTS) || !(verifier.settings.fail_calls & failure->calls) ||
        !is_open_to_injection(node) || !has_chosen_tag(failure->tag) || !decide(node))
        return false;
    if (failure->calls == PK_FAIL_IO)
        VERIFIER_COUNT(io_failed_deliberately);
    else
        VERIFIER_COUNT(failed_deliberately);
    STORE(&injection.last_name, failure->name);
    STORE(&injection.last, stack);
    verifier_log(PK_LOG_FAULTS, stack, failure->name,
                 (struct pk_log_entry){.action = PK_ACTION_FAIL,
                                       .address = (uint64_t)(int64_t)failure->descriptor,
                                       .size = failure->size,
                                       .detail = failure->error});
    return true;
}

uint64_t verifier_should_pend(pk_stack stack)
{
    struct pk_verifier_node *node = verifier_node(stack);
    if (!verifier_checks(PK_CHECK_PENDING) || !is_open_to_injection(node))
        return 0;
    uint64_t bits = draw(node, PK_CHECK_PENDING, ADD(&node->pends, 1));
    return (uint32_t)bits < verifier.settings.pending_threshold ? pk_hash_word(bits, 0) | BIT(63)
                                                                : 0;
}
