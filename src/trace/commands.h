/* The command that each process ran at each time. */
#pragma once

#include "base/error.h"
#include "base/pair_map.h"
#include "schema/event.h"

/* A zeroed one is ready to use. */
struct commands {
    struct pair_map by_pid; /* the last of each */
    struct arena arena;
};

void commands_deinit(struct commands *commands);

/* Takes the background events, oldest first. */
pk_error *commands_add(struct commands *commands, const struct event *event);
/* It lasts as long as `commands`. NULL if it is not known. */
const char *commands_find(const struct commands *commands, uint32_t pid, int64_t time);
