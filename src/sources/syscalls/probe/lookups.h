/*
 * Names other processes' descriptors through /proc, some time after the call that used them. By
 * then the number may stand for another file. So a name is good only if no call that ends or
 * replaces the descriptor is seen from before it was read.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "sources/syscalls/wire/describe.h"

/* Times are on CLOCK_BOOTTIME. */
struct lookup {
    unsigned references;
    int64_t read_at; /* `is_stale` is final once all calls until then have been seen */
    bool is_stale;
    char name[]; /* "" if there was none */
};

void lookup_release(struct lookup **lookup);

/* What is known of one descriptor, or of the current folder. */
struct descriptor {
    /* These two follow calls as soon as they are seen. */
    struct lookup *lookup;
    int64_t changed_at;
    /* These follow calls as they are described, which is later. */
    char *name;
    int64_t named_at;
};

struct descriptor_table {
    ARRAY(struct descriptor) slots; /* the current folder, and then by number */
};

void descriptor_table_deinit(struct descriptor_table *table);
/* `fd` may be AT_FDCWD. NULL if it is out of range, or if memory ran out. */
struct descriptor *descriptor_find(struct descriptor_table *table, int fd);

/* A call at `time` closes or replaces the descriptors from `first` to `last`. */
void descriptors_change(struct descriptor_table *table, unsigned first, unsigned last,
                        int64_t time);
void descriptor_change(struct descriptor *descriptor, int64_t time);
/* A reference, for a call that began at `start`; NULL if the descriptor has changed since. */
struct lookup *descriptor_look_up(struct descriptor_table *table, uint32_t pid, uint32_t tid,
                                  int fd, int64_t start);

/* `name` may be NULL. */
void descriptor_set_name(struct descriptor *descriptor, const char *name, int64_t time);
/* Forgets the names that those from `first` to `last` had at `time`. */
void descriptors_forget(struct descriptor_table *table, unsigned first, unsigned last,
                        int64_t time);
/* Gives a forked child the names of its parent. */
void descriptors_inherit(struct descriptor_table *child, const struct descriptor_table *parent);
