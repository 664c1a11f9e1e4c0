/* Looks up and keeps descriptors' names. Where memory runs out, one only goes without a name. */
#include "sources/syscalls/probe/lookups.h"

#include "base/timestamp.h"
#include "sources/syscalls/probe/tracee.h"

#include <fcntl.h>

enum {
    MOST_DESCRIPTORS = 1 << 20
};

void lookup_release(struct lookup **lookup)
{
    if (*lookup && !--(*lookup)->references)
        free(*lookup);
    *lookup = NULL;
}

void descriptor_table_deinit(struct descriptor_table *table)
{
    for (size_t i = 0; i < table->slots.count; i++) {
        /* Nothing would tell any more of its descriptor being closed. */
        descriptor_change(&table->slots.items[i], 0);
        free(table->slots.items[i].name);
    }
    ARRAY_DEINIT(&table->slots);
}

struct descriptor *descriptor_find(struct descriptor_table *table, int fd)
{
    if (fd != AT_FDCWD && (fd < 0 || fd >= MOST_DESCRIPTORS))
        return NULL;
    size_t index = fd == AT_FDCWD ? 0 : (size_t)fd + 1;
    while (table->slots.count <= index) {
        if (!ARRAY_PUSH(&table->slots, (struct descriptor){0}))
            return NULL;
    }
    return &table->slots.items[index];
}

void descriptor_change(struct descriptor *descriptor, int64_t time)
{
    if (!descriptor)
        return;
    if (descriptor->lookup && time <= descriptor->lookup->read_at)
        descriptor->lookup->is_stale = true;
    lookup_release(&descriptor->lookup);
    descriptor->changed_at = time;
}

void descriptors_change(struct descriptor_table *table, unsigned first, unsigned last, int64_t time)
{
    for (size_t fd = first; fd <= last && fd + 1 < table->slots.count; fd++)
        descriptor_change(&table->slots.items[fd + 1], time);
}

static struct lookup *read_name(uint32_t pid, uint32_t tid, int fd)
{
    struct pk_text name;
    if (!name_descriptor_of(pid, tid, fd, &name))
        name.length = 0;
    struct lookup *lookup = malloc(sizeof *lookup + name.length + 1);
    if (lookup) {
        *lookup = (struct lookup){.references = 1, .read_at = clock_now(CLOCK_BOOTTIME)};
        *(char *)mempcpy(lookup->name, name.bytes, name.length) = 0;
    }
    return lookup;
}

struct lookup *descriptor_look_up(struct descriptor_table *table, uint32_t pid, uint32_t tid,
                                  int fd, int64_t start)
{
    struct descriptor *descriptor = descriptor_find(table, fd);
    if (!descriptor || descriptor->changed_at > start)
        return NULL;
    if (descriptor->lookup || (descriptor->lookup = read_name(pid, tid, fd)))
        descriptor->lookup->references++;
    return descriptor->lookup;
}

void descriptor_set_name(struct descriptor *descriptor, const char *name, int64_t time)
{
    if (!descriptor)
        return;
    free(descriptor->name);
    descriptor->name = name && *name ? strdup(name) : NULL;
    descriptor->named_at = time;
}

void descriptors_forget(struct descriptor_table *table, unsigned first, unsigned last, int64_t time)
{
    for (size_t fd = first; fd <= last && fd + 1 < table->slots.count; fd++) {
        if (table->slots.items[fd + 1].named_at <= time)
            descriptor_set_name(&table->slots.items[fd + 1], NULL, 0);
    }
}

void descriptors_inherit(struct descriptor_table *child, const struct descriptor_table *parent)
{
    for (size_t i = 0; i < parent->slots.count; i++) {
        const char *name = parent->slots.items[i].name;
        if (name)
            descriptor_set_name(descriptor_find(child, i ? (int)i - 1 : AT_FDCWD), name, 0);
    }
}
