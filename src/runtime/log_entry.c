/*
 * Finds the log afresh for each entry and keeps no descriptor, so a program may close them all,
 * fork or change its user, and the log may be cleared or removed under it.
 */
#include "runtime/log_entry.h"

#include "base/cleanup.h"
#include "runtime/region.h"
#include "runtime/side_call.h"
#include "runtime/thread.h"
#include "wire/log_write.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

struct pk_draft {
    uint64_t lock[2];
    uint32_t taken;
    bool is_extra;
    bool is_saved;
    struct pikes_registration *registration;
    size_t size;
    uint8_t number;
    struct pk_installed_header installed;
    struct pk_installed_channel channel;
    alignas(8) uint8_t window[PK_LOG_MAX_ENTRY];
    alignas(8) uint8_t record[PK_LOG_MAX_ENTRY];
};

/* One is mapped ahead, so that a program can still log that it has run out of memory. */
static struct pk_draft *drafts[4];

void pk_drafts_prepare(void)
{
    (void)PK_REGION(drafts[0]);
}

static struct pk_draft *take_draft(void)
{
    for (size_t i = 0; i < COUNT_OF(drafts); i++) {
        struct pk_draft *draft = PK_REGION(drafts[i]);
        /* Pairs with the release in pk_draft_commit. */
        if (draft && SWAP_IF(&draft->taken, 0, 1))
            return draft;
    }
    struct pk_draft *draft = pk_region_map(sizeof *draft);
    if (draft)
        draft->is_extra = true;
    return draft;
}

static int open_or_make(int parent, const char *name)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    if (fd < 0 && errno == ENOENT && (mkdirat(parent, name, 0700) == 0 || errno == EEXIST))
        fd = openat(parent, name, flags);
    return fd;
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
}

/* DATA/logs/UID/CHANNEL. Where the logs are shared, anyone may have taken the name first. */
static int open_folder(struct pk_draft *draft, enum pk_scope scope)
{
    if (!pk_data_directories[scope][0])
        return -1;
    uid_t user = geteuid();
    char *path = (char *)draft->window, digits[16] = {0}, *first = digits + sizeof digits - 1;
    for (uid_t rest = user; rest || !*first; rest /= 10)
        *--first = (char)('0' + rest % 10);
    stpcpy(stpcpy(stpcpy(path, pk_data_directories[scope]), "/" PK_LOGS_FOLDER "/"), first);

    AUTO_CLOSE int own = open_or_make(AT_FDCWD, path);
    if (own < 0 && errno == ENOENT && scope == PK_SCOPE_USER) {
        make_folders(path);
        own = open_or_make(AT_FDCWD, path);
    }
    struct stat status;
    if (own < 0 || fstat(own, &status) != 0 || status.st_uid != user)
        return -1;
    return open_or_make(own, draft->channel.folder);
}

/* The program's own schema, or else the installed one, is copied into the log once. */
static bool keep_schema(const struct pk_draft *draft, const struct pk_log *log, int installed)
{
    const struct pikes_registration *own = draft->registration;
    struct pk_log_entry *entry = (struct pk_log_entry *)draft->record;
    entry->schema_id = own->schema ? load_u64(own->schema) : draft->installed.schema_id;
    size_t body = own->schema ? own->schema_size : draft->installed.schema_size;
    size_t size = sizeof(struct pk_log_header) + body;
    char name[PK_LOG_NAME_SIZE];
    struct stat status;
    if (fstatat(log->folder, pk_log_name(entry->schema_id, PK_LOG_SCHEMA, name), &status, 0) == 0 &&
        (size_t)status.st_size == size)
        return true;

    uint8_t *record = size <= sizeof draft->window ? log->window : pk_region_map(size);
    if (!record)
        return false;
    uint8_t *to = record + sizeof(struct pk_log_header);
    if (own->schema)
        memcpy(to, own->schema, body);
    bool is_kept = (own->schema ||
                    pread(installed, to, body, draft->installed.schema_offset) == (ssize_t)body) &&
                   pk_log_put(log, name, pk_log_finish(record, PK_LOG_KIND_SCHEMA, size));
    if (record != log->window)
        pk_region_unmap(record, size);
    return is_kept;
}

/* Puts the count of earlier losses in the log. An empty draft stands for an event too large. */
static bool append_losses(const struct pk_draft *draft, const struct pk_log *log)
{
    uint32_t *unsaved = &draft->registration->channels.unsaved[draft->number];
    struct pk_log_counts counts = {
        .of = {[PK_LOG_TOO_LARGE] = !draft->size, [PK_LOG_NOT_SAVED] = EXCHANGE(unsaved, 0)}};
    if ((draft->size && !counts.of[PK_LOG_NOT_SAVED]) ||
        pk_log_append(log, pk_log_finish(&counts, PK_LOG_KIND_LOST, sizeof counts)))
        return true;
    ADD(unsaved, (uint32_t)counts.of[PK_LOG_NOT_SAVED]);
    return false;
}

static bool find_channel(struct pk_draft *draft, int installed)
{
    for (uint32_t i = 0; i < draft->installed.channel_count; i++) {
        if (pk_installed_next_is_on(installed, &draft->channel) &&
            draft->channel.number == draft->number)
            return true;
    }
    return false;
}

/* Also true if the channel is no longer on. */
static bool save(struct pk_draft *draft)
{
    enum pk_scope scope;
    AUTO_CLOSE int installed =
        pk_installed_open(&draft->registration->identity.guid, &draft->installed, &scope);
    if (installed < 0)
        return errno == ENOENT;
    if (!find_channel(draft, installed))
        return true;
    AUTO_CLOSE int folder = open_folder(draft, scope);
    if (folder < 0 && scope != PK_SCOPE_USER)
        folder = open_folder(draft, PK_SCOPE_USER);
    struct pk_log log = {folder, MAX(draft->channel.max_size, PK_LOG_LEAST_SIZE), draft->window};
    if (folder < 0 || !append_losses(draft, &log))
        return false;
    if (!draft->size)
        return true;
    /* Without its schema an entry still has its bytes, and the installed manifest to read them. */
    keep_schema(draft, &log, installed);
    return pk_log_append(&log, pk_log_finish(draft->record, PK_LOG_KIND_ENTRY, draft->size));
}

/* A write past the file size limit raises SIGXFSZ, which is held and then taken back. */
static bool save_without_signals(struct pk_draft *draft)
{
    sigset_t too_big, before, pending;
    sigemptyset(&too_big);
    sigaddset(&too_big, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_big, &before);
    bool was_pending = sigismember(&before, SIGXFSZ) && sigpending(&pending) == 0 &&
                       sigismember(&pending, SIGXFSZ);
    bool is_saved = save(draft);
    if (!was_pending)
        sigtimedwait(&too_big, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_saved;
}

static void save_aside(void *argument)
{
    struct pk_draft *draft = argument;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    draft->is_saved = save_without_signals(draft);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

int pk_draft_commit(struct pk_draft *draft)
{
    draft->is_saved = false;
    if (!PK_HAS_ANY(&pk_sandbox()->fatal, SYS_openat, SYS_read, SYS_write, SYS_close, SYS_lseek,
                    SYS_newfstatat, SYS_getdents64, SYS_geteuid, SYS_rt_sigprocmask,
                    SYS_rt_sigtimedwait))
        pk_side_call(save_aside, draft);
    bool is_saved = draft->is_saved;
    if (!is_saved)
        ADD(&draft->registration->channels.unsaved[draft->number], 1);
    if (draft->is_extra)
        pk_region_unmap(draft, sizeof *draft);
    else
        STORE_RELEASE(&draft->taken, 0);
    return is_saved ? 0 : ENOBUFS;
}

static NOINLINE void describe(struct pk_log_entry *entry,
                              const struct pikes_registration *registration,
                              const struct pikes_event *event)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct pk_context context;
    pk_thread_describe(pk_thread_cpu(), &context);
    *entry = (struct pk_log_entry){
        .time = now.tv_sec * INT64_C(1000000000) + now.tv_nsec,
        .provider = registration->identity.guid,
        .descriptor = event->descriptor,
        .pid = context.pid,
        .tid = context.tid,
        .cpu = (uint16_t)context.cpu,
        .metadata_size = event->metadata ? (uint16_t)event->metadata_size : 0,
        .pointer_size = sizeof(void *),
        .wchar_size = registration->wchar_size,
        .flags = event->flags & PIKES_EVENT_STRING_ONLY,
    };
    memcpy(entry->process_name, context.process_name,
           MIN(sizeof context.process_name, sizeof entry->process_name - 1));
    memcpy(entry->thread_name, context.thread_name, sizeof entry->thread_name - 1);
}

uint8_t *pk_draft_begin(struct pikes_write *write, struct pikes_registration *registration,
                        const struct pikes_event *event, size_t size,
                        const struct pikes_guid *activities, size_t activity_count,
                        struct pk_draft **out)
{
    struct pk_draft *draft = take_draft();
    if (!draft) {
        ADD(&registration->channels.unsaved[event->descriptor.channel], 1);
        write->status = ENOBUFS;
        return NULL;
    }
    draft->registration = registration;
    draft->number = event->descriptor.channel;
    draft->size = 0;
    if (size > PIKES_MAX_PAYLOAD || (event->metadata && event->metadata_size > UINT16_MAX)) {
        pk_draft_commit(draft);
        write->status = EMSGSIZE;
        return NULL;
    }
    struct pk_log_entry *entry = (struct pk_log_entry *)draft->record;
    describe(entry, registration, event);
    entry->activity_count = (uint8_t)activity_count;
    memcpy(entry->activities, activities, activity_count * sizeof *activities);
    uint8_t *to = (uint8_t *)stpcpy((char *)(entry + 1), registration->identity.name) + 1;
    if (event->metadata)
        to = pikes_put(to, event->metadata, entry->metadata_size);
    draft->size = (size_t)(to - draft->record) + size;
    write->lock = draft->lock;
    write->published = 0;
    write->stamp = 0;
    *out = draft;
    return to;
}
