/* The variable is "ID:KEY", with the key in hexadecimal. */
#include "record/segment.h"

#include "base/timestamp.h"
#include "wire/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>

pk_error *segment_share(struct environment *environment, const char *variable, size_t size,
                        void **out, int *id)
{
    int made = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
    uint64_t *memory = made < 0 ? MAP_FAILED : shmat(made, NULL, 0);
    int failure = errno;
    if (made >= 0)
        shmctl(made, IPC_RMID, NULL);
    if (memory == MAP_FAILED)
        return error_errno(failure, "cannot get shared memory");
    *out = memory;
    if (id)
        *id = made;
    *memory = pk_hash_word((uint64_t)clock_now(CLOCK_REALTIME), (uint64_t)made);
    char name[sizeof "2147483647:ffffffffffffffff"];
    snprintf(name, sizeof name, "%d:%" PRIx64, made, *memory);
    return environment_set(environment, variable, name);
}
