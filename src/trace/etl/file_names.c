/* A key is used again for another file, and most are named only at the end of the trace. */
#include "trace/etl/file_names.h"

#include <strings.h>

enum {
    MOST_BYTES = 256 << 20, /* past it, further files have no names */
    MOST_VOLUMES = 1024,
    PATH_OVERHEAD = 128,
    PROVIDER_DELETE = 11,
    OPCODE_DELETE = 35,
    OPCODE_RUNDOWN = 36,
};

/* In place of the timeline's pid. A key stands for a file, and an object for one opening of it. */
enum {
    KEYS,
    OBJECTS
};

struct path {
    const char *recorded;
    const char *shown; /* NULL until it is wanted */
};

void file_names_deinit(struct file_names *names)
{
    ARRAY_DEINIT(&names->buffers);
    timeline_deinit(&names->timeline);
    ARRAY_DEINIT(&names->volumes);
    map_deinit(&names->paths);
    decoded_deinit(&names->decoded);
    buffer_deinit(&names->text);
    arena_deinit(&names->arena);
}

static pk_error *read_path(struct file_names *names, const struct etl_layout *layout,
                           enum part part, const struct record *record, struct path **out)
{
    TRY(layout_text(layout, part, record->payload, &names->decoded, &names->text));
    struct bytes text = buffer_bytes(&names->text);
    if ((*out = map_get(&names->paths, text)))
        return NULL;
    TRY_ALLOC(*out = ARENA_NEW(&names->arena, struct path, 1));
    TRY_ALLOC((*out)->recorded = arena_strdup(&names->arena, buffer_string(&names->text)));
    TRY_ALLOC(map_put(&names->paths, text, *out));
    names->memory += 3 * text.size + PATH_OVERHEAD;
    return NULL;
}

static pk_error *add(void *context, const struct etl_layout *layout, const struct record *record,
                     const struct buffer_entry *buffer)
{
    (void)buffer;
    struct file_names *names = context;
    struct path *path, *drive;
    if (!role_names_file(layout->role) || names->memory > MOST_BYTES)
        return NULL;
    TRY(read_path(names, layout, PART_NAME, record, &path));
    if (layout->role == ROLE_VOLUME) {
        TRY(read_path(names, layout, PART_DRIVE, record, &drive));
        TRY_ALLOC(names->volumes.count == MOST_VOLUMES ||
                  ARRAY_PUSH(&names->volumes, (struct volume){path->recorded, drive->recorded}));
        return NULL;
    }
    unsigned id = record->identity.descriptor.id;
    bool is_deleted = id == (class_is_provider(layout->class) ? PROVIDER_DELETE : OPCODE_DELETE);
    enum part part = layout->parts[PART_KEY].field ? PART_KEY : PART_FILE;
    struct sighting sighting = {.start = layout_number(layout, part, record->payload, 0),
                                .time = record->header.raw_time,
                                .value = (uintptr_t)path,
                                .pid = layout->role == ROLE_FILE_OPEN ? OBJECTS : KEYS,
                                .size = 1,
                                .kind = is_deleted             ? SIGHTING_UNLOAD
                                        : id == OPCODE_RUNDOWN ? SIGHTING_RUNDOWN
                                                               : SIGHTING_LOAD};
    names->memory += sizeof sighting;
    TRY_ALLOC(ARRAY_PUSH(&names->timeline.sightings, sighting));
    return NULL;
}

static pk_error *add_drive(struct file_names *names, struct path *path)
{
    struct volume best = {"", ""};
    for (size_t i = 0; i < names->volumes.count; i++) {
        const struct volume *volume = &names->volumes.items[i];
        size_t length = strlen(volume->device);
        if (length > strlen(best.device) &&
            strncasecmp(path->recorded, volume->device, length) == 0)
            best = *volume;
    }
    TRY_ALLOC(path->shown = arena_printf(&names->arena, "%s%s", best.drive,
                                         path->recorded + strlen(best.device)));
    return NULL;
}

static struct path *path_at(const struct file_names *names, uint32_t space, uint64_t number,
                            int64_t time)
{
    struct period always = {INT64_MIN, INT64_MAX};
    const struct sighting *found =
        number ? timeline_find(&names->timeline, space, number, time, &always) : NULL;
    return found ? (struct path *)found->value : NULL; /* NOLINT(*-int-to-ptr) */
}

pk_error *file_names_find(struct file_names *names, struct etl_file *file, struct layouts *layouts,
                          const struct etl_layout *layout, const struct record *record,
                          const char **out)
{
    if (UNLIKELY(!names->is_read)) {
        names->is_read = true;
        TRY(layouts_reread(layouts, file, &names->buffers, add, names));
        TRY_ALLOC(timeline_index(&names->timeline));
    }
    /* What the events of disks and page faults call an object is a key. */
    uint64_t object = layout_number(layout, PART_FILE, record->payload, 0);
    uint64_t key = layout_number(layout, PART_KEY, record->payload, object);
    int64_t time = record->header.raw_time;
    struct path *path = path_at(names, KEYS, key, time) ?: path_at(names, OBJECTS, object, time);
    TRY(path && !path->shown ? add_drive(names, path) : NULL);
    *out = path ? path->shown : "";
    return NULL;
}
