/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
#include "wire/maps.h"

#include "wire/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

int pk_open_to_read(const char *path)
{
    return (int)PK_SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void pk_close(int file)
{
    PK_SYSCALL(SYS_close, file);
}

/* Takes a field and the separators after it. Returns its value, if it is a number. */
static uint64_t take_field(char **at, char separator, unsigned base)
{
    uint64_t value = 0;
    for (; **at && **at != separator; ++*at)
        value = value * base + (uint64_t)(**at <= '9' ? **at & 15 : (**at & 15) + 9);
    while (**at == separator)
        ++*at;
    return value;
}

static void read_line(char *at, struct pk_mapping *out)
{
    out->start = take_field(&at, '-', 16);
    out->end = take_field(&at, ' ', 16);
    const char *rights = strnlen(at, 4) == 4 ? at : "----";
    out->protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                      (rights[2] == 'x' ? PROT_EXEC : 0);
    out->is_shared = rights[3] == 's';
    take_field(&at, ' ', 16);
    out->offset = take_field(&at, ' ', 16);
    take_field(&at, ' ', 16);
    uint64_t inode = take_field(&at, ' ', 10);
    if (inode != out->inode || !inode)
        out->file_start = inode && !out->offset ? out->start : 0;
    out->inode = inode;
    out->path = at;
}

/* NULL at the end. */
static char *next_line(struct pk_mapping *mapping)
{
    char *stop;
    while (!(stop = memchr(mapping->next, '\n', (size_t)(mapping->filled - mapping->next)))) {
        size_t used = (size_t)(mapping->filled - mapping->next);
        mapping->next = memmove(mapping->text, mapping->next, used);
        mapping->filled = mapping->text + used;
        long got =
            PK_SYSCALL(SYS_read, mapping->file, mapping->filled, sizeof mapping->text - used);
        if (got <= 0) {
            mapping->failure = used == sizeof mapping->text ? ENAMETOOLONG : (int)-got;
            return NULL;
        }
        mapping->filled += got;
    }
    char *line = mapping->next;
    *stop = 0;
    mapping->next = stop + 1;
    return line;
}

bool pk_maps_open(struct pk_mapping *mapping, const char *path)
{
    mapping->file = pk_open_to_read(path);
    mapping->failure = mapping->file < 0 ? -mapping->file : 0;
    mapping->next = mapping->filled = mapping->text;
    mapping->inode = 0;
    return mapping->file >= 0;
}

bool pk_maps_open_process(struct pk_mapping *mapping, int pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    return pk_maps_open(mapping, path);
}

void pk_maps_close(struct pk_mapping *mapping)
{
    if (mapping->file >= 0)
        pk_close(mapping->file);
}

static void read_size(char *line, const char *label, uint64_t *out)
{
    if (strncmp(line, label, strlen(label)) != 0)
        return;
    take_field(&line, ' ', 10);
    *out = take_field(&line, ' ', 10) << 10;
}

/* In smaps each mapping's line is followed by others, which start with a capital. */
bool pk_maps_next(struct pk_mapping *mapping)
{
    for (char *line; mapping->file >= 0 && (line = next_line(mapping));) {
        mapping->flags = strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0 ? line : NULL;
        if (mapping->flags)
            return true;
        if (*line < 'A' || *line > 'Z') {
            read_line(line, mapping);
            return true;
        }
        read_size(line, "Rss:", &mapping->resident);
        read_size(line, "Pss:", &mapping->proportional);
    }
    return false;
}

bool pk_mapping_find(uint64_t address, struct pk_mapping *out)
{
    static const char deleted[] = " (deleted)";
    bool is_found = false;
    /* The thread's, because the process's is empty once its first thread has ended. */
    pk_maps_open(out, "/proc/thread-self/maps");
    while (!is_found && pk_maps_next(out) && address >= out->start)
        is_found = address < out->end;
    pk_maps_close(out);
    size_t size = is_found ? strlen(out->path) + 1 : 0;
    if (size > sizeof deleted && strcmp(out->path + size - sizeof deleted, deleted) == 0)
        out->path[size - sizeof deleted] = 0;
    return is_found;
}

bool pk_mapping_is_segment(const struct pk_mapping *mapping)
{
    return strncmp(mapping->path, "/SYSV", strlen("/SYSV")) == 0;
}
