/* The segments are known by their ids, so pikes goes to the processes, and they change nothing. */
#include "record/join/reach.h"

#include "base/cleanup.h"
#include "base/proc.h"
#include "wire/maps.h"
#include "wire/registry.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/shm.h>
#include <sys/stat.h>

enum {
    PATH_SIZE = 48
};

/* 0 if it cannot be told. */
static ino_t namespace_of(uint32_t pid, const char *kind, char path[PATH_SIZE])
{
    struct stat facts;
    snprintf(path, PATH_SIZE, "/proc/%u/ns/%s", pid, kind);
    return stat(path, &facts) == 0 ? facts.st_ino : 0;
}

/* The last member that is in another namespace of that kind than ours, or 0. */
static uint32_t find_stranger(const struct process_tree *tree, const char *kind, size_t *count)
{
    char path[PATH_SIZE];
    ino_t ours = namespace_of((uint32_t)getpid(), kind, path);
    uint32_t found = 0;
    for (size_t i = *count = 0; i < tree->members.count; i++) {
        ino_t theirs = namespace_of(tree->members.items[i].pid, kind, path);
        if (theirs && theirs != ours) {
            found = tree->members.items[i].pid;
            ++*count;
        }
    }
    return found;
}

bool reach_namespace(const struct process_tree *tree)
{
    size_t count;
    char path[PATH_SIZE], directory[PATH_MAX];
    uint32_t stranger = find_stranger(tree, "ipc", &count);
    if (!stranger || 2 * count < tree->members.count || !namespace_of(stranger, "ipc", path))
        return false;
    AUTO_CLOSE int ipc = open(path, O_RDONLY | O_CLOEXEC);
    if (setns(ipc, CLONE_NEWIPC) == 0)
        return true;
    /* Whoever made a user namespace has all rights in it, but another uid, which names this. */
    if (pk_runtime_directory(directory, sizeof directory) == 0)
        setenv("PIKES_RUNTIME_DIR", directory, 0);
    AUTO_CLOSE int owner = ioctl(ipc, NS_GET_USERNS);
    return setns(owner, CLONE_NEWUSER) == 0 && setns(ipc, CLONE_NEWIPC) == 0;
}

/* The folder stays open. Its path is the container's to choose, so the file is checked. */
static bool use_registry(uint32_t pid, const struct pk_mapping *mapping)
{
    const char *name = strrchr(mapping->path, '/');
    if (!name || strcmp(name + 1, PK_REGISTRY_NAME) != 0)
        return false;
    char path[PATH_MAX + PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%u/root%.*s", pid, (int)(name - mapping->path),
             mapping->path);
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat facts;
    if (fstatat(folder, PK_REGISTRY_NAME, &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
        facts.st_ino != mapping->inode)
        return false;
    snprintf(path, sizeof path, "/proc/self/fd/%d", take_descriptor(&folder));
    return setenv("PIKES_RUNTIME_DIR", path, 1) == 0;
}

bool reach_registry(const struct process_tree *tree)
{
    for (size_t i = 0; i < tree->members.count; i++) {
        uint32_t pid = tree->members.items[i].pid;
        CLEANUP(pk_maps_close) struct pk_mapping mapping;
        for (pk_maps_open_process(&mapping, (int)pid); pk_maps_next(&mapping);) {
            if (use_registry(pid, &mapping))
                return true;
        }
    }
    return false;
}

int reach_pid_namespace(const uint32_t *pids, size_t count)
{
    char path[PATH_SIZE];
    ino_t ours = namespace_of((uint32_t)getpid(), "pid", path);
    for (size_t i = 0; i < count; i++) {
        ino_t theirs = namespace_of(pids[i], "pid", path);
        if (theirs && theirs != ours)
            return open(path, O_RDONLY | O_CLOEXEC);
    }
    return -1;
}

uint32_t reach_other_files(const struct process_tree *tree)
{
    return find_stranger(tree, "mnt", &(size_t){0});
}

static uid_t find_other_user(const struct process_tree *tree)
{
    AUTO_BUFFER struct buffer text = {0};
    uid_t user = 0;
    for (size_t i = 0; i < tree->members.count && !user; i++) {
        const char *status = proc_read(&text, "/proc/%u/status", tree->members.items[i].pid);
        user = (uid_t)proc_number(status, "\nUid:", 10);
    }
    return user;
}

/* Their maker keeps its rights, so that serves a master that runs as root and its workers. */
void reach_user(const struct process_tree *tree)
{
    uid_t user = geteuid() == 0 ? find_other_user(tree) : 0;
    if (!user)
        return;
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    for (pk_maps_open_process(&mapping, getpid()); pk_maps_next(&mapping);) {
        struct shmid_ds facts;
        if (!pk_mapping_is_segment(&mapping) || shmctl((int)mapping.inode, IPC_STAT, &facts) != 0 ||
            facts.shm_cpid != getpid())
            continue;
        facts.shm_perm.uid = user;
        shmctl((int)mapping.inode, IPC_SET, &facts);
    }
}
