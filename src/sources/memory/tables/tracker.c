/* One function for each kind of event. */
#include "sources/memory/tables/tracker.h"

#include "base/text.h"
#include "sources/memory/tables/callers.h"

enum {
    /* A fork that fails leaves its copy behind, so the oldest go beyond this. */
    MOST_FORKS = 256
};

const char *const memory_part_names[MEMORY_PARTS] = {"heap", "mapped", "files", "stacks", "other"};

const char memory_own_path[] = "[pikes]";

struct forked_mappings {
    uint32_t parent;
    uint32_t number;
    struct mapping_set mappings;
};

/* A stack ends in one system call, so it says the same each time. */
struct map_caller {
    const struct stack *requester; /* NULL until the stack is met */
    bool is_malloc;
};

struct step {
    struct memory_tracker *tracker;
    struct address_space *space;
    const struct event *event;
    struct row_sink *sink;
};

static void space_clear(const struct memory_tracker *tracker, struct address_space *space)
{
    if (space->data)
        tracker->observer.destroy_data(space->data);
    mapping_set_deinit(&space->mappings);
    ARRAY_DEINIT(&space->unseen);
    pair_map_deinit(&space->unseen_places);
    /* The recorder knows nothing of an exec, and goes on telling what has changed. */
    *space = (struct address_space){.pid = space->pid, .regions = space->regions};
}

void memory_tracker_deinit(struct memory_tracker *tracker)
{
    for (size_t i = 0; i < tracker->spaces.count; i++) {
        space_clear(tracker, tracker->spaces.items[i]);
        region_list_deinit(&tracker->spaces.items[i]->regions);
        free(tracker->spaces.items[i]);
    }
    for (size_t i = 0; i < tracker->forks.count; i++)
        mapping_set_deinit(&tracker->forks.items[i].mappings);
    ARRAY_DEINIT(&tracker->spaces);
    ARRAY_DEINIT(&tracker->forks);
    ARRAY_DEINIT(&tracker->callers);
    map_deinit(&tracker->by_pid);
}

bool is_memory_event(const struct event_type *type)
{
    return type->descriptor.id < PK_MEMORY_EVENTS &&
           strcmp(type->provider_name, PK_MEMORY_PROVIDER) == 0;
}

pk_error *memory_payload_text(const struct event *event, size_t offset, struct row_sink *sink,
                              const char **out)
{
    const char *text = (const char *)event->payload.data + offset;
    size_t length = strnlen(text, event->payload.size - offset);
    *out = NULL;
    TRY_ALLOC(!length || (*out = row_text(sink, bytes_of(text, length))));
    return NULL;
}

static pk_error *end_program(struct memory_tracker *tracker, struct address_space *space,
                             int64_t time)
{
    const struct memory_observer *observer = &tracker->observer;
    pk_error *error = observer->ended ? observer->ended(observer->context, space, time) : NULL;
    space_clear(tracker, space);
    return error;
}

pk_error *memory_tracker_finish(struct memory_tracker *tracker, int64_t time)
{
    for (size_t i = 0; i < tracker->spaces.count; i++)
        TRY(end_program(tracker, tracker->spaces.items[i], time));
    return NULL;
}

static enum memory_part part_of_kind(enum pk_memory_kind kind, const char *path)
{
    static const enum memory_part parts[PK_MEMORY_KINDS] = {
        [PK_MEMORY_GONE] = PART_OTHER,    [PK_MEMORY_ANONYMOUS] = PART_MAPPED,
        [PK_MEMORY_SHARED] = PART_MAPPED, [PK_MEMORY_HEAP] = PART_HEAP,
        [PK_MEMORY_STACK] = PART_STACKS,  [PK_MEMORY_FILE] = PART_FILES,
        [PK_MEMORY_STATIC] = PART_OTHER,  [PK_MEMORY_OTHER] = PART_OTHER,
        [PK_MEMORY_OWN] = PART_OTHER};
    bool is_only_memory = starts_with(path, "/memfd:") || starts_with(path, "/dev/zero") ||
                          starts_with(path, "/dev/shm/");
    return kind == PK_MEMORY_FILE && is_only_memory ? PART_MAPPED : parts[kind];
}

/* The kernel joins a library's zeroed variables with whatever is mapped above them. */
static struct mapping describe_region(const struct address_space *space,
                                      const struct region *region)
{
    if (region->kind == PK_MEMORY_STATIC && !space->is_followed &&
        strstr(region->path ?: "", ".so"))
        return (struct mapping){.part = PART_MAPPED};
    /* It only has the shape of a thread's stack, which a call would have been seen to map. */
    if (region->kind == PK_MEMORY_STACK && space->is_followed && !region->path)
        return (struct mapping){.part = PART_MAPPED};
    if (region->kind == PK_MEMORY_OWN || is_own_library(region->path))
        return (struct mapping){.part = PART_OTHER, .path = memory_own_path};
    if (region->kind == PK_MEMORY_OTHER)
        return (struct mapping){.part = PART_OTHER};
    return (struct mapping){.part = part_of_kind(region->kind, region->path), .path = region->path};
}

bool space_describe(const struct address_space *space, uint64_t address, enum memory_part *part,
                    const char **path)
{
    const struct mapping *found = mapping_set_find(&space->mappings, address);
    const struct region *regions = space->regions.all.items;
    size_t at = region_list_search(&space->regions, address);
    if (!found && (at == space->regions.all.count || regions[at].range.start > address))
        return false;
    struct mapping mapping = found ? *found : describe_region(space, &regions[at]);
    *part = mapping.part;
    *path = mapping.path;
    return true;
}

bool space_list_heap(const struct address_space *space, range_set *out)
{
    bool has_room = ranges_add_all(out, &space->mappings.by_part[PART_HEAP]);
    for (size_t i = 0; i < space->regions.all.count; i++) {
        const struct region *region = &space->regions.all.items[i];
        has_room &= region->kind != PK_MEMORY_HEAP || region->claimed == region->resident ||
                    ranges_add(out, region->range);
    }
    return has_room;
}

static struct mapping_set take_fork(struct memory_tracker *tracker, size_t index)
{
    struct forked_mappings *fork = &tracker->forks.items[index];
    struct mapping_set mappings = fork->mappings;
    memmove(fork, fork + 1, (--tracker->forks.count - index) * sizeof *fork);
    return mappings;
}

static pk_error *on_fork(const struct step *step)
{
    struct memory_tracker *tracker = step->tracker;
    struct forked_mappings fork = {.parent = step->space->pid};
    if (!MEMORY_PAYLOAD(step->event, &fork.number))
        return NULL;
    if (tracker->forks.count == MOST_FORKS) {
        struct mapping_set oldest = take_fork(tracker, 0);
        mapping_set_deinit(&oldest);
    }
    TRY_ALLOC(ARRAY_PUSH(&tracker->forks, fork));
    for (size_t i = 0; i < step->space->mappings.all.count; i++) {
        struct mapping copy = *step->space->mappings.all.items[i];
        copy.time = step->event->time;
        copy.is_inherited = true;
        TRY(mapping_set_add(&tracker->forks.items[tracker->forks.count - 1].mappings, &copy));
    }
    return NULL;
}

static pk_error *on_start(const struct step *step)
{
    struct memory_tracker *tracker = step->tracker;
    struct address_space *space = step->space;
    struct pk_memory_start start;
    if (!MEMORY_PAYLOAD(step->event, &start))
        return NULL;
    /* A program may be measured while it is being loaded, and joining it may take several tries. */
    bool is_next_try = start.is_joined && !start.parent && !space->is_in_exec;
    if (space->has_started && !is_next_try)
        TRY(end_program(tracker, space, step->event->time));
    space->has_started = space->has_changed = true;
    space->is_followed = !start.is_joined;
    space->has_exited = false;
    for (size_t i = tracker->forks.count; start.parent && i--;) {
        const struct forked_mappings *fork = &tracker->forks.items[i];
        if (fork->parent == start.parent && fork->number == start.fork) {
            mapping_set_deinit(&space->mappings);
            space->mappings = take_fork(tracker, i);
            break;
        }
    }
    return NULL;
}

static pk_error *on_exec(const struct step *step)
{
    uint8_t has_failed;
    if (MEMORY_PAYLOAD(step->event, &has_failed))
        step->space->is_in_exec = !has_failed;
    return NULL;
}

static pk_error *on_end(const struct step *step)
{
    TRY(end_program(step->tracker, step->space, step->event->time));
    region_list_deinit(&step->space->regions);
    step->space->has_exited = true;
    return NULL;
}

static pk_error *tell_unmapped(void *context, const struct mapping *piece)
{
    const struct step *step = context;
    const struct memory_observer *observer = &step->tracker->observer;
    return observer->unmapped
               ? observer->unmapped(observer->context, step->space, piece, step->event->time)
               : NULL;
}

static pk_error *unmap(const struct step *step, struct range range, int64_t made_by)
{
    step->space->has_changed = true;
    return mapping_set_remove(&step->space->mappings, range, made_by, tell_unmapped, (void *)step);
}

static pk_error *find_caller(const struct step *step, bool moves_break, struct map_caller *out)
{
    const struct stack *stack = step->event->stack;
    *out = (struct map_caller){.is_malloc = moves_break};
    if (!stack)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&step->tracker->callers, (size_t)stack->id + 1));
    struct map_caller *known = &step->tracker->callers.items[stack->id];
    if (!known->requester)
        *known =
            (struct map_caller){stack_of_requester(stack), stack_is_in_malloc(stack, moves_break)};
    *out = *known;
    return NULL;
}

static pk_error *map(const struct step *step, struct range range, enum memory_part part,
                     const char *path)
{
    union cell row[ROW_OWN];
    struct map_caller caller;
    TRY(find_caller(step, false, &caller));
    TRY(row_from_event(step->sink, step->event, row));
    TRY(unmap(step, range, INT64_MAX));
    struct mapping mapping = {.range = range,
                              .time = step->event->time,
                              .tid = step->event->tid,
                              .cpu = step->event->cpu,
                              .thread = row[ROW_THREAD].text,
                              .stack = caller.requester,
                              .path = path,
                              .part = part};
    return range.start < range.end ? mapping_set_add(&step->space->mappings, &mapping) : NULL;
}

static pk_error *on_map(const struct step *step)
{
    struct pk_memory_map fields;
    const char *path;
    if (!MEMORY_PAYLOAD(step->event, &fields) || fields.kind >= PK_MEMORY_KINDS)
        return NULL;
    TRY(memory_payload_text(step->event, sizeof fields, step->sink, &path));
    enum memory_part part = part_of_kind(fields.kind, path);
    struct map_caller caller;
    TRY(find_caller(step, fields.kind == PK_MEMORY_HEAP, &caller));
    if (fields.kind == PK_MEMORY_ANONYMOUS || fields.kind == PK_MEMORY_HEAP)
        part = caller.is_malloc ? PART_HEAP : PART_MAPPED;
    return map(step, range_of(fields.address, fields.size), part, path);
}

static pk_error *on_unmap(const struct step *step)
{
    struct pk_memory_unmap fields;
    return MEMORY_PAYLOAD(step->event, &fields)
               ? unmap(step, range_of(fields.address, fields.size), INT64_MAX)
               : NULL;
}

static pk_error *on_remap(const struct step *step)
{
    struct pk_memory_remap fields;
    if (!MEMORY_PAYLOAD(step->event, &fields))
        return NULL;
    enum memory_part part = PART_MAPPED;
    const char *path = NULL;
    space_describe(step->space, fields.old_address, &part, &path);
    int64_t start;
    if (!__builtin_sub_overflow(step->event->time, fields.duration_ns, &start))
        TRY(unmap(step, range_of(fields.old_address, fields.old_size), start));
    return map(step, range_of(fields.address, fields.size), part, path);
}

static pk_error *on_region(const struct step *step)
{
    struct pk_memory_region fields;
    const char *path;
    if (!MEMORY_PAYLOAD(step->event, &fields))
        return NULL;
    TRY(memory_payload_text(step->event, sizeof fields, step->sink, &path));
    step->space->has_changed = true;
    return region_list_set(&step->space->regions, &fields, path);
}

static pk_error *on_pages(const struct step *step)
{
    struct pk_memory_pages fields;
    return MEMORY_PAYLOAD(step->event, &fields)
               ? region_list_add_pages(&step->space->regions, &fields)
               : NULL;
}

/* Returns the resident bytes. */
static uint64_t claim(struct region_list *regions, struct range range)
{
    uint64_t sum = 0;
    for (size_t i = region_list_search(regions, range.start);
         i < regions->all.count && regions->all.items[i].range.start < range.end; i++) {
        struct region *region = &regions->all.items[i];
        uint64_t resident = region_resident(region, range);
        sum += resident;
        region->claimed += resident;
        region->claimed_size +=
            MIN(region->range.end, range.end) - MAX(region->range.start, range.start);
    }
    return sum;
}

static pk_error *add_unseen(const struct step *step, const struct region *region)
{
    struct address_space *space = step->space;
    struct mapping found = describe_region(space, region);
    uint64_t place = pair_map_get(&space->unseen_places, (uintptr_t)found.path, found.part);
    if (!place) {
        found.time = step->event->time;
        found.tid = space->pid;
        found.thread = space->name;
        TRY_ALLOC(ARRAY_PUSH(&space->unseen, (struct unseen_memory){.mapping = found}) &&
                  pair_map_put(&space->unseen_places, (uintptr_t)found.path, found.part,
                               place = space->unseen.count));
    }
    struct unseen_memory *unseen = &space->unseen.items[place - 1];
    if (!unseen->resident)
        unseen->mapping.range = (struct range){region->range.start, region->range.start};
    unseen->mapping.range.end += region->range.end - region->range.start - region->claimed_size;
    unseen->resident += region->resident - region->claimed;
    space->parts[found.part] += region->resident - region->claimed;
    return NULL;
}

static pk_error *share_out(const struct step *step)
{
    struct address_space *space = step->space;
    struct region *regions = space->regions.all.items;
    memset(space->parts, 0, sizeof space->parts);
    for (size_t i = 0; i < space->regions.all.count; i++)
        regions[i].claimed = regions[i].claimed_size = 0;
    for (size_t i = 0; i < space->unseen.count; i++)
        space->unseen.items[i].resident = 0;
    for (size_t part = 0; part < MEMORY_PARTS; part++) {
        const range_set *ranges = &space->mappings.by_part[part];
        for (size_t i = 0; i < ranges->count; i++)
            space->parts[part] += claim(&space->regions, ranges->items[i]);
    }
    for (size_t i = 0; i < space->regions.all.count; i++)
        TRY(regions[i].claimed < regions[i].resident ? add_unseen(step, &regions[i]) : NULL);
    space->has_changed = false;
    return NULL;
}

static pk_error *on_measurement(const struct step *step)
{
    struct address_space *space = step->space;
    struct pk_memory_measurement measurement;
    if (!MEMORY_PAYLOAD(step->event, &measurement))
        return NULL;
    TRY_ALLOC(space->name = row_text(step->sink, bytes_of_string(step->event->process_name)));
    TRY(space->has_changed || !space->measured_at ? share_out(step) : NULL);
    measurement.rss = range_of(0, measurement.rss).end;
    space->parts[PART_OTHER] = measurement.rss;
    for (size_t part = 0; part < PART_OTHER; part++)
        space->parts[PART_OTHER] -= MIN(space->parts[part], space->parts[PART_OTHER]);
    space->measurement = measurement;
    space->measured_at = step->event->time;
    space->is_at_peak = measurement.rss >= space->highest;
    for (size_t i = 0; space->is_at_peak && i < space->unseen.count; i++)
        space->unseen.items[i].at_peak = space->unseen.items[i].resident;
    space->highest = MAX(space->highest, measurement.rss);
    const struct memory_observer *observer = &step->tracker->observer;
    return observer->measured ? observer->measured(observer->context, space) : NULL;
}

pk_error *memory_tracker_space(struct memory_tracker *tracker, const struct event *event,
                               struct row_sink *sink, struct address_space **out)
{
    struct address_space *space = map_get(&tracker->by_pid, MAP_KEY(event->pid));
    if (!space) {
        TRY_ALLOC(ARRAY_RESERVE(&tracker->spaces, tracker->spaces.count + 1));
        TRY_ALLOC(space = calloc(1, sizeof *space));
        tracker->spaces.items[tracker->spaces.count++] = space;
        space->pid = event->pid;
        TRY_ALLOC(map_put(&tracker->by_pid, MAP_KEY(event->pid), space));
    }
    TRY_ALLOC(space->name = space->name ?: row_text(sink, bytes_of_string(event->process_name)));
    *out = space;
    return NULL;
}

pk_error *memory_tracker_apply(struct memory_tracker *tracker, const struct event *event,
                               struct row_sink *sink)
{
    static const struct {
        pk_error *(*apply)(const struct step *step);
        bool is_from_outside;
    } kinds[PK_MEMORY_EVENTS] = {
        [PK_MEMORY_START] = {on_start},
        [PK_MEMORY_FORK] = {on_fork},
        [PK_MEMORY_EXEC] = {on_exec},
        [PK_MEMORY_MAP] = {on_map},
        [PK_MEMORY_UNMAP] = {on_unmap},
        [PK_MEMORY_REMAP] = {on_remap},
        [PK_MEMORY_REGION] = {on_region, true},
        [PK_MEMORY_PAGES] = {on_pages, true},
        [PK_MEMORY_MEASUREMENT] = {on_measurement, true},
        [PK_MEMORY_END] = {on_end, true},
    };
    unsigned id = event->type->descriptor.id;
    if (!kinds[id].apply)
        return NULL;
    struct step step = {.tracker = tracker, .event = event, .sink = sink};
    TRY(memory_tracker_space(tracker, event, sink, &step.space));
    struct address_space *space = step.space;
    if (space->has_exited && !kinds[id].is_from_outside && id != PK_MEMORY_START)
        return NULL;
    /* The next program may have no agent to say that it has started. */
    if (space->is_in_exec && kinds[id].is_from_outside &&
        strcmp(space->name, event->process_name) != 0)
        TRY(end_program(tracker, space, event->time));
    space->has_exited = false;
    return kinds[id].apply(&step);
}
