/* Puts what the follower sees and what the process log tells in one order, for the lives. */
#include "sources/processes/probe/probe.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "record/command_line.h"
#include "record/recorder.h"
#include "sources/processes/probe/follower.h"
#include "sources/processes/probe/lives.h"
#include "sources/processes/probe/reading.h"
#include "wire/owner.h"
#include "wire/process_log.h"

enum {
    MOST_SPEAKERS = 64 /* processes that are in the middle of telling their arguments */
};

struct told_words {
    uint64_t sender;
    struct buffer words;
};

struct processes_probe {
    struct probe probe;
    bool with_children;
    char *const *command;
    uint64_t self; /* an owner word */
    int64_t started;
    int64_t last_pass; /* the log has told all from before this */
    struct follower follower;
    struct lives lives;
    fact_list facts;
    uint64_t fact_count;
    struct told_words told[MOST_SPEAKERS];
    size_t next_told;
};

static struct processes_probe *own(struct probe *probe)
{
    return CONTAINER_OF(probe, struct processes_probe, probe);
}

static void name_after(struct fact *fact, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    memcpy(fact->name, name, strnlen(name, sizeof fact->name - 1));
}

static pk_error *reserve(struct probe *probe, struct recorder *recorder,
                         const struct probe_target *target)
{
    struct processes_probe *processes = own(probe);
    processes->command = target->command;
    processes->self = pk_owner_self();
    processes->started = clock_now(CLOCK_BOOTTIME);
    processes->lives.writer = &recorder->background;
    processes->lives.time_offset = recorder->timeline.boot_time;
    if (target->command)
        task_rings_init(&processes->follower.tasks);
    for (size_t i = 0; i < target->pid_count; i++)
        TRY(follower_add_running(&processes->follower, target->pids[i], processes->with_children));
    return target->pid_count ? follower_start(&processes->follower) : NULL;
}

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    (void)recorder;
    struct processes_probe *processes = own(probe);
    file_allow_many_descriptors();
    TRY(follower_add_command(&processes->follower, child));
    AUTO_BUFFER struct buffer words = {0};
    struct fact exec = {.kind = TOLD_EXEC,
                        .pid = (uint32_t)child,
                        .time = clock_now(CLOCK_BOOTTIME),
                        .peak_rss = process_read_peak(&words, (uint32_t)child)};
    name_after(&exec, processes->command[0]);
    buffer_clear(&words);
    for (char *const *word = processes->command; *word; word++)
        buffer_append(&words, *word, strlen(*word) + 1);
    TRY(buffer_check(&words));
    TRY(command_from_words((const char *)words.data, words.size, &exec.command));
    TRY(fact_add(&processes->facts, exec));
    return follower_start(&processes->follower);
}

/* NULL if that process is telling none. */
static struct told_words *words_of(struct processes_probe *processes, uint64_t sender)
{
    for (size_t i = 0; i < MOST_SPEAKERS; i++) {
        if (processes->told[i].sender == sender)
            return &processes->told[i];
    }
    return NULL;
}

/* Words with a part missing are dropped. */
static pk_error *hear_words(struct processes_probe *processes,
                            const struct pk_process_message *message)
{
    struct told_words *told = words_of(processes, message->sender);
    if (!message->other) {
        told = told ?: &processes->told[processes->next_told++ % MOST_SPEAKERS];
        told->sender = message->sender;
        buffer_clear(&told->words);
    }
    if (!told)
        return NULL;
    if (message->other != told->words.size || message->other > PK_MOST_ARGUMENT_BYTES)
        told->sender = 0;
    else
        buffer_append(&told->words, message->text, MIN((size_t)message->value, PK_ARGUMENT_PART));
    return buffer_check(&told->words);
}

static pk_error *hear(struct probe *probe, const struct pk_process_message *message)
{
    static const enum fact_kind kinds[] = {
        [PK_PROCESS_STARTED] = TOLD_START,   [PK_PROCESS_FORKED] = TOLD_FORK,
        [PK_PROCESS_EXEC] = TOLD_EXEC,       [PK_PROCESS_EXEC_FAILED] = TOLD_EXEC_FAILED,
        [PK_PROCESS_ENDED] = TOLD_COLLECTED, [PK_PROCESS_EXITING] = TOLD_EXIT};
    struct processes_probe *processes = own(probe);
    /* One in another pid namespace gives numbers that are not ours. */
    if (!processes->command || !pk_owner_same_namespace(message->sender, processes->self))
        return NULL;
    if (message->news == PK_PROCESS_ARGUMENTS)
        return hear_words(processes, message);
    if (message->news >= COUNT_OF(kinds) || message->news == PK_PROCESS_UNOBSERVED)
        return NULL;
    bool is_of_child = message->news == PK_PROCESS_ENDED;
    int64_t now = clock_now(CLOCK_BOOTTIME);
    bool has_time = message->time >= processes->started && message->time <= now;
    struct fact fact = {.kind = kinds[message->news],
                        .pid = is_of_child ? message->other : pk_owner_pid(message->sender),
                        .time = has_time ? message->time : now,
                        .ppid = is_of_child ? pk_owner_pid(message->sender) : message->other,
                        .status = message->value & 0xffff,
                        .cpu_ns = message->usage.peak_rss ? message->usage.cpu_ns : PK_NOT_KNOWN,
                        .peak_rss = message->usage.peak_rss ?: PK_NOT_KNOWN};
    name_after(&fact, message->text);
    struct told_words *told = words_of(processes, message->sender);
    if (told && fact.kind == TOLD_EXEC) {
        told->sender = 0;
        TRY(command_from_words(buffer_string(&told->words), told->words.size, &fact.command));
    }
    return fact_add(&processes->facts, fact);
}

static int compare_facts(const void *first, const void *second)
{
    const struct fact *a = first, *b = second;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static pk_error *follow_facts(struct processes_probe *processes, bool is_last)
{
    fact_list *facts = &processes->facts;
    if (!processes->follower.descriptors.count)
        return NULL;
    int64_t now = clock_now(CLOCK_BOOTTIME), settled;
    TRY(follower_take(&processes->follower, facts, &settled));
    settled = is_last ? now : MIN(settled, processes->last_pass);
    processes->last_pass = now;
    for (size_t i = 0; i < facts->count; i++)
        facts->items[i].order = facts->items[i].order ?: ++processes->fact_count;
    ARRAY_SORT(facts, compare_facts);
    size_t done = 0;
    for (; done < facts->count && facts->items[done].time <= settled; done++) {
        TRY(lives_follow(&processes->lives, &facts->items[done]));
        free(TAKE_POINTER(facts->items[done].command));
    }
    if (done)
        memmove(facts->items, facts->items + done, (facts->count -= done) * sizeof *facts->items);
    return lives_write(&processes->lives, settled, is_last);
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    (void)recorder;
    /* A busy recorder makes thousands of passes a second. */
    if (clock_now(CLOCK_BOOTTIME) < own(probe)->last_pass + RECORDER_FLUSH_INTERVAL / 4)
        return NULL;
    return follow_facts(own(probe), false);
}

/* The copies that a leak scan has joined processes fork come after this. */
static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    (void)recorder;
    if (!own(probe)->command)
        follower_stop(&own(probe)->follower);
    return NULL;
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    (void)recorder;
    follower_stop(&own(probe)->follower);
    return follow_facts(own(probe), true);
}

static void destroy(struct probe *probe)
{
    struct processes_probe *processes = own(probe);
    follower_deinit(&processes->follower);
    lives_deinit(&processes->lives);
    fact_list_deinit(&processes->facts);
    for (size_t i = 0; i < MOST_SPEAKERS; i++)
        buffer_deinit(&processes->told[i].words);
    free(processes);
}

pk_error *processes_probe_create(bool with_children, struct probe **out)
{
    struct processes_probe *processes = calloc(1, sizeof *processes);
    TRY_ALLOC(processes);
    processes->probe = (struct probe){.is_background = true,
                                      .reserve = reserve,
                                      .attach = attach,
                                      .hear = hear,
                                      .work = work,
                                      .stop = stop,
                                      .finish = finish,
                                      .destroy = destroy};
    processes->with_children = with_children;
    *out = &processes->probe;
    return NULL;
}
