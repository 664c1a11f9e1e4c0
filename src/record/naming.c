/* Opens each module's file as soon as it is known, and gives all its locations to one worker. */
#include "record/naming.h"

#include "base/cleanup.h"
#include "record/naming_worker.h"
#include "symbols/module_file.h"

#include <limits.h>
#include <sched.h>

enum {
    MOST_HELD_DESCRIPTORS = 400 /* files beyond these are opened at their first location */
};

/* What the modules of one build share. */
struct naming_file {
    int fd; /* held so that deleting the file does no harm, until a worker has it; or -1 */
    size_t worker;
    bool is_in_use;
};

/* While the program runs, the workers leave it at least half of the processors. */
static void ration_turns(struct naming *naming)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) ? INT_MAX : CPU_COUNT(&allowed);
    sem_init(&naming->turns, 0, (unsigned)MIN(MAX(count / 2, 1), (int)NAMING_WORKERS));
    naming->has_turns = true;
}

static void let_all_work(struct naming *naming)
{
    for (size_t i = 0; naming->has_turns && i < NAMING_WORKERS; i++)
        sem_post(&naming->turns);
}

void naming_deinit(struct naming *naming)
{
    let_all_work(naming);
    for (size_t i = 0; i < NAMING_WORKERS; i++)
        naming_worker_destroy(TAKE_POINTER(naming->workers[i]));
    for (size_t i = 0; i < naming->files.count; i++) {
        close_descriptor(&naming->files.items[i]->fd);
        naming->files.items[i]->fd = -1;
    }
    ARRAY_DEINIT(&naming->files);
    map_deinit(&naming->files_by_identity);
    arena_deinit(&naming->arena);
}

static pk_error *find_file(struct naming *naming, const struct code_module *module,
                           struct naming_file **out)
{
    AUTO_BUFFER struct buffer key = {0};
    buffer_append_varint(&key, module->kind == MODULE_JIT ? 0 : module->stamp);
    buffer_append_sized(&key, module->build_id);
    buffer_append_string(&key, module->path);
    TRY(buffer_check(&key));
    *out = map_get(&naming->files_by_identity, buffer_bytes(&key));
    if (*out)
        return NULL;
    TRY_ALLOC(*out = ARENA_NEW(&naming->arena, struct naming_file, 1));
    (*out)->fd = -1;
    TRY_ALLOC(map_put(&naming->files_by_identity, buffer_bytes(&key), *out));
    return NULL;
}

static pk_error *open_new_modules(struct naming *naming)
{
    while (naming->files.count < naming->dictionary->modules.count) {
        const struct code_module *module = naming->dictionary->modules.items[naming->files.count];
        struct naming_file *file;
        TRY(find_file(naming, module, &file));
        TRY_ALLOC(ARRAY_PUSH(&naming->files, file));
        if (file->fd < 0 && !file->is_in_use && naming->held_descriptors < MOST_HELD_DESCRIPTORS) {
            file->fd = module_file_open(module, module->pid);
            if (file->fd < 0 && naming->other_files)
                file->fd = module_file_open(module, naming->other_files);
            naming->held_descriptors += file->fd >= 0;
        }
    }
    return NULL;
}

/* Files take turns. The kernel's modules stay together, because they share one table. */
static size_t choose_worker(struct naming *naming, const struct code_module *module)
{
    return module->kind == MODULE_KERNEL ? 0 : ++naming->files_in_use % NAMING_WORKERS;
}

static pk_error *send_location(struct naming *naming, uint32_t number)
{
    const struct dictionary_location *location = &naming->dictionary->locations.items[number - 1];
    if (!location->module || !location->address)
        return NULL;
    const struct code_module *module = naming->dictionary->modules.items[location->module - 1];
    struct naming_file *file = naming->files.items[location->module - 1];
    if (!file->is_in_use)
        file->worker = choose_worker(naming, module);
    file->is_in_use = true;
    struct naming_worker **worker = &naming->workers[file->worker];
    if (!naming->has_turns)
        ration_turns(naming);
    if (!*worker)
        TRY(naming_worker_create(&naming->options, &naming->turns, worker));
    naming->held_descriptors -= file->fd >= 0;
    uint64_t address = location->address - !!(location->flags & FRAME_RETURN);
    return naming_worker_add(
        *worker, (struct naming_job){module, address, number, take_descriptor(&file->fd)});
}

static pk_error *send_new_locations(struct naming *naming)
{
    TRY(open_new_modules(naming));
    while (naming->locations_sent < naming->dictionary->locations.count)
        TRY(send_location(naming, (uint32_t)++naming->locations_sent));
    return NULL;
}

pk_error *naming_work(struct naming *naming)
{
    TRY(send_new_locations(naming));
    for (size_t i = 0; i < NAMING_WORKERS; i++) {
        if (naming->workers[i])
            TRY(naming_worker_exchange(naming->workers[i], naming->dictionary));
    }
    return NULL;
}

pk_error *naming_finish(struct naming *naming)
{
    TRY(send_new_locations(naming));
    let_all_work(naming);
    for (size_t i = 0; i < NAMING_WORKERS; i++) {
        if (naming->workers[i])
            TRY(naming_worker_close(naming->workers[i]));
    }
    for (size_t i = 0; i < NAMING_WORKERS; i++) {
        if (naming->workers[i])
            TRY(naming_worker_join(naming->workers[i], naming->dictionary));
    }
    return NULL;
}
