/* It is the recording's last probe, so it joins after the others have started, and leaves last. */
#include "record/join/joining.h"

#include "base/cleanup.h"
#include "record/interrupts.h"
#include "record/join/patience.h"
#include "record/join/reach.h"
#include "record/join/visit.h"
#include "record/outcome.h"
#include "record/preload.h"
#include "wire/owner.h"
#include "wire/rules.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define LOOK_INTERVAL (100 * NS_PER_MS)
#define RETRY_INTERVAL (2 * NS_PER_MS)
/* The tries of one pass, between which the buffer is emptied. */
#define PASS_TIME (20 * NS_PER_MS)

enum {
    LOOKING_SHARE = 100 /* of the time, a large tree is looked at for one part in this */
};

static struct joining *joining_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct joining, probe);
}

bool joining_has_agents(const struct joining *joining)
{
    return joining->environment.library;
}

bool joining_is_over(const struct joining *joining)
{
    return !joining->tree.members.count;
}

int64_t joining_next_work(const struct joining *joining)
{
    int64_t retry = joining->waiting ? clock_now(CLOCK_MONOTONIC) + RETRY_INTERVAL : INT64_MAX;
    return MIN(joining->next_look, retry);
}

/* A rule names only the roots. A program that starts later finds them among its ancestors. */
static void adopt_providers(const struct joining *joining, struct session *session)
{
    uint32_t position = 0;
    for (const struct pk_slot *slot; (slot = session_next_slot(session, &position));) {
        if (LOAD(&slot->incarnation) % 2 && tree_has_owner(&joining->tree, LOAD(&slot->owner)))
            session_adopt(session, position - 1);
    }
}

static struct visit visit_of(const struct joining *joining, const struct tree_member *member,
                             int64_t trying_since)
{
    const struct session *session = &joining->registry.session;
    struct visit visit = {
        .pid = (pid_t)member->pid,
        .library = joining->environment.library,
        .request = {.serial = session->serial,
                    .registry_id = session->stand_in_id,
                    .session = (uint32_t)(session->entry - session->registry->session),
                    .takes_children = joining->tree.takes_children},
        .patience = hold_patience(clock_now(CLOCK_MONOTONIC) - trying_since),
        .state = member->state};
    snprintf(visit.request.process_log, sizeof visit.request.process_log, "%d:%" PRIx64,
             joining->processes.log.id, joining->processes.log.key);
    return visit;
}

/* Takes over the error. */
static pk_error *refuse(struct joining *joining, struct recorder *recorder,
                        struct tree_member *member, pk_error *why)
{
    member->is_refused = true;
    pk_error *error = NULL;
    const struct agent_list *agents = &joining->environment.agents;
    for (size_t i = 0; i < agents->count && !error; i++) {
        if (agents->items[i]->source)
            error =
                recorder_note_unobserved(recorder, agents->items[i]->source, member->pid,
                                         member->name, "it could not be joined: %s", why->message);
    }
    why = error_prefix(why, "cannot join process %u (%s)", member->pid, member->name);
    joining->first_refusal = error_first(joining->first_refusal, why);
    return error;
}

static pk_error *try_member(struct joining *joining, struct recorder *recorder,
                            struct tree_member *member)
{
    member->first_try = member->first_try ?: clock_now(CLOCK_MONOTONIC);
    struct visit visit = visit_of(joining, member, member->first_try);
    pk_error *why = visit_join(&visit);
    member->state = visit.state;
    if (!why) {
        member->is_joined = true;
        member->first_try = 0;
        joining->joined++;
        return NULL;
    }
    /* One that is ending or starting another program fails in any way, so each gets a second try.
     */
    int64_t now = clock_now(CLOCK_MONOTONIC), tried = now - member->first_try;
    if (tried > (why->errnum == EAGAIN ? HOLD_TRYING_TIME : 2 * LOOK_INTERVAL))
        return refuse(joining, recorder, member, why);
    member->next_try = now + (why->errnum == EAGAIN ? tried / 8 : 2 * LOOK_INTERVAL);
    error_destroy(why);
    return NULL;
}

static pk_error *try_members(struct joining *joining, struct recorder *recorder)
{
    int64_t start = clock_now(CLOCK_MONOTONIC);
    joining->waiting = 0;
    for (size_t i = 0; i < joining->tree.members.count; i++) {
        struct tree_member *member = &joining->tree.members.items[i];
        if (member->is_joined || member->is_refused)
            continue;
        if (start >= member->next_try && clock_now(CLOCK_MONOTONIC) < start + PASS_TIME)
            TRY(try_member(joining, recorder, member));
        joining->waiting += !member->is_joined && !member->is_refused;
    }
    return NULL;
}

static pk_error *look(struct joining *joining, struct recorder *recorder)
{
    int64_t start = clock_now(CLOCK_THREAD_CPUTIME_ID);
    TRY(tree_update(&joining->tree));
    if (joining->tree.takes_children)
        adopt_providers(joining, &recorder->session);
    /* An exec takes the agents away. */
    for (size_t i = 0; i < joining->tree.members.count; i++) {
        struct tree_member *member = &joining->tree.members.items[i];
        if (!member->is_joined)
            continue;
        struct visit visit = visit_of(joining, member, 0);
        member->is_joined = visit_is_joined(&visit);
    }
    int64_t cost = clock_now(CLOCK_THREAD_CPUTIME_ID) - start;
    joining->next_look = clock_now(CLOCK_MONOTONIC) + MAX(LOOK_INTERVAL, cost * LOOKING_SHARE);
    return NULL;
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    struct joining *joining = joining_of(probe);
    if (clock_now(CLOCK_MONOTONIC) >= joining->next_look)
        TRY(look(joining, recorder));
    if (!joining->registry.has_guard)
        return NULL;
    ADD(&recorder->session.entry->unmapped,
        EXCHANGE(&joining->registry.session.entry->unmapped, 0));
    TRY(processes_work(&joining->processes));
    return try_members(joining, recorder);
}

static pk_error *describe(const struct joining *joining, struct recorder *recorder)
{
    AUTO_BUFFER struct buffer roots = {0};
    for (size_t i = 0; i < joining->tree.members.count && joining->tree.members.items[i].is_root;
         i++)
        buffer_printf(&roots, "%s%u", i ? "," : "", joining->tree.members.items[i].pid);
    struct trace_property property = {"joined", buffer_string(&roots)};
    TRY(buffer_check(&roots));
    return writer_session(&recorder->writer, timeline_now(&recorder->timeline).trace, &property, 1);
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    (void)target;
    struct joining *joining = joining_of(probe);
    TRY(describe(joining, recorder));
    recorder->naming.other_files = reach_other_files(&joining->tree);
    if (joining->tree.takes_children)
        STORE(&recorder->session.entry->tree_serial, recorder->session.serial);
    if (!joining_has_agents(joining))
        return NULL;
    TRY(processes_init(&joining->processes, NULL, &joining->environment, &recorder->writer));
    TRY(agent_registry_init(&joining->registry, &recorder->session));
    recorder->joined_session = &joining->registry.session;
    /* A process that has a copy of the library is named and unwound by this, with its build id. */
    joining->library = fopen(joining->environment.library, "re");
    reach_user(&joining->tree);
    return NULL;
}

/* Returns whether it is worth another try. */
static bool leave_member(struct joining *joining, struct tree_member *member, int64_t since)
{
    struct visit visit = visit_of(joining, member, since);
    pk_error *why = member->is_refused ? NULL : visit_leave(&visit);
    member->is_refused = !why || why->errnum != EAGAIN;
    error_destroy(why);
    return !member->is_refused;
}

/* A process that cannot be left from outside leaves by itself, once the registry is closed. */
static void leave(struct joining *joining)
{
    int64_t since = clock_now(CLOCK_MONOTONIC);
    for (bool has_more = joining->registry.has_guard; has_more;) {
        error_destroy(tree_update(&joining->tree));
        has_more = false;
        for (size_t i = 0; i < joining->tree.members.count; i++)
            has_more |= leave_member(joining, &joining->tree.members.items[i], since);
        int64_t tried = clock_now(CLOCK_MONOTONIC) - since;
        if ((has_more &= tried < HOLD_TRYING_TIME / 2))
            nanosleep(&(struct timespec){0, RETRY_INTERVAL + tried / 8}, NULL);
    }
    agent_registry_deinit(&joining->registry);
}

static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    struct joining *joining = joining_of(probe);
    TRY(tree_update(&joining->tree));
    for (size_t i = 0; i < joining->tree.members.count && joining_has_agents(joining); i++) {
        struct tree_member *member = &joining->tree.members.items[i];
        if (!member->is_joined && !member->is_refused && member->first_try)
            TRY(refuse(joining, recorder, member, error_new("the recording ended first")));
    }
    if (joining->registry.has_guard)
        ADD(&recorder->session.entry->unmapped, LOAD(&joining->registry.session.entry->unmapped));
    leave(joining);
    return processes_finish(&joining->processes);
}

static void destroy(struct probe *probe)
{
    leave(joining_of(probe));
    processes_deinit(&joining_of(probe)->processes);
}

pk_error *joining_init(struct joining *joining, const uint32_t *roots, size_t count,
                       bool takes_children, struct warning_sink notes)
{
    *joining = (struct joining){.probe = {.stops_last = true,
                                          .start = start,
                                          .work = work,
                                          .stop = stop,
                                          .destroy = destroy},
                                .environment.is_for_joining = true,
                                .target = {.environment = &joining->environment, .notes = notes}};
    TRY(tree_init(&joining->tree, roots, count, takes_children));
    joining->is_in_container = reach_namespace(&joining->tree);
    joining->has_other_registry = joining->is_in_container && reach_registry(&joining->tree);
    return NULL;
}

void joining_rename_pids(const struct joining *joining, struct pk_rule *rules, size_t count)
{
    const struct process_tree *tree = &joining->tree;
    for (size_t i = 0; i < count && joining->has_other_registry; i++) {
        /* The roots come first. */
        for (size_t k = 0; k < rules[i].pid_count && tree->members.count; k++)
            rules[i].pids[k] = pk_owner_pid(tree->members.items[k % tree->members.count].owner);
    }
}

void joining_deinit(struct joining *joining)
{
    if (joining->library)
        fclose(joining->library);
    tree_deinit(&joining->tree);
    ARRAY_DEINIT(&joining->pids);
    environment_deinit(&joining->environment);
    error_destroy(joining->first_refusal);
}

/* A root that is closed to us is still named to the probes, which say why they cannot have it. */
static pk_error *list_pids(struct joining *joining, struct recorder *recorder)
{
    TRY(tree_update(&joining->tree));
    joining->pids.count = 0;
    for (size_t i = 0; i < joining->tree.members.count; i++) {
        struct tree_member *member = &joining->tree.members.items[i];
        if (member->is_open || member->is_root)
            TRY_ALLOC(ARRAY_PUSH(&joining->pids, member->pid));
        else if (!member->is_refused)
            TRY(recorder_note_unobserved(recorder, "", member->pid, member->name,
                                         "this user may not debug it"));
        member->is_refused |= !member->is_open && !member->is_root;
    }
    joining->target.pids = joining->pids.items;
    joining->target.pid_count = joining->pids.count;
    return NULL;
}

static bool is_needed(const struct agent_list *agents)
{
    for (size_t i = 0; i < agents->count; i++) {
        if (agents->items[i]->source)
            return true;
    }
    return false;
}

pk_error *joining_start(struct joining *joining, struct recorder *recorder, probe_list *probes)
{
    TRY(list_pids(joining, recorder));
    if (!joining->pids.count)
        return error_new("the process has ended");
    TRY_ALLOC(ARRAY_PUSH(probes, &joining->probe));
    TRY(recorder_add_probes(recorder, probes, &joining->target));
    /* In a tree that keeps starting programs, some are always waiting. */
    int64_t deadline = INT64_MAX;
    for (size_t joined = 0;;) {
        uint32_t doorbell = pool_doorbell(&recorder->pool);
        TRY(recorder_work(recorder));
        int64_t now = clock_now(CLOCK_MONOTONIC);
        if (joining->joined > joined && joined < joining->pids.count)
            deadline = now + HOLD_TRYING_TIME;
        joined = joining->joined;
        if (!joining->waiting || now > deadline || interrupts_want_end())
            break;
        recorder_rest(recorder, doorbell, joining_next_work(joining));
    }
    bool needs_agents = is_needed(&joining->environment.agents);
    if (joining->first_refusal && needs_agents && !joining->joined)
        return TAKE_POINTER(joining->first_refusal);
    if (joining->first_refusal && !needs_agents)
        warning_send(&joining->target.notes, "%s; it is recorded from outside, with less detail",
                     joining->first_refusal->message);
    TRY(list_pids(joining, recorder));
    PROBES_CALL(&recorder->probes, joined, recorder, &joining->target);
    return NULL;
}
