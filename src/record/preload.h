/* Has the dynamic loader put agents in a command and its descendants. */
#pragma once

#include "base/buffer.h"
#include "record/environment.h"
#include "wire/program.h"

#include <limits.h>

/* As execvp would. False if it is not found. */
bool find_program(const char *program, char out[PATH_MAX]);

/* Chooses the one library that has all the agents that are added. */
pk_error *preload_add(struct environment *environment, const struct preloaded_agent *agent);

/* The rest are for record/processes.h, once an agent has been added. */

/* What keeps the library out of the command, and the name of the program to report. */
enum pk_obstacle preload_inspect(char *const *command, struct buffer *name);
/* Before preload_export: the `settings` of a process log. */
void preload_list_settings(const struct environment *environment, struct buffer *out);
/* Puts the library before what the user preloads. */
pk_error *preload_export(struct environment *environment);
