/* The account of a command's processes: which of them the agents reached, and how they ended. */
#pragma once

#include "record/environment.h"
#include "record/probe.h"
#include "record/process_log.h"
#include "trace/pikes/writer.h"
#include "wire/program.h"

/* Start it zeroed. It must stay at one address. With no agents it has no log, and does nothing. */
struct processes {
    struct process_log log;
    struct writer *writer;    /* gets the notes */
    const probe_list *probes; /* which hear the messages; or NULL */
    uint64_t self;            /* an owner word */
    struct agent_list agents;
    bool has_source;     /* some agent is a source's */
    bool are_checked;    /* some agent checks a process up to its end */
    bool need_their_end; /* so the recording must go on while they are being ended */
    bool is_ending_them; /* so SIGTERM and SIGKILL are our own doing */
    const char *command;
    enum pk_obstacle command_obstacle;

    ARRAY(struct process *) all; /* the last process with each pid */
    struct map by_owner;
    struct map paths;
    struct arena arena;
};

/*
 * Call it once the environment has all that the agents need, which it then has every descendant
 * get. `command` is NULL for processes that are joined. Call processes_deinit regardless.
 */
pk_error *processes_init(struct processes *processes, char *const *command,
                         struct environment *environment, struct writer *writer);
void processes_deinit(struct processes *processes);

/* Before the first processes_work. How this one ends is for the caller to note. */
pk_error *processes_add_command(struct processes *processes, pid_t pid);
/* The tool itself has collected a process. `status` is as from wait. */
pk_error *processes_add_ending(struct processes *processes, pid_t pid, int status);

/* Follows what the processes have said since the last call. */
pk_error *processes_work(struct processes *processes);
/* Notes the programs that have not said by now that the agents are in them. */
pk_error *processes_finish(struct processes *processes);

/* Whether any that is checked still runs or is about to start. No fork or exec can hide one. */
pk_error *processes_any_running(struct processes *processes, bool *out);
/* Those that run with agents, one for each call, and then 0. Start `position` at 0. */
pid_t processes_next_running(const struct processes *processes, size_t *position);
