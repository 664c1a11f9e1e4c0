/* Makes shared memory, and tells agents where it is: as "ID:KEY", with the key in hexadecimal. */
#include "record/segment.h"

#include "base/timestamp.h"
#include "wire/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>

void *segment_create(size_t size, int flags, int *id)
{
    if ((*id = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600 | flags)) < 0)
        return NULL;
    void *memory = shmat(*id, NULL, 0);
    int failure = errno;
    /* Linux still lets others attach it by its id. */
    shmctl(*id, IPC_RMID, NULL);
    errno = failure;
    return memory == MAP_FAILED ? NULL : memory;
}

pk_error *segment_share(struct environment *environment, const char *variable, size_t size,
                        void **out, int *id)
{
    int made;
    uint64_t *memory = segment_create(size, 0, &made);
    if (!memory)
        return error_errno(errno, "cannot get shared memory");
    *out = memory;
    if (id)
        *id = made;
    *memory = pk_hash_word((uint64_t)clock_now(CLOCK_REALTIME), (uint64_t)made);
    char name[sizeof "2147483647:ffffffffffffffff"];
    snprintf(name, sizeof name, "%d:%" PRIx64, made, *memory);
    return environment_set(environment, variable, name);
}
