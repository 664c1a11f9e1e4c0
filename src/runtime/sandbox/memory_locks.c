/* Locks the program's own mappings one by one, as /proc lists them. */
#include "runtime/sandbox/memory_locks.h"

#include "base/macros.h"
#include "runtime/sandbox/program_call.h"
#include "runtime/side_call.h"
#include "runtime/thread.h"
#include "wire/maps.h"

#include <string.h>
#include <sys/mman.h>

enum {
    MOST_EXEMPT = 2048,
    TURN_WAIT_NS = 1000 * 1000,
};

/* What the program last asked for. */
static int asked_flags;
/* The owner word of the process while one of its threads changes the locks. */
static uint64_t turn;

struct pass {
    void (*visit)(struct pass *pass, struct pk_range range, bool is_locked);
    size_t unlocked_bytes;
    size_t exempt_count; /* above MOST_EXEMPT if there were too many */
    struct pk_range *exempt;
};

static bool overlaps(struct pk_range a, struct pk_range b)
{
    return a.start < b.end && b.start < a.end;
}

/* Visits what is left of the range without the parts that are to stay unlocked. */
static void visit_rest(struct pass *pass, struct pk_range range, bool is_locked,
                       const struct pk_range *holes, size_t hole_count)
{
    while (range.start < range.end) {
        struct pk_range first = {range.end, range.end};
        for (size_t i = 0; i < hole_count; i++) {
            if (overlaps(holes[i], range) && holes[i].start < first.start)
                first = holes[i];
        }
        if (range.start < first.start)
            pass->visit(pass, (struct pk_range){range.start, first.start}, is_locked);
        range.start = first.end;
    }
}

/* Its first page may be a guard. */
static bool is_served_heap(const struct pk_mapping *mapping)
{
    bool (*holds)(const void *) = pk_sandbox()->heap_holds;
    uintptr_t second = MIN(mapping->start + (uintptr_t)getpagesize(), mapping->end - 1);
    return holds && (holds((const void *)mapping->start) || holds((const void *)second));
}

static void visit_mapping(struct pass *pass, const struct pk_mapping *mapping)
{
    const char *flags = mapping->flags;
    bool is_ours = strstr(flags, " rr") && (strstr(flags, " dd") || is_served_heap(mapping));
    /* The kernel locks no device memory, and its own half of the addresses is not the program's. */
    bool is_special = strstr(flags, " io") || strstr(flags, " pf") || (int64_t)mapping->start < 0;
    if (!is_ours && !is_special)
        visit_rest(pass, (struct pk_range){mapping->start, mapping->end}, strstr(flags, " lo"),
                   pk_sandbox()->unlocked, PK_UNLOCKED_RANGES);
}

#define OWN_MAPPINGS "/proc/thread-self/smaps"

/* Closes the list. False if it could not be read. */
static bool visit_listed(struct pass *pass, struct pk_mapping *list)
{
    bool has_visited = false;
    while (pk_maps_next(list)) {
        if (list->flags)
            visit_mapping(pass, list);
        has_visited |= list->flags != NULL;
    }
    pk_maps_close(list);
    return has_visited;
}

static bool visit_all(struct pass *pass)
{
    struct pk_mapping list;
    return pk_maps_open(&list, OWN_MAPPINGS) && visit_listed(pass, &list);
}

static void measure(struct pass *pass, struct pk_range range, bool is_locked)
{
    pass->unlocked_bytes += is_locked ? 0 : range.end - range.start;
}

static void exempt_if_unlocked(struct pass *pass, struct pk_range range, bool is_locked)
{
    if (!is_locked && pass->exempt_count++ < MOST_EXEMPT)
        pass->exempt[pass->exempt_count - 1] = range;
}

/* Like mlockall, it passes over pages that cannot be made resident. */
static void lock_range(struct pass *pass, struct pk_range range, bool is_locked)
{
    (void)pass, (void)is_locked;
    if (asked_flags & MCL_ONFAULT)
        PK_SYSCALL(SYS_mlock2, range.start, range.end - range.start, MLOCK_ONFAULT);
    else
        PK_SYSCALL(SYS_mlock, range.start, range.end - range.start);
}

static void lock_unless_exempt(struct pass *pass, struct pk_range range, bool is_locked)
{
    visit_rest(&(struct pass){.visit = lock_range}, range, is_locked, pass->exempt,
               pass->exempt_count);
}

static bool may_lock_one_by_one(int flags)
{
    return !PK_HAS_ANY(&pk_sandbox()->forbidden, SYS_openat, SYS_read, SYS_close, SYS_mmap,
                       SYS_munmap, SYS_mlockall, SYS_rt_sigprocmask) &&
           !pk_is_forbidden(flags & MCL_ONFAULT ? SYS_mlock2 : SYS_mlock) &&
           !pk_may_have_unseen_filter();
}

/* Signals are blocked, so the thread that has the turn always goes on. */
static void take_turn(void)
{
    uint64_t self = pk_process_owner() | 1;
    for (uint64_t before; (before = LOAD(&turn)) == self || !SWAP_IF(&turn, before, self);)
        pk_futex_wait(&(uint32_t){0}, 0, TURN_WAIT_NS);
}

struct errand {
    void (*function)(void *);
    void *argument;
};

/* The kernel stops locking new mappings only when it unlocks all. The pages stay where they are. */
static void unlock_for_errand(void *argument)
{
    const struct errand *errand = argument;
    struct pk_range exempt[MOST_EXEMPT];
    struct pass pass = {.visit = exempt_if_unlocked, .exempt = exempt};
    take_turn();
    /* The list is opened ahead, so that nothing can keep the locks from coming back. */
    struct pk_mapping list;
    if (visit_all(&pass) && pass.exempt_count <= MOST_EXEMPT && pk_maps_open(&list, OWN_MAPPINGS)) {
        if (PK_SYSCALL(SYS_munlockall) == 0) {
            errand->function(errand->argument);
            PK_SYSCALL(SYS_mlockall, asked_flags & ~MCL_CURRENT);
            pass.visit = lock_unless_exempt;
            visit_listed(&pass, &list);
        } else {
            pk_maps_close(&list);
        }
    }
    STORE(&turn, 0);
}

/* Whether the kernel would lock this much more. An inaccessible mapping takes no memory. */
static long check_limit(size_t size)
{
    long probe = PK_SYSCALL(SYS_mmap, NULL, MAX(size, 1), PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_LOCKED, -1);
    if (!pk_syscall_failed(probe))
        PK_SYSCALL(SYS_munmap, probe, MAX(size, 1));
    return probe == -EAGAIN && size ? -ENOMEM : probe == -EPERM ? -EPERM : 0;
}

/* A program that has given up the right to lock so much could not have its locks back. */
static bool could_lock_again(void)
{
    return check_limit(1) == 0;
}

static void without_locking(void (*function)(void *), void *argument)
{
    if (may_lock_one_by_one(asked_flags) && could_lock_again())
        pk_side_call(unlock_for_errand, &(struct errand){function, argument});
}

struct request {
    int flags;
    long result;
};

static void lock_current(void *argument)
{
    struct request *request = argument;
    struct pass pass = {.visit = measure};
    take_turn();
    if (!visit_all(&pass)) {
        request->result = PK_SYSCALL(SYS_mlockall, request->flags);
    } else if ((request->result = check_limit(pass.unlocked_bytes)) == 0) {
        if (request->flags & MCL_FUTURE)
            request->result = PK_SYSCALL(SYS_mlockall, request->flags & ~MCL_CURRENT);
        else if (asked_flags & MCL_FUTURE)
            request->result = PK_SYSCALL(SYS_munlockall);
        asked_flags = request->flags;
        visit_all(&(struct pass){.visit = lock_range});
    }
    STORE(&turn, 0);
}

static int finish(long result, int flags)
{
    if (result != 0) {
        errno = (int)-result;
        return -1;
    }
    asked_flags = flags;
    STORE(&pk_sandbox()->without_locking, flags & MCL_FUTURE ? without_locking : NULL);
    return 0;
}

int pk_lock_all(int flags)
{
    struct request request = {.flags = flags};
    if ((flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT && may_lock_one_by_one(flags))
        pk_side_call(lock_current, &request);
    else
        request.result = pk_program_call(SYS_mlockall, flags, 0, 0, 0, 0);
    return finish(request.result, flags);
}

int pk_unlock_all(void)
{
    return finish(pk_program_call(SYS_munlockall, 0, 0, 0, 0, 0), 0);
}
