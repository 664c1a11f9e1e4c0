/* Each exec is awaited until its program reports in. One that never does is named, with why. */
#include "record/processes.h"

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "record/preload.h"
#include "wire/agents.h"
#include "wire/atomic.h"
#include "wire/owner.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <sys/xattr.h>

/* For the loader to bring a program as far as the interposer. */
#define START_PATIENCE (10 * NS_PER_SECOND)
#define UNNAMED "a process"

struct process {
    uint64_t owner;
    uint32_t parent;     /* 0 if it is not known */
    const char *program; /* NULL if it is not known */
    bool is_command;
    bool has_ended;
    struct {
        const char *program; /* NULL unless an exec is awaited */
        enum pk_obstacle obstacle;
        int64_t time; /* CLOCK_MONOTONIC */
    } exec;
};

static const char *const reasons[PK_OBSTACLES] = {
    [PK_OBSTACLE_NONE] = "pikes' library never started in it; the loader or seccomp may be why",
    [PK_OBSTACLE_STATIC] = "it is linked statically",
    [PK_OBSTACLE_32_BIT] = "it is a 32-bit program",
    [PK_OBSTACLE_MACHINE] = "it is built for another kind of processor",
    [PK_OBSTACLE_MUSL] = "it is linked with musl",
    [PK_OBSTACLE_SET_UID] = "it is set-uid",
    [PK_OBSTACLE_SET_GID] = "it is set-gid",
    [PK_OBSTACLE_USER] = "it was started as another user; run pikes as that user",
    [PK_OBSTACLE_NAMESPACE] = "it was started in another IPC namespace",
    [PK_OBSTACLE_LIBRARY] = "it was started where pikes' library cannot be read, as after chroot",
    [PK_OBSTACLE_NESTED] = "it was handed to another pikes",
    [PK_OBSTACLE_ROOM] = "its environment had no room for pikes' variables",
};

pk_error *processes_init(struct processes *processes, char *const *command,
                         struct environment *environment, struct writer *writer)
{
    if (!environment->library)
        return NULL;
    *processes = (struct processes){.writer = writer, .self = pk_owner_self()};
    processes->agents = environment->agents;
    for (size_t i = 0; i < processes->agents.count; i++) {
        const struct preloaded_agent *agent = processes->agents.items[i];
        processes->has_source |= agent->source != NULL;
        processes->are_checked |= agent->checks_to_the_end;
        processes->need_their_end |= agent->checks_to_the_end || agent->writes_at_the_end;
    }
    enum {
        VARIABLE_SIZE = sizeof PK_PROCESS_LOG_VARIABLE "=2147483647:ffffffffffffffff"
    };
    AUTO_BUFFER struct buffer text = {0};
    preload_list_settings(environment, &text);
    TRY(process_log_init(&processes->log, text.size + VARIABLE_SIZE));
    buffer_clear(&text);
    buffer_printf(&text, "%d:%" PRIx64, processes->log.id, processes->log.key);
    TRY(environment_set(environment, PK_PROCESS_LOG_VARIABLE, buffer_string(&text)));
    buffer_clear(&text);
    preload_list_settings(environment, &text);
    TRY(buffer_check(&text));
    memcpy(processes->log.memory->settings, text.data, text.size);

    if (!command)
        return NULL;

    buffer_clear(&text);
    processes->command_obstacle = preload_inspect(command, &text);
    TRY_ALLOC(processes->command = arena_strdup(&processes->arena, buffer_string(&text)));
    return pk_obstacle_forbids_preload(processes->command_obstacle) ? NULL
                                                                    : preload_export(environment);
}

void processes_deinit(struct processes *processes)
{
    process_log_deinit(&processes->log);
    ARRAY_DEINIT(&processes->all);
    map_deinit(&processes->by_owner);
    map_deinit(&processes->paths);
    arena_deinit(&processes->arena);
    *processes = (struct processes){0};
}

/* Adds it if it is new. NULL if memory ran out. */
static struct process *find(struct processes *processes, uint64_t owner)
{
    /* A process without /proc does not know its namespace. */
    if (pk_owner_same_namespace(owner, 0))
        owner = pk_owner_with_pid(processes->self, pk_owner_pid(owner));
    struct process *process = map_get(&processes->by_owner, MAP_KEY(owner));
    if (process || !(process = arena_alloc(&processes->arena, 1, sizeof *process)))
        return process;
    *process = (struct process){owner};
    return ARRAY_PUSH(&processes->all, process) &&
                   map_put(&processes->by_owner, MAP_KEY(owner), process)
               ? process
               : NULL;
}

static pk_error *note(struct processes *processes, const struct process *process,
                      struct trace_note note)
{
    if (!processes->has_source)
        return NULL;
    note.pid = pk_owner_pid(process->owner);
    note.processes = 1;
    note.program = note.program ?: process->program ?: UNNAMED;
    return writer_note(processes->writer, &note);
}

/* The awaited program ran without the agents. */
static pk_error *note_unreached(struct processes *processes, struct process *process)
{
    enum pk_obstacle obstacle = process->exec.obstacle;
    if (!process->exec.program)
        return NULL;
    process->program = TAKE_POINTER(process->exec.program);
    const char *reason = reasons[obstacle];
    bool is_joined = !processes->command;
    if (is_joined)
        reason = "it was started during the recording, and ended before pikes had joined it";
    else if (!obstacle && getxattr(process->program, "security.capability", NULL, 0) > 0)
        reason = "it has file capabilities";
    bool can_use_macros = obstacle == PK_OBSTACLE_STATIC || obstacle == PK_OBSTACLE_MUSL ||
                          obstacle == PK_OBSTACLE_32_BIT;
    for (size_t i = 0; i < processes->agents.count && reason; i++) {
        const struct preloaded_agent *agent = processes->agents.items[i];
        if (agent->source && (is_joined || !agent->has_stand_in) &&
            !(agent->has_macros && can_use_macros))
            TRY(note(
                processes, process,
                (struct trace_note){NOTE_UNOBSERVED, .source = agent->source, .reason = reason}));
    }
    return NULL;
}

static pk_error *on_start(struct processes *processes, struct process *process, const char *path)
{
    /* A mount or a sandbox may have kept a set-uid program from getting its rights. */
    enum pk_obstacle obstacle = process->exec.obstacle;
    if (obstacle && obstacle != PK_OBSTACLE_SET_UID && obstacle != PK_OBSTACLE_SET_GID &&
        obstacle != PK_OBSTACLE_ROOM)
        TRY(note_unreached(processes, process));
    TRY_ALLOC(process->program = TAKE_POINTER(process->exec.program)
                                     ?: map_intern(&processes->paths, bytes_of_string(path)));
    return NULL;
}

static pk_error *on_fork(struct processes *processes, struct process *process, uint32_t parent_pid)
{
    TRY(note_unreached(processes, process));
    struct process *parent = find(processes, pk_owner_with_pid(process->owner, parent_pid));
    TRY_ALLOC(parent);
    *process = (struct process){process->owner, parent_pid, parent->program};
    return NULL;
}

static pk_error *on_exec(struct processes *processes, struct process *process, const char *path,
                         uint32_t obstacle)
{
    TRY(note_unreached(processes, process));
    process->exec.obstacle = obstacle < PK_OBSTACLES ? obstacle : PK_OBSTACLE_NONE;
    process->exec.time = clock_now(CLOCK_MONOTONIC);
    TRY_ALLOC(process->exec.program = map_intern(&processes->paths, bytes_of_string(path)));
    return NULL;
}

static pk_error *on_unobserved(struct processes *processes, const struct process *process,
                               const char *source, const char *reason)
{
    if (strcmp(source, PK_SOURCES_OF_CHILDREN) == 0) {
        bool needs_agents = false;
        for (size_t i = 0; i < processes->agents.count; i++)
            needs_agents |=
                processes->agents.items[i]->source && !processes->agents.items[i]->has_stand_in;
        if (!needs_agents)
            return NULL;
        source = "";
    }
    return note(processes, process,
                (struct trace_note){NOTE_UNOBSERVED, .source = source, .reason = reason});
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/* `witness` is the process itself, its parent, or NULL for the tool. More than one may tell. */
static pk_error *on_end(struct processes *processes, uint64_t owner, int status,
                        const struct process *witness)
{
    struct process *process = find(processes, owner);
    TRY_ALLOC(process);
    if (process->has_ended)
        return NULL;
    process->has_ended = true;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    /* It was stopped while it was being loaded, so none of its code has run. */
    if (process->exec.program && !process->exec.obstacle && signal && !is_crash(signal))
        process->program = TAKE_POINTER(process->exec.program);
    TRY(note_unreached(processes, process));
    if (witness && witness != process)
        process->parent = pk_owner_pid(witness->owner);
    if (!signal || process->is_command ||
        (processes->is_ending_them && (signal == SIGTERM || signal == SIGKILL)))
        return NULL;
    /* It ran no fork handlers, or it knows itself by a pid of another namespace. */
    if (!process->program && witness && witness->program) {
        process->program = arena_printf(&processes->arena, "a child of %s", witness->program);
        TRY_ALLOC(process->program);
    }
    return note(processes, process, (struct trace_note){NOTE_CHILD_KILLED, (uint32_t)signal});
}

static pk_error *follow(struct processes *processes, const struct pk_process_message *message)
{
    struct process *process = find(processes, message->sender);
    TRY_ALLOC(process);
    if (processes->probes)
        PROBES_CALL(processes->probes, hear, message);
    /* Only a new process with the same pid says these after an end. */
    if (process->has_ended && message->news <= PK_PROCESS_EXEC)
        *process = (struct process){process->owner};
    const char *text = message->text;
    switch (message->news) {
    case PK_PROCESS_STARTED:
        return on_start(processes, process, text);
    case PK_PROCESS_FORKED:
        return on_fork(processes, process, message->other);
    case PK_PROCESS_EXEC:
        return on_exec(processes, process, text, (uint32_t)message->value);
    case PK_PROCESS_EXEC_FAILED:
        process->exec.program = NULL;
        return NULL;
    case PK_PROCESS_UNOBSERVED:
        return on_unobserved(processes, process, text, text + strlen(text) + 1);
    case PK_PROCESS_ENDED:
        return on_end(processes, pk_owner_with_pid(process->owner, message->other), message->value,
                      process);
    default:
        return NULL;
    }
}

pk_error *processes_work(struct processes *processes)
{
    if (!processes->log.memory)
        return NULL;
    AUTO_ARRAY process_messages messages = process_log_take(&processes->log);
    for (size_t i = 0; i < messages.count; i++)
        TRY(follow(processes, &messages.items[i]));
    return NULL;
}

pk_error *processes_add_command(struct processes *processes, pid_t pid)
{
    if (!processes->log.memory)
        return NULL;
    struct process *process = find(processes, pk_owner_with_pid(processes->self, (uint32_t)pid));
    TRY_ALLOC(process);
    process->is_command = true;
    return on_exec(processes, process, processes->command, processes->command_obstacle);
}

pk_error *processes_add_ending(struct processes *processes, pid_t pid, int status)
{
    if (!processes->log.memory)
        return NULL;
    TRY(processes_work(processes));
    return on_end(processes, pk_owner_with_pid(processes->self, (uint32_t)pid), status, NULL);
}

pk_error *processes_finish(struct processes *processes)
{
    TRY(processes_work(processes));
    for (size_t i = 0; i < processes->all.count; i++)
        TRY(note_unreached(processes, processes->all.items[i]));
    if (!processes->has_source || !process_log_has_lost(&processes->log))
        return NULL;
    return writer_note(processes->writer,
                       &(struct trace_note){NOTE_UNOBSERVED, .program = UNNAMED,
                                            .reason = "pikes was held up, and lost track of it"});
}

static bool is_starting(const struct processes *processes, const struct process *process)
{
    return process->exec.program && !process->exec.obstacle &&
           clock_now(CLOCK_MONOTONIC) < process->exec.time + START_PATIENCE &&
           !pk_owner_is_dead(process->owner, processes->self);
}

/* A process is without the log only from its exec to its start, and says so before each. */
pk_error *processes_any_running(struct processes *processes, bool *out)
{
    *out = false;
    if (!processes->are_checked)
        return NULL;
    uint64_t sequence = process_log_sequence(&processes->log);
    TRY(processes_work(processes));
    *out =
        process_log_has_users(&processes->log) || process_log_sequence(&processes->log) != sequence;
    for (size_t i = 0; i < processes->all.count && !*out; i++)
        *out = is_starting(processes, processes->all.items[i]);
    return NULL;
}

pid_t processes_next_running(const struct processes *processes, size_t *position)
{
    while (processes->are_checked && *position < processes->all.count) {
        const struct process *process = processes->all.items[(*position)++];
        pid_t pid = (pid_t)pk_owner_pid(process->owner);
        if (!process->has_ended && pk_owner_same_namespace(process->owner, processes->self) &&
            process_log_is_mapped_by(&processes->log, pid))
            return pid;
    }
    return 0;
}
