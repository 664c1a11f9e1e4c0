/* Only marks slots: each program reads its own data directory, which need not be ours. */
#include "record/channels/notify.h"

#include "base/file.h"
#include "base/guid.h"
#include "base/linux.h"
#include "base/timestamp.h"
#include "record/programs.h"
#include "trace/log/places.h"
#include "wire/owner.h"
#include "wire/rules.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void notify_own(const struct pikes_guid *guid)
{
    char directory[PATH_MAX];
    struct pk_registry *registry;
    if (pk_runtime_directory(directory, sizeof directory) != 0 || access(directory, F_OK) != 0 ||
        pk_registry_open(&registry) != 0)
        return;
    ADD(pk_registry_channel_changes(registry, guid), 1);
    for (uint32_t i = 0; i < pk_registry_slots_used(registry); i++) {
        struct pk_slot *slot = &registry->slot[i];
        if (!(LOAD(&slot->incarnation) % 2) || !guid_equal(&slot->identity.guid, guid))
            continue;
        ADD(&slot->channel_changes, 1);
        ADD(&registry->generation, 1);
        pk_slot_apply(registry, slot);
    }
    pk_futex_ring(&registry->notice);
    munmap(registry, sizeof *registry);
    programs_await_callbacks(&(struct pk_rule){.guid = *guid}, 1, NS_PER_SECOND);
}

/* close_range takes Linux 5.9. */
static void close_every_descriptor(void)
{
    if (syscall(SYS_close_range, 0, ~0u, 0) == 0)
        return;
    for (long fd = sysconf(_SC_OPEN_MAX); fd-- > 0;)
        close((int)fd);
}

/* In a child that has only that user's rights, since the user controls what it maps. */
static void notify_as(const struct stat *owner, const struct pikes_guid *guid)
{
    pid_t child = fork();
    if (child == 0) {
        close_every_descriptor();
        if (setgroups(0, NULL) == 0 && setgid(owner->st_gid) == 0 && setuid(owner->st_uid) == 0)
            notify_own(guid);
        _exit(0);
    }
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + 2 * NS_PER_SECOND;
    while (child > 0 && waitpid(child, NULL, WNOHANG) == 0) {
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
        if (clock_now(CLOCK_MONOTONIC) >= deadline)
            kill(child, SIGKILL);
    }
}

static void notify_others(const struct pikes_guid *guid)
{
    AUTO_FOLDER DIR *shared = opendir("/dev/shm");
    for (const struct dirent *entry; shared && (entry = readdir(shared));) {
        struct stat status;
        char usual[32];
        if (fstatat(dirfd(shared), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        snprintf(usual, sizeof usual, "pikes-%u", status.st_uid);
        if (status.st_uid != 0 && strcmp(entry->d_name, usual) == 0)
            notify_as(&status, guid);
    }
}

void notify_programs(const struct pikes_guid *guid, enum pk_scope scope)
{
    notify_own(guid);
    const char *chosen = secure_getenv("PIKES_RUNTIME_DIR");
    if (scope == PK_SCOPE_SYSTEM && geteuid() == 0 && !(chosen && *chosen))
        notify_others(guid);
}
