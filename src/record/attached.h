/* Records programs that are already running, in the foreground. It never ends or signals them. */
#pragma once

#include "record/join/joining.h"

/* Says why a process cannot be recorded: it is not there, is a thread, or is another user's. */
pk_error *attached_check(pid_t pid);

/* The user whom a process runs as, if root can become that one. */
pk_error *attached_user(pid_t pid, struct user *out);

/*
 * Until a signal asks for the end, `duration` nanoseconds have passed (0: no limit), or all that is
 * being joined has ended. `joining` may be NULL. The recorder is stopped when it returns.
 */
pk_error *attached_record(struct recorder *recorder, const struct joining *joining,
                          int64_t duration);
