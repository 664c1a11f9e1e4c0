/* The traced machine's processes, threads and modules, as they are at each moment. */
#pragma once

#include "trace/etl/layouts.h"
#include "trace/etl/timeline.h"

/* An image in a process. */
struct mapping {
    uint64_t start;
    uint64_t end;
    const char *path;
    int64_t first_seen; /* the raw time of its record */
    uint32_t timestamp; /* or 0 */
    bool is_loaded_later;
    bool has_methods; /* these two are for frames.c to set */
    const struct code_module *module;
};

struct process {
    const char *name;
    ARRAY(struct mapping) mappings; /* by address */
    ARRAY(int64_t) starts;          /* of each process that had its id, in any order */
    int64_t first_seen;             /* during the survey */
    bool has_run;                   /* so a start means that its id is being used again */
};

struct thread {
    const char *name;
    uint32_t pid;
    int64_t first_seen;
};

/* A zeroed one is ready to use. */
struct machine {
    struct arena arena;
    struct map processes; /* by pid */
    struct map threads;   /* by tid */
    struct map texts;
    ARRAY(struct process *) all_processes;
    struct decoded decoded;
    struct buffer name;
    size_t memory;        /* an estimate, in bytes */
    const char *computer; /* or NULL */
};

void machine_deinit(struct machine *machine);

static inline bool role_changes_machine(enum role role)
{
    return role >= ROLE_PROCESS_START && role <= ROLE_IMAGE_UNLOAD;
}

/*
 * First every record is surveyed, in any order, to learn what was there from the start: a circular
 * log may say so only at its end. Then each is followed, in time order.
 */
pk_error *machine_survey(struct machine *machine, const struct etl_layout *layout,
                         const struct record *record);
void machine_end_survey(struct machine *machine);
pk_error *machine_follow(struct machine *machine, const struct etl_layout *layout,
                         const struct record *record);

/* "" if it is not known. */
const char *machine_process_name(const struct machine *machine, uint32_t pid);
/* Sets the event's pid and names from its tid. */
void machine_name_thread(const struct machine *machine, struct event *event);

/* From the start of the process that has the id at a raw time, to that of the next one. */
struct period machine_process_life(const struct machine *machine, uint32_t pid, int64_t time);

/* Either may be NULL. */
struct address_space {
    const struct process *process;
    const struct process *kernel;
};

struct address_space machine_address_space(const struct machine *machine, uint32_t pid);
/* NULL if no image is there. It is valid until the machine follows another record. */
struct mapping *address_space_find(struct address_space space, uint64_t address);

static inline const char *windows_file_name(const char *path)
{
    const char *separator = strrchr(path, '\\');
    return separator ? separator + 1 : path;
}
