/* Tells the tool what becomes of this process. All of it leaves errno alone. */
#pragma once

#include "wire/process_log.h"
#include "wire/program.h"

#pragma GCC visibility push(hidden)

/* Finds the log and says that the program has started. False if there is none. */
bool pk_process_log_start(void);
/* Whether the tool still reads it. */
bool pk_process_log_is_open(void);
/* PK_KNOWN_SEGMENTS of them, or NULL. */
struct pk_known_sites *pk_process_known_sites(void);
/* A private copy of the log's `settings`, or NULL. */
const char *pk_process_settings(void);

enum {
    PK_ADDED_SETTING_SIZE = 288
};

/* One more, for the programs that this process starts. It replaces that of an earlier call. */
void pk_process_add_setting(const char setting[PK_ADDED_SETTING_SIZE]);

/* Safe in a handler, on a small stack and in the child of a vfork. */
void pk_process_tell(enum pk_process_news news, uint32_t other, int value, const char *text);
/* Likewise. */
void pk_process_tell_collected(uint32_t child, int status, struct pk_process_usage usage);
/* On a side stack, perhaps in the child of a vfork. `words` may be NULL. */
void pk_process_tell_exec(const char *name, enum pk_obstacle obstacle, char *const *words);

/* What would keep a program that this user starts from finding the log. */
enum pk_obstacle pk_process_log_obstacle(uid_t user);
/* Whether a value of PK_PROCESS_LOG_VARIABLE names the log of another pikes that is running. */
bool pk_is_other_process_log(const char *value);

#pragma GCC visibility pop
