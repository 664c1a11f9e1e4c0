/* The little that agents need of libgobject, which they do not link. */
#pragma once

#include "agent/next.h"
#include "agent/patch/detour.h"

typedef size_t gtype;

enum {
    GTYPE_OBJECT = 20 << 2
};

/* The start of a GObject, which is part of GLib's ABI. */
struct gobject {
    const gtype *class;
    int32_t count;
};

struct gtype_query {
    gtype type;
    const char *name;
    unsigned class_size;
    unsigned instance_size;
};

struct gobject_library {
    gtype (*fundamental)(gtype type);
    const char *(*name)(gtype type);
    int (*is_a)(gtype type, gtype ancestor);
    void (*query)(gtype type, struct gtype_query *out);
};

extern struct gobject_library pk_gobject __attribute__((visibility("hidden")));

/* For an agent's `module_loaded`: installs the detours if it is libgobject and `start` agrees. */
void pk_gobject_notice(const struct link_map *module, bool (*start)(void),
                       const struct pk_detour *detours, size_t count);
/* For its `load`: the same for a libgobject that was loaded without such notice. */
void pk_gobject_look(bool (*start)(void), const struct pk_detour *detours, size_t count);
