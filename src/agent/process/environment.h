/* Puts what the agents need in a new program's environment, and takes it out as that starts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

/* All but the last need pk_process_settings. An environment may be NULL. */

/* The value of the first entry with this name, or NULL. */
const char *pk_environment_find(char *const *given, const char *name);

bool pk_environment_is_complete(char *const *given);
bool pk_environment_has_library(char *const *given);

/* How much memory either of the next two needs. The result points into both it and `given`. */
size_t pk_environment_room(char *const *given);
char **pk_environment_complete(char *const *given, void *memory);
char **pk_environment_without_library(char *const *given, void *memory);

/* Undoes pk_environment_complete in the new program, before any of its own code has run. */
void pk_environment_restore(void);

#pragma GCC visibility pop
