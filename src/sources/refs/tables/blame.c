/* Gives each object that went wrong its suspects: from holders where they say, else from pairing.
 */
#include "sources/refs/tables/inquiry.h"

void blame_deinit(struct blame *blame)
{
    ARRAY_DEINIT(&blame->faults);
    ARRAY_DEINIT(&blame->groups);
    arena_deinit(&blame->arena);
}

static void inquiry_deinit(struct inquiry *inquiry)
{
    ownership_deinit(&inquiry->ownership);
    call_table_deinit(&inquiry->calls);
    pair_map_deinit(&inquiry->cases);
    pair_map_deinit(&inquiry->drops);
    pair_map_deinit(&inquiry->releases);
    pair_map_deinit(&inquiry->loose_cycles);
    map_deinit(&inquiry->leaked);
    map_deinit(&inquiry->prefixes);
    pair_map_deinit(&inquiry->births);
    arena_deinit(&inquiry->arena);
}

static pk_error *index_drops(struct inquiry *inquiry)
{
    const struct pair_map *drops = &inquiry->ledger->drops;
    for (size_t i = 0; i < drops->capacity; i++) {
        const struct stack *drop = (const void *)drops->entries[i].value;
        const struct call *take;
        if (!drop)
            continue;
        TRY(call_table_site(&inquiry->calls, (const void *)drops->entries[i].first, &take));
        /* The map's order follows addresses, so the choice among several must not. */
        const struct stack *known = (const void *)pair_map_get(&inquiry->drops, take->path[0], 0);
        if (!known || drop->id < known->id)
            TRY_ALLOC(pair_map_put(&inquiry->drops, take->path[0], 0, (uintptr_t)drop));
    }
    return NULL;
}

static pk_error *index_survivor(struct inquiry *inquiry, const struct live_object *survivor)
{
    const struct pairing_case *item = inquiry_case(inquiry, survivor->object);
    bool is_loose = item && item->suspect_count;
    for (size_t i = 0; i < survivor->hold_count; i++)
        is_loose |= !survivor->holds[i].owner || survivor->holds[i].owner->cycle != survivor->cycle;
    if (survivor->cycle && is_loose)
        TRY_ALLOC(pair_map_put(&inquiry->loose_cycles, survivor->cycle, 0, 1));
    return NULL;
}

/* The lower, the likelier to be the cause. */
static int precedence(const struct suspect *suspect)
{
    if (suspect->reason == REASON_ALTERNATIVE)
        return 3;
    return suspect->owner ? 2 : suspect->owner_class != NULL;
}

static pk_error *add_suspect(struct inquiry *inquiry, struct fault *fault, struct suspect suspect)
{
    bool is_excused;
    TRY(function_list_matches(inquiry->options->excluded, suspect.stack, &is_excused));
    if (is_excused)
        return NULL;
    if (suspect.balance > 0 && (suspect.partner || !suspect.owner))
        suspect.owner_class = inquiry_likely_owner(inquiry, fault->object, &suspect);
    size_t at = fault->suspect_count++;
    for (; at && precedence(&suspect) < precedence(&fault->suspects[at - 1]); at--)
        fault->suspects[at] = fault->suspects[at - 1];
    fault->suspects[at] = suspect;
    return NULL;
}

static pk_error *add_hold(struct inquiry *inquiry, struct fault *fault, const struct hold *hold)
{
    if (hold->holder->is_static || (hold->owner && hold->owner->is_kept))
        return NULL;
    const struct stack *stack = hold->holder->stack;
    const struct call *call;
    TRY(call_table_site(&inquiry->calls, stack, &call));
    struct suspect suspect = {
        stack,
        stack_site(stack),
        1,
        REASON_HOLDER,
        stack_site((const void *)pair_map_get(&inquiry->drops, call->path[0], 0)),
        .holder = hold->holder->address,
        .owner = hold->owner ? hold->owner->object : NULL,
        .key = call->path[0]};
    return add_suspect(inquiry, fault, suspect);
}

/* Where the pairing is in doubt, a reference that a leaked container took explains the leak. */
static void prefer_container(const struct inquiry *inquiry, struct fault *fault)
{
    struct suspect *first = fault->suspects;
    if (fault->balance != 1 || !fault->suspect_count || first->reason == REASON_HOLDER ||
        first->owner_class)
        return;
    for (size_t i = 1; i < fault->suspect_count; i++) {
        struct suspect other = fault->suspects[i];
        if (other.reason != REASON_ALTERNATIVE ||
            !inquiry_container(inquiry, fault->object, &other))
            continue;
        other.reason = other.partner ? REASON_HABIT : REASON_SCOPE;
        first->reason = REASON_ALTERNATIVE;
        fault->suspects[i] = *first;
        *first = other;
        return;
    }
}

static pk_error *gather_suspects(struct inquiry *inquiry, const struct live_object *survivor,
                                 const struct pairing_case *item, struct fault *fault)
{
    size_t holds = survivor ? survivor->hold_count : 0, paired = item ? item->suspect_count : 0;
    TRY_ALLOC(fault->suspects =
                  ARENA_NEW(&inquiry->blame->arena, struct suspect, holds + paired + 1));
    for (size_t i = 0; i < holds; i++)
        TRY(add_hold(inquiry, fault, &survivor->holds[i]));
    for (size_t i = 0; i < paired; i++)
        TRY(add_suspect(inquiry, fault, item->suspects[i]));
    if (fault->suspect_count && fault->suspects->reason == REASON_ALTERNATIVE)
        fault->suspect_count = 0;
    if (item && !item->is_certain)
        prefer_container(inquiry, fault);
    if (fault->object->has_calls || holds)
        return NULL;
    const struct stack *created = fault->object->created;
    const struct call *call;
    TRY(call_table_site(&inquiry->calls, created, &call));
    struct suspect suspect = {created, stack_site(created), 1, REASON_CREATED,
                              .key = call->path[1]};
    return survivor && survivor->is_kept ? NULL : add_suspect(inquiry, fault, suspect);
}

static enum fault_kind classify(const struct inquiry *inquiry, const struct live_object *survivor,
                                const struct suspect *first)
{
    if (!survivor)
        return FAULT_EXTRA_RELEASE;
    if (first->reason == REASON_CREATED)
        return FAULT_UNDESTROYED;
    if (first->owner && survivor->cycle &&
        !pair_map_get(&inquiry->loose_cycles, survivor->cycle, 0))
        return FAULT_CYCLE;
    return first->owner || first->owner_class ? FAULT_HELD : FAULT_LEAK;
}

static pk_error *judge(struct inquiry *inquiry, const struct ref_object *object)
{
    struct blame *blame = inquiry->blame;
    const struct live_object *survivor = ownership_find(&inquiry->ownership, object);
    struct fault fault = {object, FAULT_UNEXPLAINED, ref_object_count(object),
                          .adds_up = ref_object_adds_up(object)};
    blame->object_count++;
    blame->gap_count += !fault.adds_up;
    if (!survivor && fault.balance >= 0)
        return NULL;
    const struct pairing_case *item = inquiry_case(inquiry, object);
    TRY(gather_suspects(inquiry, survivor, item, &fault));
    if (survivor && !object->has_calls)
        fault.balance = (int64_t)MAX(survivor->hold_count, 1);
    if (fault.suspect_count) {
        const struct suspect *first = fault.suspects;
        bool is_paired = first->reason != REASON_HOLDER && first->reason != REASON_CREATED;
        fault.kind = classify(inquiry, survivor, first);
        fault.is_certain =
            fault.adds_up && first->stack && (!is_paired || (item && item->is_certain));
    } else if (fault.adds_up) {
        blame->older_count += survivor && object->first_count;
        blame->kept_count += survivor && !object->first_count;
        return NULL;
    }
    TRY_ALLOC(ARRAY_PUSH(&blame->faults, fault));
    return NULL;
}

pk_error *blame_init(struct blame *blame, const struct ref_ledger *ledger,
                     const struct blame_options *options)
{
    *blame = (struct blame){0};
    CLEANUP(inquiry_deinit) struct inquiry inquiry = {ledger, options, blame};
    TRY(ownership_init(&inquiry.ownership, ledger));
    TRY(inquiry_pair(&inquiry));
    TRY(index_drops(&inquiry));
    for (size_t i = 0; i < inquiry.ownership.survivors.count; i++)
        TRY(index_survivor(&inquiry, &inquiry.ownership.survivors.items[i]));
    TRY(inquiry_index_owners(&inquiry));
    for (size_t i = 0; i < ledger->objects.count; i++) {
        if (object_choice_takes(&options->choice, ledger->objects.items[i]))
            TRY(judge(&inquiry, ledger->objects.items[i]));
    }
    return blame_group(blame);
}
