/* After every other exit handler and destructor, waits while the recorder scans the process. */
#include "agent/heap/agent.h"

#include "runtime/attach.h"
#include "runtime/registration.h"
#include "runtime/thread.h"
#include "wire/heap_desk.h"
#include "wire/owner.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

enum {
    FIRST_NAP_NS = 200 * 1000,
    LONGEST_NAP_NS = 100 * 1000 * 1000,
    ENDING_THREAD_NAPS = 2000,
    /* The kernel gives /proc/self/task two links, and one more for each thread. */
    LINKS_WHEN_ALONE = 3,
    EXIT_CODE_SIZE = 48,
    SEARCHED_WORDS = 256,
    SAVED_REGISTERS = 6,
};

int __cxa_atexit(void (*handler)(void *), void *argument, void *module);

static struct pk_heap_desk *desk;
static pid_t scanned_process; /* exit goes on to _exit */
static struct {
    uintptr_t exit;
    void (*free_libc)(void);
    void (*free_cxx)(void);
    const unsigned *thread_count;
} libc;

/* Now, while the program still has the rights that it started with. */
static void attach_desk(void)
{
    char *rest = secure_getenv(PK_HEAP_VARIABLE);
    int id = rest ? (int)strtol(rest, &rest, 10) : -1;
    struct shmid_ds status;
    if (!rest || *rest != ':' || shmctl(id, IPC_STAT, &status) != 0 ||
        status.shm_segsz != sizeof *desk)
        return;
    struct pk_heap_desk *found = shmat(id, NULL, 0);
    if (found != MAP_FAILED && found->key == strtoull(rest + 1, NULL, 16))
        desk = found;
    else if (found != MAP_FAILED)
        shmdt(found);
}

/* NULL unless our recorder is there to scan us, and has our events. */
static struct pk_pool *scanners_pool(void)
{
    if (!desk || !pk_runtime.registry || getpid() != pk_heap.pid || !pk_heap_is_on())
        return NULL;
    unsigned index = desk->session % PK_SESSIONS;
    struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[index]);
    const struct pk_slot *slot = pk_provider_slot(&pk_heap.provider);
    bool is_there = pool && pool->shape.serial == desk->key && slot &&
                    (LOAD(&slot->sessions) & BIT(index)) &&
                    pk_session_has_recorder(&pk_runtime.registry->session[index]) &&
                    !pk_owner_is_dead(LOAD(&desk->recorder), pk_process_owner());
    return is_there ? pool : NULL;
}

/* Returns whether the recorder wants the other threads held, and then to be asked again. */
static bool request_scan(const void *stack, bool has_held)
{
    if (!scanners_pool())
        return false;
    struct pk_heap_exit request = {
        {(uintptr_t)stack, .thread_pointer = (uintptr_t)__builtin_thread_pointer()},
        desk->key,
        ADD(&desk->tickets, 1),
        has_held};
    uint32_t *served = &desk->served[request.ticket % PK_DESK_TICKETS];
    if (!PK_HEAP_WRITE(PK_HEAP_EXIT, request, NULL))
        return false;
    int64_t nap = FIRST_NAP_NS;
    for (struct pk_pool *pool; (pool = scanners_pool()); nap = MIN(2 * nap, LONGEST_NAP_NS)) {
        uint32_t seen = LOAD(served);
        if ((int32_t)(seen - request.ticket) >= 0)
            break;
        pk_futex_ring(&pool->memory->doorbell);
        pk_futex_wait(served, seen, nap);
    }
    return LOAD(&desk->sent_back[request.ticket % PK_DESK_TICKETS]) == request.ticket;
}

static void await_scan(const void *stack)
{
    if (!request_scan(stack, false))
        return;
    pk_heap_hold_threads();
    request_scan(stack, true);
    pk_heap_release_threads();
}

/* A thread that has been joined takes a moment more to leave the kernel's list. */
static bool is_alone(void)
{
    struct stat tasks;
    for (int naps = 0; naps < ENDING_THREAD_NAPS && stat("/proc/self/task", &tasks) == 0; naps++) {
        if (tasks.st_nlink == LINKS_WHEN_ALONE)
            return true;
        if (!libc.thread_count || LOAD(libc.thread_count) != 1)
            break;
        pk_futex_wait(&(uint32_t){0}, 0, FIRST_NAP_NS);
    }
    return false;
}

/*
 * The frames below exit's lie where the program's own have been, and still hold its pointers. So
 * the roots start at the registers that were saved just under the address that returns to exit.
 */
static const void *above_exit(const uintptr_t *frame)
{
    for (size_t i = SAVED_REGISTERS; i < SEARCHED_WORDS; i++) {
        if (frame[i] - libc.exit - 1 < EXIT_CODE_SIZE)
            return &frame[i - SAVED_REGISTERS];
    }
    return frame;
}

static NOINLINE void await_scan_of_callers(void)
{
    await_scan(__builtin_dwarf_cfa());
    /* Not a tail call, which would put new frames where the roots start. */
    __asm__ volatile("");
}

static NOINLINE void await_scan_here(void)
{
    __builtin_unwind_init();
    await_scan_of_callers();
    __asm__ volatile("");
}

/* The libraries free their own buffers and caches on request, which is safe only in a lone thread.
 */
static void at_exit(void *unused)
{
    (void)unused;
    if (scanners_pool() && !pk_busy && is_alone()) {
        if (libc.free_cxx)
            libc.free_cxx();
        if (libc.free_libc)
            libc.free_libc();
    }
    await_scan(above_exit(__builtin_frame_address(0)));
    STORE(&scanned_process, getpid());
}

void pk_heap_before_exit(int status)
{
    (void)status;
    if (LOAD(&scanned_process) != getpid())
        await_scan_here();
}

void pk_heap_prepare_exit(void)
{
    libc.exit = (uintptr_t)pk_next("exit");
    libc.free_libc = (void (*)(void))pk_next("__libc_freeres");
    libc.free_cxx = (void (*)(void))pk_next("_ZN9__gnu_cxx9__freeresEv");
    libc.thread_count = pk_next("__nptl_nthreads");
    attach_desk();
    /* With no module, and before the loader's own handler is added, so it runs after that. */
    __cxa_atexit(at_exit, NULL, NULL);
}
