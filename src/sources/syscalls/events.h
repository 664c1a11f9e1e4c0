/* The events of the providers Pikes-Syscalls and Pikes-Io. They are stored. */
#pragma once

#include "wire/layout.h"

#define PK_SYSCALLS_PROVIDER "Pikes-Syscalls"

/*
 * A system call. The event has the call's name, and its time is when the call returned. `result`
 * may be a negative errno. `vfork_child` is the real caller, if that was a child that still shared
 * the memory of the event's process. `path` is the file or peer that the call is about, as far as
 * it is known. The other texts are its text arguments as they were given, or what it copied from.
 */
#define PK_SYSCALL_FIELDS(F) \
    F(U64, duration_ns)      \
    F(I64, result)           \
    F(U64, bytes)            \
    F(U32, vfork_child)      \
    F(HEX, arg0)             \
    F(HEX, arg1)             \
    F(HEX, arg2)             \
    F(HEX, arg3)             \
    F(HEX, arg4)             \
    F(HEX, arg5)             \
    F(TEXT, path)            \
    F(TEXT, text1)           \
    F(TEXT, text2)
PK_EVENT_STRUCT(pk_syscall_event, PK_SYSCALL_FIELDS);

#define PK_IO_PROVIDER "Pikes-Io"

enum pk_io_kind {
    PK_IO_FILE,
    PK_IO_DISK,
    PK_IO_NETWORK,
};

enum pk_io_operation {
    PK_IO_READ,
    PK_IO_WRITE,
    PK_IO_FLUSH,
};

#define PK_IO_UNKNOWN_DURATION UINT64_MAX

/* A transfer that no system call stands for, as in a Windows trace. Its time is when it ended. */
#define PK_IO_TRANSFER_FIELDS(F) \
    F(U64, duration_ns) F(U64, bytes) F(U8, kind) F(U8, operation) F(TEXT, path)
PK_EVENT_STRUCT(pk_io_transfer, PK_IO_TRANSFER_FIELDS);

#define PK_EACH_IO_EVENT(X) X(PK_IO_TRANSFER, 1, "Transfer", PK_IO_TRANSFER_FIELDS)

enum pk_io_event {
    PK_EACH_IO_EVENT(PK_AS_EVENT_ID)
};
