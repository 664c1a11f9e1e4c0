/* The steps of a try: find a thread at a safe point, load the library, start it, and patch. */
#include "record/join/visit.h"

#include "base/cleanup.h"
#include "base/proc.h"
#include "base/timestamp.h"
#include "record/join/borrow.h"
#include "record/join/interrupted.h"
#include "record/join/loading.h"
#include "record/join/patches.h"
#include "record/join/safe_point.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#ifdef __x86_64__

/* Within this, a thread that is busy is stopped again and again until it is at a safe point. */
#define SEARCH_TIME (20 * NS_PER_MS)

enum {
    SEARCH_NAP_NS = 300 * 1000,
    /* A stop is not free, so of many threads only the first few are asked to lend themselves. */
    MOST_CANDIDATES = 16,
};

struct attempt {
    struct visit *visit;
    struct process_image image;
    struct hold hold;
    struct pk_join_state state;
};

static void attempt_deinit(struct attempt *attempt)
{
    hold_deinit(&attempt->hold);
    image_deinit(&attempt->image);
}

static bool read_state(pid_t tid, uint64_t address, struct pk_join_state *out)
{
    struct iovec here = {out, sizeof *out}, there = {(void *)address, sizeof *out};
    return address && process_vm_readv(tid, &here, 1, &there, 1, 0) == sizeof *out;
}

bool visit_is_joined(const struct visit *visit)
{
    struct pk_join_state state;
    return (read_state(visit->pid, visit->state, &state) ||
            (visit->state && read_state(hold_any_thread(visit->pid), visit->state, &state))) &&
           state.serial == visit->request.serial && state.phase == PK_JOIN_JOINED;
}

static pk_error *check_process(pid_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *status = proc_read(&text, "/proc/%d/status", tid);
    const char *features = strstr(status, "\nx86_Thread_features:");
    if (features && memmem(features, strcspn(features + 1, "\n") + 1, "shstk", 5))
        return error_new("it has a shadow stack");
    if (strstr(status, "\nState:\tT"))
        return not_now("it is stopped");
    if (syscall(SYS_kcmp, tid, (pid_t)proc_number(status, "\nPPid:", 10), KCMP_VM, 0, 0) == 0)
        return not_now("it shares its parent's memory");
    return NULL;
}

/* It leaves the state zeroed if the library is not there. */
static pk_error *look(struct attempt *attempt)
{
    struct visit *visit = attempt->visit;
    pid_t tid = hold_any_thread(visit->pid);
    /* First, since the child of a vfork may leave its parent's memory at any moment. */
    TRY(check_process(tid));
    TRY(image_init(&attempt->image, tid));
    TRY(loading_find(&attempt->image, visit->library, &visit->state));
    attempt->state = (struct pk_join_state){0};
    read_state(tid, visit->state, &attempt->state);
    return NULL;
}

typedef const char *obstacle_finder(const struct hold *hold, const struct held *thread);

static const char *loading_obstacle(const struct hold *hold, const struct held *thread)
{
    return borrow_obstacle(hold, thread) ?: safe_point_obstacle(hold, thread);
}

/* Leaves *out held. */
static pk_error *find_thread(struct attempt *attempt, obstacle_finder *find_obstacle,
                             struct held **out)
{
    struct hold *hold = &attempt->hold;
    const char *place = NULL;
    if (find_obstacle == loading_obstacle)
        safe_point_prepare(&attempt->image);
    for (int64_t deadline = clock_now(CLOCK_MONOTONIC) + SEARCH_TIME;;) {
        bool may_move = false;
        for (size_t i = 0; i < MIN(hold->threads.count, MOST_CANDIDATES); i++) {
            struct held *thread = *out = hold->threads.items[i];
            TRY(hold_stop(hold, thread, NS_PER_SECOND));
            if (hold->filters.refusal)
                return error_new("%s", hold->filters.refusal);
            const char *obstacle = find_obstacle(hold, thread);
            if (!obstacle)
                return NULL;
            place = i ? place : obstacle;
            may_move |= !interrupted_is_blocked(&thread->registers);
            hold_release(thread);
        }
        if (find_obstacle == loading_obstacle && safe_point_prepare(&attempt->image))
            continue;
        if (!may_move || clock_now(CLOCK_MONOTONIC) > deadline)
            break;
        nanosleep(&(struct timespec){0, SEARCH_NAP_NS}, NULL);
    }
    return error_with_errnum(
        error_new("no thread came to a safe point; the first was %s", place ?: "ending"), EAGAIN);
}

static pk_error *run_to_end(struct borrowing *borrowing)
{
    while (borrowing->is_under_way)
        TRY(borrow_go_on(borrowing));
    return NULL;
}

/* The thread is set to stop the agents first, so that this happens whatever follows. */
static pk_error *take_out(struct attempt *attempt)
{
    struct hold *hold = &attempt->hold;
    CLEANUP(patches_deinit) patch_list patches = {0};
    TRY(patches_read(&attempt->image, &attempt->state, true, &patches));
    if (!patches.count && attempt->state.phase == PK_JOIN_LEFT)
        return NULL;
    struct held *thread;
    TRY(find_thread(attempt, borrow_obstacle, &thread));
    TRY(hold_stop_all(hold, attempt->visit->patience));
    struct borrowing borrowing;
    borrow_init(&borrowing, hold, thread);
    BORROW_CALL(&borrowing, (uintptr_t)attempt->state.leave, 0);
    TRY(borrow_begin(&borrowing));
    pk_error *error = patches_write(&attempt->image, &patches, false);
    hold_release_all(hold, thread);
    error = error_first(error, run_to_end(&borrowing));
    hold_release(thread);
    return error;
}

static pk_error *put_patches_in(struct attempt *attempt, const struct held *borrowed)
{
    const struct visit *visit = attempt->visit;
    CLEANUP(patches_deinit) patch_list patches = {0};
    if (!read_state(borrowed->tid, visit->state, &attempt->state))
        return not_now("it has ended");
    TRY(patches_read(&attempt->image, &attempt->state, false, &patches));
    if (patches.count != attempt->state.patch_count)
        return not_now("something else is changing its code");
    TRY(patches_clear_the_way(&attempt->hold, &patches, borrowed, visit->patience));
    uint32_t phase = PK_JOIN_JOINED;
    image_write(&attempt->image, visit->state + offsetof(struct pk_join_state, phase), &phase,
                sizeof phase);
    return patches_write(&attempt->image, &patches, true);
}

static pk_error *explain(int64_t answer)
{
    switch ((int32_t)answer) {
    case PK_JOIN_ACCEPTED:
        return NULL;
    case PK_JOIN_TAKEN:
        return not_now("another pikes has joined it");
    case PK_JOIN_NO_SEGMENT:
        return error_new("it cannot map pikes' shared memory, as under another user or IPC "
                         "namespace than the rest of the tree; name it alone with -p");
    case PK_JOIN_NO_MEMORY:
        return error_new("it has no memory to spare");
    default:
        return not_now("its loader is busy");
    }
}

static pk_error *start_agents(struct attempt *attempt, const struct loader *loader)
{
    struct hold *hold = &attempt->hold;
    struct held *thread;
    TRY(find_thread(attempt, loading_obstacle, &thread));
    struct pk_join_request request = attempt->visit->request;
    request.has_filter = hold->filters.verdicts.has_filter;
    request.forbidden = hold->filters.verdicts.forbidden;
    request.fatal = hold->filters.verdicts.fatal;

    struct borrowing borrowing;
    borrow_init(&borrowing, hold, thread);
    uint64_t request_at = borrow_add_data(&borrowing, &request, sizeof request);
    const struct stub_step *start;
    TRY(loading_add_call(loader, &borrowing,
                         (struct stub_step){(uintptr_t)attempt->state.start, {request_at}},
                         &start));
    borrow_add_pause(&borrowing);
    BORROW_CALL(&borrowing, (uintptr_t)attempt->state.settle, request_at);
    TRY(borrow_begin(&borrowing));
    TRY(borrow_go_on(&borrowing));
    pk_error *error = explain(start->result) ?: put_patches_in(attempt, thread);
    hold_release_all(hold, thread);
    return error_first(error, run_to_end(&borrowing));
}

static bool has_live_session(const struct attempt *attempt)
{
    uint32_t recorder = 0;
    image_read(&attempt->image, (uintptr_t)attempt->state.recorder, &recorder, sizeof recorder);
    return attempt->state.phase != PK_JOIN_LEFT && recorder && !(recorder & FUTEX_OWNER_DIED);
}

static pk_error *load(struct attempt *attempt, const struct loader *loader)
{
    struct held *thread;
    TRY(find_thread(attempt, loading_obstacle, &thread));
    /* One that forked now would give its child a loader in mid-change. */
    TRY(hold_stop_all(&attempt->hold, attempt->visit->patience));
    TRY(loading_load(loader, &attempt->hold, thread, attempt->visit->library));
    attempt_deinit(attempt);
    TRY(look(attempt));
    if (!attempt->visit->state)
        return not_now("pikes' library did not appear in it");
    return hold_init(&attempt->hold, attempt->visit->pid, &attempt->image);
}

static pk_error *join(void *context)
{
    struct visit *visit = context;
    CLEANUP(attempt_deinit) struct attempt attempt = {visit, .image.memory = -1};
    TRY(look(&attempt));
    /* The child of a fork has it from its parent. */
    if (visit_is_joined(visit))
        return NULL;
    if (has_live_session(&attempt))
        return explain(PK_JOIN_TAKEN);
    struct loader loader;
    TRY(loading_inspect(&attempt.image, &loader));
    TRY(hold_init(&attempt.hold, visit->pid, &attempt.image));
    /* What a killed pikes has left would be taken for the program's own code. */
    TRY(visit->state ? take_out(&attempt) : load(&attempt, &loader));
    return start_agents(&attempt, &loader);
}

static pk_error *leave(void *context)
{
    struct visit *visit = context;
    CLEANUP(attempt_deinit) struct attempt attempt = {visit, .image.memory = -1};
    TRY(look(&attempt));
    if (attempt.state.serial != visit->request.serial)
        return NULL;
    TRY(hold_init(&attempt.hold, visit->pid, &attempt.image));
    return take_out(&attempt);
}

pk_error *visit_join(struct visit *visit)
{
    return holder_run(join, visit);
}

pk_error *visit_leave(struct visit *visit)
{
    return holder_run(leave, visit);
}

#else

pk_error *visit_join(struct visit *visit)
{
    (void)visit;
    return error_new("pikes can put its library in a running program only on x86-64");
}

pk_error *visit_leave(struct visit *visit)
{
    (void)visit;
    return NULL;
}

bool visit_is_joined(const struct visit *visit)
{
    (void)visit;
    return false;
}

#endif
