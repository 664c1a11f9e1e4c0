/* What the registry says of running programs: their providers, and whether callbacks have run. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "wire/registry.h"

struct registered_provider {
    char name[PK_NAME_SIZE]; /* may be empty */
    struct pikes_guid guid;
    pid_t pid;
    char process[16];
    uint64_t sessions; /* a bit for the `entry` of each session that enables it */
};

typedef ARRAY(struct registered_provider) registered_providers;

/* By name, and then by process. */
pk_error *programs_list(registered_providers *out);

/*
 * Waits until the providers that the rules name have heard of every change so far. Returns 0, or a
 * process that still had not after `patience` nanoseconds.
 */
pid_t programs_await_callbacks(const struct pk_rule *rules, size_t count, int64_t patience);

/* Maps the user's registry. Release it with munmap. */
pk_error *programs_open_registry(struct pk_registry **out);
/* 0 if the slot is free or left over. One in another pid namespace cannot be told from those. */
pid_t programs_slot_owner(const struct pk_slot *slot, uint64_t self, bool is_stand_in);
