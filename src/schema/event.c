/* Keeps an event beyond the reader's next step. */
#include "schema/event.h"

bool event_copy(struct arena *arena, const struct event *event, struct event *out)
{
    struct bytes payload = event->payload;
    *out = (struct event){
        .time = event->time,
        .type = event->type,
        .pid = event->pid,
        .tid = event->tid,
        .cpu = event->cpu,
        .process_name = arena_strdup(arena, event->process_name),
        .thread_name = arena_strdup(arena, event->thread_name),
        .payload = bytes_of(arena_copy(arena, payload.data, payload.size), payload.size),
    };
    return out->process_name && out->thread_name && out->payload.data;
}
