/* The copy is born traced, and so stands still. If pikes is killed, its first step is to exit. */
#include "record/join/freeze.h"

#ifdef __x86_64__

#include "base/timestamp.h"
#include "record/join/borrow.h"
#include "record/join/interrupted.h"
#include "record/join/patience.h"
#include "wire/join.h"

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    NAP_NS = 2 * 1000 * 1000,
};

struct attempt {
    const struct freezing *freezing;
    int64_t patience;
    bool is_last;
    bool has_begun; /* so it cannot be tried again */
    pid_t examined;
    struct process_image image;
    struct hold hold;
};

/* Where the library keeps the copy's pid, so that it collects the copy when it leaves; or 0. */
static uint64_t find_place_for_pid(const struct process_image *image)
{
    for (size_t i = 0; i < image->modules.count; i++) {
        struct pk_join_state state;
        uint64_t address = image->modules.items[i].join_state;
        if (address && image_read(image, address, &state, sizeof state) &&
            state.phase == PK_JOIN_JOINED && state.copy <= 0)
            return address + offsetof(struct pk_join_state, copy);
    }
    return 0;
}

/* *out stays 0 if the kernel refuses. */
static pk_error *make_copy(struct hold *hold, struct held *thread, uint64_t place, pid_t *out)
{
    struct borrowing borrowing;
    borrow_init(&borrowing, hold, thread);
    /* A child that ends without a signal is seen only by a wait that asks for such children. */
    struct stub_step *fork = BORROW_CALL(&borrowing, SYS_clone, CLONE_FILES | CLONE_FS);
    fork->copy_to = place;
    BORROW_CALL(&borrowing, SYS_exit, 0)->unless = borrow_address_of(&borrowing, &fork->result);
    ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, (void *)PTRACE_O_TRACECLONE);
    TRY(borrow_begin(&borrowing));
    TRY(borrow_go_on(&borrowing));
    *out = borrowing.child;
    return NULL;
}

static pk_error *call_examine(void *context)
{
    const struct attempt *attempt = context;
    return attempt->freezing->examine(attempt->freezing->context, attempt->examined);
}

static pk_error *examine(struct attempt *attempt, pid_t any)
{
    const struct freezing *freezing = attempt->freezing;
    struct hold *hold = &attempt->hold;
    uint64_t place = freezing->may_copy ? find_place_for_pid(&attempt->image) : 0;
    TRY(hold_stop_all(hold, attempt->patience));
    if (hold->filters.refusal ||
        PK_HAS_ANY(&hold->filters.verdicts.forbidden, SYS_clone, SYS_exit, SYS_wait4))
        place = 0;
    struct held *lender = NULL;
    bool may_move = false;
    for (size_t i = 0; i < hold->threads.count && place && !lender; i++) {
        struct held *thread = hold->threads.items[i];
        lender = borrow_obstacle(hold, thread) ? NULL : thread;
        may_move |= thread->signal || !interrupted_is_blocked(&thread->registers);
    }
    if (!lender && may_move && !attempt->is_last)
        return not_now("none of its threads can be borrowed");

    attempt->has_begun = true;
    for (size_t i = 0; i < hold->threads.count; i++) {
        if (hold->threads.items[i]->state == HELD_STOPPED)
            TRY(freezing->note_thread(freezing->context, hold->threads.items[i]->tid));
    }
    pid_t copy = 0;
    TRY(lender ? make_copy(hold, lender, place, &copy) : NULL);
    attempt->examined = copy ?: any;
    if (!copy)
        return holder_call_back(call_examine, attempt);
    hold_release_all(hold, NULL);
    pk_error *error = holder_call_back(call_examine, attempt);
    kill(copy, SIGKILL);
    for (int status = 0; waitpid(copy, &status, __WALL) == copy && WIFSTOPPED(status);)
        continue;
    return error;
}

static pk_error *try_once(void *context)
{
    struct attempt *attempt = context;
    pid_t pid = attempt->freezing->pid, any = hold_any_thread(pid);
    attempt->hold = (struct hold){0};
    pk_error *error = image_init(&attempt->image, any)
                          ?: hold_init(&attempt->hold, pid, &attempt->image)
                          ?: examine(attempt, any);
    hold_deinit(&attempt->hold);
    image_deinit(&attempt->image);
    return error;
}

pk_error *freeze(const struct freezing *freezing)
{
    struct attempt attempt = {.freezing = freezing};
    for (int64_t start = clock_now(CLOCK_MONOTONIC);;) {
        int64_t tried = clock_now(CLOCK_MONOTONIC) - start;
        attempt.is_last = tried > HOLD_TRYING_TIME;
        attempt.patience = hold_patience(tried);
        pk_error *error = holder_run(try_once, &attempt);
        if (!error || error->errnum != EAGAIN || attempt.has_begun || attempt.is_last)
            return error;
        error_destroy(error);
        nanosleep(&(struct timespec){0, NAP_NS + tried / 8}, NULL);
    }
}

#else

pk_error *freeze(const struct freezing *freezing)
{
    (void)freezing;
    return error_new("pikes can join a running program only on x86-64");
}

#endif
