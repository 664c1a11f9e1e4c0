/*
 * Where one user's sessions and programs meet: a file in the runtime directory that all of them
 * map. Each registered provider has a slot there, which holds its gate. A session states its rules
 * and then applies them to the slots, so programs need no thread and there is no daemon.
 *
 * Zeros are a valid empty registry, and nothing in it is ever locked: a process may die anywhere.
 */
#pragma once

#include "wire/atomic.h"

#include <pikes/provider.h>

#include <stdalign.h>

/* The number is the layout's: programs and tools with different layouts do not meet. */
#define PK_REGISTRY_NAME "registry-1"

/* The private sessions that a process is in: their serials in hex, with commas between. */
#define PK_SESSION_VARIABLE "PIKES_SESSION"
/* The System V id of a registry that stands in for the file where that cannot be made. */
#define PK_REGISTRY_VARIABLE "PIKES_REGISTRY"

enum {
    PK_SESSIONS = 64,
    PK_SLOTS = 16384,
    PK_RULES = 64,
    PK_RULE_IDS = 64,
    PK_RULE_PIDS = 8,
    PK_NAME_SIZE = 256,
    PK_PRIVATE_SESSIONS = 4,
    PK_PAGE = 4096,
};

/* What a session wants from the providers that match. Of several that match, the newest counts. */
struct pk_rule {
    uint64_t any_keywords; /* never 0: all bits stand for everything */
    uint64_t all_keywords;
    uint8_t level; /* 255 stands for everything; 0 disables the providers */
    uint8_t ids_excluded;
    uint8_t id_count;  /* 0: every id */
    uint8_t pid_count; /* 0: every process */
    uint32_t revision; /* higher for a newer rule; among equals the last is newest */
    uint32_t captures; /* changes when the provider is asked for its state */
    uint32_t matched;  /* set once it has enabled some provider */
    uint16_t ids[PK_RULE_IDS];
    uint32_t pids[PK_RULE_PIDS];
    struct pikes_guid guid;     /* matches unless it is zeros */
    char pattern[PK_NAME_SIZE]; /* a glob over names, in any letter case; matches unless empty */
    uint8_t stacks;             /* each event is to have one */
    uint8_t unused[47];
};

struct pk_session {
    /* The recorder's tid, or 0. A robust futex: the kernel marks it when the recorder dies. */
    alignas(PK_PAGE) uint32_t recorder;
    uint32_t is_private; /* only for processes that inherited its serial */
    uint64_t owner;
    uint64_t serial; /* random, never 0 */
    int32_t pool_id;
    uint32_t rule_count;
    uint64_t unmapped;    /* events lost because a process could not map the pool */
    uint64_t tree_serial; /* `serial`, if it takes the descendants of the pids in its first rule */
    alignas(512) struct pk_rule rules[PK_RULES];
};

/* Who a slot belongs to. While the slot is ready, only a recorder adds to its sessions. */
struct pk_identity {
    uint64_t image; /* differs before and after an exec */
    uint64_t private_sessions[PK_PRIVATE_SESSIONS];
    struct pikes_guid guid;
    uint32_t has_callback;
    char name[PK_NAME_SIZE];
};

struct pk_slot {
    alignas(512) uint64_t gate[PIKES_GATE_LEVELS]; /* first: a provider points here */
    /* New after each change to the members around it, and never reused. The low 24 bits are 0. */
    uint64_t stamp;
    uint64_t sessions;            /* a bit for each that enables the provider */
    uint8_t rule_of[PK_SESSIONS]; /* in each of those */

    uint64_t owner;        /* 0 if the slot is free */
    uint32_t incarnation;  /* odd while the slot is ready */
    uint32_t acknowledged; /* the last `notice` whose callbacks have returned */
    struct pk_identity identity;

    /* What the provider's channels want, with or without a session. Only its program sets these. */
    uint64_t standing_keywords;
    uint32_t standing_level;
    uint32_t channel_changes_read;
    /* Counts changes to its installed file. Until the program has read them, the gate is open. */
    uint32_t channel_changes;

    /* `attached` counts while this is `incarnation`, since not every library sets the two. */
    uint32_t attached_incarnation;
    /*
     * The sessions whose pools the program has mapped for this provider. When one has left, the
     * gate stays as it was until the next event, at which the program gives the pool back.
     */
    uint64_t attached;
};

#define PK_STAMP_UNIT (UINT64_C(1) << 24)

/* The file is sparse. Only the first page, claimed sessions and slots below `slots_used` exist. */
struct pk_registry {
    uint64_t sessions;   /* a bit for each that is running */
    uint64_t stamps;     /* the last one given out */
    uint32_t generation; /* changes after any session does */
    uint32_t notice;     /* futex: rung once a change has reached every slot */
    uint32_t slots_used;
    uint32_t sweep;                /* the next slot to check for a dead owner */
    uint32_t channel_changes[256]; /* to installed files, by their providers' GUIDs */
    struct pk_session session[PK_SESSIONS];
    struct pk_slot slot[PK_SLOTS];
};

_Static_assert(sizeof(struct pk_slot) == 512 && sizeof(struct pk_rule) == 512, "layout 1");

/* Returns 0 or an errno. */
int pk_runtime_directory(char *path, size_t size);
/* Maps the registry, creating it if need be, and keeps no descriptor. Returns 0 or an errno. */
int pk_registry_open(struct pk_registry **out);

/* What lets a program map only the start of the registry at first, and the rest when it must. */
struct pk_registry_window {
    uint32_t slots; /* that are mapped */
    uint64_t inode;
    char directory[PATH_MAX];
};

/* pk_registry_open, with only the first few slots. */
int pk_registry_open_window(struct pk_registry_window *window, struct pk_registry **out);
/* Maps it again with all of its slots, and leaves the old mapping. NULL on failure. */
struct pk_registry *pk_registry_widen(struct pk_registry_window *window, struct pk_registry *old);

static inline uint32_t *pk_registry_channel_changes(struct pk_registry *registry,
                                                    const struct pikes_guid *guid)
{
    return &registry->channel_changes[(uint8_t)guid->data1];
}

static inline uint32_t pk_registry_slots_used(const struct pk_registry *registry)
{
    uint32_t used = LOAD(&registry->slots_used);
    return used < PK_SLOTS ? used : PK_SLOTS;
}

static inline bool pk_session_has_recorder(const struct pk_session *session)
{
    uint32_t recorder = LOAD(&session->recorder);
    return recorder && !(recorder & FUTEX_OWNER_DIED);
}
