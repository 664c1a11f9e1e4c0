/* Variables that a recorded command gets and the tool itself does not. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

/* Each has the agents of those before it too. */
enum preloaded_library {
    LIBRARY_BASIC,
    LIBRARY_HEAP, /* with the allocator's hooks */
    LIBRARY_VERIFIER,
};

/* What the recorder needs to know of an agent. A probe defines it, and gives it to preload_add. */
struct preloaded_agent {
    const char *name;   /* that of its PK_AGENT */
    const char *source; /* which has missed a process that the agent is not in, or NULL */
    enum preloaded_library library;
    bool checks_to_the_end; /* so the recording waits for daemons and for a shutdown */
    bool writes_at_the_end; /* so the recording waits for a shutdown */
    bool has_stand_in;      /* its probe follows the programs that it cannot be put in */
    bool can_join;          /* it has a `leave`, and keeps to the rules for running processes */
    bool has_macros;        /* with which a program needs no preloading */
};

struct agent_list {
    const struct preloaded_agent *items[16];
    size_t count;
};

/* A zeroed one is ready to use. */
struct environment {
    ARRAY(char *) changes; /* "NAME=value", one for each name */
    const char *library;   /* to be preloaded, or NULL; see record/preload.h */
    bool is_for_joining;   /* of running processes, which get it all in another way */
    struct agent_list agents;
    struct arena arena;
};

void environment_deinit(struct environment *environment);
pk_error *environment_set(struct environment *environment, const char *name, const char *value);
/* Changes the calling process's own: for the child of a fork. False if memory ran out. */
bool environment_apply(const struct environment *environment);
