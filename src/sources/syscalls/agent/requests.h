/* Asks the recorder to follow this thread with ptrace, for the calls that no patch can show. */
#pragma once

#include "sources/syscalls/wire/shared.h"

/* It waits for the answer, for as long as the recorder answers at all. False if that is no. */
bool pk_request_tracing(struct pk_syscalls_shared *shared, bool is_for_exec)
    __attribute__((visibility("hidden")));
