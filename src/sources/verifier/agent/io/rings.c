/*
 * liburing. Programs fill and empty its queues with inline code, so both are read at each call into
 * the library. A completion stays readable after it was consumed, until the queue has gone round.
 */
#include "sources/verifier/agent/io/requests.h"
#include "sources/verifier/agent/io/uring.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Copies, since the program may move the struct or let it go out of scope. */
static struct uring rings[PK_WATCHED_RINGS];
static bool has_old_library; /* whose struct io_uring is another */
static int rings_used;       /* ever at once */

/* The operations that should end by themselves. Others, such as accept and poll, may stand. */
static const char *const transfers[] = {
    [IORING_OP_READV] = "uring readv",     [IORING_OP_WRITEV] = "uring writev",
    [IORING_OP_READ_FIXED] = "uring read", [IORING_OP_WRITE_FIXED] = "uring write",
    [IORING_OP_READ] = "uring read",       [IORING_OP_WRITE] = "uring write",
    [IORING_OP_RECV] = "uring recv",       [IORING_OP_SEND] = "uring send",
    [IORING_OP_RECVMSG] = "uring recvmsg", [IORING_OP_SENDMSG] = "uring sendmsg",
    [IORING_OP_FSYNC] = "uring fsync",
};

void rings_start(void)
{
    rings_used = 0;
}

/* -1 if too many are in use. */
static int ring_number(const struct uring *ring)
{
    int unused = rings_used < PK_WATCHED_RINGS ? rings_used : -1;
    for (int i = rings_used; i--;) {
        if (rings[i].completions.tail == ring->completions.tail)
            return i;
        unused = rings[i].completions.tail ? unused : i;
    }
    if (unused >= 0) {
        rings[unused] = *ring;
        rings_used = MAX(rings_used, unused + 1);
        STORE(&verifier.process->watch.reaped[unused], LOAD(ring->completions.tail));
    } else {
        verifier_note_gap(PK_GAP_REQUESTS);
    }
    return unused;
}

static struct request_key key_of(int number, uint64_t user_data)
{
    return (struct request_key){user_data, PK_WATCHED_RING, (uint8_t)number};
}

/* A read that waits on a socket or an eventfd is how a server idles, and ends with its ring. */
static bool is_worth_finishing(const struct io_request *request)
{
    struct stat facts = {0};
    return !request->is_standing && PK_SYSCALL(SYS_fstat, request->descriptor, &facts) == 0 &&
           (S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode) || S_ISFIFO(facts.st_mode));
}

static void abandon_all(int number, const char *when)
{
    for (struct io_request *request = NULL; (request = request_next(request));) {
        if (request->key.kind == PK_WATCHED_RING && request->key.ring == number)
            request_abandon(request, when && is_worth_finishing(request) ? when : NULL);
    }
}

static void reap(int number, pk_stack stack)
{
    const struct uring *ring = &rings[number];
    uint32_t *reaped = &verifier.process->watch.reaped[number];
    unsigned tail = LOAD_ACQUIRE(ring->completions.tail), at = *reaped;
    unsigned width = ring->flags & IORING_SETUP_CQE32 ? 2 : 1;
    if (tail - at > *ring->completions.entries) {
        abandon_all(number, NULL);
        at = tail;
    }
    for (; at != tail; at++) {
        struct uring_completion *done =
            &ring->completions.items[(at & *ring->completions.mask) * width];
        struct io_request *request = request_find(key_of(number, done->user_data));
        if (request && done->flags & IORING_CQE_F_MORE)
            request_stand(request);
        else if (request)
            request_complete(request, done->result, stack);
    }
    STORE(reaped, tail);
}

static void begin(int number, const struct uring_submission *entry, pk_stack stack)
{
    struct io_request *other = entry->opcode == IORING_OP_ASYNC_CANCEL
                                   ? request_find(key_of(number, entry->address))
                                   : NULL;
    if (other)
        request_cancel(other, stack);
    if (entry->flags & IOSQE_CQE_SKIP_SUCCESS)
        return;
    /* There is no telling which of two with the same user data has ended. */
    other = request_find(key_of(number, entry->user_data));
    if (other)
        request_stand(other);
    const char *name = entry->opcode < COUNT_OF(transfers) ? transfers[entry->opcode] : NULL;
    request_begin(
        &(struct io_request){key_of(number, entry->user_data), .descriptor = entry->fd,
                             .size = entry->size, .status = rings[number].completions.tail,
                             .begun = stack,
                             .is_standing = !name || other || entry->flags & IOSQE_FIXED_FILE},
        name ? name : "uring");
}

/* Completions that the kernel is holding back cannot be told from operations that are stuck. */
static void end_ring(int number, const char *when, pk_stack stack)
{
    const struct uring *ring = &rings[number];
    reap(number, stack);
    bool is_behind = LOAD(ring->submissions.flags) & (IORING_SQ_CQ_OVERFLOW | IORING_SQ_TASKRUN);
    abandon_all(number, is_behind ? NULL : when);
    rings[number].completions.tail = NULL;
}

void rings_at_exit(pk_stack stack)
{
    for (int i = 0; i < rings_used; i++) {
        uintptr_t page = (uintptr_t)rings[i].completions.tail & -verifier.page_size;
        if (page && syscall(SYS_msync, page, 1, MS_ASYNC) == 0)
            end_ring(i, "at exit", stack);
    }
}

enum step {
    LOOK,
    SUBMIT,
    END,
};

static void follow(const struct uring *ring, enum step step, pk_stack stack)
{
    if (!ring->completions.tail || !requests_lock())
        return;
    int number = ring_number(ring);
    if (number >= 0 && step == END)
        end_ring(number, "when its ring was closed", stack);
    else if (number >= 0)
        reap(number, stack);
    unsigned width = ring->flags & IORING_SETUP_SQE128 ? 2 : 1;
    for (unsigned at = ring->submissions.submitted;
         number >= 0 && step == SUBMIT && at != ring->submissions.filled; at++)
        begin(number, &ring->submissions.items[(at & *ring->submissions.mask) * width], stack);
    requests_unlock();
}

static ALWAYS_INLINE void note(const struct uring *ring, enum step step)
{
    static bool has_told;
    if (verifier_enter(REQUEST_CHECKS)) {
        if (!has_old_library)
            follow(ring, step, verifier_stack());
        else if (!EXCHANGE(&has_told, true))
            pk_agent_unobserved("verifier", "the requests of liburing.so.1 are not checked");
        verifier_leave();
    }
}

/* A plug-in may bring the library, out of RTLD_NEXT's sight. The handle keeps it loaded. */
static void *find(void **cache, const char *name)
{
    void *found = LOAD_RELAXED(cache);
    if (found)
        return found;
    bool was_busy = verifier_thread.is_busy;
    verifier_thread.is_busy = true;
    found = pk_next(name);
    void *library = found ? NULL : dlopen("liburing.so.2", RTLD_LAZY | RTLD_NOLOAD);
    library = found || library ? library : dlopen("liburing.so.1", RTLD_LAZY | RTLD_NOLOAD);
    found = library ? dlsym(library, name) : found;
    Dl_info place;
    has_old_library = found && dladdr(found, &place) && strstr(place.dli_fname, "/liburing.so.1");
    verifier_thread.is_busy = was_busy;
    STORE_RELAXED(cache, found);
    return found;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define RING_HOOK(name, step, waits, parameters, arguments)  \
    DEFINE_HOOK(int, name, parameters)                       \
    {                                                        \
        static void *cache;                                  \
        __typeof__(name) *next = find(&cache, #name);        \
        if (!next)                                           \
            return -ENOSYS;                                  \
        level_note_call(#name, (waits) ? HAZARD_BLOCKS : 0); \
        note(ring, step);                                    \
        int result = next arguments;                         \
        if ((step) != END)                                   \
            note(ring, LOOK);                                \
        return result;                                       \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
RING_HOOK(io_uring_submit, SUBMIT, false, (struct uring *ring), (ring))
RING_HOOK(io_uring_submit_and_get_events, SUBMIT, false, (struct uring *ring), (ring))
RING_HOOK(io_uring_submit_and_wait, SUBMIT, count, (struct uring *ring, unsigned count),
          (ring, count))
RING_HOOK(io_uring_submit_and_wait_timeout, SUBMIT, count,
          (struct uring *ring, void *out, unsigned count, void *time, void *mask),
          (ring, out, count, time, mask))
RING_HOOK(io_uring_wait_cqes, LOOK, count,
          (struct uring *ring, void *out, unsigned count, void *time, void *mask),
          (ring, out, count, time, mask))
RING_HOOK(io_uring_wait_cqe_timeout, LOOK, true, (struct uring *ring, void *out, void *time),
          (ring, out, time))
RING_HOOK(__io_uring_get_cqe, LOOK, count,
          (struct uring *ring, void *out, unsigned submit, unsigned count, void *mask),
          (ring, out, submit, count, mask))
RING_HOOK(io_uring_peek_batch_cqe, LOOK, false, (struct uring *ring, void *out, unsigned count),
          (ring, out, count))
RING_HOOK(io_uring_get_events, LOOK, false, (struct uring *ring), (ring))
RING_HOOK(io_uring_queue_exit, END, false, (struct uring *ring), (ring))
/* clang-format on */
