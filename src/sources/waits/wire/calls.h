/*
 * What a program tells the recorder of the system calls that can wake a thread or be woken. These
 * are events of Pikes-Cpu, which the recorder turns into Wake events and does not store.
 */
#pragma once

#include "wire/layout.h"

/* The inode of the recorder's pid namespace, or 0. */
#define PK_WAKES_VARIABLE "PIKES_WAKES"

/*
 * An object is a number for what two calls meet at, such as one direction of a connection. It is
 * the same in every process, and 0 if it is not known.
 */
enum {
    /* An address or a signal: several may wait for it, and anyone can reach it. */
    PK_OBJECT_IS_MANY = 1,
    /* A pipe or a connection: what is read has been written. So is the count of an eventfd. */
    PK_OBJECT_HAS_BYTES = 2,
    PK_OBJECT_FLAG_BITS = 3,
    PK_MOST_READY = 16, /* objects that one call can name as it ends */
};

#define PK_UNCOUNTED UINT32_MAX

enum pk_wake_role {
    PK_ROLE_READ,  /* it waits for a write, and makes room for one */
    PK_ROLE_WRITE, /* it waits for room, and wakes a read */
    PK_ROLE_FUTEX_WAIT,
    PK_ROLE_FUTEX_WAKE,
    PK_ROLE_POLL,        /* what it waited for is known only when it ends */
    PK_ROLE_THREAD_EXIT, /* these two are writes that never end */
    PK_ROLE_PROCESS_EXIT,
    PK_ROLES
};

/* `amount` is the most bytes that it can write, or threads that it can wake; or PK_UNCOUNTED. */
#define PK_CALL_BEGIN_FIELDS(F) F(HEX, object) F(U32, amount) F(U8, role)
PK_EVENT_STRUCT(pk_begun_call, PK_CALL_BEGIN_FIELDS);

/*
 * Of the thread's last call. `amount` is 0 if it did nothing. One that has blocked returned
 * `ago_ns` before the event, and any pk_ready_object follow.
 */
#define PK_CALL_END_FIELDS(F) F(U32, amount) F(U32, ago_ns) F(U8, has_blocked)
PK_EVENT_STRUCT(pk_ended_call, PK_CALL_END_FIELDS);

/* The call may have been woken as a call of this role on this object would. */
struct __attribute__((packed)) pk_ready_object {
    uint64_t object;
    /* What was still to be read: its bytes, or 0 if an address had nothing; or PK_UNCOUNTED. */
    uint32_t left;
    uint32_t sender; /* the process that the kernel names as a signal's sender, or 0 */
    uint8_t role;
    uint8_t is_edge; /* it need not have been empty when the wait began */
};

#define PK_EACH_WAKE_CALL_EVENT(X)                          \
    X(PK_CALL_BEGIN, 16, "CallBegin", PK_CALL_BEGIN_FIELDS) \
    X(PK_CALL_END, 17, "CallEnd", PK_CALL_END_FIELDS)

enum pk_wake_call_event {
    PK_EACH_WAKE_CALL_EVENT(PK_AS_EVENT_ID)
};
