/* A recorder's entry in the registry, through which it opens and closes programs' gates. */
#pragma once

#include "base/error.h"
#include "wire/registry.h"

/* It must stay at one address, and be started and ended by one thread. Start it zeroed. */
struct session {
    struct pk_registry *registry;
    int stand_in_id; /* of a registry made for this session alone, or -1 */
    struct pk_session *entry;
    uint64_t serial;
    struct robust_list_head robust;
    struct robust_list robust_entry;
    struct robust_list_head *robust_before;
};

/* A private session falls back to a registry of its own if the user's cannot be opened. */
pk_error *session_init(struct session *session, bool is_private);
void session_deinit(struct session *session);

/* Both have reached every gate when they return. */
void session_start(struct session *session, int pool_id, const struct pk_rule *rules, size_t count);
void session_stop(struct session *session);

/* Has the kernel mark the entry when the calling thread ends. session_init does that itself. */
void session_watch_for_own_death(struct session *session);
/* Makes the slot with that index one of the session's, whichever processes the rules name. */
void session_adopt(struct session *session, uint32_t index);

/* Closes the gates of one process, which an owner word names, until some session changes. */
void session_close_gates(struct session *session, uint64_t process);

/* Brings every gate up to date after a change to some session. */
void registry_apply(struct pk_registry *registry);
/* Closes the gates that killed recorders left open, and frees their buffers. */
pk_error *session_reap_killed(void);

/* Puts a command that is started afterwards in a private session, by changing the environment. */
pk_error *session_export(const struct session *session);

/* The next slot that is or was in reach of the session, or NULL. Start *position at 0. */
const struct pk_slot *session_next_slot(const struct session *session, uint32_t *position);
/* The pid of a process that still has this slot registered, or 0. */
pid_t session_slot_process(const struct session *session, const struct pk_slot *slot);
