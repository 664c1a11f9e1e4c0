/*
 * The environment says so, unless a test runner or `env -i` has cleared it. Then the process looks
 * for recorders among its ancestors, which it has for good: a recorder adopts its command's
 * orphans. A session that has joined a tree is found by that tree's root in the same way.
 */
#include "runtime/membership.h"

#include "base/macros.h"
#include "runtime/thread.h"
#include "wire/owner.h"
#include "wire/rules.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_ANCESTORS = 128
};

/* 0 if it cannot be read. */
static uint32_t parent_of(uint32_t pid)
{
    char path[32], text[256];
    snprintf(path, sizeof path, "/proc/%u/stat", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = 0;
    /* "PID (NAME) STATE PARENT", where the name may hold anything. */
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? (uint32_t)strtoul(name_end + 4, NULL, 10) : 0;
}

static bool takes_tree(const struct pk_session *session)
{
    return LOAD(&session->tree_serial) == LOAD(&session->serial);
}

static uint64_t sessions_nearby(const struct pk_registry *registry, bool wants_private)
{
    uint64_t nearby = 0;
    for (uint64_t running = LOAD(&registry->sessions); running;) {
        unsigned index = pk_take_bit(&running);
        const struct pk_session *session = &registry->session[index];
        if ((session->is_private ? wants_private : takes_tree(session)) &&
            pk_session_has_recorder(session) &&
            pk_owner_same_namespace(LOAD(&session->owner), pk_process_owner()))
            nearby |= BIT(index);
    }
    return nearby;
}

static bool has_as_root(const struct pk_session *session, uint32_t pid)
{
    return session->is_private ? pk_owner_pid(LOAD(&session->owner)) == pid
                               : pk_rule_takes_process(&session->rules[0], pid);
}

static void find_among_ancestors(const struct pk_registry *registry, uint64_t candidates,
                                 uint64_t *serials, size_t found)
{
    uint32_t pid = candidates ? (uint32_t)MAX(PK_SYSCALL(SYS_getppid), 0) : 0;
    for (int depth = 0; pid && depth < MOST_ANCESTORS; depth++, pid = parent_of(pid)) {
        for (uint64_t left = candidates; left && found < PK_PRIVATE_SESSIONS;) {
            const struct pk_session *session = &registry->session[pk_take_bit(&left)];
            if (has_as_root(session, pid))
                serials[found++] = LOAD(&session->serial);
        }
    }
}

void pk_find_private_sessions(const struct pk_registry *registry,
                              uint64_t serials[PK_PRIVATE_SESSIONS])
{
    const char *listed = secure_getenv(PK_SESSION_VARIABLE);
    uint64_t candidates = sessions_nearby(registry, !listed);
    size_t found = 0;
    while (listed && found < PK_PRIVATE_SESSIONS) {
        char *end;
        serials[found++] = strtoull(listed, &end, 16);
        listed = *end == ',' ? end + 1 : NULL;
    }
    find_among_ancestors(registry, candidates, serials, found);
}
