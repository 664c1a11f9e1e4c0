/* Reads a program's headers, with only the system calls that a sandbox is asked to allow. */
#include "wire/program.h"

#include "base/macros.h"
#include "wire/syscall.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

enum {
    MOST_INTERPRETERS = 5, /* Linux allows four, and the last may be the loader */
    HEAD_SIZE = 1024,
};

struct file {
    long fd;
    struct stat status;
    size_t head_size;
    union {
        Elf64_Ehdr elf;
        char text[HEAD_SIZE + 1];
    } head;
};

static bool read_at(const struct file *file, uint64_t offset, void *out, size_t size)
{
    if (offset > (uint64_t)file->status.st_size || size > (uint64_t)file->status.st_size - offset)
        return false;
    if (offset + size <= file->head_size) {
        memcpy(out, file->head.text + offset, size);
        return true;
    }
    size_t skip = offset % (size_t)getpagesize();
    long window =
        PK_SYSCALL(SYS_mmap, NULL, skip + size, PROT_READ, MAP_PRIVATE, file->fd, offset - skip);
    if (pk_syscall_failed(window))
        return false;
    memcpy(out, (const char *)window + skip, size);
    PK_SYSCALL(SYS_munmap, window, skip + size);
    return true;
}

/* The loader itself has no interpreter either, but it has a soname, which a static PIE lacks. */
static bool has_soname(const struct file *file, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entry;
    for (uint64_t at = 0; at < dynamic->p_filesz; at += sizeof entry) {
        if (!read_at(file, dynamic->p_offset + at, &entry, sizeof entry) || entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == DT_SONAME)
            return true;
    }
    return false;
}

static bool is_musl_loader(const char *path)
{
    return strstr(path, "ld-musl-") != NULL;
}

static enum pk_obstacle inspect_elf(const struct file *file, bool *is_loader)
{
    const Elf64_Ehdr *header = &file->head.elf;
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return PK_OBSTACLE_32_BIT;
    if (header->e_machine != OWN_MACHINE)
        return PK_OBSTACLE_MACHINE;
    Elf64_Phdr segment, dynamic = {0};
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (!read_at(file, header->e_phoff + i * sizeof segment, &segment, sizeof segment))
            return PK_OBSTACLE_NONE;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
        if (segment.p_type != PT_INTERP)
            continue;
        char loader[256] = "";
        read_at(file, segment.p_offset, loader, MIN(segment.p_filesz, sizeof loader - 1));
        return is_musl_loader(loader) ? PK_OBSTACLE_MUSL : PK_OBSTACLE_NONE;
    }
    *is_loader = has_soname(file, &dynamic);
    return *is_loader ? PK_OBSTACLE_NONE : PK_OBSTACLE_STATIC;
}

static enum pk_obstacle raised_rights(const struct pk_program *program, const struct stat *status)
{
    if ((status->st_mode & S_ISUID) && status->st_uid != program->user)
        return PK_OBSTACLE_SET_UID;
    if ((status->st_mode & S_ISGID) && status->st_gid != program->group)
        return PK_OBSTACLE_SET_GID;
    return PK_OBSTACLE_NONE;
}

/* What "ld.so OPTIONS PROGRAM" runs, or NULL. */
static const char *loaded_program(char *const *words)
{
    for (words++; *words && strncmp(*words, "--", 2) == 0; words++) {
        if (strncmp(*words, "--list", strlen("--list")) == 0 || strcmp(*words, "--verify") == 0)
            return NULL;
        /* Every other option that goes on to run the program has a value. */
        if (strcmp(*words, "--inhibit-cache") != 0 && !*++words)
            return NULL;
    }
    return *words;
}

static void take_interpreter(struct pk_program *program, const char *line)
{
    line += strspn(line, " \t");
    size_t length = MIN(strcspn(line, " \t\n"), sizeof program->interpreter - 1);
    *(char *)mempcpy(program->interpreter, line, length) = 0;
    program->path = program->interpreter;
    program->words = NULL;
}

/* Leaves the head empty if the file cannot be read. False if there is nothing to run. */
static bool open_file(const struct pk_program *program, struct file *file)
{
    *file = (struct file){.fd = -1};
    long result = PK_SYSCALL(SYS_newfstatat, program->folder, program->path, &file->status, 0);
    if (result)
        return result != -ENOENT && result != -ENOTDIR && result != -EFAULT;
    /* Opening a device or a pipe may have effects. */
    if (!S_ISREG(file->status.st_mode))
        return false;
    file->fd = PK_SYSCALL(SYS_openat, program->folder, program->path, O_RDONLY | O_CLOEXEC);
    if (file->fd >= 0)
        result = PK_SYSCALL(SYS_read, file->fd, file->head.text, HEAD_SIZE);
    file->head_size = (size_t)MAX(result, 0);
    return true;
}

enum pk_obstacle pk_program_inspect(struct pk_program *program)
{
    bool is_loaded = false; /* the loader gives no rights */
    for (int depth = 0; depth <= MOST_INTERPRETERS; depth++, program->folder = AT_FDCWD) {
        struct file file;
        if (!open_file(program, &file))
            return depth ? PK_OBSTACLE_NONE : PK_OBSTACLE_ABSENT;
        bool is_loader = false;
        enum pk_obstacle obstacle = PK_OBSTACLE_NONE;
        if (memcmp(file.head.text, ELFMAG, SELFMAG) == 0)
            obstacle =
                is_musl_loader(program->path) ? PK_OBSTACLE_MUSL : inspect_elf(&file, &is_loader);
        /* ldd asks the loader of each kind of program in turn. */
        is_loader |= obstacle == PK_OBSTACLE_32_BIT && strstr(program->path, "/ld-linux");
        if (file.fd >= 0)
            PK_SYSCALL(SYS_close, file.fd);
        if (memcmp(file.head.text, "#!", 2) == 0) {
            take_interpreter(program, file.head.text + 2);
        } else if (is_loader && program->words && *program->words) {
            const char *loaded = loaded_program(program->words);
            if (!loaded)
                return PK_OBSTACLE_NOT_RUN;
            program->path = loaded;
            program->words = NULL;
            is_loaded = true;
        } else {
            return obstacle || is_loaded ? obstacle : raised_rights(program, &file.status);
        }
    }
    return PK_OBSTACLE_NONE;
}

char *pk_copy_other_preloads(char *to, const char *list)
{
    for (; list && *list; list += strspn(list, " :")) {
        size_t length = strcspn(list, " :");
        const char *slash = memrchr(list, '/', length);
        if (length && !(slash && strncmp(slash, "/libpikes-", strlen("/libpikes-")) == 0))
            to = mempcpy(stpcpy(to, ":"), list, length);
        list += length;
    }
    *to = 0;
    return to;
}
