/* What the library keeps for each thread, and how it notices that it is in a new process. */
#pragma once

#include "wire/atomic.h"
#include "wire/pool.h"

#include <pikes/detail/room.h>

/* No owner word is 1, and neither is a zeroed one. */
enum {
    PK_NO_PROCESS = 1
};

struct pk_thread {
    uint64_t process; /* *pk_process_word when the rest was filled in */
    uint64_t plain;   /* the same if the thread has no activity id; else PK_NO_PROCESS */
    uint64_t owner;
    uint32_t loss; /* a hint: its entry in the losses of the pool that last dropped its event */

    struct pikes_guid activity;
    char name[16];
};

/* Small and in static TLS, since the first use of any other kind may call malloc. */
extern __thread struct pk_thread pk_thread __attribute__((tls_model("initial-exec")));

/* What the usual write needs of the thread. Programs read it. */
extern __thread struct pikes_thread_ pikes_thread_
    __attribute__((tls_model("initial-exec"), visibility("default")));

/* Values of pikes_thread_.epoch that no process has. */
#define PK_NO_CHUNK UINT64_MAX
#define PK_CHOOSING_CHUNK (UINT64_MAX - 1)

/* The process's owner word, and its epoch. The kernel zeroes them in a child, however it was made.
 */
extern uint64_t *pk_process_word __attribute__((visibility("hidden")));

static inline bool pk_thread_is_ready(void)
{
    return pk_thread.process == LOAD_RELAXED(pk_process_word);
}

/* Ready, and with no activity id to record. */
static inline bool pk_thread_is_plain(void)
{
    return pk_thread.plain == LOAD_RELAXED(pk_process_word);
}

/* Call it after changing `process` or `activity`. */
void pk_thread_update_plain(void);

/* Never 0, and never what it was before a fork or before pk_process_new_epoch. */
uint64_t pk_process_epoch(void);
/* Makes every thread choose its chunk again. */
void pk_process_new_epoch(void);

/* Call once, before any write. */
void pk_process_init(void);
uint64_t pk_process_owner(void);
/* The same in every copy of the library in a process, and new after each exec. */
uint64_t pk_process_image(void);

/* False in a child whose sandbox keeps it from asking for its id. */
bool pk_process_knows_itself(void);

/* False if the sandbox leaves the thread no way to stamp its events. */
bool pk_thread_prepare(void);
/* After this no thread is ready, in any copy of the library, and none can be prepared. */
void pk_threads_lose_clock(void);
uint32_t pk_thread_cpu(void);
void pk_thread_describe(uint32_t cpu, struct pk_context *out);
