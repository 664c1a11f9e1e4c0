/*
 * A seccomp filter outlives an exec, and a process cannot read its own. So each program is told how
 * many filters pikes has judged, and with what result, and stays silent if it has more.
 */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/*
 * Before the agents start: takes over what the last program knew. False if there is a filter that
 * nobody has judged. Where /proc is mounted, it makes only calls that the loader has just made.
 */
bool pk_filters_inherit(void);
/* The process is about to set a filter, which has been judged. */
void pk_filters_count_one(void);
/* Before an exec: adds what is known to the settings of the next program. */
void pk_filters_pass_on(void);

#pragma GCC visibility pop
