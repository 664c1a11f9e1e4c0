/* Requests that outlive a call: those that the program declares, POSIX AIO's and liburing's. */
#pragma once

#include "sources/verifier/agent/io/io.h"

#include <pikes/verifier.h>

#pragma GCC visibility push(hidden)

#define REQUEST_CHECKS (PK_CHECK_IO | PK_CHECK_HANG)

struct request_key {
    uint64_t address;
    uint8_t kind; /* enum pk_watched_kind */
    uint8_t ring;
};

struct io_request {
    struct request_key key;
    char name[17];
    int descriptor;
    uint64_t size;
    const void *status; /* see struct pk_watched */
    pikes_cancel_routine *cancel;
    pk_stack begun;
    pk_stack completed; /* 0 while it is outstanding */
    pk_stack collected; /* by aio_return */
    bool is_standing;   /* it may wait for ever, as an accept does */
    bool notifies;      /* the program learns of its end without asking */
    uint32_t number, next, next_retired;
};

/* Between verifier_enter and verifier_leave. False if nothing is followed; then do not unlock. */
bool requests_lock(void);
void requests_unlock(void);

static inline void log_request(enum pk_log_action action, const char *name, uintptr_t address,
                               uint64_t size, int descriptor, pk_stack stack)
{
    struct pk_log_entry entry = {
        .action = action, .address = address, .size = size, .detail = descriptor};
    if (verifier_checks(PK_CHECK_IO))
        verifier_log(PK_LOG_REQUESTS, stack, name, entry);
}

/* The rest needs the lock. */

/* An outstanding one if there is any, or else one that was completed lately, or NULL. */
struct io_request *request_find(struct request_key key);
/* Nothing happens if its stack is not verified, or too many are outstanding. */
void request_begin(const struct io_request *request, const char *name);
void request_complete(struct io_request *request, long result, pk_stack stack);
void request_cancel(struct io_request *request, pk_stack stack);
/* Stops following it, with a finding if `when` is not NULL. */
void request_abandon(struct io_request *request, const char *when);
void request_stand(struct io_request *request);
void request_report_twice(const struct io_request *request, pk_stack first, pk_stack stack);
/* The outstanding one after `request`, or the first after NULL. */
struct io_request *request_next(struct io_request *request);

/* Whether one that is outstanding at exit is a finding. */
bool aio_was_abandoned(const struct io_request *request);
void rings_start(void);
void rings_at_exit(pk_stack stack);

/* These take the lock themselves. */
void requests_module_unloaded(uintptr_t address, size_t size);
/* Takes one that the tool has marked as forced. False if none; *count is how many may yet be. */
bool requests_take_forced(struct io_request *out, size_t *count);

/* Outside the lock, after a request with a cancel routine has begun. */
void canceller_need(void);
void canceller_reset(void);

#pragma GCC visibility pop
