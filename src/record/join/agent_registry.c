/* A thread has one list of robust futexes, and the recorder's is taken by its own session. */
#include "record/join/agent_registry.h"

#include "base/linux.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "record/segment.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

static void *guard(void *context)
{
    struct agent_registry *registry = context;
    uint32_t *recorder = &registry->session.entry->recorder;
    session_watch_for_own_death(&registry->session);
    STORE(recorder, (uint32_t)current_tid());
    syscall(SYS_futex, recorder, FUTEX_WAKE, 1, NULL, NULL, 0);
    while (!LOAD(&registry->is_over))
        pk_futex_wait(&registry->is_over, 0, 60 * NS_PER_SECOND);
    return NULL;
}

pk_error *agent_registry_init(struct agent_registry *registry, const struct session *original)
{
    struct session *session = &registry->session;
    int id;
    void *memory = segment_create(sizeof *session->registry, SHM_NORESERVE, &id);
    if (!memory)
        return error_errno(errno, "cannot get shared memory to join processes");
    *session = (struct session){.registry = memory, .stand_in_id = id, .serial = original->serial};
    struct pk_session *entry = session->entry =
        &session->registry->session[original->entry - original->registry->session];
    /* A process keeps its routes from an earlier join, which no stamp here may match. */
    session->registry->stamps = original->serial / 2 / PK_STAMP_UNIT * PK_STAMP_UNIT;
    entry->owner = original->entry->owner;
    TRY(start_quiet_thread(&registry->guard, guard, registry));
    registry->has_guard = true;
    while (!LOAD(&entry->recorder))
        pk_futex_wait(&entry->recorder, 0, NS_PER_SECOND);

    struct pk_rule rules[PK_RULES];
    size_t count = MIN(original->entry->rule_count, PK_RULES);
    memcpy(rules, original->entry->rules, count * sizeof *rules);
    for (size_t i = 0; i < count; i++)
        rules[i].pid_count = 0;
    session_start(session, original->entry->pool_id, rules, count);
    return NULL;
}

void agent_registry_deinit(struct agent_registry *registry)
{
    if (registry->has_guard) {
        session_stop(&registry->session);
        pk_futex_ring(&registry->is_over);
        pthread_join(registry->guard, NULL);
    }
    if (registry->session.registry)
        shmdt(registry->session.registry);
    *registry = (struct agent_registry){0};
}
