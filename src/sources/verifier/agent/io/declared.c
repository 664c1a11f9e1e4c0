/* The requests of <pikes/verifier.h>, and the thread that calls their cancel routines. */
#include "sources/verifier/agent/io/requests.h"

#include <pthread.h>
#include <sys/stat.h>

enum {
    IDLE_NS = 250 * 1000 * 1000
};

/* The thread exists only while there are requests with cancel routines. */
static bool is_running, is_needed;

void canceller_reset(void)
{
    is_running = false;
}

/* The main thread has called pthread_exit, and this one would keep the process from ending. */
static bool is_last_thread(void)
{
    const nlink_t links = 4; /* ".", "..", the main thread's remains and this one */
    struct stat tasks = {0};
    return pk_stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == links &&
           pk_stat("/proc/self/exe", &tasks) == -ENOENT;
}

static void *cancel_requests(void *unused)
{
    pthread_setname_np(pthread_self(), "pikes-cancel");
    uint32_t *bell = &verifier.process->watch.forced;
    while (!is_last_thread() && verifier_enter(PK_CHECK_HANG)) {
        uint32_t rung = LOAD(bell);
        bool was_needed = EXCHANGE(&is_needed, false);
        struct io_request request;
        size_t count;
        bool is_forced = requests_take_forced(&request, &count);
        verifier_leave();
        if (is_forced) {
            request.cancel((void *)request.key.address);
        } else if (count || was_needed) {
            pk_futex_wait(bell, rung, IDLE_NS);
        } else {
            /* Pairs with canceller_need: one of the two sees the other's store. */
            STORE(&is_running, false);
            if (!LOAD(&is_needed) || EXCHANGE(&is_running, true))
                break;
        }
    }
    return unused;
}

/* It takes none of the program's signals. */
void canceller_need(void)
{
    STORE(&is_needed, true);
    if (!verifier_checks(PK_CHECK_HANG) || verifier_thread.level || EXCHANGE(&is_running, true))
        return;
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, cancel_requests, NULL) == 0)
        pthread_detach(thread);
    else
        STORE(&is_running, false);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static struct request_key key_of(void *request)
{
    return (struct request_key){(uintptr_t)request, PK_WATCHED_DECLARED};
}

PK_HOOK void pikes_verifier_request_begin_(void *address, const char *name,
                                           pikes_cancel_routine *cancel)
{
    if (!verifier_enter(REQUEST_CHECKS))
        return;
    struct io_request request = {key_of(address), .descriptor = -1, .cancel = cancel,
                                 .begun = verifier_stack()};
    if (requests_lock()) {
        struct io_request *earlier = request_find(request.key);
        if (earlier && !earlier->completed)
            request_abandon(earlier, "when it was begun again");
        request_begin(&request, name ? name : "");
        requests_unlock();
    }
    if (cancel)
        canceller_need();
    verifier_leave();
}

PK_HOOK void pikes_verifier_request_complete_(void *address, long result)
{
    if (!verifier_enter(REQUEST_CHECKS))
        return;
    pk_stack stack = verifier_stack();
    if (requests_lock()) {
        struct io_request *request = request_find(key_of(address));
        if (request && request->completed) {
            log_request(PK_ACTION_COMPLETE, request->name, (uintptr_t)address, (uint64_t)result, -1,
                        stack);
            request_report_twice(request, request->completed, stack);
        } else if (request) {
            request_complete(request, result, stack);
        }
        requests_unlock();
    }
    verifier_leave();
}

PK_HOOK void pikes_verifier_request_cancel_(void *address)
{
    if (!verifier_enter(REQUEST_CHECKS))
        return;
    pk_stack stack = verifier_stack();
    if (requests_lock()) {
        struct io_request *request = request_find(key_of(address));
        if (request)
            request_cancel(request, stack);
        requests_unlock();
    }
    verifier_leave();
}
