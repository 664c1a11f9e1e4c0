/* The tool's side of the process log: it makes the memory, and takes the messages in order. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "wire/process_log.h"

#include <pthread.h>

typedef ARRAY(struct pk_process_message) process_messages;

/* Start it zeroed. It must stay at one address. */
struct process_log {
    struct pk_process_log *memory;
    int id;
    uint64_t key;
    bool has_thread;
    bool should_end;
    pthread_t thread;

    pthread_mutex_t lock; /* for what follows */
    process_messages backlog;
    uint64_t taken; /* how many have left the shared memory */
    bool has_lost;
};

/* The settings have `settings_size` bytes, which the caller fills. Call the next one regardless. */
pk_error *process_log_init(struct process_log *log, size_t settings_size);
void process_log_deinit(struct process_log *log);

/* The messages since the last call, which the caller frees. Each text ends in two NULs. */
process_messages process_log_take(struct process_log *log);
bool process_log_has_lost(struct process_log *log);

/* It changes with each message. */
uint64_t process_log_sequence(const struct process_log *log);
/* Whether any process has it mapped. The kernel counts a child from within the fork. */
bool process_log_has_users(const struct process_log *log);
bool process_log_is_mapped_by(const struct process_log *log, pid_t pid);
