/* Turns an object's tallies into what is left to pair. */
#include "sources/refs/tables/calls.h"

#include "base/glob.h"

enum {
    SITE_LIMIT = 800, /* pairing takes up to the cube of this */
    SCOPE_HEIGHT = 32
};

struct entry {
    struct net_site netted;
    int64_t balance;
};

typedef ARRAY(struct entry) entry_list;

void net_calls_deinit(struct net_calls *net)
{
    ARRAY_DEINIT(&net->sides[SIDE_ADDS]);
    ARRAY_DEINIT(&net->sides[SIDE_RELEASES]);
}

/* A smart pointer's two records, which code without line numbers has at two addresses. */
static bool is_holders_pair(const struct ref_tally *first, const struct entry *before,
                            const struct entry *entry)
{
    const struct ref_tally *second = first + 1;
    const struct call *a = before->netted.call, *b = entry->netted.call;
    return ((first->operation == REFS_ADDREF && second->operation == REFS_TAKE) ||
            (first->operation == REFS_DROP && second->operation == REFS_RELEASE)) &&
           before->balance == -entry->balance && a->caller == b->caller &&
           a->function == b->function && a->stack && !a->stack->frame->line;
}

static pk_error *list_entries(struct call_table *calls, const struct ref_profile *profile,
                              bool by_holder, entry_list *out)
{
    for (size_t i = 0; i < profile->count; i++) {
        if (profile->tallies[i].operation == REFS_ADDREF)
            TRY(call_table_note_add(calls, profile->tallies[i].stack));
    }
    for (size_t i = 0; i < profile->count; i++) {
        const struct ref_tally *tally = &profile->tallies[i];
        bool is_holder = tally->operation == REFS_TAKE || tally->operation == REFS_DROP;
        bool adds = tally->operation == REFS_ADDREF || tally->operation == REFS_DROP;
        if (is_holder && !by_holder)
            continue;
        /* Holders may have a log of their own, so the order of their records says nothing. */
        struct entry entry = {{NULL, tally->stack, 0, is_holder ? 0 : (uint32_t)i,
                               is_holder ? UINT32_MAX : tally->horizon, tally->is_birth, is_holder},
                              adds ? (int64_t)tally->count : -(int64_t)tally->count};
        TRY(tally->operation == REFS_RELEASE
                ? call_table_release(calls, tally->stack, &entry.netted.call)
                : call_table_site(calls, tally->stack, &entry.netted.call));
        struct entry *before = out->count ? &out->items[out->count - 1] : NULL;
        if (by_holder && before && is_holders_pair(tally - 1, before, &entry))
            entry.netted.call = before->netted.call;
        TRY_ALLOC(ARRAY_PUSH(out, entry));
    }
    return NULL;
}

static void drop_settled(entry_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].balance)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

static void absorb(struct entry *into, struct entry *from)
{
    if (llabs(from->balance) > llabs(into->balance))
        into->netted.stack = from->netted.stack;
    into->balance += from->balance;
    into->netted.start = MIN(into->netted.start, from->netted.start);
    into->netted.horizon = MAX(into->netted.horizon, from->netted.horizon);
    into->netted.is_birth |= from->netted.is_birth;
    from->balance = 0;
}

/* Entries that agree in so many innermost frames become one; 0 asks for all the frames. */
static pk_error *merge(entry_list *list, unsigned frames)
{
    CLEANUP(pair_map_deinit) struct pair_map firsts = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct call *call = list->items[i].netted.call;
        uint64_t key = frames ? call->path[frames - 1] : (uintptr_t)call;
        size_t first = pair_map_get(&firsts, key, 0);
        if (first)
            absorb(&list->items[first - 1], &list->items[i]);
        else
            TRY_ALLOC(pair_map_put(&firsts, key, 0, i + 1));
    }
    drop_settled(list);
    return NULL;
}

static const struct call *scope_at(const struct call *call, unsigned height)
{
    for (; height && call->depth > 1; height--)
        call = call->caller;
    return call;
}

/* Drops the entries under each function, `height` frames up, whose calls cancel. */
static pk_error *drop_balanced_scopes(entry_list *list, unsigned height)
{
    const uint64_t zero = 1ULL << 63; /* the map holds no 0 */
    CLEANUP(pair_map_deinit) struct pair_map sums = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct call *scope = scope_at(list->items[i].netted.call, height);
        uint64_t sum = pair_map_get(&sums, (uintptr_t)scope->caller, scope->function);
        TRY_ALLOC(pair_map_put(&sums, (uintptr_t)scope->caller, scope->function,
                               (sum ? sum : zero) + (uint64_t)list->items[i].balance));
    }
    for (size_t i = 0; i < list->count; i++) {
        const struct call *scope = scope_at(list->items[i].netted.call, height);
        if (pair_map_get(&sums, (uintptr_t)scope->caller, scope->function) == zero)
            list->items[i].balance = 0;
    }
    drop_settled(list);
    return NULL;
}

static pk_error *coarsen(entry_list *list)
{
    for (unsigned height = 0; height < SCOPE_HEIGHT && list->count > SITE_LIMIT; height++)
        TRY(drop_balanced_scopes(list, height));
    for (unsigned frames = CALL_LEVELS; frames && list->count > SITE_LIMIT; frames--)
        TRY(merge(list, frames));
    /* The rest are taken together, with no stack to blame. */
    for (; list->count > SITE_LIMIT; list->count--) {
        absorb(&list->items[SITE_LIMIT - 1], &list->items[list->count - 1]);
        list->items[SITE_LIMIT - 1].netted.stack = NULL;
    }
    drop_settled(list);
    return NULL;
}

static bool is_in_glib(const struct stack *stack)
{
    const struct code_module *module = stack ? stack->frame->module : NULL;
    return module &&
           glob_matches(bytes_of_string("libg[li][io]*-2.0.*"), bytes_of_string(module->name));
}

static bool has_release_in(const struct net_calls *net, const struct call *call)
{
    for (size_t i = 0; i < net->sides[SIDE_RELEASES].count; i++) {
        const struct call *release = net->sides[SIDE_RELEASES].items[i].call;
        if (release->caller == call->caller && release->function == call->function)
            return true;
    }
    return false;
}

static pk_error *mark_openings(struct net_calls *net)
{
    CLEANUP(pair_map_deinit) struct pair_map opened = {0};
    for (size_t i = 0; i < net->sides[SIDE_ADDS].count; i++) {
        struct net_site *add = &net->sides[SIDE_ADDS].items[i];
        add->is_opening = !pair_map_get(&opened, (uintptr_t)add->call->caller, add->call->function);
        TRY_ALLOC(pair_map_put(&opened, (uintptr_t)add->call->caller, add->call->function, 1));
        /* The reference that a factory or a constructor makes is its caller's first. */
        const struct call *caller = add->call->caller;
        if (add->is_birth && caller && !has_release_in(net, add->call))
            TRY_ALLOC(pair_map_put(&opened, (uintptr_t)caller->caller, caller->function, 1));
    }
    return NULL;
}

pk_error *net_calls_init(struct net_calls *net, struct call_table *calls,
                         const struct ref_profile *profile, bool by_holder)
{
    *net = (struct net_calls){0};
    AUTO_ARRAY entry_list list = {0};
    TRY(list_entries(calls, profile, by_holder, &list));
    TRY(merge(&list, 0));
    TRY(coarsen(&list));
    for (size_t i = 0; i < list.count; i++) {
        struct entry *entry = &list.items[i];
        entry->netted.count = (uint64_t)llabs(entry->balance);
        const struct stack *site = entry->netted.call->stack;
        while (site && site->frame->flags & FRAME_INLINED)
            site = site->caller;
        entry->netted.is_by_container = is_in_glib(entry->netted.stack);
        entry->netted.is_in_callback = site && is_in_glib(site->caller);
        net->balance += entry->balance;
        TRY_ALLOC(ARRAY_PUSH(&net->sides[entry->balance < 0], entry->netted));
    }
    return mark_openings(net);
}
