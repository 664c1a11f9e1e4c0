/* Finds a process's files, and follows them as they grow. */
#include "symbols/jit/code.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "symbols/jit/formats.h"
#include "symbols/module_file.h"
#include "wire/maps.h"

#include <limits.h>
#include <stdio.h>

enum {
    READ_SIZE = 1 << 20,
    LONGEST_RECORD = 64 << 20,
    MOST_FUNCTIONS = 1 << 24,
};

struct jit_file {
    struct jit_listing listing;
    int fd; /* or -1 */
    uint64_t size_read;
    struct buffer rest; /* of a line or record that is not whole yet */
};

struct jit_code {
    uint32_t pid;
    const char *dump_path;
    const struct symbol_search *search;
    uint64_t updates;
    struct jit_file map, dump;
};

pk_error *jit_code_create(uint32_t pid, const char *dump_path, const struct symbol_search *search,
                          struct jit_code **out)
{
    TRY_ALLOC(*out = malloc(sizeof **out));
    **out = (struct jit_code){
        .pid = pid, .dump_path = dump_path, .search = search, .map.fd = -1, .dump.fd = -1};
    return NULL;
}

static void file_deinit(struct jit_file *file)
{
    jit_listing_deinit(&file->listing);
    close_descriptor(&file->fd);
    buffer_deinit(&file->rest);
}

void jit_code_destroy(struct jit_code **address)
{
    AUTO_FREE struct jit_code *code = TAKE_POINTER(*address);
    if (code) {
        file_deinit(&code->map);
        file_deinit(&code->dump);
    }
}

bool jit_is_dump_path(const char *path)
{
    const char *name = basename(path), *ending = strrchr(name, '.');
    return starts_with(name, "jit-") && starts_with(ending, ".dump");
}

/* Anyone can leave a file in /tmp. Root records other users' processes too. */
static PRINTF(2, 3) int open_file(bool checks_owner, const char *format, ...)
{
    char path[PATH_MAX];
    struct stat status;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    AUTO_CLOSE int fd = size < PATH_MAX ? regular_file_open(path, &status) : -1;
    bool is_trusted =
        fd >= 0 && (!checks_owner || !geteuid() || !status.st_uid || status.st_uid == geteuid());
    return is_trusted ? take_descriptor(&fd) : -1;
}

static int open_given(const struct jit_code *code, const char *prefix, const char *ending)
{
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < code->search->path_count; i++)
        fd = open_file(false, "%s/%s-%u.%s", code->search->paths[i], prefix, code->pid, ending);
    return fd;
}

/* A process in a container has a /tmp of its own, and another number there. */
static int open_map_in_container(uint32_t pid)
{
    uint32_t own = proc_status_number(pid, "\nNSpid:");
    return own ? open_file(true, "/proc/%u/root/tmp/perf-%u.map", pid, own) : -1;
}

static int open_map(const struct jit_code *code)
{
    int fd = open_given(code, "perf", "map");
    if (fd < 0 && code->search->is_recording)
        fd = open_map_in_container(code->pid);
    return fd >= 0 ? fd : open_file(true, "/tmp/perf-%u.map", code->pid);
}

static int open_mapped_dump(uint32_t pid)
{
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    for (pk_maps_open_process(&mapping, (int)pid); pk_maps_next(&mapping);) {
        if (*mapping.path == '/' && jit_is_dump_path(mapping.path))
            return open_file(true, "/proc/%u/root%s", pid, mapping.path);
    }
    return -1;
}

static int open_dump(const struct jit_code *code)
{
    bool is_recording = code->search->is_recording;
    int fd = open_given(code, "jit", "dump");
    if (fd < 0 && code->dump_path && is_recording)
        fd = open_file(true, "/proc/%u/root%s", code->pid, code->dump_path);
    if (fd >= 0 || code->dump_path)
        return fd >= 0 ? fd : open_file(true, "%s", code->dump_path);
    if (!is_recording)
        return -1;
    /* The list of mappings is long, so it is read ever more rarely. */
    if (!(code->updates & (code->updates - 1)))
        fd = open_mapped_dump(code->pid);
    fd = fd >= 0 ? fd : open_file(true, "jit-%u.dump", code->pid);
    return fd >= 0 ? fd : open_file(true, "/tmp/jit-%u.dump", code->pid);
}

static pk_error *read_more(struct jit_file *file, jit_parser *parse)
{
    struct jit_listing *listing = &file->listing;
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status))
        return NULL;
    while (!listing->is_over && file->size_read < (uint64_t)status.st_size) {
        size_t wanted = MIN((uint64_t)status.st_size - file->size_read, (size_t)READ_SIZE), got = 0;
        uint8_t *room = buffer_reserve(&file->rest, wanted);
        TRY_ALLOC(room);
        error_destroy(file_read_at(file->fd, "", file->size_read, room, wanted, &got));
        buffer_commit(&file->rest, room + got);
        file->size_read += got;
        struct bytes text = buffer_bytes(&file->rest);
        pk_error *error = parse(listing, &text);
        memmove(file->rest.data, text.data, text.size);
        file->rest.size = text.size;
        listing->is_over |=
            text.size > LONGEST_RECORD || listing->functions.list.count > MOST_FUNCTIONS;
        if (error || !got)
            return error;
    }
    return NULL;
}

pk_error *jit_code_update(struct jit_code *code)
{
    code->updates++;
    if (code->map.fd < 0)
        code->map.fd = open_map(code);
    if (code->dump.fd < 0)
        code->dump.fd = open_dump(code);
    TRY(read_more(&code->map, jit_parse_map));
    return read_more(&code->dump, jit_parse_dump);
}

pk_error *jit_code_find(struct jit_code *code, uint64_t address, uint64_t version,
                        const struct jit_function **out)
{
    struct jit_functions *functions = &code->dump.listing.functions;
    TRY(jit_functions_find(functions, address));
    if (!functions->found.count && !version)
        TRY(jit_functions_find(functions = &code->map.listing.functions, address));
    version = version ? version : functions->found.count;
    bool is_there = version && version <= functions->found.count;
    *out = is_there ? &functions->list.items[functions->found.items[version - 1]] : NULL;
    return NULL;
}

pk_error *jit_code_version(struct jit_code *code, uint64_t address, uint64_t time, uint64_t *out)
{
    struct jit_functions *functions = &code->dump.listing.functions;
    *out = 0;
    if (!time || !code->dump.listing.has_times)
        return NULL;
    TRY(jit_functions_find(functions, address));
    for (size_t i = 0; i < functions->found.count; i++)
        if (!i || functions->list.items[functions->found.items[i]].time <= time)
            *out = i + 1;
    return NULL;
}
