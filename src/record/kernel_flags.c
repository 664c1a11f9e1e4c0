/* Each flag turns on a source, or chooses system calls. */
#include "record/kernel_flags.h"

#include "base/macros.h"

#include <pikes/win/evntrace_codes.h>

#include <stdio.h>
#include <string.h>

#define FLAG(name) EVENT_TRACE_FLAG_##name
#define DISKS (FLAG(DISK_IO) | FLAG(DISK_IO_INIT))
#define FILES (FLAG(FILE_IO) | FLAG(FILE_IO_INIT))
#define TRANSFERS (FILES | FLAG(NETWORK_TCPIP))
#define TASKS (FLAG(PROCESS) | FLAG(THREAD))
#define WAITS (FLAG(CSWITCH) | FLAG(DISPATCHER))
#define MEMORY                                                                                 \
    (FLAG(MEMORY_PAGE_FAULTS) | FLAG(MEMORY_HARD_FAULTS) | FLAG(VIRTUAL_ALLOC) | FLAG(VAMAP) | \
     FLAG(PROCESS_COUNTERS))
/* Other events have the names of their modules and files with them. */
#define NAMES (FLAG(IMAGE_LOAD) | FLAG(DISK_FILE_IO))

struct meaning {
    uint32_t flags;
    const char *text;
};

static const struct meaning options[] = {
    {WAITS, "--waits"},
    {MEMORY, "--memory"},
    {FLAG(MEMORY_PAGE_FAULTS), "--fault-period=1"},
    {DISKS, "--disks"},
};

static const struct meaning calls[] = {
    {TRANSFERS, "io,close"},
    {FILES, "file"},
    {FLAG(NETWORK_TCPIP), "network"},
    {FLAG(PROCESS), "exec*,*fork,exit_group"},
    {TASKS, "clone*"},
    {FLAG(THREAD), "exit"},
};

uint32_t kernel_flags_refused(uint32_t flags)
{
    return flags & ~(DISKS | TRANSFERS | TASKS | WAITS | MEMORY | NAMES | FLAG(PROFILE) |
                     FLAG(SYSTEMCALL) | FLAG(NO_SYSCONFIG));
}

uint32_t kernel_flags_of_tracepoints(uint32_t flags)
{
    return flags & (DISKS | TRANSFERS | FLAG(SYSTEMCALL));
}

static void add_word(struct kernel_options *out, const char *word)
{
    out->words[out->count++] = (char *)word;
}

static void choose_calls(uint32_t flags, struct kernel_options *out)
{
    /* Beside a profile these only ask for names, which is not worth slowing every system call. */
    if (flags & (FLAG(PROFILE) | WAITS | MEMORY) && !(flags & TRANSFERS))
        flags &= ~TASKS;
    if (!(flags & (TRANSFERS | TASKS | FLAG(SYSTEMCALL))))
        return;
    char *end = stpcpy(out->calls, "--syscalls"), *const first = end;
    for (size_t i = 0; i < COUNT_OF(calls) && !(flags & FLAG(SYSTEMCALL)); i++) {
        if (flags & calls[i].flags)
            end = stpcpy(stpcpy(end, end == first ? "=" : ","), calls[i].text);
    }
    add_word(out, out->calls);
}

bool kernel_flags_to_options(uint32_t flags, uint32_t interval, const char *cgroup,
                             struct kernel_options *out)
{
    *out = (struct kernel_options){0};
    snprintf(out->frequency, sizeof out->frequency, "--cpu=%u",
             PROFILE_UNITS_PER_SECOND / interval);
    if (flags & FLAG(PROFILE))
        add_word(out, out->frequency);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (flags & options[i].flags)
            add_word(out, options[i].text);
    }
    choose_calls(flags, out);
    if (!out->count)
        return false;
    add_word(out, "--all");
    if (cgroup) {
        add_word(out, "--cgroup");
        add_word(out, cgroup);
    }
    return true;
}
