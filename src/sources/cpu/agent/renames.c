/* A thread names itself with prctl, and another by writing to its file in /proc. */
#include "sources/cpu/agent/renames.h"

#include "base/macros.h"
#include "runtime/thread.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static uint16_t renames; /* by other threads */
static __thread struct {
    uint16_t renames_seen;
    bool is_renaming;
} thread;

static bool opens_name(const struct pk_system_call *call)
{
    static const char folder[] = "/proc/self/task/";
    return call->result >= 0 && (call->arguments[2] & O_ACCMODE) != O_RDONLY &&
           strncmp((const char *)call->arguments[1], folder, strlen(folder)) == 0;
}

void pk_renames_follow(const struct pk_system_call *call)
{
    if (call->number == SYS_openat) {
        thread.is_renaming = opens_name(call);
    } else if (UNLIKELY(thread.is_renaming) && call->number == SYS_write) {
        thread.is_renaming = false;
        ADD(&renames, 1);
    }
    uint16_t count = LOAD_RELAXED(&renames);
    bool names_itself = call->number == SYS_prctl && (int)call->arguments[0] == PR_SET_NAME;
    if (LIKELY(count == thread.renames_seen && !names_itself))
        return;
    thread.renames_seen = count;
    if (pk_thread.process && pk_thread_is_ready())
        pk_thread_prepare();
}
