/*
 * Turns a system call's registers into its event. The agent does that inside the program, and the
 * tracer from outside. No data that a call transfers is read.
 */
#pragma once

#include "sources/syscalls/events.h"
#include "sources/syscalls/wire/signatures.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/mman.h>

#pragma GCC visibility push(hidden)

struct pk_text {
    size_t length;
    char bytes[2 * PATH_MAX]; /* room for a folder and a name in it; it need not end in 0 */
};

/* How to look at the process that makes the call. */
struct pk_process_access {
    /* Copies bytes that lie within one page. False if it cannot be read. */
    bool (*read)(struct pk_process_access *access, uint64_t address, void *out, size_t size);
    /* The path or peer of a descriptor, or of AT_FDCWD. False if it is not known. */
    bool (*name)(struct pk_process_access *access, int fd, struct pk_text *out);
};

struct pk_described_call {
    const struct pk_signature *signature;
    uint64_t arguments[6];
    uint32_t address_room; /* from pk_address_room */
    struct pk_syscall_event fixed;
    struct pk_text texts[3]; /* path, text1, text2 */
};

/* The argument `f` at this position; or -1 for an anonymous mapping, which ignores it. */
static inline int pk_descriptor_given(const struct pk_signature *signature,
                                      const uint64_t arguments[6], int position)
{
    bool is_ignored = position && signature->arguments[position - 1] == 'M' &&
                      arguments[position - 1] & MAP_ANONYMOUS;
    return is_ignored ? -1 : (int)arguments[position];
}

bool pk_may_receive_address(const struct pk_signature *signature);
/* Before such a call: the room for the sender's address. The kernel cuts one that is longer. */
uint32_t pk_address_room(const struct pk_signature *signature, const uint64_t arguments[6],
                         struct pk_process_access *access);

/* Fills in `fixed`, but for the duration and the child. */
void pk_describe_numbers(const struct pk_signature *signature, const uint64_t arguments[6],
                         int64_t result, struct pk_syscall_event *out);
/* Whether the event needs more than that, and the name of the descriptor `f`. */
bool pk_call_needs_memory(const struct pk_signature *signature, const uint64_t arguments[6]);

/* Given the signature and the arguments, fills in the texts. It may run before the call. */
void pk_describe_arguments(struct pk_described_call *call, struct pk_process_access *access);
/* Then this adds all that depends on the result. */
void pk_describe_result(struct pk_described_call *call, struct pk_process_access *access,
                        int64_t result);

/* The event's payload. */
size_t pk_described_size(const struct pk_described_call *call);
void pk_described_copy(const struct pk_described_call *call, unsigned char *to);

/* Follows /proc/THREAD/fd/FD or /proc/THREAD/cwd. `thread` is a number, or "thread-self". */
bool pk_name_from_proc(const char *thread, int fd, struct pk_text *out);
bool pk_name_is_socket(const struct pk_text *name);
/* Replaces the name with the socket's peer, or else its own address, if it has either. */
void pk_name_socket(int socket, struct pk_text *out);

enum {
    PK_CALL_METADATA_SIZE = 160
};

/* TraceLogging's metadata for the events of a call. Returns its size. */
size_t pk_call_metadata(long number, char out[PK_CALL_METADATA_SIZE]);

#pragma GCC visibility pop
