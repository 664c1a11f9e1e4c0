/*
 * Follows the locks that each thread holds. A stack is captured only for an order not seen before.
 *
 * A std::mutex is made and ended with no call, on the stack or in any allocator's memory. So each
 * lock is stamped with a number, in a word that glibc leaves unused and that initializing clears.
 */
#include "sources/verifier/agent/sync/locks.h"

#include "runtime/region.h"
#include "runtime/side_call.h"
#include "sources/verifier/agent/io/requests.h"

#include <pthread.h>
#include <string.h>
#include <threads.h>

#define LOCK_CHECKS (PK_CHECK_LOCKS | PK_CHECK_IRQL)

enum lock_type {
    MUTEX,
    READER,
    WRITER,
    SPIN
};

enum {
    /* In glibc's __kind. */
    KIND_TYPE = 3,
    KIND_ROBUST = 16,
    KIND_SHARED = 128,
    /* A deadlock must last this long to end the program. */
    GRACE_STEPS = 20,
    GRACE_STEP_NS = 50 * 1000 * 1000,
};

static __thread struct held_locks held;
static __thread struct lock_use usual_locks[USUALLY_HELD];
static uint64_t stamps;

void sync_start(bool is_forked)
{
    (void)is_forked;
    order_start();
    deadlock_start();
    level_start();
    handlers_start();
}

static ALWAYS_INLINE uint64_t *stamp_place(void *lock, enum lock_type type)
{
    pthread_mutex_t *mutex = lock;
    pthread_rwlock_t *rwlock = lock;
    if (type == MUTEX)
        return mutex->__data.__kind & (KIND_ROBUST | KIND_SHARED)
                   ? NULL
                   : (uint64_t *)&mutex->__data.__list.__prev;
    return type == SPIN || rwlock->__data.__shared ? NULL : (uint64_t *)&rwlock->__data.__pad2;
}

static ALWAYS_INLINE struct lock_use use_of(void *lock, enum lock_type type)
{
    uint64_t *place = stamp_place(lock, type);
    if (place && UNLIKELY(!LOAD_RELAXED(place)))
        SWAP_IF(place, 0, ADD(&stamps, 1));
    return (struct lock_use){(uintptr_t)lock, place ? LOAD_RELAXED(place) : 0, type == READER};
}

static ALWAYS_INLINE struct lock_use *find_held(const void *lock)
{
    for (uint32_t i = held.count; i--;) {
        if (held.locks[i].address == (uintptr_t)lock)
            return &held.locks[i];
    }
    return NULL;
}

static void map_longer_list(void *unused)
{
    (void)unused;
    struct lock_use *locks = pk_region_map(MOST_HELD * sizeof *locks);
    if (!locks)
        return;
    held.locks = memcpy(locks, usual_locks, sizeof usual_locks);
    held.room = MOST_HELD;
}

/* For an empty list. */
static void use_usual_list(void *unused)
{
    (void)unused;
    if (held.room == MOST_HELD)
        pk_region_unmap(held.locks, MOST_HELD * sizeof *held.locks);
    held.locks = usual_locks;
    held.room = USUALLY_HELD;
}

static NOINLINE bool make_room(void)
{
    if (!held.room)
        use_usual_list(NULL);
    else if (held.room < MOST_HELD && order_has_room_for_many())
        pk_side_call(map_longer_list, NULL);
    return held.count < held.room;
}

static ALWAYS_INLINE void drop(struct lock_use *use)
{
    for (; use + 1 < held.locks + held.count; use++)
        use[0] = use[1];
    if (--held.count == 0 && UNLIKELY(held.room == MOST_HELD))
        pk_side_call(use_usual_list, NULL);
}

static bool is_owner(const pthread_mutex_t *mutex)
{
    return (uint32_t)LOAD_RELAXED(&mutex->__data.__owner) == verifier_thread.tid;
}

/* True if the thread will wait for itself, where other types of lock count or return EDEADLK. */
static NOINLINE bool check_taken_again(void *lock, enum lock_type type, struct lock_use *earlier)
{
    if (type == MUTEX) {
        int kind = ((pthread_mutex_t *)lock)->__data.__kind & KIND_TYPE;
        if (kind == PTHREAD_MUTEX_RECURSIVE || kind == PTHREAD_MUTEX_ERRORCHECK)
            return false;
    }
    if (earlier->stamp != use_of(lock, type).stamp || (type == MUTEX && !is_owner(lock))) {
        drop(earlier);
        return false;
    }
    if (type == READER || (type == WRITER && !earlier->is_shared) ||
        (type == SPIN && PK_NEXT(pthread_spin_trylock)(lock) == 0 &&
         PK_NEXT(pthread_spin_unlock)(lock) == 0))
        return false;
    struct finding finding = {PK_FINDING_LOCK_ORDER, verifier_stack(), .address = (uintptr_t)lock};
    if (verifier_is_verified(finding.stack)) {
        verifier_report(&finding, "lock %p is taken by a thread that already holds it", lock);
        deadlock_expect();
    }
    return true;
}

/* Before a wait with no time limit, by a thread that holds locks. True if it could deadlock. */
static ALWAYS_INLINE bool check_order(void *lock, enum lock_type type)
{
    if (!verifier_enter(PK_CHECK_LOCKS))
        return false;
    bool may_deadlock = true;
    if (UNLIKELY(held.untracked))
        verifier_note_gap(PK_GAP_HELD_LOCKS);
    struct lock_use wanted = use_of(lock, type), *earlier = find_held(lock);
    if (earlier)
        may_deadlock = check_taken_again(lock, type, earlier);
    else if (!order_is_known(&held, &wanted))
        order_add(&held, &wanted, false, verifier_stack());
    verifier_leave();
    return may_deadlock;
}

static NOINLINE void begin_wait(void *lock, enum lock_type type)
{
    if (!verifier_enter(PK_CHECK_LOCKS))
        return;
    struct lock_use wanted = use_of(lock, type);
    if (deadlock_begin_wait(&held, &wanted)) {
        for (int i = 0; i < GRACE_STEPS; i++)
            pk_futex_wait(&(uint32_t){0}, 0, GRACE_STEP_NS);
        deadlock_stop();
    }
    verifier_leave();
}

static ALWAYS_INLINE int note_result(void *lock, enum lock_type type, int result)
{
    if ((result != 0 && result != EOWNERDEAD) || !verifier_enter(LOCK_CHECKS))
        return result;
    if (type == SPIN)
        VERIFIER_COUNT(spin_locks);
    else
        VERIFIER_COUNT(synchronized);
    if (type == SPIN && verifier_checks(PK_CHECK_IRQL))
        level_spin_lock(lock, true, verifier_stack());
    if (verifier_checks(PK_CHECK_LOCKS)) {
        if (LIKELY(held.count < held.room) || make_room())
            held.locks[held.count++] = use_of(lock, type);
        else
            held.untracked++;
    }
    verifier_leave();
    return result;
}

static NOINLINE void check_not_held(const char *name, void *lock, enum lock_type type)
{
    if (held.untracked) {
        held.untracked--;
        return;
    }
    if (type == MUTEX && is_owner(lock))
        return;
    deadlock_doubt();
    struct finding finding = {PK_FINDING_BAD_UNLOCK, verifier_stack(), .address = (uintptr_t)lock};
    int owner = type == MUTEX ? LOAD_RELAXED(&((pthread_mutex_t *)lock)->__data.__owner) : 0;
    if (verifier_is_verified(finding.stack))
        verifier_report(&finding, "%s of lock %p, which %s", name, lock,
                        owner ? "another thread holds" : "this thread does not hold");
}

static ALWAYS_INLINE void note_release(const char *name, void *lock, enum lock_type type)
{
    if (!verifier_enter(LOCK_CHECKS))
        return;
    struct lock_use *use = find_held(lock);
    if (LIKELY(use))
        drop(use);
    else if (verifier_checks(PK_CHECK_LOCKS))
        check_not_held(name, lock, type);
    if (type == SPIN && verifier_checks(PK_CHECK_IRQL))
        level_spin_lock(lock, false, verifier_stack());
    verifier_leave();
}

/* The mutex stays listed through the wait, which takes it back even if the thread is cancelled. */
static ALWAYS_INLINE void note_condition_wait(const char *name, void *mutex)
{
    level_note_call(name, HAZARD_LOCKS);
    if (!verifier_enter(PK_CHECK_LOCKS))
        return;
    struct lock_use *use = find_held(mutex);
    if (!use && !held.untracked)
        check_not_held(name, mutex, MUTEX);
    else if (use && use != &held.locks[held.count - 1] && !order_is_known(&held, use))
        order_add(&held, use, true, verifier_stack());
    verifier_leave();
}

static void forget(uintptr_t address, size_t size)
{
    for (uint32_t i = held.count; i--;) {
        if (held.locks[i].address - address < size)
            drop(&held.locks[i]);
    }
    order_forget(address, size);
}

void sync_block_freed(uintptr_t address, size_t size)
{
    forget(address, size);
}

void sync_module_unloaded(uintptr_t address, size_t size)
{
    forget(address, size);
    requests_module_unloaded(address, size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
/* A try comes first, so that only a thread that really waits is listed as waiting. */
#define WAITING_HOOK(name, try, object, type)                            \
    DEFINE_HOOK(int, name, (object * lock))                              \
    {                                                                    \
        level_note_call(#name, (type) == SPIN ? 0 : HAZARD_LOCKS);       \
        if (!held.count || !check_order((void *)lock, type))             \
            return note_result((void *)lock, type, PK_NEXT(name)(lock)); \
        int result = PK_NEXT(try)(lock);                                 \
        if (result != 0 && result != EOWNERDEAD) {                       \
            begin_wait((void *)lock, type);                              \
            result = PK_NEXT(name)(lock);                                \
            deadlock_end_wait();                                         \
        }                                                                \
        return note_result((void *)lock, type, result);                  \
    }

/* One that gives up cannot deadlock, so it makes no edge. */
#define TRYING_HOOK(name, type, hazard, parameters, arguments)           \
    DEFINE_HOOK(int, name, parameters)                                   \
    {                                                                    \
        level_note_call(#name, hazard);                                  \
        return note_result((void *)lock, type, PK_NEXT(name) arguments); \
    }

#define RELEASING_HOOK(name, object, type)       \
    DEFINE_HOOK(int, name, (object * lock))      \
    {                                            \
        note_release(#name, (void *)lock, type); \
        return PK_NEXT(name)(lock);              \
    }

#define CONDITION_HOOK(name, parameters, arguments) \
    DEFINE_HOOK(int, name, parameters)              \
    {                                               \
        note_condition_wait(#name, lock);           \
        return PK_NEXT(name) arguments;             \
    }

#define LIFE_HOOK(result, name, parameters, arguments) \
    DEFINE_HOOK(result, name, parameters)              \
    {                                                  \
        if (verifier_enter(PK_CHECK_LOCKS)) {          \
            forget((uintptr_t)lock, 1);                \
            verifier_leave();                          \
        }                                              \
        return PK_NEXT(name) arguments;                \
    }

typedef const struct timespec *when;

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WAITING_HOOK(pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_t, MUTEX)
WAITING_HOOK(mtx_lock, mtx_trylock, mtx_t, MUTEX)
WAITING_HOOK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_t, READER)
WAITING_HOOK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_t, WRITER)
WAITING_HOOK(pthread_spin_lock, pthread_spin_trylock, pthread_spinlock_t, SPIN)

TRYING_HOOK(pthread_mutex_trylock, MUTEX, 0, (pthread_mutex_t *lock), (lock))
TRYING_HOOK(mtx_trylock, MUTEX, 0, (mtx_t *lock), (lock))
TRYING_HOOK(pthread_rwlock_tryrdlock, READER, 0, (pthread_rwlock_t *lock), (lock))
TRYING_HOOK(pthread_rwlock_trywrlock, WRITER, 0, (pthread_rwlock_t *lock), (lock))
TRYING_HOOK(pthread_spin_trylock, SPIN, 0, (pthread_spinlock_t *lock), (lock))
TRYING_HOOK(pthread_mutex_timedlock, MUTEX, HAZARD_LOCKS, (pthread_mutex_t *lock, when time),
            (lock, time))
TRYING_HOOK(mtx_timedlock, MUTEX, HAZARD_LOCKS, (mtx_t *lock, when time), (lock, time))
TRYING_HOOK(pthread_rwlock_timedrdlock, READER, HAZARD_LOCKS, (pthread_rwlock_t *lock, when time),
            (lock, time))
TRYING_HOOK(pthread_rwlock_timedwrlock, WRITER, HAZARD_LOCKS, (pthread_rwlock_t *lock, when time),
            (lock, time))
TRYING_HOOK(pthread_mutex_clocklock, MUTEX, HAZARD_LOCKS,
            (pthread_mutex_t *lock, clockid_t clock, when time), (lock, clock, time))
TRYING_HOOK(pthread_rwlock_clockrdlock, READER, HAZARD_LOCKS,
            (pthread_rwlock_t *lock, clockid_t clock, when time), (lock, clock, time))
TRYING_HOOK(pthread_rwlock_clockwrlock, WRITER, HAZARD_LOCKS,
            (pthread_rwlock_t *lock, clockid_t clock, when time), (lock, clock, time))

RELEASING_HOOK(pthread_mutex_unlock, pthread_mutex_t, MUTEX)
RELEASING_HOOK(mtx_unlock, mtx_t, MUTEX)
RELEASING_HOOK(pthread_rwlock_unlock, pthread_rwlock_t, WRITER)
RELEASING_HOOK(pthread_spin_unlock, pthread_spinlock_t, SPIN)

CONDITION_HOOK(pthread_cond_wait, (pthread_cond_t *on, pthread_mutex_t *lock), (on, lock))
CONDITION_HOOK(pthread_cond_timedwait, (pthread_cond_t *on, pthread_mutex_t *lock, when time),
               (on, lock, time))
CONDITION_HOOK(pthread_cond_clockwait,
               (pthread_cond_t *on, pthread_mutex_t *lock, clockid_t clock, when time),
               (on, lock, clock, time))
CONDITION_HOOK(cnd_wait, (cnd_t *on, mtx_t *lock), (on, lock))
CONDITION_HOOK(cnd_timedwait, (cnd_t *on, mtx_t *lock, when time), (on, lock, time))

LIFE_HOOK(int, pthread_mutex_init, (pthread_mutex_t *lock, const pthread_mutexattr_t *how),
          (lock, how))
LIFE_HOOK(int, pthread_rwlock_init, (pthread_rwlock_t *lock, const pthread_rwlockattr_t *how),
          (lock, how))
LIFE_HOOK(int, pthread_spin_init, (pthread_spinlock_t *lock, int how), (lock, how))
LIFE_HOOK(int, pthread_mutex_destroy, (pthread_mutex_t *lock), (lock))
LIFE_HOOK(int, pthread_rwlock_destroy, (pthread_rwlock_t *lock), (lock))
LIFE_HOOK(int, pthread_spin_destroy, (pthread_spinlock_t *lock), (lock))
LIFE_HOOK(void, mtx_destroy, (mtx_t *lock), (lock))
/* clang-format on */
