/*
 * Follows a tree of running processes for a recording. It takes their own providers into the
 * session, and puts the agents that the probes have asked for in each of them.
 */
#pragma once

#include "record/join/agent_registry.h"
#include "record/join/tree.h"
#include "record/processes.h"
#include "record/recorder.h"

#include <stdio.h>

/* It must stay at one address until the recorder has been destroyed. */
struct joining {
    struct probe probe;
    struct process_tree tree;
    ARRAY(uint32_t) pids;
    struct environment environment;
    struct probe_target target;
    struct agent_registry registry;
    struct processes processes;
    FILE *library;
    bool is_in_container;
    bool has_other_registry; /* the container's */
    int64_t next_look;       /* CLOCK_MONOTONIC */
    size_t waiting;          /* members that are to be tried again */
    size_t joined;           /* ever */
    pk_error *first_refusal;
};

/* Before the recorder is made, while there is one thread. Deinit it regardless. */
pk_error *joining_init(struct joining *joining, const uint32_t *roots, size_t count,
                       bool takes_children, struct warning_sink notes);
void joining_deinit(struct joining *joining);
/* Has the rules name the roots as they know themselves, if the registry is a container's. */
void joining_rename_pids(const struct joining *joining, struct pk_rule *rules, size_t count);

/*
 * Starts the probes, as recorder_add_probes does, and returns when each process has been joined or
 * given up. It fails, with nothing changed, if a source needs an agent and none could be joined.
 */
pk_error *joining_start(struct joining *joining, struct recorder *recorder, probe_list *probes);

bool joining_has_agents(const struct joining *joining);
/* Whether all of the processes have ended. */
bool joining_is_over(const struct joining *joining);
/* When its next work is due, on CLOCK_MONOTONIC. */
int64_t joining_next_work(const struct joining *joining);
