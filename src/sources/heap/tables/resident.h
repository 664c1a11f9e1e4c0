/* Says so when a process had far more memory than its heap explains. */
#pragma once

#include "base/buffer.h"
#include "schema/event.h"
#include "sources/heap/events.h"

/* Keeps the largest of the Resident events. Start it zeroed. */
void resident_note(struct pk_heap_resident *largest, const struct event *event);
/* Appends a line, or nothing. */
void resident_append(struct buffer *out, const struct pk_heap_resident *largest);
