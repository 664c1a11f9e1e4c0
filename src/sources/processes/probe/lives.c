/* Merges the facts of the follower and the interposer. Each fact may come from both, or one. */
#include "sources/processes/probe/lives.h"

#include "base/cleanup.h"
#include "base/timestamp.h"

#include <sys/wait.h>

/* For a fork to be followed by its exec, and an exit by its parent's wait. */
#define PATIENCE NS_PER_SECOND
/* For a program's arguments to be read. */
#define COMMAND_PATIENCE (50 * NS_PER_MS)

enum {
    /* A figure that was read before the last quarter of a program's life says too little. */
    LATE_SHARE = 4,
    RSS_SLACK = 512 << 10, /* that a process may gain between a reading and its exec */
};

struct program {
    char name[PROGRAM_NAME_SIZE];
    char *command;
    int64_t start;
    int64_t exec_time;
    uint32_t flags;
    bool is_written;
    bool has_agent; /* the interposer has started in it */
    bool was_seen;  /* the follower knows of its exec */
};

struct reading {
    uint64_t value;
    int64_t time; /* 0 if there is none */
    bool is_final;
    bool is_rising; /* it was far above the one before, so the next may be far above it */
};

struct life {
    uint32_t pid;
    uint32_t ppid;
    uint32_t parent_tid;
    bool is_followed; /* the kernel tells of its forks and execs */
    struct program program;
    struct program attempt; /* an exec that may yet fail, if it has a time */

    struct reading cpu, peak;
    uint64_t earlier_cpu;  /* that was used before this program, or before the recording */
    uint64_t earlier_peak; /* wait reports the larger of this and the program's */
    uint64_t children_cpu;
    uint32_t children;
    uint32_t collected; /* of those, with their time in `children_cpu` */

    int64_t end; /* 0 while it runs */
    int status;
    bool was_collected;
    bool is_done;
};

static void life_destroy(struct life *life)
{
    free(life->program.command);
    free(life->attempt.command);
    free(life);
}

void lives_deinit(struct lives *lives)
{
    for (size_t i = 0; i < lives->all.count; i++)
        life_destroy(lives->all.items[i]);
    ARRAY_DEINIT(&lives->all);
    pair_map_deinit(&lives->by_pid);
    buffer_deinit(&lives->payload);
}

static struct life *find(const struct lives *lives, uint32_t pid)
{
    uint64_t found = pair_map_get(&lives->by_pid, pid, 1);
    return found > 1 ? (struct life *)found : NULL;
}

static pk_error *write_event(struct lives *lives, const struct life *life, enum pk_program_event id,
                             int64_t time, struct bytes payload)
{
    static const struct pikes_event events[] = {PK_EACH_PROGRAM_EVENT(PK_AS_EVENT)};
    TRY(writer_own_type(lives->writer, PK_PROCESSES_PROVIDER, &events[id], &lives->types[id]));
    struct origin origin = {.pid = life->pid, .tid = life->pid};
    memcpy(origin.process_name, life->program.name, PROGRAM_NAME_SIZE);
    memcpy(origin.thread_name, life->program.name, PROGRAM_NAME_SIZE);
    return writer_event(lives->writer, &(struct outgoing_event){.time = time + lives->time_offset,
                                                                .type = lives->types[id],
                                                                .origin = &origin,
                                                                .payload = payload});
}

static pk_error *write_start(struct lives *lives, struct life *life)
{
    struct program *program = &life->program;
    if (program->is_written)
        return NULL;
    program->is_written = true;
    bool may_hide = !life->is_followed && !program->has_agent;
    struct pk_program_start start = {.ppid = life->ppid,
                                     .parent_tid = life->parent_tid,
                                     .flags =
                                         program->flags | (may_hide ? PK_PROGRAM_MAY_HIDE : 0)};
    buffer_clear(&lives->payload);
    buffer_append(&lives->payload, &start, sizeof start);
    buffer_append_string(&lives->payload, program->command ?: "");
    buffer_append_byte(&lives->payload, 0);
    TRY(buffer_check(&lives->payload));
    return write_event(lives, life, PK_PROGRAM_START, program->start,
                       buffer_bytes(&lives->payload));
}

static uint64_t value_at_end(const struct reading *reading, int64_t start, int64_t end)
{
    bool is_late = reading->time >= end - (end - start) / LATE_SHARE;
    return reading->time && (reading->is_final || (is_late && !reading->is_rising)) ? reading->value
                                                                                    : PK_NOT_KNOWN;
}

static pk_error *write_end(struct lives *lives, struct life *life, int64_t time,
                           enum pk_program_ending ending)
{
    TRY(write_start(lives, life));
    int64_t start = life->program.start;
    struct pk_program_end end = {.ending = ending,
                                 .cpu_ns = value_at_end(&life->cpu, start, time),
                                 .peak_rss = value_at_end(&life->peak, start, time)};
    if (end.cpu_ns != PK_NOT_KNOWN) {
        end.cpu_ns -= MIN(life->earlier_cpu, end.cpu_ns);
        life->earlier_cpu += end.cpu_ns;
    }
    if (ending != PK_PROGRAM_RUNNING)
        end.bounds = (life->cpu.is_final ? 0 : PK_CPU_TIME_AT_LEAST) |
                     (life->peak.is_final ? 0 : PK_PEAK_RSS_AT_LEAST);
    if (ending == PK_PROGRAM_ENDED && life->status != STATUS_NOT_KNOWN) {
        bool was_killed = WIFSIGNALED(life->status);
        end.ending = was_killed ? PK_PROGRAM_KILLED : PK_PROGRAM_EXITED;
        end.status = (uint32_t)(was_killed ? WTERMSIG(life->status) : WEXITSTATUS(life->status));
    }
    return write_event(lives, life, PK_PROGRAM_END, MAX(time, start + 1),
                       bytes_of(&end, sizeof end));
}

static void forget_attempt(struct life *life)
{
    free(life->attempt.command);
    life->attempt = (struct program){0};
}

/* What a child did between its fork and its exec is part of its first program. */
static pk_error *begin_program(struct lives *lives, struct life *life, const char *name,
                               int64_t time)
{
    struct program *program = &life->program;
    struct program next = {.start = program->start,
                           .exec_time = time,
                           .flags = program->flags & PK_PROGRAM_WAS_RUNNING};
    memcpy(next.name, name, sizeof next.name);
    if (program->exec_time || program->is_written) {
        next.start = MAX(time, program->start + 2);
        next.flags = PK_PROGRAM_REPLACES;
        TRY(write_end(lives, life, next.start - 1, PK_PROGRAM_REPLACED));
    }
    free(program->command);
    next.command = TAKE_POINTER(life->attempt.command);
    life->earlier_peak = life->attempt.exec_time ? life->earlier_peak : PK_NOT_KNOWN;
    *program = next;
    life->peak = (struct reading){0};
    forget_attempt(life);
    return NULL;
}

/* An exec that nobody has seen fail or succeed was of a program without the interposer. */
static pk_error *accept_attempt(struct lives *lives, struct life *life)
{
    if (!life->attempt.exec_time)
        return NULL;
    return begin_program(lives, life, life->attempt.name, life->attempt.exec_time);
}

static pk_error *conclude(struct lives *lives, struct life *life, int64_t time)
{
    TRY(accept_attempt(lives, life));
    life->is_done = true;
    TRY_ALLOC(pair_map_put(&lives->by_pid, life->pid, 1, 1));
    return write_end(lives, life, life->end ?: time,
                     life->end ? PK_PROGRAM_ENDED : PK_PROGRAM_RUNNING);
}

static pk_error *add_life(struct lives *lives, const struct fact *fact, struct life **out)
{
    TRY_ALLOC(ARRAY_RESERVE(&lives->all, lives->all.count + 1));
    struct life *life = calloc(1, sizeof *life), *parent = find(lives, fact->ppid);
    TRY_ALLOC(life);
    *out = lives->all.items[lives->all.count++] = life;
    bool was_running = fact->flags & PK_PROGRAM_WAS_RUNNING;
    *life = (struct life){
        .pid = fact->pid,
        .ppid = fact->ppid,
        .program = {.start = fact->time,
                    .flags = was_running ? PK_PROGRAM_WAS_RUNNING : PK_PROGRAM_FORKED},
        .status = STATUS_NOT_KNOWN};
    TRY_ALLOC(pair_map_put(&lives->by_pid, life->pid, 1, (uintptr_t)life));
    if (!parent || was_running)
        return NULL;
    parent->children++;
    life->program.has_agent = parent->program.has_agent;
    memcpy(life->program.name, parent->program.name, PROGRAM_NAME_SIZE);
    if (parent->program.command)
        TRY_ALLOC(life->program.command = strdup(parent->program.command));
    return write_start(lives, parent);
}

static void note_reading(struct reading *reading, uint64_t value, int64_t time, bool is_final)
{
    if (value != PK_NOT_KNOWN && (is_final || !reading->is_final))
        *reading = (struct reading){.value = value, .time = time, .is_final = is_final};
}

static void follow_usage(struct life *life, const struct fact *fact)
{
    bool is_final = fact->kind == SEEN_END;
    if (life->program.flags & PK_PROGRAM_WAS_RUNNING && !life->cpu.time)
        life->earlier_cpu = fact->cpu_ns == PK_NOT_KNOWN ? 0 : fact->cpu_ns;
    note_reading(&life->cpu, fact->cpu_ns ?: PK_NOT_KNOWN, fact->time,
                 is_final && !fact->may_be_running);
    if (fact->peak_rss == PK_NOT_KNOWN || (fact->since && fact->since != life->program.exec_time))
        return;
    uint64_t before = life->peak.value;
    note_reading(&life->peak, fact->peak_rss, fact->time, is_final);
    life->peak.is_rising = fact->peak_rss > before + before / LATE_SHARE;
}

static pk_error *follow_end(struct lives *lives, struct life *life, const struct fact *fact)
{
    life->end = life->end ?: fact->time;
    if (fact->status != STATUS_NOT_KNOWN && !life->was_collected)
        life->status = fact->status;
    return accept_attempt(lives, life);
}

/* What wait reports has in it the children that were waited for, and the memory before an exec. */
static void follow_totals(struct lives *lives, struct life *life, const struct fact *fact)
{
    struct life *parent = find(lives, fact->ppid);
    if (fact->cpu_ns == PK_NOT_KNOWN || life->was_collected)
        return;
    life->was_collected = true;
    if (parent) {
        parent->children_cpu += fact->cpu_ns;
        parent->collected++;
    }
    if (!life->is_followed && !life->program.has_agent)
        return;
    if (life->collected == life->children && fact->cpu_ns >= life->children_cpu)
        note_reading(&life->cpu, fact->cpu_ns - life->children_cpu, fact->time, true);
    if (!life->children && life->earlier_peak != PK_NOT_KNOWN &&
        (!life->program.exec_time || fact->peak_rss > life->earlier_peak + RSS_SLACK))
        note_reading(&life->peak, fact->peak_rss, fact->time, true);
}

static void take_command(struct program *program, struct fact *fact)
{
    if (!fact->command)
        return;
    free(program->command);
    program->command = TAKE_POINTER(fact->command);
}

static pk_error *follow_program(struct lives *lives, struct life *life, struct fact *fact)
{
    struct program *program = &life->program;
    /* The interposer tells of each exec first. Without ours, this is the first look in a while. */
    bool is_known = program->exec_time && !life->attempt.exec_time &&
                    (program->has_agent || !program->was_seen ||
                     (program->command && !strcmp(program->command, fact->command ?: "")));
    /* The kernel tells the name of a set-uid program, and then lets go of it. */
    if (program->exec_time && !program->command && !strcmp(program->name, fact->name)) {
        take_command(program, fact);
    } else if (!is_known && !life->end) {
        TRY(begin_program(lives, life, fact->name, life->attempt.exec_time ?: fact->time));
        take_command(program, fact);
    }
    program->was_seen = true;
    return NULL;
}

static pk_error *follow_life(struct lives *lives, struct life *life, struct fact *fact)
{
    struct program *program = &life->program;
    switch (fact->kind) {
    case SEEN_PROCESS:
        life->parent_tid = fact->parent_tid;
        life->is_followed = !(fact->flags & PK_PROGRAM_MAY_HIDE);
        return NULL;
    case SEEN_EXEC:
        TRY(begin_program(lives, life, fact->name, fact->time));
        program->was_seen = true;
        return NULL;
    case SEEN_COMMAND:
        if (fact->since == program->exec_time && !program->command)
            take_command(program, fact);
        return NULL;
    case SEEN_PROGRAM:
        return follow_program(lives, life, fact);
    case SEEN_USAGE:
        life->is_followed &= !(fact->flags & PK_PROGRAM_MAY_HIDE);
        follow_usage(life, fact);
        return NULL;
    case SEEN_END:
        TRY(follow_end(lives, life, fact));
        follow_usage(life, fact);
        return NULL;
    case TOLD_EXEC:
        TRY(accept_attempt(lives, life));
        life->earlier_peak = MAX(life->earlier_peak, fact->peak_rss);
        if (program->exec_time)
            note_reading(&life->peak, fact->peak_rss, fact->time, false);
        life->attempt.exec_time = fact->time;
        memcpy(life->attempt.name, fact->name, sizeof fact->name);
        take_command(&life->attempt, fact);
        return NULL;
    case TOLD_EXEC_FAILED:
        forget_attempt(life);
        return NULL;
    case TOLD_START:
        if (life->attempt.exec_time)
            TRY(accept_attempt(lives, life));
        else if (!program->exec_time || program->has_agent)
            TRY(begin_program(lives, life, fact->name, fact->time));
        program->has_agent = true;
        return NULL;
    case TOLD_EXIT:
        note_reading(&life->peak, fact->peak_rss, fact->time, true);
        life->status = fact->status;
        return life->is_followed ? NULL : follow_end(lives, life, fact);
    case TOLD_COLLECTED:
        TRY(follow_end(lives, life, fact));
        follow_totals(lives, life, fact);
        return NULL;
    default:
        return NULL;
    }
}

pk_error *lives_follow(struct lives *lives, struct fact *fact)
{
    struct life *life = find(lives, fact->pid);
    bool is_birth = fact->kind == SEEN_PROCESS || fact->kind == TOLD_FORK ||
                    fact->kind == TOLD_EXEC || fact->kind == TOLD_START;
    /* A look in /proc may find one that has already told of its end. */
    bool is_late = fact->kind == SEEN_PROCESS && fact->flags & PK_PROGRAM_MAY_HIDE;
    if (life && life->end && is_birth && !is_late)
        TRY(conclude(lives, TAKE_POINTER(life), fact->time));
    if (!life && is_birth)
        TRY(add_life(lives, fact, &life));
    return life ? follow_life(lives, life, fact) : NULL;
}

pk_error *lives_write(struct lives *lives, int64_t time, bool is_last)
{
    for (size_t i = 0; i < lives->all.count; i++) {
        struct life *life = lives->all.items[i];
        const struct program *program = &life->program;
        int64_t settles =
            program->exec_time ? program->exec_time + COMMAND_PATIENCE : program->start + PATIENCE;
        if (!life->is_done && (is_last || (life->end && time > life->end + PATIENCE)))
            TRY(conclude(lives, life, time));
        else if (time > settles)
            TRY(write_start(lives, life));
    }
    size_t kept = 0;
    for (size_t i = 0; i < lives->all.count; i++) {
        if (lives->all.items[i]->is_done)
            life_destroy(lives->all.items[i]);
        else
            lives->all.items[kept++] = lives->all.items[i];
    }
    lives->all.count = kept;
    return NULL;
}
