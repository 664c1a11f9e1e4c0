/* Like the pool, it is marked for removal at once, so that it cannot be left behind. */
#include "sources/heap/probe/scan_queue.h"

#include "wire/owner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>

pk_error *scan_queue_create(const struct session *session, struct environment *environment,
                            struct pk_scan_queue **out)
{
    int id = shmget(IPC_PRIVATE, sizeof **out, IPC_CREAT | 0600);
    struct pk_scan_queue *queue = id < 0 ? MAP_FAILED : shmat(id, NULL, 0);
    int failure = errno;
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL);
    *out = queue == MAP_FAILED ? NULL : queue;
    if (!*out)
        return error_errno(failure, "cannot get shared memory for --heap");
    *queue = (struct pk_scan_queue){session->serial, pk_owner_self(),
                                    (uint32_t)(session->entry - session->registry->session)};
    char value[48];
    snprintf(value, sizeof value, "%d:%" PRIx64, id, session->serial);
    return environment_set(environment, PK_HEAP_VARIABLE, value);
}

void scan_queue_destroy(struct pk_scan_queue **address)
{
    if (!*address)
        return;
    /* Waiters look at it between short sleeps. */
    STORE(&(*address)->recorder, 0);
    shmdt(*address);
    *address = NULL;
}

void scan_queue_serve(struct pk_scan_queue *queue, uint32_t ticket, bool is_sent_back)
{
    if (is_sent_back)
        STORE(&queue->sent_back[ticket % PK_SCAN_TICKETS], ticket);
    uint32_t *word = &queue->served[ticket % PK_SCAN_TICKETS];
    STORE(word, ticket);
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
