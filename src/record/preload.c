/* Finds an agent beside the tool, and reads a program's headers to see whether it would load. */
#include "record/preload.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "wire/agents.h"
#include "wire/hash.h"
#include "wire/registry.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

enum {
    MOST_INTERPRETERS = 4 /* as in Linux */
};

/* As execvp would. False if it is not found, which starting it will report. */
static bool find_program(const char *program, char out[PATH_MAX])
{
    const char *folders = strchr(program, '/') ? "" : getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        struct stat status;
        if (snprintf(out, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", program) <
                PATH_MAX &&
            stat(out, &status) == 0 && S_ISREG(status.st_mode) && access(out, X_OK) == 0)
            return true;
        if (!*(at += length))
            return false;
    }
}

/* The loader itself has no interpreter either, but it has a soname, which a static PIE lacks. */
static bool has_soname(int fd, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entry;
    for (uint64_t at = 0; at < dynamic->p_filesz; at += sizeof entry) {
        if (pread(fd, &entry, sizeof entry, (off_t)(dynamic->p_offset + at)) != sizeof entry ||
            entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == DT_SONAME)
            return true;
    }
    return false;
}

static bool is_dynamic(int fd, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum; i++) {
        off_t offset = (off_t)(header->e_phoff + i * header->e_phentsize);
        if (pread(fd, &segment, sizeof segment, offset) != sizeof segment)
            break;
        if (segment.p_type == PT_INTERP ||
            (segment.p_type == PT_DYNAMIC && has_soname(fd, &segment)))
            return true;
    }
    return false;
}

static const char *raised_rights(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is set-uid";
    if ((status.st_mode & S_ISGID) && status.st_gid != getgid())
        return "is set-gid";
    return getuid() && getxattr(path, "security.capability", NULL, 0) > 0 ? "has file capabilities"
                                                                          : NULL;
}

/* NULL if nothing is known against it. `path` becomes that of the program that is at fault. */
static const char *obstacle(char path[PATH_MAX])
{
    for (int depth = 0; depth <= MOST_INTERPRETERS; depth++) {
        union {
            Elf64_Ehdr elf;
            char text[256];
        } head = {0};
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0 || read(fd, &head, sizeof head - 1) < 0)
            return raised_rights(path);
        if (memcmp(head.text, ELFMAG, SELFMAG) == 0) {
            if (head.elf.e_ident[EI_CLASS] != ELFCLASS64)
                return "is a 32-bit program";
            return is_dynamic(fd, &head.elf) ? raised_rights(path) : "is linked statically";
        }
        if (memcmp(head.text, "#!", 2) != 0)
            break;
        const char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");
        snprintf(path, PATH_MAX, "%.*s", (int)strcspn(interpreter, " \t\n"), interpreter);
    }
    return NULL;
}

pk_error *preload_check(const char *program, const char *option)
{
    char path[PATH_MAX];
    const char *reason = find_program(program, path) ? obstacle(path) : NULL;
    if (!reason)
        return NULL;
    return error_with_errnum(
        error_new("%s %s, so the library that %s needs cannot be preloaded", path, reason, option),
        ENOEXEC);
}

static pk_error *find_library(const char *library, char out[PATH_MAX])
{
    static const char *const places[] = {"../lib/pikes", "agents"};
    char folder[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0)
        return error_errno(errno, "cannot find the tool's own folder");
    *strrchr(folder, '/') = 0;
    for (size_t i = COUNT_OF(places); i--;) {
        AUTO_BUFFER struct buffer path = {0};
        buffer_printf(&path, "%s/%s/libpikes-%s.so", folder, places[i], library);
        TRY(buffer_check(&path));
        if (realpath(buffer_string(&path), out))
            return NULL;
    }
    return error_new("%s/%s/libpikes-%s.so is missing; is pikes wholly installed?", folder,
                     places[0], library);
}

/* LD_PRELOAD has no quoting, so a path with one of its separators is reached through a link. */
static pk_error *avoid_separators(char path[PATH_MAX], const char *library)
{
    static const char special[] = " :$";
    if (!strpbrk(path, special))
        return NULL;
    char folder[PATH_MAX], link[PATH_MAX];
    if (pk_runtime_directory(link, sizeof link) != 0 || !realpath(link, folder) ||
        strpbrk(folder, special) ||
        snprintf(link, sizeof link, "%s/libpikes-%s.%" PRIx64 ".so", folder, library,
                 pk_hash_bytes(0, path, strlen(path))) >= PATH_MAX)
        return error_new("%s cannot be preloaded: its path, and that of the runtime directory, has "
                         "a space, a colon or a dollar sign",
                         path);
    if (symlink(path, link) != 0 && errno != EEXIST)
        return error_errno(errno, "%s", link);
    strcpy(path, link);
    return NULL;
}

/* Each library has the agents of those before it too. */
static const char *library_for(const char *agents)
{
    static const struct {
        const char *agent, *library;
    } needs[] = {{"verifier", "verifier"}, {"heap", "heap"}, {"watch", "heap"}};
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (strstr(agents, needs[i].agent))
            return needs[i].library;
    }
    return "basic";
}

/* What the user preloads, without the library of a pikes that this one runs under. */
static void append_users_libraries(struct buffer *out)
{
    for (const char *at = getenv("LD_PRELOAD"); at && *at; at += strspn(at, " :")) {
        int length = (int)strcspn(at, " :");
        const char *slash = memrchr(at, '/', (size_t)length);
        if (length && !(slash && strncmp(slash, "/libpikes-", strlen("/libpikes-")) == 0))
            buffer_printf(out, ":%.*s", length, at);
        at += length;
    }
}

pk_error *preload_add(struct environment *environment, const char *agent)
{
    const char *earlier = environment_get(environment, PK_AGENTS_VARIABLE);
    bool is_first = earlier == getenv(PK_AGENTS_VARIABLE);
    AUTO_BUFFER struct buffer value = {0};
    buffer_printf(&value, "%s%s%s", is_first ? "" : earlier, is_first ? "" : ",", agent);
    TRY(environment_set(environment, PK_AGENTS_VARIABLE, buffer_string(&value)));

    char path[PATH_MAX];
    const char *library = library_for(buffer_string(&value));
    TRY(find_library(library, path));
    TRY(avoid_separators(path, library));
    buffer_clear(&value);
    buffer_append_string(&value, path);
    append_users_libraries(&value);
    TRY(environment_set(environment, "LD_PRELOAD", buffer_string(&value)));

    /* AddressSanitizer would refuse to start behind another library. */
    const char *options = getenv("ASAN_OPTIONS");
    buffer_clear(&value);
    buffer_printf(&value, "verify_asan_link_order=0:%s", options ? options : "");
    TRY(environment_set(environment, "ASAN_OPTIONS", buffer_string(&value)));
    return buffer_check(&value);
}
