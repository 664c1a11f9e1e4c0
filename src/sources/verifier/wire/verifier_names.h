/* The verifier's checks, findings and logs, and the words for them. The words are stored. */
#pragma once

#include "base/glob.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The bits of a trace's `checks`. Where Windows has the option, the bit is the one it uses. */
enum pk_check {
    PK_CHECK_SPECIAL_POOL = 0x1,
    PK_CHECK_IRQL = 0x2,
    PK_CHECK_FAULTS = 0x4,
    PK_CHECK_TRACKING = 0x8,
    PK_CHECK_IO = 0x10,
    PK_CHECK_LOCKS = 0x20,
    PK_CHECK_PENDING = 0x200,
    PK_CHECK_HANG = 0x1000,
    PK_CHECKS_STANDARD = PK_CHECK_SPECIAL_POOL | PK_CHECK_IRQL | PK_CHECK_TRACKING | PK_CHECK_IO |
                         PK_CHECK_LOCKS | PK_CHECK_HANG,
};

enum {
    PK_CHECK_COUNT = 8
};

struct pk_check_name {
    enum pk_check bit;
    const char *word;
    const char *description;
};

static inline struct pk_check_name pk_check_name(unsigned index)
{
    static const struct pk_check_name names[PK_CHECK_COUNT] = {
        {PK_CHECK_SPECIAL_POOL, "special-pool", "special pool"},
        {PK_CHECK_IRQL, "irql", "special irql"},
        {PK_CHECK_FAULTS, "faults", "inject random pool failures"},
        {PK_CHECK_TRACKING, "tracking", "all pool allocations checked on unload"},
        {PK_CHECK_IO, "io", "Io subsystem checking enabled"},
        {PK_CHECK_LOCKS, "locks", "deadlock detection enabled"},
        {PK_CHECK_PENDING, "pending", "force pending I/O requests"},
        {PK_CHECK_HANG, "hang", "hang verification enabled"},
    };
    return names[index];
}

enum pk_finding_kind {
    PK_FINDING_OVERRUN,
    PK_FINDING_UNDERRUN,
    PK_FINDING_USE_AFTER_FREE,
    PK_FINDING_DOUBLE_FREE,
    PK_FINDING_INVALID_FREE,
    PK_FINDING_MISMATCHED_FREE,
    PK_FINDING_LEAK_AT_UNLOAD,
    PK_FINDING_CRASH_ON_FAILURE,
    PK_FINDING_LEAK_ON_FAILURE,
    PK_FINDING_BLOCKING_AT_RAISED_LEVEL,
    PK_FINDING_UNSAFE_IN_SIGNAL,
    PK_FINDING_LOCK_ORDER,
    PK_FINDING_BAD_UNLOCK,
    PK_FINDING_DOUBLE_CLOSE,
    PK_FINDING_COMPLETED_TWICE,
    PK_FINDING_NEVER_COMPLETED,
    PK_FINDING_HANG,
    PK_FINDING_KINDS
};

struct pk_finding_name {
    const char *word;
    const char *description;
};

static inline struct pk_finding_name pk_finding_name(enum pk_finding_kind kind)
{
    static const struct pk_finding_name names[PK_FINDING_KINDS] = {
        {"overrun", "An access past the end of a block"},
        {"underrun", "An access before the start of a block"},
        {"use-after-free", "An access to a block that was freed"},
        {"double-free", "A block was freed twice"},
        {"invalid-free", "What was freed is not a block"},
        {"mismatched-free", "A block was freed by a function of another family"},
        {"leak-at-unload", "A library was unloaded with blocks outstanding"},
        {"crash-on-failure", "The program crashed after a call failed"},
        {"leak-on-failure", "The program lost a block after a call failed"},
        {"blocking-at-raised-level", "A call that may block, under a spin lock or in real time"},
        {"unsafe-in-signal", "A call that is not safe in a signal handler"},
        {"lock-order", "Locks are taken in orders that can deadlock"},
        {"bad-unlock", "A lock was released by a thread that does not hold it"},
        {"double-close", "A descriptor was closed twice"},
        {"completed-twice", "A request was completed twice"},
        {"never-completed", "A request was never completed"},
        {"hang", "A request or a run took longer than its limit"},
    };
    return names[kind];
}

/* The roles of a finding's other stacks that have keys of their own in reports. */
#define PK_ROLE_ALLOCATED "allocated"
#define PK_ROLE_FREED "freed"
#define PK_ROLE_FAILED "failed"

enum pk_log {
    PK_LOG_FAULTS,
    PK_LOG_LEVELS,
    PK_LOG_HANGS,
    PK_LOG_PENDING,
    PK_LOG_POOL,
    PK_LOG_REQUESTS,
    PK_LOGS
};

enum pk_log_action {
    PK_ACTION_ALLOCATE,
    PK_ACTION_FREE,
    PK_ACTION_COMPLETE,
    PK_ACTION_CANCEL,
    PK_ACTION_FAIL,
    PK_ACTION_RAISE,
    PK_ACTION_LOWER,
    PK_ACTION_COMPLETION_TIMEOUT,
    PK_ACTION_CANCEL_TIMEOUT,
    PK_ACTION_FORCED_CANCEL,
    PK_ACTION_EAGAIN,
    PK_ACTION_EINTR,
    PK_ACTION_SHORT,
    PK_ACTIONS
};

static inline const char *pk_action_name(unsigned action)
{
    static const char *const names[PK_ACTIONS] = {
        "allocate",       "free",          "complete", "cancel",
        "fail",           "raise",         "lower",    "completion-timeout",
        "cancel-timeout", "forced-cancel", "EAGAIN",   "EINTR",
        "short",
    };
    return action < PK_ACTIONS ? names[action] : "";
}

/* A glob over a module's path or file name. "foo" and "libfoo" also match libfoo.so.1. */
static inline bool pk_module_matches(const char *pattern, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    slash = strrchr(pattern, '/');
    if (slash && strpbrk(pattern, "*?["))
        return glob_matches(bytes_of_string(pattern), bytes_of_string(path));
    /* A path that the user typed may be relative, or lead through a link. */
    pattern = slash ? slash + 1 : pattern;
    size_t length = strlen(pattern);
    for (size_t skip = 0; skip <= (strncmp(name, "lib", 3) == 0 ? 3 : 0); skip += 3) {
        if (strncmp(name + skip, pattern, length) != 0)
            continue;
        const char *rest = name + skip + length;
        if (!*rest || strncmp(rest, ".so", 3) == 0 || (*rest == '.' && strstr(pattern, ".so")))
            return true;
    }
    return glob_matches(bytes_of_string(pattern), bytes_of_string(name));
}
