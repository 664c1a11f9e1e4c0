/*
 * A thread of its own beats, so a long scan or a wait for a processor does not look like a halt.
 * It stops with the process, and skips its beat while the recorder's thread is blocked.
 */
#include "record/pulse.h"

#include "base/cleanup.h"
#include "base/linux.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "wire/atomic.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define BEAT_INTERVAL (250 * NS_PER_MS)
/* A disk that takes longer than this over one write is taken to be gone. */
#define DISK_PATIENCE (30 * NS_PER_SECOND)

/* The letter that ps shows, or 0. It allocates nothing, since the thread may hold malloc's lock. */
static char state_of(pid_t thread)
{
    char path[48], text[128] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *name_end =
        fd >= 0 && read(fd, text, sizeof text - 3) > 0 ? strrchr(text, ')') : NULL;
    return name_end ? name_end[2] : 0;
}

static void *beat(void *context)
{
    struct pulse *pulse = context;
    for (int64_t used = 0, idle_for = 0; !LOAD(&pulse->should_end);) {
        int64_t used_now = clock_now(LOAD(&pulse->watched_clock));
        idle_for = used_now == used ? idle_for + BEAT_INTERVAL : 0;
        used = used_now;
        char state = idle_for ? state_of(LOAD(&pulse->watched)) : 'R';
        if (state == 'R' || (state == 'D' && idle_for < DISK_PATIENCE))
            ADD(&pulse->memory->pulse, 1);
        pk_futex_wait(&pulse->should_end, 0, BEAT_INTERVAL);
    }
    return NULL;
}

void pulse_watch(struct pulse *pulse)
{
    clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;
    pthread_getcpuclockid(pthread_self(), &clock);
    /* The beat may see only one of the two, which costs it one beat at most. */
    STORE(&pulse->watched_clock, clock);
    STORE(&pulse->watched, current_tid());
}

void pulse_init(struct pulse *pulse, struct pk_pool_memory *memory)
{
    *pulse = (struct pulse){.memory = memory};
    pulse_watch(pulse);
    pk_error *error = start_quiet_thread(&pulse->thread, beat, pulse);
    if (error)
        pulse->memory = NULL;
    error_destroy(error);
}

void pulse_deinit(struct pulse *pulse)
{
    if (!pulse->memory)
        return;
    pk_futex_ring(&pulse->should_end);
    pthread_join(pulse->thread, NULL);
    pulse->memory = NULL;
}
