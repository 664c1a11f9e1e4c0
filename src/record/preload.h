/* Has the dynamic loader put agents in a command and its descendants. */
#pragma once

#include "record/environment.h"

/*
 * Fails, with errnum ENOEXEC, if the loader would not preload into this program: it is static,
 * set-uid, or for another machine. A script is judged by its interpreter. `option` names what
 * needs the agent, such as "--heap".
 */
pk_error *preload_check(const char *program, const char *option);

/* One library has all the agents that are added, and comes before what the user preloads. */
pk_error *preload_add(struct environment *environment, const char *agent);
