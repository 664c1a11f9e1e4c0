/*
 * Remembers the path or peer of each descriptor. The kernel is asked at a descriptor's first use,
 * so names follow dup, fork and passing through a socket. For AT_FDCWD it is asked each time, since
 * any process can rename that folder. Threads and signal handlers share the table without a lock.
 */
#pragma once

#include "sources/syscalls/wire/describe.h"
#include "wire/atomic.h"

#pragma GCC visibility push(hidden)

/* The low bits of a version. The others count the changes of the text. */
enum {
    PK_NAME_UNKNOWN,
    PK_NAME_WRITING,
    PK_NAME_KNOWN,
    PK_NAME_CLOSING, /* the text is there only for the thread that closes it */
    PK_NAME_STATES
};

struct pk_descriptor_name {
    uint32_t version;
    uint16_t length;
    char text[250];
};

/* NULL if there is none for such a number. */
struct pk_descriptor_name *pk_descriptor_entry(int fd);

/* These need a side stack. The first asks the kernel if it must, and the second always. */
bool pk_descriptor_name(int fd, struct pk_text *out);
bool pk_descriptor_ask_kernel(int fd, struct pk_text *out);

void pk_descriptor_remember(int fd, const struct pk_text *name);
void pk_descriptor_forget(int fd);
void pk_descriptors_forget_range(unsigned first, unsigned last);
/* Once a thread has descriptors of its own, a number can mean two files. */
void pk_descriptors_stop_remembering(void);

/* Before a close. It gives the version under which the text can still be read. */
uint32_t pk_descriptor_begin_close(struct pk_descriptor_name *entry);

/* Whether a text that was read since `version` was loaded is whole. */
static inline bool pk_descriptor_is_unchanged(const struct pk_descriptor_name *entry,
                                              uint32_t version)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return LOAD_RELAXED(&entry->version) / PK_NAME_STATES == version / PK_NAME_STATES;
}

#pragma GCC visibility pop
