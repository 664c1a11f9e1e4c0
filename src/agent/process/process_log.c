/* Writes messages to the tool's process log, and waits for room while the tool is making it. */
#include "agent/process/process_log.h"

#include "agent/agent.h"
#include "agent/patch/symbols.h"
#include "agent/process/forks.h"
#include "agent/segment.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/side_call.h"
#include "wire/hash.h"
#include "wire/mapping.h"
#include "wire/owner.h"
#include "wire/patience.h"
#include "wire/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>

enum {
    NAP_NS = 50 * 1000 * 1000,
    REMEMBERED_REASONS = 32,
};

static struct pk_process_log *shared;
static struct {
    int id;
    size_t size;
    char *settings;
    char *added;                           /* the end of the tool's */
    __typeof__(clock_gettime) *read_clock; /* libc's own, which a program may have replaced */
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

/* NULL if nobody listens. */
static struct pk_process_message *begin_message(enum pk_process_news news, uint32_t other,
                                                int value)
{
    if (pk_are_agents_quiet)
        return NULL;
    uint64_t self = shared ? sender() : 0;
    struct pk_process_message *message = take_message(self);
    if (!message)
        return NULL;
    message->sender = self;
    struct timespec now = {0};
    own.read_clock(CLOCK_BOOTTIME, &now);
    message->time = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    message->usage = (struct pk_process_usage){0};
    message->news = news;
    message->other = other;
    message->value = value;
    return message;
}

static void publish(struct pk_process_message *message)
{
    uint64_t sequence = message->sequence = ADD(&shared->sequence, 1);
    /* Pairs with the tool's load. */
    STORE_RELEASE(&message->state, PK_MESSAGE_READY);
    if (sequence % (PK_PROCESS_MESSAGES / 2) == 0)
        ring();
}

/* The message may be NULL. */
static void send_message(struct pk_process_message *message, struct pk_process_usage usage,
                         const char *text, const char *second_text)
{
    if (!message)
        return;
    message->usage = usage;
    /* The end of a path says the most. */
    size_t room = sizeof message->text - 2, length = strlen(text), kept = MIN(length, room);
    char *end = mempcpy(message->text, text + length - kept, kept + 1);
    *(char *)mempcpy(end, second_text, strnlen(second_text, room - kept)) = 0;
    publish(message);
}

void pk_process_tell(enum pk_process_news news, uint32_t other, int value, const char *text)
{
    send_message(begin_message(news, other, value), (struct pk_process_usage){0}, text, "");
}

void pk_process_tell_collected(uint32_t child, int status, struct pk_process_usage usage)
{
    send_message(begin_message(PK_PROCESS_ENDED, child, status), usage, "", "");
}

/* The kernel's count for wait has in it the peak before the last exec, and this one does not. */
static struct pk_process_usage read_peak(void)
{
    static const char key[] = "\nVmHWM:";
    char text[2048];
    long fd = PK_SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct pk_process_usage){0};
    long size = PK_SYSCALL(SYS_read, fd, text, sizeof text - 1);
    PK_SYSCALL(SYS_close, fd);
    text[MAX(size, 0)] = 0;
    const char *at = strstr(text, key);
    uint64_t kilobytes = 0;
    for (at = at ? at + strlen(key) : ""; *at && *at != 'k'; at++)
        kilobytes = *at >= '0' && *at <= '9' ? 10 * kilobytes + (uint64_t)(*at - '0') : kilobytes;
    return (struct pk_process_usage){.peak_rss = *at ? kilobytes << 10 : 0};
}

/* Words that are cut short do not end in a NUL. */
static void tell_arguments(char *const *words)
{
    const char *at = words ? *words : NULL;
    for (uint32_t offset = 0; at && offset < PK_MOST_ARGUMENT_BYTES; offset += PK_ARGUMENT_PART) {
        struct pk_process_message *message = begin_message(PK_PROCESS_ARGUMENTS, offset, 0);
        if (!message)
            return;
        int size = 0;
        while (at && size < PK_ARGUMENT_PART)
            at = (message->text[size++] = *at) ? at + 1 : *++words;
        if (at && offset + PK_ARGUMENT_PART >= PK_MOST_ARGUMENT_BYTES)
            message->text[size - 1] = ' ';
        message->value = size;
        publish(message);
    }
}

void pk_process_tell_exec(const char *name, enum pk_obstacle obstacle, char *const *words)
{
    if (pk_are_agents_quiet)
        return;
    tell_arguments(words);
    struct pk_process_usage usage = read_peak();
    uint32_t parent = sender() == own.self ? 0 : pk_owner_pid(own.self);
    send_message(begin_message(PK_PROCESS_EXEC, parent, (int)obstacle), usage, name, "");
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
    send_message(begin_message(PK_PROCESS_UNOBSERVED, 0, 0), (struct pk_process_usage){0}, source,
                 reason);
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
    size_t room = size + PK_ADDED_SETTING_SIZE + 2;
    room += -room % getauxval(AT_PAGESZ);
    if (own.settings_room < room)
        own.settings_room = (own.settings = pk_region_map(room)) ? room : 0;
    if (!own.settings) {
        pk_segment_detach(found, own.size);
        return false;
    }
    memset(mempcpy(own.settings, found->settings, size), 0, 2);
    for (own.added = own.settings; *own.added;)
        own.added += strlen(own.added) + 1;
    memset(own.told, 0, sizeof own.told);
    own.read_clock = (void *)pk_function_find(pk_libc(), "clock_gettime").start;
    shared = found;
    own.id = name.id;
    own.self = pk_owner_self();
    pk_on_every_fork(NULL, after_fork_in_child);
    const char *path = (const char *)getauxval(AT_EXECFN);
    pk_process_tell(PK_PROCESS_STARTED, 0, 0, path ? path : "");
    return true;
}

struct pk_known_sites *pk_process_known_sites(void)
{
    return pk_process_log_is_open() ? shared->known_sites : NULL;
}

const char *pk_process_settings(void)
{
    return own.settings;
}

void pk_process_add_setting(const char setting[PK_ADDED_SETTING_SIZE])
{
    /* Other threads stop at the first byte for as long as that is a NUL. */
    memcpy(own.added + 1, setting + 1, PK_ADDED_SETTING_SIZE - 1);
    STORE_RELEASE(own.added, *setting);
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

static void tell_exit(void *status)
{
    struct pk_process_usage usage = read_peak();
    send_message(begin_message(PK_PROCESS_EXITING, 0, W_EXITCODE(*(int *)status & 0xff, 0)), usage,
                 "", "");
}

static void before_exit(int status)
{
    if (pk_process_log_is_open())
        pk_side_call(tell_exit, &status);
}

PK_AGENT(process_log) = {.before_exit = before_exit, .before_death = before_death};
