/* Claims an entry, has the kernel watch over it, and applies its rules to every slot. */
#include "record/session.h"

#include "base/buffer.h"
#include "base/linux.h"
#include "record/pool.h"
#include "record/programs.h"
#include "record/segment.h"
#include "wire/owner.h"
#include "wire/populate.h"
#include "wire/rules.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>

void registry_apply(struct pk_registry *registry)
{
    ADD(&registry->generation, 1);
    for (uint32_t i = 0; i < pk_registry_slots_used(registry); i++)
        pk_slot_apply(registry, &registry->slot[i]);
    pk_futex_ring(&registry->notice);
}

static uint64_t session_bit(const struct session *session)
{
    return BIT(session->entry - session->registry->session);
}

/* The list is in our own memory, so that no program can make us follow a pointer of its choosing.
 */
void session_watch_for_own_death(struct session *session)
{
    size_t size;
    syscall(SYS_get_robust_list, 0, &session->robust_before, &size);
    session->robust_entry.next = &session->robust.list;
    session->robust = (struct robust_list_head){
        .list = {&session->robust_entry},
        .futex_offset =
            (long)((uintptr_t)&session->entry->recorder - (uintptr_t)&session->robust_entry),
    };
    syscall(SYS_set_robust_list, &session->robust, sizeof session->robust);
}

static bool claim(struct pk_session *entry, uint64_t self)
{
    uint32_t recorder = LOAD(&entry->recorder);
    uint64_t owner = LOAD(&entry->owner);
    /* The owner is set after the claim, so it is the recorder's only once their tids agree. */
    bool is_gone = !pk_session_has_recorder(entry) ||
                   (pk_owner_tid(owner) == recorder && pk_owner_is_dead(owner, self));
    if (!is_gone || !SWAP_IF(&entry->recorder, recorder, (uint32_t)current_tid()))
        return false;
    STORE(&entry->owner, pk_owner_with_tid(self, (uint32_t)current_tid()));
    return true;
}

/* The entry is claimed meanwhile, so that no new session starts in it. */
static void reap(struct pk_registry *registry)
{
    uint64_t self = pk_owner_self();
    for (uint64_t running = LOAD(&registry->sessions); running;) {
        unsigned index = pk_take_bit(&running);
        struct pk_session *entry = &registry->session[index];
        if (!claim(entry, self))
            continue;
        if (CLEAR_BITS(&registry->sessions, BIT(index)) & BIT(index)) {
            registry_apply(registry);
            pool_abandon(entry->pool_id, entry->serial);
        }
        STORE(&entry->recorder, 0);
    }
}

pk_error *session_reap_killed(void)
{
    struct pk_registry *registry;
    TRY(programs_open_registry(&registry));
    reap(registry);
    munmap(registry, sizeof *registry);
    return NULL;
}

pk_error *session_init(struct session *session, bool is_private)
{
    session->stand_in_id = -1;
    pk_error *error = programs_open_registry(&session->registry);
    if (error && is_private)
        session->registry = segment_create(sizeof *session->registry, 0, &session->stand_in_id);
    if (!session->registry)
        return error;
    error_destroy(error);
    if (getrandom(&session->serial, sizeof session->serial, 0) != sizeof session->serial)
        return error_errno(errno, "cannot get a random number");
    session->serial |= 1;

    reap(session->registry);
    uint64_t self = pk_owner_self();
    for (size_t i = 0; i < PK_SESSIONS && !session->entry; i++) {
        struct pk_session *entry = &session->registry->session[i];
        if (!pk_populate(entry, sizeof *entry))
            return error_errno(ENOSPC, "cannot add a session to the runtime directory");
        if (claim(entry, self))
            session->entry = entry;
    }
    if (!session->entry)
        return error_with_errnum(
            error_new("%d sessions are running, which is the limit for one user", PK_SESSIONS),
            EMFILE);
    session_watch_for_own_death(session);
    /* A recorder that was killed leaves its bit set. */
    session_stop(session);
    session->entry->is_private = is_private;
    return NULL;
}

void session_start(struct session *session, int pool_id, const struct pk_rule *rules, size_t count)
{
    struct pk_session *entry = session->entry;
    uint32_t revision = ADD(&session->registry->generation, 1);
    for (size_t i = 0; i < count; i++) {
        entry->rules[i] = rules[i];
        entry->rules[i].revision = revision;
    }
    STORE(&entry->rule_count, (uint32_t)count);
    STORE(&entry->unmapped, 0);
    STORE(&entry->pool_id, pool_id);
    /* Pairs with pk_attach, which reads the pool's id after the serial. */
    STORE(&entry->serial, session->serial);
    SET_BITS(&session->registry->sessions, session_bit(session));
    registry_apply(session->registry);
}

void session_stop(struct session *session)
{
    if (CLEAR_BITS(&session->registry->sessions, session_bit(session)) & session_bit(session))
        registry_apply(session->registry);
}

void session_deinit(struct session *session)
{
    if (session->entry) {
        session_stop(session);
        STORE(&session->entry->recorder, 0);
        syscall(SYS_set_robust_list, session->robust_before, sizeof session->robust);
    }
    if (session->registry)
        munmap(session->registry, sizeof *session->registry);
    *session = (struct session){0};
}

pk_error *session_export(const struct session *session)
{
    AUTO_BUFFER struct buffer value = {0};
    const char *outer = getenv(PK_SESSION_VARIABLE);
    buffer_printf(&value, "%" PRIx64 "%s%s", session->serial, outer ? "," : "", outer ? outer : "");
    TRY_ALLOC(setenv(PK_SESSION_VARIABLE, buffer_string(&value), 1) == 0);
    /* The command may change its folder before it registers. */
    char absolute[PATH_MAX];
    const char *directory = getenv("PIKES_RUNTIME_DIR");
    if (directory && *directory != '/' && realpath(directory, absolute))
        TRY_ALLOC(setenv("PIKES_RUNTIME_DIR", absolute, 1) == 0);
    if (session->stand_in_id >= 0) {
        buffer_clear(&value);
        buffer_printf(&value, "%d", session->stand_in_id);
        TRY_ALLOC(setenv(PK_REGISTRY_VARIABLE, buffer_string(&value), 1) == 0);
    }
    return buffer_check(&value);
}

static bool is_running(const struct pk_registry *registry, uint64_t serial)
{
    for (uint64_t running = LOAD(&registry->sessions); running;) {
        if (LOAD(&registry->session[pk_take_bit(&running)].serial) == serial)
            return true;
    }
    return false;
}

void session_adopt(struct session *session, uint32_t index)
{
    struct pk_slot *slot = &session->registry->slot[index];
    if (pk_slot_is_member(slot, session->entry))
        return;
    for (size_t i = 0; i < PK_PRIVATE_SESSIONS; i++) {
        uint64_t *place = &slot->identity.private_sessions[i], before = LOAD(place);
        if (!is_running(session->registry, before) && SWAP_IF(place, before, session->serial))
            break;
    }
    ADD(&session->registry->generation, 1);
    pk_slot_apply(session->registry, slot);
    pk_futex_ring(&session->registry->notice);
}

void session_close_gates(struct session *session, uint64_t process)
{
    for (uint32_t i = 0; i < pk_registry_slots_used(session->registry); i++) {
        struct pk_slot *slot = &session->registry->slot[i];
        for (size_t level = 0; LOAD(&slot->owner) == process && level < PIKES_GATE_LEVELS; level++)
            STORE(&slot->gate[level], 0);
    }
}

const struct pk_slot *session_next_slot(const struct session *session, uint32_t *position)
{
    while (*position < pk_registry_slots_used(session->registry)) {
        const struct pk_slot *slot = &session->registry->slot[(*position)++];
        if (pk_session_reaches(session->entry, slot))
            return slot;
    }
    return NULL;
}

pid_t session_slot_process(const struct session *session, const struct pk_slot *slot)
{
    bool is_stand_in = session->stand_in_id >= 0 || getenv(PK_REGISTRY_VARIABLE);
    return programs_slot_owner(slot, LOAD(&session->entry->owner), is_stand_in);
}
