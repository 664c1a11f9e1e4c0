/* The entry points that the tool calls through a borrowed thread, and the phases of a join. */
#include "agent/join/parts.h"

#include "agent/agent.h"
#include "agent/process/forks.h"
#include "agent/process/process_log.h"
#include "runtime/attach.h"
#include "runtime/registration.h"
#include "runtime/side_call.h"
#include "wire/mapping.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

static struct pk_join_request request;

char *__wrap_secure_getenv(const char *name);

/* The linker sends the library's calls here, since the settings are not in this environment. */
char *__wrap_secure_getenv(const char *name)
{
    if (strcmp(name, PK_PROCESS_LOG_VARIABLE) == 0)
        return request.process_log;
    size_t length = strlen(name);
    for (const char *at = pk_process_settings(); at && *at; at += strlen(at) + 1) {
        if (strncmp(at, name, length) == 0 && at[length] == '=')
            return (char *)at + length + 1;
    }
    return NULL;
}

/* After a kill of pikes it may still be on its way out, and is then left for the next time. */
static void collect_copy(void)
{
    int64_t *copy = &pikes_join_1.copy;
    if (*copy > 0 && PK_SYSCALL(SYS_wait4, *copy, NULL, __WCLONE | WNOHANG) != 0)
        *copy = 0;
}

static void undo(void *unused)
{
    (void)unused;
    struct pk_join_state *state = &pikes_join_1;
    STORE(&pk_joined_recorder, NULL);
    pk_agents_leave();
    pk_join_patches_remove();
    pk_detach_all();
    pk_join_unmap_segments();
    collect_copy();
    state->serial = 0;
    STORE(&state->phase, PK_JOIN_LEFT);
}

static void leave_from(uint32_t phase)
{
    if (!SWAP_IF(&pikes_join_1.phase, phase, PK_JOIN_LEAVING))
        return;
    int saved_errno = errno;
    pk_side_call(undo, NULL);
    errno = saved_errno;
}

void pk_join_leave(void)
{
    leave_from(PK_JOIN_JOINED);
}

static bool is_joined(void)
{
    pk_leave_if_over();
    return LOAD(&pikes_join_1.phase) == PK_JOIN_JOINED;
}

static void before_fork(void)
{
    if (is_joined() && request.takes_children)
        pk_forks_before();
}

/* The thread that was starting or leaving is not here to finish. */
static void after_fork_in_child(void)
{
    pikes_join_1.copy = 0;
    if (is_joined() && request.takes_children)
        pk_forks_in_child();
    else if (pikes_join_1.phase != PK_JOIN_LEFT)
        leave_from(pikes_join_1.phase);
}

static enum pk_join_answer prepare(void)
{
    static bool follows_forks;
    struct pk_sandbox *sandbox = pk_sandbox();
    sandbox->has_filter = request.has_filter;
    sandbox->forbidden = request.forbidden;
    sandbox->fatal = request.fatal;
    if (!pk_join_patches_start())
        return PK_JOIN_NO_MEMORY;
    long address = pk_segment_size(request.registry_id) == sizeof(struct pk_registry)
                       ? pk_join_map_segment(request.registry_id, sizeof(struct pk_registry))
                       : -EINVAL;
    if (pk_syscall_failed(address))
        return address == -ENOMEM ? PK_JOIN_NO_MEMORY : PK_JOIN_NO_SEGMENT;
    struct pk_registry *registry = (struct pk_registry *)address;
    const struct pk_session *session = &registry->session[request.session % PK_SESSIONS];
    if (session->serial != request.serial)
        return PK_JOIN_NO_SEGMENT;
    pk_registrations_use(registry);
    /* After the runtime's own handler, which the agents' need. */
    if (!follows_forks && pthread_atfork(before_fork, NULL, after_fork_in_child) != 0)
        return PK_JOIN_NO_MEMORY;
    follows_forks = true;
    pikes_join_1.recorder = &session->recorder;
    return pk_process_log_start() ? PK_JOIN_ACCEPTED : PK_JOIN_NO_SEGMENT;
}

static enum pk_join_answer start(const struct pk_join_request *given)
{
    if (!SWAP_IF(&pikes_join_1.phase, PK_JOIN_LEFT, PK_JOIN_STARTING))
        return PK_JOIN_TAKEN;
    request = *given;
    pikes_join_1.serial = request.serial;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    collect_copy();
    pk_forks_forget();
    STORE(&pk_are_agents_quiet, false);
    enum pk_join_answer answer = prepare();
    if (answer == PK_JOIN_ACCEPTED) {
        pk_agents_join();
        STORE(&pk_joined_recorder, pikes_join_1.recorder);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return answer;
}

static void settle(const struct pk_join_request *given)
{
    if (pikes_join_1.serial == given->serial)
        leave_from(PK_JOIN_STARTING);
}

struct pk_join_state pikes_join_1 = {.start = start, .settle = settle, .leave = pk_join_leave};
