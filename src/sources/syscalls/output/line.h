/* A system call as a line of `pikes dump`, in the manner of strace. */
#pragma once

#include "base/buffer.h"
#include "schema/event.h"

/* Escaped for a terminal. False, with nothing added, if the event is damaged. */
bool system_call_append_line(struct buffer *out, const struct event *event);
