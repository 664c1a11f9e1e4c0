/* POSIX AIO. An operation is complete once a call has shown the program that it is. */
#include "sources/verifier/agent/io/requests.h"

#include <aio.h>
#include <sys/uio.h>

_Static_assert(sizeof(struct aiocb) == sizeof(struct aiocb64), "one set of hooks serves both");

static struct request_key key_of(const struct aiocb *block)
{
    return (struct request_key){(uintptr_t)block, PK_WATCHED_AIO};
}

/* The program may have freed the control block. */
static bool is_in_progress(const void *status)
{
    int error = 0;
    struct iovec to = {&error, sizeof error}, from = {(void *)status, sizeof error};
    PK_SYSCALL(SYS_process_vm_readv, getpid(), &to, 1, &from, 1);
    return error == EINPROGRESS;
}

bool aio_was_abandoned(const struct io_request *request)
{
    return !request->notifies || is_in_progress(request->status);
}

static void cancel_by_force(void *address)
{
    struct aiocb *block = address;
    if (is_in_progress(&block->__error_code))
        PK_NEXT(aio_cancel)(block->aio_fildes, block);
}

/* Before the real call, since the operation may end and be collected before that returns. */
static void begin(const char *name, struct aiocb *block, bool list_notifies, pk_stack stack)
{
    if (!verifier_checks(REQUEST_CHECKS) || !requests_lock())
        return;
    /* A zeroed sigevent asks for signal 0, which is none. */
    const struct sigevent *event = &block->aio_sigevent;
    bool notifies = event->sigev_notify == SIGEV_SIGNAL ? event->sigev_signo != 0
                                                        : event->sigev_notify != SIGEV_NONE;
    struct io_request *earlier = request_find(key_of(block));
    if (earlier && !earlier->completed)
        request_abandon(earlier,
                        block->__error_code == EINPROGRESS ? "when it was begun again" : NULL);
    bool may_force = LOAD(&verifier.process->hang.force_cancellation);
    request_begin(&(struct io_request){key_of(block), .descriptor = block->aio_fildes,
                                       .size = block->aio_nbytes, .status = &block->__error_code,
                                       .cancel = may_force ? cancel_by_force : NULL, .begun = stack,
                                       .notifies = notifies || list_notifies},
                  name);
    requests_unlock();
    if (may_force)
        canceller_need();
}

enum sight {
    SEEN,
    COLLECTED,
    REFUSED, /* it was not queued */
};

static void observe(const struct aiocb *block, enum sight sight, pk_stack stack)
{
    if (!block || (sight != REFUSED && LOAD(&block->__error_code) == EINPROGRESS) ||
        !requests_lock())
        return;
    struct io_request *request = request_find(key_of(block));
    long error = sight == REFUSED ? verifier_thread.saved_errno : block->__error_code;
    if (request && !request->completed)
        request_complete(request, error ? -error : block->__return_value, stack);
    if (request && sight == COLLECTED && request->collected)
        request_report_twice(request, request->collected, stack);
    else if (request && sight == COLLECTED)
        request->collected = stack;
    requests_unlock();
}

static ALWAYS_INLINE void observe_all(const struct aiocb *const *blocks, int count,
                                      enum sight sight)
{
    if (!verifier_enter(REQUEST_CHECKS))
        return;
    pk_stack stack = verifier_stack();
    for (int i = 0; i < count; i++)
        observe(blocks[i], sight, stack);
    verifier_leave();
}

static ALWAYS_INLINE bool admit(const char *name, struct aiocb *block)
{
    level_note_call(name, HAZARD_LOCKS);
    if (!verifier_enter(REQUEST_CHECKS | PK_CHECK_FAULTS))
        return true;
    pk_stack stack = verifier_stack();
    struct failure failure = {PK_FAIL_IO, name, EAGAIN, block->aio_fildes, block->aio_nbytes};
    bool fails = verifier_should_fail(stack, &failure);
    if (fails)
        verifier_thread.saved_errno = EAGAIN;
    else
        begin(name, block, false, stack);
    verifier_leave();
    return !fails;
}

static ALWAYS_INLINE int submitted(const struct aiocb *block, int result)
{
    if (result != 0)
        observe_all(&block, 1, REFUSED);
    return result;
}

PK_HOOK int aio_read(struct aiocb *block)
{
    return admit("aio_read", block) ? submitted(block, PK_NEXT(aio_read)(block)) : -1;
}

PK_HOOK int aio_write(struct aiocb *block)
{
    return admit("aio_write", block) ? submitted(block, PK_NEXT(aio_write)(block)) : -1;
}

PK_HOOK int aio_fsync(int operation, struct aiocb *block)
{
    return admit("aio_fsync", block) ? submitted(block, PK_NEXT(aio_fsync)(operation, block)) : -1;
}

PK_HOOK int lio_listio(int mode, struct aiocb *const blocks[], int count, struct sigevent *event)
{
    level_note_call("lio_listio", HAZARD_LOCKS);
    if (verifier_enter(REQUEST_CHECKS)) {
        pk_stack stack = verifier_stack();
        for (int i = 0; i < count; i++) {
            if (blocks[i] && blocks[i]->aio_lio_opcode != LIO_NOP)
                begin("lio_listio", blocks[i], event && event->sigev_notify != SIGEV_NONE, stack);
        }
        verifier_leave();
    }
    int result = PK_NEXT(lio_listio)(mode, blocks, count, event);
    if (mode == LIO_WAIT || result != 0)
        observe_all((const struct aiocb *const *)blocks, count, SEEN);
    return result;
}

PK_HOOK int aio_error(const struct aiocb *block)
{
    int error = PK_NEXT(aio_error)(block);
    if (error != EINPROGRESS)
        observe_all(&block, 1, SEEN);
    return error;
}

PK_HOOK ssize_t aio_return(struct aiocb *block)
{
    observe_all(&(const struct aiocb *){block}, 1, COLLECTED);
    return PK_NEXT(aio_return)(block);
}

PK_HOOK int aio_suspend(const struct aiocb *const blocks[], int count, const struct timespec *time)
{
    level_note_call("aio_suspend", !time || time->tv_sec || time->tv_nsec ? HAZARD_BLOCKS : 0);
    int result = PK_NEXT(aio_suspend)(blocks, count, time);
    observe_all(blocks, count, SEEN);
    return result;
}

PK_HOOK int aio_cancel(int descriptor, struct aiocb *block)
{
    int result = PK_NEXT(aio_cancel)(descriptor, block);
    if (result < 0 || !verifier_enter(REQUEST_CHECKS))
        return result;
    pk_stack stack = verifier_stack();
    if (requests_lock()) {
        for (struct io_request *request = NULL; (request = request_next(request));) {
            if (request->key.kind != PK_WATCHED_AIO || request->descriptor != descriptor ||
                (block && request->key.address != (uintptr_t)block))
                continue;
            request_cancel(request, stack);
            if (result != AIO_NOTCANCELED)
                request_complete(request, result == AIO_CANCELED ? -ECANCELED : 0, stack);
        }
        requests_unlock();
    }
    verifier_leave();
    return result;
}

/* The declarations of these take a struct of another name. */
#define LARGE_FILE_NAME(name) \
    PK_HOOK __typeof__(name) name##_large __asm__(#name "64") __attribute__((alias(#name), nothrow))

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#endif
LARGE_FILE_NAME(aio_read);
LARGE_FILE_NAME(aio_write);
LARGE_FILE_NAME(aio_fsync);
LARGE_FILE_NAME(lio_listio);
LARGE_FILE_NAME(aio_error);
LARGE_FILE_NAME(aio_return);
LARGE_FILE_NAME(aio_suspend);
LARGE_FILE_NAME(aio_cancel);
#pragma GCC diagnostic pop
