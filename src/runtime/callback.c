/* Compares each provider's slot with what its callback was last told, and tells it the rest. */
#include "runtime/callback.h"

#include "base/linux.h"
#include "runtime/attach.h"
#include "runtime/enablement.h"
#include "wire/hash.h"
#include "wire/rules.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    CHECK_INTERVAL_NS = 1000000000,
    START_PATIENCE_NS = 1000000000,
    JOIN_SECONDS = 2,
    SMALL_STACK = 512 << 10,
};

static pthread_cond_t call_ended = PTHREAD_COND_INITIALIZER;
static pthread_t listener;
static struct pk_range listener_stack;
static bool has_listener;
static uint32_t listeners_started; /* futex */

/* Channels are told as one more session, with an id of zeros. */
static bool next_channel_change(struct pikes_registration *registration,
                                struct pikes_enablement sessions, struct pikes_change *change)
{
    struct pk_channels *channels = &registration->channels;
    uint32_t revision = LOAD_RELAXED(&channels->revision);
    if (channels->told == revision)
        return false;
    channels->told = revision;
    pk_channels_add_to(channels, &sessions);
    *change = (struct pikes_change){
        sizeof *change, sessions.sessions ? PIKES_CONTROL_ENABLE : PIKES_CONTROL_DISABLE, sessions};
    return true;
}

/* Finds one thing that the callback has not heard, and marks it heard. */
static bool next_change(struct pikes_registration *registration, struct pikes_change *change)
{
    const struct pk_registry *registry = pk_runtime.registry;
    const struct pk_slot *slot = registration->slot;
    struct pk_told *told = &registration->told;
    const struct pk_channels *channels = pk_channels_of(registration, slot);
    uint64_t now = LOAD(&slot->sessions);
    for (uint64_t either = now | told->sessions; either;) {
        unsigned index = pk_take_bit(&either);
        const struct pk_rule *rule = pk_slot_rule(registry, slot, index);
        uint32_t revision = LOAD(&rule->revision), captures = LOAD(&rule->captures);
        uint32_t *marks = told->marks[index];
        enum pikes_control control = PIKES_CONTROL_ENABLE;
        if (!(now & BIT(index))) {
            told->sessions &= ~BIT(index);
            if (!(told->sessions & now) && !channels)
                control = PIKES_CONTROL_DISABLE;
        } else if (!(told->sessions & BIT(index)) || marks[0] != revision) {
            told->sessions |= BIT(index);
            marks[0] = revision;
            marks[1] = captures;
        } else if (marks[1] != captures) {
            marks[1] = captures;
            control = PIKES_CONTROL_CAPTURE_STATE;
        } else {
            continue;
        }
        *change = (struct pikes_change){sizeof *change, control,
                                        pk_enablement_of(slot, told->sessions & now)};
        pk_channels_add_to(channels, &change->enablement);
        uint64_t serial = registry->session[index].serial;
        uint64_t words[2] = {serial, pk_hash_word(0, serial)};
        memcpy(&change->session, words, sizeof words);
        return true;
    }
    return next_channel_change(registration, pk_enablement_of(slot, now), change);
}

static bool is_listening(const struct pikes_registration *registration)
{
    return registration->provider && registration->callback && registration->slot;
}

static void deliver(struct pikes_registration *registration)
{
    if (!is_listening(registration) || registration->calling)
        return;
    registration->calling = true;
    registration->caller = pthread_self();
    while (is_listening(registration)) {
        uint32_t notice = LOAD(&pk_runtime.registry->notice);
        if (pk_slot_leftovers(registration->slot, LOAD(&registration->slot->sessions)))
            pk_detach_ended(registration->slot);
        struct pikes_change change;
        if (!next_change(registration, &change)) {
            /* Pairs with a recorder that waits for its change to have been heard. */
            STORE(&registration->slot->acknowledged, notice);
            break;
        }
        pthread_mutex_unlock(&pk_runtime.mutex);
        registration->callback(&change, registration->context);
        pthread_mutex_lock(&pk_runtime.mutex);
    }
    registration->calling = false;
    pthread_cond_broadcast(&call_ended);
}

/* Main called pthread_exit and the other threads have ended, so only we keep the process alive. */
static bool is_last_thread(void)
{
    enum {
        LINKS_OF_MAIN_AND_ONE_OTHER = 4
    };
    struct stat status = {0};
    return pk_stat("/proc/self/exe", &status) == -ENOENT &&
           pk_stat("/proc/self/task", &status) == 0 &&
           status.st_nlink == LINKS_OF_MAIN_AND_ONE_OTHER;
}

static bool am_listener(void)
{
    return has_listener && pthread_equal(listener, pthread_self());
}

static void *listen_for_changes(void *stack_size)
{
    struct pk_registry *registry = pk_runtime.registry;
    /* libc keeps a thread's descriptor at the top of its stack. */
    uintptr_t page = (uintptr_t)getpagesize(), top = (uintptr_t)pthread_self() & -page;
    listener_stack = (struct pk_range){(top + page - (uintptr_t)stack_size) & -page, top};
    struct pk_range stack = listener_stack;
    pk_keep_unlocked(stack);
    if (!pk_is_sandboxed())
        PK_SYSCALL(SYS_prctl, PR_SET_NAME, "pikes");
    pk_futex_ring(&listeners_started);
    pthread_mutex_lock(&pk_runtime.mutex);
    while (am_listener() && !pk_is_forbidden(SYS_futex) && !is_last_thread()) {
        uint32_t notice = LOAD(&registry->notice);
        for (size_t i = 0; i < pk_runtime.used; i++)
            deliver(pk_registration_at(i));
        pthread_mutex_unlock(&pk_runtime.mutex);
        pk_futex_wait(&registry->notice, notice, CHECK_INTERVAL_NS);
        pthread_mutex_lock(&pk_runtime.mutex);
    }
    pthread_mutex_unlock(&pk_runtime.mutex);
    pk_forget_unlocked(stack);
    return NULL;
}

/* 0 asks for the default. */
static bool create_listener(size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_size)
        pthread_attr_setstacksize(&attributes, stack_size);
    pthread_attr_getstacksize(&attributes, &stack_size);
    int failure = pthread_create(&listener, &attributes, listen_for_changes, (void *)stack_size);
    pthread_attr_destroy(&attributes);
    return !failure;
}

/*
 * With every signal blocked, so that none meant for the program is handled on it. It is waited for:
 * a starting thread holds AddressSanitizer's locks, which a fork meanwhile would leave held.
 */
static void start_listener(void)
{
    if (PK_HAS_ANY(&pk_sandbox()->fatal, SYS_clone, SYS_clone3, SYS_mmap, SYS_mprotect, SYS_futex,
                   SYS_set_robust_list, SYS_rseq, SYS_rt_sigprocmask))
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    uint32_t started = LOAD(&listeners_started);
    /* Where new mappings are locked, the default would take more than most programs may lock. */
    has_listener = (!LOAD(&pk_sandbox()->without_locking) && create_listener(0)) ||
                   create_listener(SMALL_STACK);
    if (has_listener)
        pk_futex_wait(&listeners_started, started, START_PATIENCE_NS);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Waits for it to end, because the library's code may be about to be unloaded. */
static void stop_listener(void)
{
    pthread_t stopping = listener;
    bool is_self = am_listener();
    has_listener = false;
    pk_futex_ring(&pk_runtime.registry->notice);
    pthread_mutex_unlock(&pk_runtime.mutex);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME_COARSE, &deadline);
    deadline.tv_sec += JOIN_SECONDS;
    if (is_self || pk_is_forbidden(SYS_futex) ||
        pthread_timedjoin_np(stopping, NULL, &deadline) != 0)
        pthread_detach(stopping);
    pthread_mutex_lock(&pk_runtime.mutex);
}

static bool anyone_is_listening(void)
{
    for (size_t i = 0; i < pk_runtime.used; i++) {
        if (is_listening(pk_registration_at(i)))
            return true;
    }
    return false;
}

void pk_callbacks_add(struct pikes_registration *registration)
{
    if (!has_listener)
        start_listener();
    deliver(registration);
}

void pk_callbacks_tell_alone(struct pikes_registration *registration)
{
    struct pikes_change change;
    if (!registration->callback ||
        !next_channel_change(registration, (struct pikes_enablement){0}, &change))
        return;
    pthread_mutex_unlock(&pk_runtime.mutex);
    registration->callback(&change, registration->context);
    pthread_mutex_lock(&pk_runtime.mutex);
}

void pk_callbacks_remove(struct pikes_registration *registration)
{
    while (registration->calling && !pthread_equal(registration->caller, pthread_self()))
        pthread_cond_wait(&call_ended, &pk_runtime.mutex);
    if (has_listener && !anyone_is_listening())
        stop_listener();
}

void pk_callbacks_after_fork(void)
{
    pthread_cond_init(&call_ended, NULL);
    for (size_t i = 0; i < pk_runtime.used; i++) {
        struct pikes_registration *registration = pk_registration_at(i);
        registration->calling &= pthread_equal(registration->caller, pthread_self()) != 0;
    }
    if (am_listener())
        return;
    if (has_listener)
        pk_forget_unlocked(listener_stack);
    has_listener = false;
    pthread_mutex_lock(&pk_runtime.mutex);
    if (anyone_is_listening())
        start_listener();
    pthread_mutex_unlock(&pk_runtime.mutex);
}
