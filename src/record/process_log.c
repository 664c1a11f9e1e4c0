/* A thread of its own makes room, so that no program waits while the recorder scans or names. */
#include "record/process_log.h"

#include "base/thread.h"
#include "base/timestamp.h"
#include "record/segment.h"
#include "wire/atomic.h"
#include "wire/hash.h"
#include "wire/maps.h"
#include "wire/owner.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

static int compare_messages(const void *first, const void *second)
{
    const struct pk_process_message *a = first, *b = second;
    return COMPARE(a->sequence, b->sequence);
}

/*
 * With the lock. Whatever led to a message was ready before that got its number, so leaving those
 * that are numbered during the pass keeps causes before their effects.
 */
static void make_room(struct process_log *log)
{
    struct pk_process_log *memory = log->memory;
    uint64_t last = LOAD(&memory->sequence);
    if (last == log->taken)
        return;
    size_t first = log->backlog.count;
    for (size_t i = 0; i < PK_PROCESS_MESSAGES; i++) {
        struct pk_process_message *message = &memory->messages[i];
        /* Pairs with the sender's store. */
        uint64_t state = LOAD_ACQUIRE(&message->state);
        if (state == PK_MESSAGE_READY && message->sequence <= last) {
            struct pk_process_message copy = *message;
            memset(copy.text + sizeof copy.text - 2, 0, 2);
            log->has_lost |= !ARRAY_PUSH(&log->backlog, copy);
            log->taken++;
            STORE(&message->state, PK_MESSAGE_FREE);
        } else if (state > PK_MESSAGE_READY && pk_owner_is_dead(state, pk_owner_self())) {
            SWAP_IF(&message->state, state, PK_MESSAGE_FREE);
        }
    }
    if (log->backlog.count == first)
        return;
    qsort(log->backlog.items + first, log->backlog.count - first, sizeof *log->backlog.items,
          compare_messages);
    pk_futex_ring(&memory->passes);
}

static void *serve(void *context)
{
    struct process_log *log = context;
    for (;;) {
        uint32_t doorbell = LOAD(&log->memory->doorbell);
        if (LOAD(&log->should_end))
            return NULL;
        pthread_mutex_lock(&log->lock);
        make_room(log);
        pthread_mutex_unlock(&log->lock);
        pk_futex_wait(&log->memory->doorbell, doorbell, 60 * NS_PER_SECOND);
    }
}

pk_error *process_log_init(struct process_log *log, size_t settings_size)
{
    size_t size = sizeof *log->memory + settings_size;
    int id;
    void *memory = segment_create(size, 0, &id);
    if (!memory)
        return error_errno(errno, "cannot get shared memory to follow processes");
    /* Our own children must not count as its users. */
    madvise(memory, size, MADV_DONTFORK);
    *log = (struct process_log){memory, id, .lock = PTHREAD_MUTEX_INITIALIZER};
    log->key = log->memory->key =
        pk_hash_word((uint64_t)clock_now(CLOCK_REALTIME), (uint64_t)id) | 1;
    TRY(start_quiet_thread(&log->thread, serve, log));
    log->has_thread = true;
    return NULL;
}

void process_log_deinit(struct process_log *log)
{
    if (!log->memory)
        return;
    STORE(&log->memory->is_closed, true);
    STORE(&log->should_end, true);
    pk_futex_ring(&log->memory->doorbell);
    if (log->has_thread)
        pthread_join(log->thread, NULL);
    shmdt(log->memory);
    ARRAY_DEINIT(&log->backlog);
    *log = (struct process_log){0};
}

process_messages process_log_take(struct process_log *log)
{
    pthread_mutex_lock(&log->lock);
    make_room(log);
    process_messages messages = log->backlog;
    log->backlog = (process_messages){0};
    pthread_mutex_unlock(&log->lock);
    return messages;
}

bool process_log_has_lost(struct process_log *log)
{
    pthread_mutex_lock(&log->lock);
    bool has_lost = log->has_lost || LOAD(&log->memory->lost);
    pthread_mutex_unlock(&log->lock);
    return has_lost;
}

uint64_t process_log_sequence(const struct process_log *log)
{
    return LOAD(&log->memory->sequence);
}

bool process_log_has_users(const struct process_log *log)
{
    struct shmid_ds status;
    return shmctl(log->id, IPC_STAT, &status) == 0 && status.shm_nattch > 1;
}

bool process_log_is_mapped_by(const struct process_log *log, pid_t pid)
{
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    pk_maps_open_process(&mapping, pid);
    while (pk_maps_next(&mapping)) {
        if (mapping.inode == (uint64_t)log->id && pk_mapping_is_segment(&mapping))
            return true;
    }
    return false;
}
