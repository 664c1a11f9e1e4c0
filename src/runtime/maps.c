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

struct lines {
    int file;
    char *next; /* in the mapping's text, as is `end` */
    char *end;
};

/* NULL at the end. */
static char *next_line(struct lines *lines, struct pk_mapping *mapping)
{
    char *stop;
    while (!(stop = memchr(lines->next, '\n', (size_t)(lines->end - lines->next)))) {
        size_t used = (size_t)(lines->end - lines->next);
        lines->next = memmove(mapping->text, lines->next, used);
        long got =
            PK_SYSCALL(SYS_read, lines->file, mapping->text + used, sizeof mapping->text - used);
        if (got <= 0)
            return NULL;
        lines->end = mapping->text + used + got;
    }
    char *line = lines->next;
    *stop = 0;
    lines->next = stop + 1;
    return line;
}

static bool search(int file, uint64_t address, struct pk_mapping *out)
{
    struct lines lines = {file, out->text, out->text};
    uint64_t inode = 0;
    for (char *line; (line = next_line(&lines, out));) {
        read_line(line, &inode, out);
        if (address < out->end)
            return address >= out->start;
    }
    return false;
}

int pk_mappings_open(void)
{
    return pk_open_to_read("/proc/thread-self/smaps");
}

/* After each mapping's line come others, which start with a capital. The flags are the last. */
bool pk_mappings_read(int file, pk_mapping_visitor *visit, void *context)
{
    struct pk_mapping mapping = {0};
    struct lines lines = {file, mapping.text, mapping.text};
    uint64_t inode = 0;
    bool has_visited = false;
    for (char *line; (line = next_line(&lines, &mapping));) {
        if (*line < 'A' || *line > 'Z') {
            read_line(line, &inode, &mapping);
        } else if (strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0) {
            visit(context, &mapping, line);
            has_visited = true;
        }
    }
    return has_visited;
}

bool pk_mappings_each(pk_mapping_visitor *visit, void *context)
{
    int file = pk_mappings_open();
    if (file < 0)
        return false;
    bool is_read = pk_mappings_read(file, visit, context);
    pk_close(file);
    return is_read;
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
