/* Like the pool, it is marked for removal at once, so that it cannot be left behind. */
#include "sources/heap/probe/desk.h"

#include "wire/owner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>

pk_error *desk_create(const struct session *session, struct environment *environment,
                      struct pk_heap_desk **out)
{
    int id = shmget(IPC_PRIVATE, sizeof **out, IPC_CREAT | 0600);
    struct pk_heap_desk *desk = id < 0 ? MAP_FAILED : shmat(id, NULL, 0);
    int failure = errno;
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL);
    *out = desk == MAP_FAILED ? NULL : desk;
    if (!*out)
        return error_errno(failure, "cannot get shared memory for --heap");
    *desk = (struct pk_heap_desk){session->serial, pk_owner_self(),
                                  (uint32_t)(session->entry - session->registry->session)};
    char value[48];
    snprintf(value, sizeof value, "%d:%" PRIx64, id, session->serial);
    return environment_set(environment, PK_HEAP_VARIABLE, value);
}

void desk_destroy(struct pk_heap_desk **address)
{
    if (!*address)
        return;
    /* Waiters look at it between short sleeps. */
    STORE(&(*address)->recorder, 0);
    shmdt(*address);
    *address = NULL;
}

void desk_serve(struct pk_heap_desk *desk, uint32_t ticket, bool is_sent_back)
{
    if (is_sent_back)
        STORE(&desk->sent_back[ticket % PK_DESK_TICKETS], ticket);
    uint32_t *word = &desk->served[ticket % PK_DESK_TICKETS];
    STORE(word, ticket);
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
