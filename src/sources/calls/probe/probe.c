/* Tells the agent what to hook. Reading the files may take seconds, so a thread does that. */
#include "sources/calls/probe/probe.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/thread.h"
#include "record/outcome.h"
#include "record/preload.h"
#include "record/recorder.h"
#include "record/segment.h"
#include "sources/calls/events.h"
#include "sources/calls/probe/functions.h"
#include "sources/calls/probe/usdt.h"
#include "trace/perf/walk.h"
#include "wire/maps.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/uio.h>

struct shortfall_note {
    const char *path;
    const char *reason;
};

/* While the thread runs, only it uses what follows `should_stop`. */
struct calls_probe {
    struct probe probe;
    const struct probe_target *target;
    struct pk_calls_shared *shared;
    pthread_t thread;
    bool has_thread;
    bool should_stop;

    struct call_wishes wishes;
    struct symbolizer *symbolizer;
    uint32_t point_count;
    ARRAY(struct shortfall_note) notes;
    pk_error *error;
};

void call_wishes_deinit(struct call_wishes *wishes)
{
    ARRAY_DEINIT(&wishes->functions);
    ARRAY_DEINIT(&wishes->providers);
    ARRAY_DEINIT(&wishes->probes);
    arena_deinit(&wishes->arena);
}

static pk_error *keep_shortfalls(struct calls_probe *calls, struct point_search *search)
{
    static const char *const clauses[SHORTFALLS] = {
        [SHORTFALL_INLINED] = "inlined everywhere, so not timed",
        [SHORTFALL_PARTLY_INLINED] = "inlined in some callers, whose calls are not timed",
        [SHORTFALL_UNSAFE] = "cannot be patched safely",
        [SHORTFALL_CHOSEN_AT_LOAD] = "chosen when the program is loaded (an IFUNC), so not timed",
        [SHORTFALL_NO_DWARF] =
            "names need debug information; build with -g, or ask for arg0 to arg5",
        [SHORTFALL_NO_SUCH_VALUE] = "no such argument",
        [SHORTFALL_UNREADABLE_VALUE] = "not a number or a pointer whose place is known",
        [SHORTFALL_TOO_MANY] = "past the limit of 4,000 functions and probes, so not timed",
    };
    struct arena *arena = &calls->wishes.arena;
    for (size_t i = 0; i < SHORTFALLS; i++) {
        struct name_list *list = &search->shortfalls[i];
        if (!list->count)
            continue;
        char more[48] = "";
        if (list->count > MOST_LISTED_NAMES)
            snprintf(more, sizeof more, " and %zu more", list->count - MOST_LISTED_NAMES);
        struct shortfall_note note = {
            arena_strdup(arena, search->module.path),
            arena_printf(arena, "%s%s: %s", buffer_string(&list->first), more, clauses[i])};
        TRY_ALLOC(note.path && note.reason && ARRAY_PUSH(&calls->notes, note));
    }
    return NULL;
}

/* NULL unless it is the file that the program has loaded. */
static struct elf_file *open_module(const char *path, uint64_t key)
{
    AUTO_ELF_FILE struct elf_file *file = elf_file_open(path);
    uint8_t start[PK_MODULE_KEY_BYTES] = {0};
    bool is_it = file && pread(file->fd, start, sizeof start, 0) > 0 && pk_module_key(start) == key;
    return is_it ? TAKE_POINTER(file) : NULL;
}

/* `path` is the program's name for the file. */
static pk_error *read_module(struct calls_probe *calls, const char *path, const char *way_to_it,
                             uint64_t key, bool *is_read)
{
    struct pk_point_module *entry = pk_point_module_of(calls->shared, key);
    if ((*is_read = entry && entry->key) || !entry)
        return NULL;
    CLEANUP(point_search_deinit)
    struct point_search search = {
        .binary = open_module(way_to_it, key),
        .module = {.name = basename(path), .path = path, .kind = MODULE_ELF},
        .symbols = symbolizer_search(calls->symbolizer),
        .arena = &calls->wishes.arena,
        .room = PK_POINTS - calls->point_count};
    if (!(*is_read = search.binary))
        return NULL;
    search.module.build_id = search.binary->build_id;
    function_bounds_init(&search.bounds, search.binary);
    if (!starts_with(search.module.name, "libpikes")) {
        TRY(functions_search(&search, &calls->wishes.functions));
        TRY(usdt_search(&search, &calls->wishes.providers, &calls->wishes.probes));
    }
    point_search_finish(&search);
    for (size_t i = 0; i < search.points.count; i++)
        memcpy(&calls->shared->points[calls->point_count + i], &search.points.items[i],
               sizeof *search.points.items);
    *entry = (struct pk_point_module){.first = calls->point_count,
                                      .count = (uint32_t)search.points.count};
    calls->point_count += entry->count;
    /* Pairs with the agents' loads. */
    STORE_RELEASE(&entry->key, key);
    return keep_shortfalls(calls, &search);
}

static void *serve(void *argument)
{
    struct calls_probe *calls = argument;
    struct pk_requests *requests = &calls->shared->requests;
    while (!LOAD(&calls->should_stop) && !calls->error) {
        int index = pk_requests_take(requests, NS_PER_SECOND);
        if (index < 0)
            continue;
        struct pk_module_request request = calls->shared->asked[index];
        request.path[sizeof request.path - 1] = 0;
        bool is_read = false;
        calls->error = read_module(calls, request.path, request.path, request.key, &is_read);
        pk_request_answer(&requests->states[index], is_read && !calls->error);
    }
    STORE(&requests->status, PK_REQUESTS_CLOSED);
    return NULL;
}

/* An upgrade may have replaced the file, and then only the executable can still be opened. */
static pk_error *read_mapped_module(struct calls_probe *calls, uint32_t pid,
                                    const struct pk_mapping *mapping)
{
    uint8_t start[PK_MODULE_KEY_BYTES];
    if (process_vm_readv((pid_t)pid, &(struct iovec){start, sizeof start}, 1,
                         &(struct iovec){(void *)mapping->file_start, sizeof start}, 1,
                         0) != sizeof start)
        return NULL;
    char way[PATH_MAX + 32];
    bool is_read;
    snprintf(way, sizeof way, "/proc/%u/root%s", pid, mapping->path);
    TRY(read_module(calls, mapping->path, way, pk_module_key(start), &is_read));
    snprintf(way, sizeof way, "/proc/%u/exe", pid);
    return is_read ? NULL : read_module(calls, mapping->path, way, pk_module_key(start), &is_read);
}

static pk_error *read_modules_of(struct calls_probe *calls, uint32_t pid)
{
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    for (bool is_open = pk_maps_open_process(&mapping, (int)pid);
         is_open && pk_maps_next(&mapping);) {
        if (mapping.protection & PROT_EXEC && mapping.file_start && *mapping.path == '/')
            TRY(read_mapped_module(calls, pid, &mapping));
    }
    return NULL;
}

/* A session may run for days, and `session stop` does not read its trace. */
static void warn_of_unfound(const struct calls_probe *calls, const wish_list *wishes)
{
    for (size_t i = 0; i < wishes->count; i++) {
        const struct wish *wish = &wishes->items[i];
        if (!wish->is_found)
            warning_send(&calls->target->notes, "%s is not in the running code so far%s%s%s",
                         wish->text, wish->nearest ? " (did you mean " : "", wish->nearest ?: "",
                         wish->nearest ? "?)" : "");
    }
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    struct calls_probe *calls = CONTAINER_OF(probe, struct calls_probe, probe);
    if (!target->environment)
        return error_usage("--calls and static probes need a command, or -p PID");
    calls->target = target;
    static const struct preloaded_agent agent = {
        .name = "functions", .source = "calls", .can_join = true};
    TRY(preload_add(target->environment, &agent));
    TRY(segment_share(target->environment, PK_CALLS_VARIABLE, sizeof *calls->shared,
                      (void **)&calls->shared, NULL));
    perf_live_thunks = calls->shared->thunks;
    TRY(symbolizer_create(&recorder->naming.options, &calls->symbolizer));
    for (size_t i = 0; i < target->pid_count; i++)
        TRY(read_modules_of(calls, target->pids[i]));
    if (target->pid_count) {
        warn_of_unfound(calls, &calls->wishes.functions);
        warn_of_unfound(calls, &calls->wishes.providers);
        warn_of_unfound(calls, &calls->wishes.probes);
    }
    STORE(&calls->shared->requests.status, PK_REQUESTS_OPEN);
    TRY(start_quiet_thread(&calls->thread, serve, calls));
    calls->has_thread = true;
    return NULL;
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    (void)recorder;
    pk_requests_beat(&CONTAINER_OF(probe, struct calls_probe, probe)->shared->requests);
    return NULL;
}

static void stop_thread(struct calls_probe *calls)
{
    if (!calls->has_thread)
        return;
    STORE(&calls->should_stop, true);
    pk_futex_ring(&calls->shared->requests.doorbell);
    pthread_join(calls->thread, NULL);
    calls->has_thread = false;
}

static pk_error *note_unfound(const struct calls_probe *calls, struct recorder *recorder,
                              const wish_list *wishes, const char *what)
{
    const char *program = calls->target->command ? calls->target->command[0] : "the program";
    for (const struct wish *wish = wishes->items;
         wishes->count && wish < wishes->items + wishes->count; wish++) {
        if (!wish->is_found)
            TRY(recorder_note_unobserved(recorder, "calls", 0, program, "it has no %s %s%s%s%s",
                                         what, wish->text, wish->nearest ? " (did you mean " : "",
                                         wish->nearest ?: "", wish->nearest ? "?)" : ""));
    }
    return NULL;
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    struct calls_probe *calls = CONTAINER_OF(probe, struct calls_probe, probe);
    stop_thread(calls);
    TRY(TAKE_POINTER(calls->error));
    for (size_t i = 0; i < calls->notes.count; i++)
        TRY(recorder_note_unobserved(recorder, "calls", 0, calls->notes.items[i].path, "%s",
                                     calls->notes.items[i].reason));
    TRY(note_unfound(calls, recorder, &calls->wishes.functions, "symbol for a function"));
    TRY(note_unfound(calls, recorder, &calls->wishes.providers, "static probes of"));
    return note_unfound(calls, recorder, &calls->wishes.probes, "static probe");
}

static void destroy(struct probe *probe)
{
    struct calls_probe *calls = CONTAINER_OF(probe, struct calls_probe, probe);
    stop_thread(calls);
    perf_live_thunks = NULL;
    if (calls->shared)
        shmdt(calls->shared);
    symbolizer_destroy(&calls->symbolizer);
    error_destroy(calls->error);
    ARRAY_DEINIT(&calls->notes);
    call_wishes_deinit(&calls->wishes);
    free(calls);
}

pk_error *calls_probe_create(struct call_wishes *wishes, struct probe **out)
{
#ifndef __x86_64__
    return error_new("--calls and static probes work only on x86-64");
#endif
    struct calls_probe *calls = malloc(sizeof *calls);
    TRY_ALLOC(calls);
    *calls = (struct calls_probe){
        .probe = {.provider = wishes->functions.count ? PK_CALLS_PROVIDER : NULL,
                  .start = start,
                  .work = work,
                  .finish = finish,
                  .destroy = destroy},
        .wishes = *wishes};
    *wishes = (struct call_wishes){0};
    *out = &calls->probe;
    return NULL;
}
