/* Tries each path by which a module's file may be reached. */
#include "symbols/module_file.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "symbols/elf/file.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

static int open_if_right(const struct code_module *module, const char *path)
{
    AUTO_ELF_FILE struct elf_file *file = elf_file_open(path);
    return file && elf_file_is_module(file, module) ? take_descriptor(&file->fd) : -1;
}

/*
 * Among the links in a folder of /proc. A deleted file's link is its path and " (deleted)". One
 * that was moved has another path, so only a build id can tell it.
 */
static int open_link(const struct code_module *module, const char *folder, bool may_have_moved)
{
    char path[PATH_MAX], target[PATH_MAX];
    int fd = -1;
    size_t size = strlen(module->path);
    AUTO_FOLDER DIR *links = opendir(folder);
    for (const struct dirent *entry; links && fd < 0 && (entry = readdir(links));) {
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        ssize_t got = readlink(path, target, sizeof target);
        if ((got >= (ssize_t)size && !memcmp(target, module->path, size)) ||
            (got > 0 && *target == '/' && may_have_moved))
            fd = open_if_right(module, path);
    }
    return fd;
}

int module_file_open(const struct code_module *module, uint32_t pid)
{
    if (module->kind != MODULE_ELF || !module->path)
        return -1;
    int fd = open_if_right(module, module->path);
    /* With nothing to check, the executable would pass for any of its libraries. */
    if (fd >= 0 || !pid || (!module->build_id.size && !module->stamp))
        return fd;
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "/proc/%u/root/%s", pid, module->path);
    fd = open_if_right(module, path);
    snprintf(path, sizeof path, "/proc/%u/exe", pid);
    fd = fd >= 0 ? fd : open_if_right(module, path);
    /* Only root may follow these links. */
    snprintf(path, sizeof path, "/proc/%u/map_files", pid);
    fd = fd >= 0 ? fd : open_link(module, path, false);
    return fd >= 0 ? fd : open_link(module, "/proc/self/fd", module->build_id.size);
}

struct bytes module_vdso_image(const struct code_module *module)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return (struct bytes){0};
    /* The section headers come last. */
    struct bytes image =
        bytes_of(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    if (!module)
        return image;
    AUTO_ELF_FILE struct elf_file *file = elf_file_from_copy(image);
    return file && elf_file_is_module(file, module) ? image : (struct bytes){0};
}

/* The files of /proc count as regular, and are empty by their size. */
static bool is_ordinary(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size > 0;
}

/* It looks before it opens, because opening a device can itself have an effect. */
int regular_file_open(const char *path, struct stat *status)
{
    if (stat(path, status) || !is_ordinary(status))
        return -1;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd >= 0 && !fstat(fd, status) && is_ordinary(status) ? take_descriptor(&fd) : -1;
}
