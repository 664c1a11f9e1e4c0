/* Derives the starts and ends of programs. A process's end follows its threads' and its counters.
 */
#include "sources/memory/events.h"
#include "sources/processes/events.h"
#include "trace/etl/survey.h"

/* The opcodes of Process and Thread. Microsoft-Windows-Kernel-Process shares the first two. */
enum {
    START = 1,
    END = 2,
    RUNDOWN_AT_START = 3,
    RUNDOWN_AT_END = 4,
    PROVIDERS_RUNDOWN = 15,
};

struct program {
    bool is_running;
    bool has_cpu_time;
    int64_t cpu_ticks; /* in the trace, of the threads that have been told of */
    uint64_t peak_rss;
};

/* A thread's own records have its processor time so far in their headers. */
static void count_thread(const struct deriving *from, struct program *program)
{
    const struct windows_record *header = &from->record->header;
    unsigned id = from->record->identity.descriptor.id;
    if (header->flags & RECORD_NO_CPU_TIME || header->tid != from->event->tid || !header->tid)
        return;
    int64_t ticks = (int64_t)header->kernel_time + header->user_time;
    program->cpu_ticks += id == RUNDOWN_AT_START ? -ticks : ticks;
    program->has_cpu_time |= id != RUNDOWN_AT_START;
}

static pk_error *start(const struct deriving *from, const struct event *owner, bool is_new,
                       struct program *program)
{
    struct derived *derived = &from->trace->derived;
    const struct windows_record *header = &from->record->header;
    struct pk_program_start fields = {.ppid = (uint32_t)derived_number(from, PART_PARENT),
                                      .flags = is_new ? 0 : PK_PROGRAM_WAS_RUNNING};
    fields.parent_tid = is_new && header->pid == fields.ppid ? header->tid : 0;
    TRY(layout_text(from->layout, PART_COMMAND, from->record->payload, &derived->decoded,
                    &derived->text));
    if (!from->layout->parts[PART_COMMAND].field)
        TRY(layout_text(from->layout, PART_NAME, from->record->payload, &derived->decoded,
                        &derived->text));
    TRY(derived_add(from, DERIVED_PROGRAM_START, owner, MAP_KEY(fields),
                    buffer_string(&derived->text)));
    if (is_new)
        *program = (struct program){0};
    program->is_running = true;
    struct pk_memory_start memory = {0};
    return is_new ? derived_add(from, DERIVED_MEMORY_START, owner, MAP_KEY(memory), NULL) : NULL;
}

static pk_error *end(const struct deriving *from, const struct event *owner, bool has_exited,
                     struct program *program)
{
    uint64_t tick = from->trace->file.timer_resolution_ns, cpu_ns;
    if (!program->has_cpu_time || !tick ||
        __builtin_mul_overflow(MAX(program->cpu_ticks, 0), tick, &cpu_ns))
        cpu_ns = PK_NOT_KNOWN;
    struct pk_program_end fields = {
        .ending = has_exited ? PK_PROGRAM_EXITED : PK_PROGRAM_RUNNING,
        .status = has_exited ? (uint32_t)derived_number(from, PART_STATUS) : 0,
        .cpu_ns = cpu_ns,
        .peak_rss = program->peak_rss ?: PK_NOT_KNOWN};
    TRY(derived_add(from, DERIVED_PROGRAM_END, owner, MAP_KEY(fields), NULL));
    /* A merge of two sessions has a rundown of each. */
    *program = (struct program){.is_running = !has_exited};
    return has_exited ? derived_add(from, DERIVED_MEMORY_END, owner, (struct bytes){0}, NULL)
                      : NULL;
}

pk_error *derive_program(const struct deriving *from)
{
    struct derived *derived = &from->trace->derived;
    enum role role = from->layout->role;
    unsigned id = from->record->identity.descriptor.id;
    struct event owner = *from->event;
    owner.tid = owner.pid =
        (uint32_t)layout_number(from->layout, PART_PID, owner.payload, UNKNOWN_ID);
    if (owner.pid == UNKNOWN_ID ||
        derived_is_repeat(from, ROLE_BIT(ROLE_PROCESS_START) | ROLE_BIT(ROLE_PROCESS) |
                                    ROLE_BIT(ROLE_PROCESS_HINT)))
        return NULL;
    struct program *program;
    TRY(derived_state(from, &derived->processes, owner.pid, sizeof *program, (void **)&program));
    if (!program)
        return NULL;
    if (role == ROLE_THREAD || role == ROLE_PROCESS_COUNTERS) {
        if (role == ROLE_THREAD)
            count_thread(from, program);
        program->peak_rss = MAX(program->peak_rss, derived_number(from, PART_SIZE));
        return NULL;
    }
    owner.process_name = machine_process_name(&from->trace->machine, owner.pid);
    owner.thread_name = "";
    owner.stack = NULL;
    if (id > RUNDOWN_AT_END && id != PROVIDERS_RUNDOWN)
        return NULL;
    if (id == START || !program->is_running)
        TRY(start(from, &owner, id == START, program));
    return id == END || id == RUNDOWN_AT_END ? end(from, &owner, id == END, program) : NULL;
}
