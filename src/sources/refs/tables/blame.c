/* Gives each object that went wrong its suspects: from holders where they say, else from pairing.
 */
#include "sources/refs/tables/blame_context.h"

void blame_deinit(struct blame *blame)
{
    ARRAY_DEINIT(&blame->faults);
    ARRAY_DEINIT(&blame->groups);
    arena_deinit(&blame->arena);
}

static void context_deinit(struct blame_context *context)
{
    ownership_deinit(&context->ownership);
    call_table_deinit(&context->calls);
    pair_map_deinit(&context->cases);
    pair_map_deinit(&context->drops);
    pair_map_deinit(&context->releases);
    pair_map_deinit(&context->loose_cycles);
    map_deinit(&context->leaked);
    map_deinit(&context->prefixes);
    pair_map_deinit(&context->births);
    arena_deinit(&context->arena);
}

static pk_error *index_drops(struct blame_context *context)
{
    const struct pair_map *drops = &context->tracker->drops;
    for (size_t i = 0; i < drops->capacity; i++) {
        const struct stack *drop = (const void *)drops->entries[i].value;
        const struct call *take;
        if (!drop)
            continue;
        TRY(call_table_site(&context->calls, (const void *)drops->entries[i].first, &take));
        /* The map's order follows addresses, so the choice among several must not. */
        const struct stack *known = (const void *)pair_map_get(&context->drops, take->path[0], 0);
        if (!known || drop->id < known->id)
            TRY_ALLOC(pair_map_put(&context->drops, take->path[0], 0, (uintptr_t)drop));
    }
    return NULL;
}

static pk_error *index_live_object(struct blame_context *context, const struct live_object *live)
{
    const struct pairing_case *item = blame_case(context, live->object);
    bool is_loose = item && item->suspect_count;
    for (size_t i = 0; i < live->hold_count; i++)
        is_loose |= !live->holds[i].owner || live->holds[i].owner->cycle != live->cycle;
    if (live->cycle && is_loose)
        TRY_ALLOC(pair_map_put(&context->loose_cycles, live->cycle, 0, 1));
    return NULL;
}

/* The lower, the likelier to be the cause. */
static int precedence(const struct suspect *suspect)
{
    if (suspect->reason == REASON_ALTERNATIVE)
        return 3;
    return suspect->owner ? 2 : suspect->owner_class != NULL;
}

static pk_error *add_suspect(struct blame_context *context, struct fault *fault,
                             struct suspect suspect)
{
    bool is_excused;
    TRY(function_list_matches(context->options->excluded, suspect.stack, &is_excused));
    if (is_excused)
        return NULL;
    if (suspect.balance > 0 && (suspect.partner || !suspect.owner))
        suspect.owner_class = blame_likely_owner(context, fault->object, &suspect);
    size_t at = fault->suspect_count++;
    for (; at && precedence(&suspect) < precedence(&fault->suspects[at - 1]); at--)
        fault->suspects[at] = fault->suspects[at - 1];
    fault->suspects[at] = suspect;
    return NULL;
}

static pk_error *add_hold(struct blame_context *context, struct fault *fault,
                          const struct hold *hold)
{
    if (hold->holder->is_static || (hold->owner && hold->owner->is_kept))
        return NULL;
    const struct stack *stack = hold->holder->stack;
    const struct call *call;
    TRY(call_table_site(&context->calls, stack, &call));
    struct suspect suspect = {
        stack,
        stack_site(stack),
        1,
        REASON_HOLDER,
        stack_site((const void *)pair_map_get(&context->drops, call->path[0], 0)),
        .holder = hold->holder->address,
        .owner = hold->owner ? hold->owner->object : NULL,
        .key = call->path[0]};
    return add_suspect(context, fault, suspect);
}

/* Where the pairing is in doubt, a reference that a leaked container took explains the leak. */
static void prefer_container(const struct blame_context *context, struct fault *fault)
{
    struct suspect *first = fault->suspects;
    if (fault->balance != 1 || !fault->suspect_count || first->reason == REASON_HOLDER ||
        first->owner_class)
        return;
    for (size_t i = 1; i < fault->suspect_count; i++) {
        struct suspect other = fault->suspects[i];
        if (other.reason != REASON_ALTERNATIVE || !blame_container(context, fault->object, &other))
            continue;
        other.reason = other.partner ? REASON_USUAL_PARTNER : REASON_SCOPE;
        first->reason = REASON_ALTERNATIVE;
        fault->suspects[i] = *first;
        *first = other;
        return;
    }
}

static pk_error *gather_suspects(struct blame_context *context, const struct live_object *live,
                                 const struct pairing_case *item, struct fault *fault)
{
    size_t holds = live ? live->hold_count : 0, paired = item ? item->suspect_count : 0;
    TRY_ALLOC(fault->suspects =
                  ARENA_NEW(&context->blame->arena, struct suspect, holds + paired + 1));
    for (size_t i = 0; i < holds; i++)
        TRY(add_hold(context, fault, &live->holds[i]));
    for (size_t i = 0; i < paired; i++)
        TRY(add_suspect(context, fault, item->suspects[i]));
    if (fault->suspect_count && fault->suspects->reason == REASON_ALTERNATIVE)
        fault->suspect_count = 0;
    if (item && !item->is_certain)
        prefer_container(context, fault);
    if (fault->object->has_calls || holds)
        return NULL;
    const struct stack *created = fault->object->created;
    const struct call *call;
    TRY(call_table_site(&context->calls, created, &call));
    struct suspect suspect = {created, stack_site(created), 1, REASON_CREATED,
                              .key = call->path[1]};
    return live && live->is_kept ? NULL : add_suspect(context, fault, suspect);
}

static enum fault_kind classify(const struct blame_context *context, const struct live_object *live,
                                const struct suspect *first)
{
    if (!live)
        return FAULT_EXTRA_RELEASE;
    if (first->reason == REASON_CREATED)
        return FAULT_UNDESTROYED;
    if (first->owner && live->cycle && !pair_map_get(&context->loose_cycles, live->cycle, 0))
        return FAULT_CYCLE;
    return first->owner || first->owner_class ? FAULT_HELD : FAULT_LEAK;
}

static pk_error *judge(struct blame_context *context, const struct ref_object *object)
{
    struct blame *blame = context->blame;
    const struct live_object *live = ownership_find(&context->ownership, object);
    struct fault fault = {object, FAULT_UNEXPLAINED, ref_object_count(object),
                          .adds_up = ref_object_adds_up(object)};
    blame->object_count++;
    blame->gap_count += !fault.adds_up;
    if (!live && fault.balance >= 0)
        return NULL;
    const struct pairing_case *item = blame_case(context, object);
    TRY(gather_suspects(context, live, item, &fault));
    if (live && !object->has_calls)
        fault.balance = (int64_t)MAX(live->hold_count, 1);
    if (fault.suspect_count) {
        const struct suspect *first = fault.suspects;
        bool is_paired = first->reason != REASON_HOLDER && first->reason != REASON_CREATED;
        fault.kind = classify(context, live, first);
        fault.is_certain =
            fault.adds_up && first->stack && (!is_paired || (item && item->is_certain));
    } else if (fault.adds_up) {
        blame->older_count += live && object->first_count;
        blame->kept_count += live && !object->first_count;
        return NULL;
    }
    TRY_ALLOC(ARRAY_PUSH(&blame->faults, fault));
    return NULL;
}

static bool matches_suppression(const struct suppressions *suppressions, const struct fault *fault)
{
    struct suppression_target target = fault_target(fault);
    return suppressions_match(suppressions, BLAME_RULE, fault->object->created) ||
           suppressions_match(suppressions, BLAME_RULE, target.stack) ||
           suppressions_match_block(suppressions, &target);
}

/* The fault of the object that holds this one, or NULL. */
static struct fault *holder_of(const struct pair_map *faults, const struct fault *fault)
{
    const struct ref_object *owner = fault->suspect_count ? fault->suspects->owner : NULL;
    return owner ? (struct fault *)pair_map_get(faults, (uintptr_t)owner, 0) : NULL;
}

/* What a suppressed object holds is suppressed with it. Each chain of holders is followed once. */
static pk_error *suppress(struct blame *blame, const struct suppressions *suppressions)
{
    CLEANUP(pair_map_deinit) struct pair_map faults = {0};
    struct fault *all = blame->faults.items;
    size_t count = blame->faults.count;
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(pair_map_put(&faults, (uintptr_t)all[i].object, 0, (uintptr_t)&all[i]));
    enum {
        UNSEEN,
        STAYS,
        GOES
    };
    uint8_t *states = ARENA_NEW(&blame->arena, uint8_t, count + 1);
    TRY_ALLOC(states);
    for (size_t i = 0; i < count; i++) {
        struct fault *at = &all[i];
        while (at && states[at - all] == UNSEEN) {
            states[at - all] = matches_suppression(suppressions, at) ? GOES : STAYS;
            at = states[at - all] == GOES ? at : holder_of(&faults, at);
        }
        if (!at || states[at - all] != GOES)
            continue;
        for (at = &all[i]; states[at - all] != GOES; at = holder_of(&faults, at))
            states[at - all] = GOES;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (states[i] == STAYS)
            all[kept++] = all[i];
    }
    blame->suppressed_count = count - kept;
    blame->faults.count = kept;
    return NULL;
}

pk_error *blame_init(struct blame *blame, const struct ref_tracker *tracker,
                     const struct blame_options *options)
{
    *blame = (struct blame){0};
    CLEANUP(context_deinit) struct blame_context context = {tracker, options, blame};
    TRY(ownership_init(&context.ownership, tracker));
    TRY(blame_pair(&context));
    TRY(index_drops(&context));
    for (size_t i = 0; i < context.ownership.live_objects.count; i++)
        TRY(index_live_object(&context, &context.ownership.live_objects.items[i]));
    TRY(blame_index_owners(&context));
    for (size_t i = 0; i < tracker->objects.count; i++) {
        if (object_choice_takes(&options->choice, tracker->objects.items[i]))
            TRY(judge(&context, tracker->objects.items[i]));
    }
    if (blame->faults.count && options->suppressions && options->suppressions->list.count)
        TRY(suppress(blame, options->suppressions));
    return blame_group(blame);
}
