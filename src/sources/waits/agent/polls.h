/* Says which objects ended a call that blocked, and what they still hold. */
#pragma once

#include "agent/syscalls/syscalls.h"
#include "sources/waits/wire/calls.h"

#pragma GCC visibility push(hidden)

struct pk_ready_list {
    size_t count; /* 0 also if any of them is unknown, since that one may have woken the thread */
    struct pk_ready_object items[PK_MOST_READY];
};

/* The call must have got something. */
void pk_ready_after_read(const struct pk_system_call *call, struct pk_ready_list *out);
void pk_ready_after_write(const struct pk_system_call *call, struct pk_ready_list *out);
void pk_ready_after_signal(const struct pk_system_call *call, struct pk_ready_list *out);
void pk_ready_after_poll(const struct pk_system_call *call, struct pk_ready_list *out);
void pk_ready_after_select(const struct pk_system_call *call, struct pk_ready_list *out);
void pk_ready_after_epoll(const struct pk_system_call *call, struct pk_ready_list *out);

#pragma GCC visibility pop
