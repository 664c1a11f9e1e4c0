/*
 * The usual write, compiled into the program: a call would cost a third as much again. Not for
 * direct use.
 *
 * It appends to the chunk that the library last chose for the thread. Programs keep these layouts
 * for good, but a library that has others need only never choose one.
 */
#ifndef PIKES_DETAIL_ROOM_H
#define PIKES_DETAIL_ROOM_H

#include <pikes/provider.h>

/* The start of a chunk's state in the session's buffer. */
struct pikes_chunk_ {
    uint64_t lock; /* 1 while it is free */
    uint64_t head; /* the bytes used in the low 24 bits, and above them a count of events */
    uint64_t writer;
    uint64_t last_time;
};

/* The library has one for each thread, under the symbol pikes_thread_. */
struct pikes_thread_ {
    /* The chunk may be used while these agree. A fork or a new session changes the second. */
    uint64_t epoch;
    const uint64_t *process_epoch;
    struct pikes_chunk_ *chunk;
    unsigned char *data;
    size_t limit; /* the most that the bytes used and a payload may add up to */
    uint64_t owner;
    uint64_t token;      /* random, with the low 16 bits free for a processor number */
    const uint16_t *cpu; /* kept current by the kernel; 0x8000 or more where it cannot do that */
    uint64_t earliest;   /* the time that its next event may have */
};

/* A write in progress. It repeats members of the pikes_write, so that they stay in registers. */
struct pikes_room_ {
    uint64_t *lock;
    uint64_t published;
    uint64_t pending;
    uint64_t stamp;
    int status;
};

#define PIKES_RARELY_(condition) __builtin_expect(!!(condition), 0)
#define PIKES_LOAD_(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/*
 * pikes_write_begin, for when pikes_room_take_ has failed. A dropped event gets a stamp only if it
 * is a start event.
 */
PIKES_API PIKES_NO_PLT_ unsigned char *
pikes_write_begin_other_(struct pikes_write *write, const struct pikes_provider *provider,
                         struct pikes_event *event, size_t size);

/* It comes before the counter is read, which a sandbox may forbid. */
static inline PIKES_IN_CALLER_ int pikes_has_chunk_(const struct pikes_thread_ *thread)
{
    return thread->epoch == PIKES_LOAD_(*thread->process_epoch);
}

/*
 * Makes the thread's times strictly increase, by enough to survive conversion to nanoseconds, so
 * that sorting by time keeps its events in order. A clock that has really gone back is believed.
 */
static inline PIKES_IN_CALLER_ uint64_t pikes_stamp_(struct pikes_thread_ *thread, uint64_t now)
{
    if (PIKES_RARELY_(now < thread->earliest)) {
        __asm__ __volatile__(""); /* a branch is shorter than the selection */
        now = thread->earliest - now < 1 << 14 ? thread->earliest : now;
    }
    thread->earliest = now + 8;
    return now;
}

/*
 * Takes the thread's chunk and starts a record there, or returns NULL. `route` is the event's, and
 * was loaded before pikes_has_chunk_ was asked. The record's size leaves out `extra` bytes.
 */
static inline PIKES_IN_CALLER_ unsigned char *
pikes_room_take_(struct pikes_room_ *room, struct pikes_thread_ *thread, uint64_t now,
                 const struct pikes_provider *provider, uint64_t route, size_t size, size_t extra)
{
    struct pikes_chunk_ *chunk = PIKES_LOAD_(thread->chunk);
    if (PIKES_RARELY_(!__sync_bool_compare_and_swap(&chunk->lock, 1, thread->owner)))
        return NULL;
    /*
     * Less the gate's stamp, a current route is a session and a type. So one comparison checks the
     * rules, and that the chunk's last event was this thread's, on this processor, to that session.
     */
    uint64_t session = route ^ PIKES_LOAD_(PIKES_LOAD_(provider->gate)[PIKES_GATE_LEVELS]);
    uint64_t writer = (session >> 16 << 16 | *thread->cpu) ^ thread->token;
    uint64_t head = PIKES_LOAD_(chunk->head), used = head & 0xffffff;
    unsigned char *to = thread->data + used;
    /* A signal handler may have chosen another chunk, but not this one again while it is held. */
    if (PIKES_RARELY_(chunk->writer != writer) ||
        PIKES_RARELY_(used + extra + size > thread->limit) ||
        (__atomic_signal_fence(__ATOMIC_SEQ_CST), PIKES_RARELY_(thread->chunk != chunk))) {
        __atomic_store_n(&chunk->lock, 1, __ATOMIC_RELEASE);
        return NULL;
    }
#ifdef __x86_64__
    /* The recorder's processor read these lines last. */
    __asm__("prefetchw {1024(%0)|[%0+1024]}" : : "r"(to));
#else
    __builtin_prefetch(to + 1024, 1);
#endif
    const uint16_t type = (uint16_t)route, bytes = (uint16_t)size;
    now = pikes_stamp_(thread, now);
    __atomic_store_n(&chunk->last_time, now, __ATOMIC_RELAXED);
    memcpy(to, &now, 8);
    memcpy(to + 8, &type, 2);
    memcpy(to + 10, &bytes, 2);
    room->lock = &chunk->lock;
    room->published = head + (1 << 24) + 12 + extra + size;
    room->pending = 0;
    room->stamp = now;
    room->status = 0;
    to += 12 + extra;
    if (!to)
        __builtin_unreachable();
    return to;
}

/* `to` is what the library returned for this write. */
static inline PIKES_IN_CALLER_ unsigned char *
pikes_room_adopt_(struct pikes_room_ *room, const struct pikes_write *write, unsigned char *to)
{
    /* ThreadSanitizer saw the last writer let go of the chunk, but not the library take it. */
    if (to)
        (void)PIKES_LOAD_(*write->lock);
    room->lock = to ? write->lock : NULL;
    room->published = to ? write->published : 0;
    room->pending = to ? write->pending : 0;
    room->stamp = write->stamp;
    room->status = write->status;
    return to;
}

/* Like pikes_write_begin, but the status and the stamp are in `room`. */
static inline PIKES_IN_CALLER_ unsigned char *
pikes_room_begin_(struct pikes_room_ *room, struct pikes_write *write,
                  const struct pikes_provider *provider, struct pikes_event *event, size_t size)
{
#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
    /* A compiler would keep this address while a coroutine moves to another thread. */
    struct pikes_thread_ *thread;
    __asm__ __volatile__("{mov pikes_thread_@gottpoff(%%rip), %0; add %%fs:0, %0"
                         "|mov %0, QWORD PTR pikes_thread_@gottpoff[rip]; add %0, QWORD PTR fs:0}"
                         : "=r"(thread)
                         :
                         : "cc");
    const uint64_t route = PIKES_LOAD_(event->route);
    if (!PIKES_RARELY_(size > PIKES_MAX_PAYLOAD) && !PIKES_RARELY_(!pikes_has_chunk_(thread))) {
        unsigned char *to =
            pikes_room_take_(room, thread, __builtin_ia32_rdtsc(), provider, route, size, 0);
        if (!PIKES_RARELY_(!to))
            return to;
    }
    PIKES_BIND_NOW_(pikes_write_begin_other_);
    return pikes_room_adopt_(room, write, pikes_write_begin_other_(write, provider, event, size));
#else
    PIKES_BIND_NOW_(pikes_write_begin);
    return pikes_room_adopt_(room, write, pikes_write_begin(write, provider, event, size));
#endif
}

static inline PIKES_IN_CALLER_ unsigned char *pikes_room_next_(struct pikes_room_ *room,
                                                               struct pikes_write *write)
{
    pikes_publish_(room->lock, room->published);
    if (!PIKES_RARELY_(room->pending))
        return NULL;
    PIKES_BIND_NOW_(pikes_write_continue);
    return pikes_room_adopt_(room, write, pikes_write_continue(write));
}

#endif
