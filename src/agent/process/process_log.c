/* Writes messages to the tool's process log, and waits for room while the tool is making it. */
#include "agent/process/process_log.h"

#include "agent/agent.h"
#include "agent/process/forks.h"
#include "agent/segment.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "wire/hash.h"
#include "wire/mapping.h"
#include "wire/owner.h"
#include "wire/patience.h"
#include "wire/syscall.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/shm.h>
#include <sys/wait.h>

enum {
    NAP_NS = 50 * 1000 * 1000,
    REMEMBERED_REASONS = 32,
};

static struct pk_process_log *shared;
static struct {
    int id;
    size_t size;
    char *settings;
    size_t settings_room;
    uint64_t self; /* an owner word; stale in a child that ran no fork handlers */
    uint64_t told[REMEMBERED_REASONS];
} own;

static uint64_t sender(void)
{
    if (PK_SYSCALL(SYS_getpid) == pk_owner_pid(own.self))
        return own.self;
    int saved_errno = errno;
    uint64_t self = pk_owner_self();
    errno = saved_errno;
    return self;
}

static void ring(void)
{
    ADD(&shared->doorbell, 1);
    PK_SYSCALL(SYS_futex, &shared->doorbell, FUTEX_WAKE, 1);
}

bool pk_process_log_is_open(void)
{
    return shared && LOAD(&shared->key) && !LOAD(&shared->is_closed);
}

/* NULL if the tool has gone, or is stopped. */
static struct pk_process_message *take_message(uint64_t self)
{
    for (int64_t waited = 0; pk_process_log_is_open();) {
        uint32_t passes = LOAD(&shared->passes);
        uint64_t first = LOAD(&shared->sequence);
        for (size_t i = 0; i < PK_PROCESS_MESSAGES; i++) {
            struct pk_process_message *message =
                &shared->messages[(first + i) % PK_PROCESS_MESSAGES];
            if (!LOAD_RELAXED(&message->state) && SWAP_IF(&message->state, PK_MESSAGE_FREE, self))
                return message;
        }
        if (waited >= PK_PATIENCE_NS)
            STORE(&shared->stuck_at, passes + 1);
        if (LOAD(&shared->stuck_at) == passes + 1) {
            ADD(&shared->lost, 1);
            break;
        }
        ring();
        struct timespec nap = {0, NAP_NS};
        long result = PK_SYSCALL(SYS_futex, &shared->passes, FUTEX_WAIT, passes, &nap);
        waited += result == -ETIMEDOUT ? NAP_NS : result == -EINTR ? NAP_NS / 50 : 0;
    }
    return NULL;
}

static void send_message(enum pk_process_news news, uint32_t other, int value, const char *text,
                         const char *second_text)
{
    if (pk_are_agents_quiet)
        return;
    uint64_t self = shared ? sender() : 0;
    struct pk_process_message *message = take_message(self);
    if (!message)
        return;
    message->sender = self;
    message->news = news;
    message->other = other;
    message->value = value;
    /* The end of a path says the most. */
    size_t room = sizeof message->text - 2, length = strlen(text), kept = MIN(length, room);
    char *end = mempcpy(message->text, text + length - kept, kept + 1);
    *(char *)mempcpy(end, second_text, strnlen(second_text, room - kept)) = 0;
    uint64_t sequence = message->sequence = ADD(&shared->sequence, 1);
    /* Pairs with the tool's load. */
    STORE_RELEASE(&message->state, PK_MESSAGE_READY);
    if (sequence % (PK_PROCESS_MESSAGES / 2) == 0)
        ring();
}

void pk_process_tell(enum pk_process_news news, uint32_t other, int value, const char *text)
{
    send_message(news, other, value, text, "");
}

void pk_agent_unobserved(const char *source, const char *reason)
{
    uint64_t hash = pk_hash_bytes(0, source, strlen(source));
    hash = pk_hash_bytes(hash, reason, strlen(reason)) | 1;
    for (uint64_t *told = own.told; told < own.told + REMEMBERED_REASONS; told++) {
        if (SWAP_IF(told, 0, hash))
            break;
        if (LOAD(told) == hash)
            return;
    }
    send_message(PK_PROCESS_UNOBSERVED, 0, 0, source, reason);
}

static void after_fork_in_child(void)
{
    uint32_t parent = pk_owner_pid(own.self);
    own.self = sender();
    memset(own.told, 0, sizeof own.told);
    pk_process_tell(PK_PROCESS_FORKED, parent, 0, "");
}

struct log_name {
    int id;
    uint64_t key; /* 0 if the text is no name */
};

static struct log_name read_name(const char *text)
{
    int saved_errno = errno;
    char *rest;
    struct log_name name = {(int)strtol(text, &rest, 10)};
    name.key = *rest == ':' ? strtoull(rest + 1, NULL, 16) : 0;
    errno = saved_errno;
    return name;
}

/* NULL unless that log is there and open. The caller unmaps `size` bytes. */
static struct pk_process_log *attach(struct log_name name, size_t *size)
{
    struct shmid_ds status = {0};
    if (!name.key || PK_SYSCALL(SYS_shmctl, name.id, IPC_STAT, &status) != 0 ||
        (*size = status.shm_segsz) <= sizeof *shared)
        return NULL;
    long address = pk_segment_attach(name.id, *size);
    if (pk_syscall_failed(address))
        return NULL;
    struct pk_process_log *found = (struct pk_process_log *)address;
    if (found->key == name.key && !LOAD(&found->is_closed))
        return found;
    pk_segment_detach(found, *size);
    return NULL;
}

bool pk_process_log_start(void)
{
    struct log_name name = read_name(secure_getenv(PK_PROCESS_LOG_VARIABLE) ?: "");
    struct pk_process_log *found = attach(name, &own.size);
    if (!found)
        return false;
    /* Another process's wild write must not decide what our children load. */
    size_t size = own.size - sizeof *found;
    if (own.settings_room < size + 2)
        own.settings_room = (own.settings = pk_region_map(size + 2)) ? size + 2 : 0;
    if (!own.settings) {
        pk_segment_detach(found, own.size);
        return false;
    }
    memset(mempcpy(own.settings, found->settings, size), 0, 2);
    memset(own.told, 0, sizeof own.told);
    shared = found;
    own.id = name.id;
    own.self = pk_owner_self();
    pk_on_every_fork(NULL, after_fork_in_child);
    const char *path = (const char *)getauxval(AT_EXECFN);
    pk_process_tell(PK_PROCESS_STARTED, 0, 0, path ? path : "");
    return true;
}

const char *pk_process_settings(void)
{
    return own.settings;
}

enum pk_obstacle pk_process_log_obstacle(uid_t user)
{
    struct shmid_ds status = {0};
    long result = PK_SYSCALL(SYS_shmctl, own.id, IPC_STAT, &status);
    if (result == -EINVAL || (!result && status.shm_segsz != own.size))
        return PK_OBSTACLE_NAMESPACE;
    /* The call may have succeeded by a capability, which the exec takes from all but root. */
    bool is_other_user = result == -EACCES || (!result && user && user != status.shm_perm.uid);
    return is_other_user ? PK_OBSTACLE_USER : PK_OBSTACLE_NONE;
}

bool pk_is_other_process_log(const char *value)
{
    struct log_name name = read_name(value);
    size_t size;
    struct pk_process_log *found = name.id == own.id ? NULL : attach(name, &size);
    if (found)
        pk_segment_detach(found, size);
    return found;
}

/* Its parent may never ask how it ended. */
static void before_death(int signal, const ucontext_t *context)
{
    (void)context;
    pk_process_tell(PK_PROCESS_ENDED, pk_owner_pid(own.self), W_EXITCODE(0, signal), "");
}

PK_AGENT(process_log) = {.before_death = before_death};
