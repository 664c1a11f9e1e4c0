/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
#include "runtime/maps.h"

#include "wire/syscall.h"

#include <fcntl.h>
#include <string.h>

int pk_open_to_read(const char *path)
{
    return (int)PK_SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void pk_close(int file)
{
    PK_SYSCALL(SYS_close, file);
}

/* Takes a field and the separators after it. Returns its value in hex, if it is a number. */
static uint64_t take_field(char **at, char separator)
{
    uint64_t value = 0;
    for (; **at && **at != separator; ++*at)
        value = value << 4 | (uint64_t)(**at <= '9' ? **at & 15 : (**at & 15) + 9);
    while (**at == separator)
        ++*at;
    return value;
}

static void read_line(char *at, uint64_t *last_inode, struct pk_mapping *out)
{
    static const char deleted[] = " (deleted)";
    out->start = take_field(&at, '-');
    out->end = take_field(&at, ' ');
    take_field(&at, ' ');
    uint64_t offset = take_field(&at, ' ');
    take_field(&at, ' ');
    uint64_t inode = take_field(&at, ' ');
    if (inode != *last_inode || !inode)
        out->file_start = inode && !offset ? out->start : 0;
    *last_inode = inode;

    size_t size = strlen(at) + 1;
    if (size > sizeof deleted && strcmp(at + size - sizeof deleted, deleted) == 0)
        at[size - sizeof deleted] = 0;
    out->path = at;
}

static bool search(int file, uint64_t address, struct pk_mapping *out)
{
    uint64_t inode = 0;
    for (size_t used = 0;;) {
        long got = PK_SYSCALL(SYS_read, file, out->text + used, sizeof out->text - used);
        if (got <= 0)
            return false;
        char *line = out->text, *end = line + used + got;
        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            *stop = 0;
            read_line(line, &inode, out);
            if (address < out->end)
                return address >= out->start;
        }
        used = (size_t)(end - line);
        memmove(out->text, line, used);
    }
}

bool pk_mapping_find(uint64_t address, struct pk_mapping *out)
{
    /* The thread's, because the process's is empty once its first thread has ended. */
    int file = pk_open_to_read("/proc/thread-self/maps");
    if (file < 0)
        return false;
    bool is_found = search(file, address, out);
    pk_close(file);
    return is_found;
}
