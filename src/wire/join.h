/* What the tool and the library that it loads into a running process tell each other. */
#pragma once

#include "wire/sandbox.h"

/* The library's `struct pk_join_state`. The number is the layout's. */
#define PK_JOIN_SYMBOL "pikes_join_1"

enum {
    PK_JOIN_PATCHES = 8192,
    PK_JOIN_PATCH_SIZE = 23,
};

/* A change to code. It is in place exactly when the code equals `bytes`. */
struct pk_join_patch {
    uint64_t address;
    uint8_t size;
    uint8_t bytes[PK_JOIN_PATCH_SIZE];
    uint8_t original[PK_JOIN_PATCH_SIZE];
};

struct pk_join_request {
    uint64_t serial;     /* of the session */
    int32_t registry_id; /* a System V segment, in which that is the only session */
    uint32_t session;    /* its index there */
    char
        process_log[32]; /* the value of PK_PROCESS_LOG_VARIABLE. The log has all other settings. */
    bool takes_children;
    bool has_filter;
    struct pk_call_set forbidden;
    struct pk_call_set fatal;
};

enum pk_join_phase {
    PK_JOIN_LEFT,
    PK_JOIN_STARTING, /* the agents have started, or are starting, and no patch is in place */
    PK_JOIN_JOINED,   /* the tool sets this before it writes the first patch */
    PK_JOIN_LEAVING,
};

enum pk_join_answer {
    PK_JOIN_ACCEPTED,
    PK_JOIN_TAKEN, /* by another session */
    PK_JOIN_NO_SEGMENT,
    PK_JOIN_NO_MEMORY,
};

struct pk_join_state {
    /* Starts the agents, which list their patches. It needs the loader's lock. */
    enum pk_join_answer (*start)(const struct pk_join_request *request);
    /* Follows `start`, and leaves if the tool has not gone on to PK_JOIN_JOINED. */
    void (*settle)(const struct pk_join_request *request);
    /* Stops the agents, and takes out the patches that the tool has not. */
    void (*leave)(void);

    uint32_t phase;
    uint32_t patch_count;
    struct pk_join_patch *patches; /* they stay listed until the next start */
    uint64_t serial;               /* 0 once it has left */
    const uint32_t *recorder;      /* that of the session's entry */
    int64_t
        copy; /* a child that pikes has made it fork, and that is yet to be collected; or <= 0 */
};
