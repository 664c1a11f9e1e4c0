/* Judges a blocked thread by its call, and by the arguments that its registers hold. */
#include "sources/cpu/probe/exits.h"

#include <linux/futex.h>
#include <sys/wait.h>

void exits_deinit(struct exits *exits)
{
    ARRAY_DEINIT(&exits->sleepers);
}

pk_error *exits_note_sleeper(struct exits *exits, struct account *account)
{
    if (!account->is_sleeper)
        TRY_ALLOC(ARRAY_PUSH(&exits->sleepers, account));
    account->is_sleeper = true;
    return NULL;
}

/* The futex of pthread_join holds the thread's id, and is not private. */
static bool joins(const char *call, const uint64_t *arguments, uint32_t tid)
{
    return strcmp(call, "futex") == 0 && !(arguments[1] & FUTEX_PRIVATE_FLAG) &&
           (uint32_t)arguments[2] == tid;
}

static bool reaps(const char *call, const uint64_t *arguments, uint32_t pid)
{
    uint32_t first = (uint32_t)arguments[0];
    if (strcmp(call, "wait4") == 0)
        return first == pid || first == UINT32_MAX;
    return strcmp(call, "waitid") == 0 &&
           (first == P_ALL || (first == P_PID && (uint32_t)arguments[1] == pid));
}

pk_error *exits_follow(struct exits *exits, struct contexts *contexts,
                       const struct perf_thread *ended, uint32_t parent, int64_t time)
{
    const struct perf_process *process = ended->process;
    for (size_t i = exits->sleepers.count; i--;) {
        struct account *account = exits->sleepers.items[i];
        if (account->state == ACCOUNT_CLOSED) {
            account->is_sleeper = false;
            exits->sleepers.items[i] = exits->sleepers.items[--exits->sleepers.count];
            continue;
        }
        uint32_t pid = account->thread->process->pid;
        bool may_join = pid == process->pid && (uint32_t)account->arguments[2] == ended->tid;
        bool may_reap = pid == parent && !process->threads;
        if (account->state != ACCOUNT_WAITING || account->reason != PK_WAIT_BLOCKED ||
            !(may_join || may_reap))
            continue;
        const char *call;
        TRY(contexts_find_call(contexts, &account->leaving, &call));
        if (call && (may_join ? joins(call, account->arguments, ended->tid)
                              : reaps(call, account->arguments, process->pid))) {
            account->awaited.count++;
            account->awaited.thread = ended;
            account->awaited.time = time;
        }
    }
    return NULL;
}
