/* Stores the names of a recording's locations in its trace. Threads of its own look them up. */
#pragma once

#include "symbols/symbolizer.h"
#include "trace/pikes/dictionary.h"

#include <semaphore.h>

enum {
    NAMING_WORKERS = 4
};

/* Start it zeroed but for the first two. It costs nothing until the dictionary has a module. */
struct naming {
    struct dictionary *dictionary;
    struct symbolizer_options options; /* the paths must outlive it */
    /* A process in a container, whose agents know it by another pid; or 0. */
    uint32_t other_files;

    ARRAY(struct naming_file *) files; /* by module, at its number less 1 */
    struct map files_by_identity;
    struct arena arena;
    size_t files_in_use;
    size_t held_descriptors;
    size_t locations_sent;
    sem_t turns; /* how many workers may run; set up with the first */
    bool has_turns;
    struct naming_worker *workers[NAMING_WORKERS];
};

void naming_deinit(struct naming *naming);

/* Hands out the new locations, and stores the names that are ready. It waits for nothing. */
pk_error *naming_work(struct naming *naming);
/* Waits for the rest. Only naming_deinit may follow. */
pk_error *naming_finish(struct naming *naming);
