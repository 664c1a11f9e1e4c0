/* Finds the runtime directory and maps the registry in it. */
#include "wire/registry.h"

#include "wire/mapping.h"
#include "wire/populate.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>

enum {
    WINDOW_SLOTS = 1024
};

static size_t size_with(uint32_t slots)
{
    return offsetof(struct pk_registry, slot) + slots * sizeof(struct pk_slot);
}

static const char *chosen_directory(void)
{
    const char *chosen = secure_getenv("PIKES_RUNTIME_DIR");
    return chosen && *chosen ? chosen : NULL;
}

/* Not under XDG_RUNTIME_DIR: a service and its owner's shell must agree, and only one has that. */
int pk_runtime_directory(char *path, size_t size)
{
    const char *chosen = chosen_directory();
    int length = chosen ? snprintf(path, size, "%s", chosen)
                        : snprintf(path, size, "/dev/shm/pikes-%u", (unsigned)geteuid());
    return (size_t)length < size ? 0 : ENAMETOOLONG;
}

/* Returns a descriptor or a negative errno. */
static int open_file(char path[PATH_MAX])
{
    if (pk_runtime_directory(path, PATH_MAX) != 0)
        return -ENAMETOOLONG;
    /* Anyone can create the usual name first, so it has to be a real directory of our own. */
    bool is_usual = !chosen_directory();
    int flags = O_PATH | O_DIRECTORY | O_CLOEXEC | (is_usual ? O_NOFOLLOW : 0);
    int directory = open(path, flags);
    if (directory < 0 && errno == ENOENT && (mkdir(path, 0700) == 0 || errno == EEXIST))
        directory = open(path, flags);
    if (directory < 0)
        return -errno;

    struct stat status;
    int fd = -EPERM;
    if (!is_usual || (fstat(directory, &status) == 0 && status.st_uid == geteuid())) {
        fd = openat(directory, PK_REGISTRY_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        fd = fd < 0 ? -errno : fd;
    }
    close(directory);
    return fd;
}

static int map_file(int fd, struct pk_registry_window *window, struct pk_registry **out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
        return EPERM;
    if ((size_t)status.st_size < sizeof **out) {
        /* Growing a file past the limit would kill the process with SIGXFSZ. */
        struct rlimit limit;
        if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof **out)
            return EFBIG;
        if (ftruncate(fd, sizeof **out) != 0)
            return errno;
    }
    size_t size = size_with(window->slots);
    /* Not through libc, where --memory would take it for the program's. */
    long mapped = PK_SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pk_syscall_failed(mapped))
        return (int)-mapped;
    void *memory = (void *)mapped;
    /* That also stops reading ahead, which on a disk would fill the holes. */
    pk_mark_own(memory, size);
    if (!pk_populate(memory, PK_PAGE)) {
        munmap(memory, size);
        return ENOSPC;
    }
    window->inode = status.st_ino;
    *out = memory;
    return 0;
}

static bool attach_stand_in(struct pk_registry **out)
{
    const char *text = secure_getenv(PK_REGISTRY_VARIABLE);
    if (!text || !*text)
        return false;
    int id = (int)strtol(text, NULL, 10);
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof **out ||
        status.shm_perm.cuid != geteuid())
        return false;
    void *memory = shmat(id, NULL, 0);
    if (memory == MAP_FAILED)
        return false;
    pk_mark_own(memory, sizeof **out);
    *out = memory;
    return true;
}

static int open_slots(struct pk_registry_window *window, uint32_t slots, struct pk_registry **out)
{
    window->slots = PK_SLOTS;
    if (attach_stand_in(out))
        return 0;
    window->slots = slots;
    int fd = open_file(window->directory);
    if (fd < 0)
        return -fd;
    int result = map_file(fd, window, out);
    close(fd);
    return result;
}

int pk_registry_open(struct pk_registry **out)
{
    struct pk_registry_window window;
    return open_slots(&window, PK_SLOTS, out);
}

int pk_registry_open_window(struct pk_registry_window *window, struct pk_registry **out)
{
    return open_slots(window, WINDOW_SLOTS, out);
}

/* Returns the mapping or a negative errno. */
static long map_again_by_name(const struct pk_registry_window *window)
{
    long directory = PK_SYSCALL(SYS_openat, AT_FDCWD, window->directory, O_PATH | O_CLOEXEC);
    if (directory < 0)
        return directory;
    long fd = PK_SYSCALL(SYS_openat, directory, PK_REGISTRY_NAME, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    PK_SYSCALL(SYS_close, directory);
    if (fd < 0)
        return fd;
    struct stat status = {0};
    PK_SYSCALL(SYS_fstat, fd, &status);
    long memory = -ESTALE;
    if (status.st_ino == window->inode && (size_t)status.st_size >= size_with(PK_SLOTS))
        memory =
            PK_SYSCALL(SYS_mmap, NULL, size_with(PK_SLOTS), PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    PK_SYSCALL(SYS_close, fd);
    return memory;
}

struct pk_registry *pk_registry_widen(struct pk_registry_window *window, struct pk_registry *old)
{
    long memory = map_again_by_name(window);
    /* This needs no right to the file, but a seccomp filter is less likely to allow it. */
    if (pk_syscall_failed(memory))
        memory = PK_SYSCALL(SYS_mremap, old, 0, size_with(PK_SLOTS), MREMAP_MAYMOVE);
    if (pk_syscall_failed(memory))
        return NULL;
    pk_mark_own((void *)memory, size_with(PK_SLOTS));
    window->slots = PK_SLOTS;
    return (struct pk_registry *)memory;
}
