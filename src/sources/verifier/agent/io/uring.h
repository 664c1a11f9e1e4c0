/* The part of io_uring's interface that the verifier reads. Older headers lack some or all of it.
 */
#pragma once

#include <stdint.h>

struct uring_submission {
    uint8_t opcode, flags;
    uint16_t priority;
    int32_t fd;
    uint64_t offset, address;
    uint32_t size, operation_flags;
    uint64_t user_data, rest[3];
};

struct uring_completion {
    uint64_t user_data;
    int32_t result;
    uint32_t flags;
};

enum {
    IORING_OP_READV = 1,
    IORING_OP_WRITEV = 2,
    IORING_OP_FSYNC = 3,
    IORING_OP_READ_FIXED = 4,
    IORING_OP_WRITE_FIXED = 5,
    IORING_OP_SENDMSG = 9,
    IORING_OP_RECVMSG = 10,
    IORING_OP_ASYNC_CANCEL = 14,
    IORING_OP_READ = 22,
    IORING_OP_WRITE = 23,
    IORING_OP_SEND = 26,
    IORING_OP_RECV = 27,

    IOSQE_FIXED_FILE = 1 << 0,
    IOSQE_CQE_SKIP_SUCCESS = 1 << 6,
    IORING_CQE_F_MORE = 1 << 1,
    IORING_SQ_CQ_OVERFLOW = 1 << 1,
    IORING_SQ_TASKRUN = 1 << 2,
    IORING_SETUP_SQE128 = 1 << 10,
    IORING_SETUP_CQE32 = 1 << 11,
};

/* The start of liburing.so.2's struct io_uring. */
struct uring {
    struct {
        unsigned *head, *tail, *mask, *entries, *flags, *dropped, *array;
        struct uring_submission *items;
        unsigned submitted, filled;
        uint64_t rest[4];
    } submissions;
    struct {
        unsigned *head, *tail, *mask, *entries, *flags, *overflow;
        struct uring_completion *items;
        uint64_t rest[4];
    } completions;
    unsigned flags;
};
