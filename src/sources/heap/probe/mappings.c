/* Parses /proc/PID/smaps, and tells the program's memory from that of devices and of pikes. */
#include "sources/heap/probe/mappings.h"

#include "base/proc.h"
#include "base/search.h"
#include "base/text.h"
#include "wire/maps.h"
#include "wire/registry.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    START_BRK_FIELD = 47 /* in /proc/PID/stat */
};

/* The events in a pool, also in another recorder's, have the address of every block. */
static bool is_recorders_segment(int id)
{
    struct shmid_ds facts;
    if (shmctl(id, IPC_STAT, &facts) != 0)
        return false;
    AUTO_BUFFER struct buffer theirs = {0}, ours = {0};
    return facts.shm_cpid == getpid() || strcmp(proc_read(&theirs, "/proc/%d/comm", facts.shm_cpid),
                                                proc_read(&ours, "/proc/self/comm")) == 0;
}

static enum mapping_kind kind_of(const struct pk_mapping *line)
{
    const char *name = line->path;
    bool is_zero = starts_with(name, "/dev/zero");
    if (starts_with(name, "anon_inode:"))
        return strstr(name, "io_uring") ? MAPPING_RING : MAPPING_FOREIGN;
    if (starts_with(name, "/[aio]"))
        return MAPPING_AIO;
    if (starts_with(name, "[v") || starts_with(name, "/sys/") || starts_with(name, "socket:") ||
        (starts_with(name, "/dev/") && !is_zero && !starts_with(name, "/dev/shm/") &&
         !starts_with(name, "/dev/hugepages/")))
        return MAPPING_FOREIGN;
    if (pk_mapping_is_segment(line) && is_recorders_segment((int)line->inode))
        return MAPPING_FOREIGN;
    /* The registry is sparse, and reading it would fill it. */
    if (line->is_shared)
        return starts_with(basename(name), PK_REGISTRY_NAME) ? MAPPING_FOREIGN : MAPPING_SHARED;
    if (*name == '/' && !is_zero)
        return MAPPING_FILE;
    if (starts_with(name, "[heap]"))
        return MAPPING_BREAK;
    return starts_with(name, "[stack]") ? MAPPING_MAIN_STACK : MAPPING_ANONYMOUS;
}

static void read_flags(struct mapping *mapping, const char *line)
{
    mapping->may_write = strstr(line, " mw") != NULL;
    mapping->is_not_inherited = strstr(line, " dc") || strstr(line, " wf");
    if (strstr(line, " io") || strstr(line, " pf"))
        mapping->kind = MAPPING_FOREIGN;
    else if (mapping->kind == MAPPING_ANONYMOUS && strstr(line, " nh") && strstr(line, " dd") &&
             strstr(line, " rr"))
        mapping->kind = MAPPING_REGION;
}

pk_error *mappings_read(struct mappings *mappings, pid_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *facts = proc_read(&text, "/proc/%d/stat", tid);
    mappings->break_start = strtoull(proc_stat_field(facts, START_BRK_FIELD), NULL, 10);

    /* A small kernel has only the list without flags. */
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", tid,
             access("/proc/self/smaps", F_OK) == 0 ? "smaps" : "maps");
    CLEANUP(pk_maps_close) struct pk_mapping line;
    for (pk_maps_open(&line, path); pk_maps_next(&line);) {
        if (line.flags) {
            read_flags(&mappings->all.items[mappings->all.count - 1], line.flags);
            continue;
        }
        struct mapping mapping = {.range = {line.start, line.end},
                                  .protection = line.protection,
                                  .may_write = line.protection & PROT_WRITE,
                                  .kind = kind_of(&line)};
        TRY_ALLOC(ARRAY_PUSH(&mappings->all, mapping));
    }
    return line.failure ? error_errno(line.failure, "%s", path) : NULL;
}

void mappings_deinit(struct mappings *mappings)
{
    ARRAY_DEINIT(&mappings->all);
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
    const struct mapping *all = mappings->all.items;
    size_t at = COUNT_LEADING(i, mappings->all.count, all[i].range.end <= address);
    return at < mappings->all.count && all[at].range.start <= address ? &all[at] : NULL;
}

uint64_t mappings_gapless_end(const struct mappings *mappings, struct range range)
{
    const struct mapping *mapping = mappings_find(mappings, range.start);
    if (!mapping)
        return range.start;
    const struct mapping *last = mappings->all.items + mappings->all.count - 1;
    while (mapping < last && mapping->range.end < range.end &&
           mapping[1].range.start == mapping->range.end)
        mapping++;
    return MIN(range.end, mapping->range.end);
}

bool mappings_have_file(const struct mappings *mappings, uint64_t address, int protection)
{
    const struct mapping *mapping = mappings_find(mappings, address);
    return mapping && mapping->kind == MAPPING_FILE && (mapping->protection & protection);
}
