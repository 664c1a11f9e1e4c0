/* Records a stopped thread's calls, less those that are only there because pikes is. */
#include "sources/syscalls/probe/tracee.h"

#include "base/cleanup.h"
#include "base/proc.h"
#include "sources/syscalls/probe/stop.h"
#include "sources/syscalls/wire/shared.h"
#include "wire/maps.h"
#include "wire/program.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/xattr.h>

enum {
    BRIEF_NS = 30 * 1000,
    PIDFD_OPEN = 434,
    PIDFD_GETFD = 438,
};

static bool read_memory(struct pk_process_access *access, uint64_t address, void *out, size_t size)
{
    const struct tracee *tracee = CONTAINER_OF(access, struct tracee, access);
    return process_vm_readv((pid_t)tracee->caller.tid, &(struct iovec){out, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* Before Linux 5.6, a socket keeps the name that /proc gives it. */
bool name_descriptor_of(uint32_t pid, uint32_t tid, int fd, struct pk_text *out)
{
    char thread[16];
    snprintf(thread, sizeof thread, "%u", tid);
    if (!pk_name_from_proc(thread, fd, out))
        return false;
    if (pk_name_is_socket(out)) {
        AUTO_CLOSE int process = (int)syscall(PIDFD_OPEN, pid, 0);
        AUTO_CLOSE int socket = (int)syscall(PIDFD_GETFD, process, fd, 0);
        pk_name_socket(socket, out);
    }
    return true;
}

static bool name_descriptor(struct pk_process_access *access, int fd, struct pk_text *out)
{
    const struct tracee *tracee = CONTAINER_OF(access, struct tracee, access);
    return name_descriptor_of(tracee->caller.pid, tracee->caller.tid, fd, out);
}

static void read_name(uint32_t id, char out[TASK_NAME_SIZE])
{
    AUTO_BUFFER struct buffer text = {0};
    const char *name = proc_read(&text, "/proc/%u/comm", id);
    snprintf(out, TASK_NAME_SIZE, "%.*s", (int)MAX(strlen(name), 1) - 1, name);
}

static void read_names(struct caller *caller)
{
    read_name(caller->pid, caller->process_name);
    read_name(caller->tid, caller->thread_name);
}

static void find_library(const struct tracing *tracing, struct tracee *tracee)
{
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    for (bool is_open = pk_maps_open_process(&mapping, (int)tracee->caller.tid);
         is_open && pk_maps_next(&mapping);) {
        if (mapping.protection & PROT_EXEC && strcmp(mapping.path, tracing->library) == 0) {
            tracee->library_start = tracee->library_start ?: mapping.start;
            tracee->library_end = mapping.end;
        }
    }
}

struct tracee *tracee_create(struct tracing *tracing, uint32_t tid, enum tracee_stage stage,
                             const struct tracee *parent)
{
    struct tracee *tracee = calloc(1, sizeof *tracee);
    if (!tracee)
        return NULL;
    tracee->access = (struct pk_process_access){read_memory, name_descriptor};
    tracee->caller.pid = proc_status_number(tid, "\nTgid:") ?: tid;
    tracee->caller.tid = tid;
    tracee->stage = parent ? parent->stage : stage;
    tracee->library_fd = -1;
    char path[48];
    snprintf(path, sizeof path, "/proc/%u/schedstat", tid);
    tracee->schedule_fds[0] = open(path, O_RDONLY | O_CLOEXEC);
    tracee->schedule_fds[1] = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    read_names(&tracee->caller);
    if (!parent || parent->caller.pid != tracee->caller.pid)
        call_queue_forget_code(&tracing->queue, tracee->caller.pid);
    if (tracee->stage == STAGE_BESIDE_AGENT)
        find_library(tracing, tracee);
    return tracee;
}

void tracee_destroy(struct tracee *tracee)
{
    if (!tracee)
        return;
    for (size_t i = 0; i < COUNT_OF(tracee->schedule_fds); i++) {
        if (tracee->schedule_fds[i] >= 0)
            close(tracee->schedule_fds[i]);
    }
    ARRAY_DEINIT(&tracee->stack);
    free(tracee);
}

void tracee_replaced_program(struct tracing *tracing, struct tracee *tracee)
{
    bool was_command = tracee->stage == STAGE_COMMAND;
    tracee->caller.tid = tracee->caller.pid;
    tracee->stage = STAGE_NO_AGENT;
    tracee->library_fd = -1;
    tracee->library_start = tracee->library_end = 0;
    call_queue_forget_code(&tracing->queue, tracee->caller.pid);
    if (was_command)
        read_names(&tracee->caller);
}

static bool is_exec(long number)
{
    return number == SYS_execve || number == SYS_execveat;
}

static bool is_in_library(const struct tracee *tracee, uint64_t address)
{
    return address >= tracee->library_start && address < tracee->library_end;
}

static const char *path_of(struct pk_described_call *call)
{
    call->texts[0].bytes[call->texts[0].length] = 0;
    return call->texts[0].bytes;
}

/* Why the call would go otherwise under ptrace, or NULL. */
static const char *find_harm(struct tracee *tracee)
{
    if (tracee->number == SYS_ptrace && tracee->call.arguments[0] == PTRACE_TRACEME)
        return "it asks to be debugged, so the recorder had to let go of it";
    if (!is_exec(tracee->number) || geteuid() == 0)
        return NULL;
    struct pk_program program = {AT_FDCWD, path_of(&tracee->call), NULL, geteuid(), getegid()};
    enum pk_obstacle obstacle = pk_program_inspect(&program);
    bool gains_rights = obstacle == PK_OBSTACLE_SET_UID || obstacle == PK_OBSTACLE_SET_GID ||
                        getxattr(program.path, "security.capability", NULL, 0) > 0;
    return gains_rights ? "it gets rights of its own, which it would lose if it were traced" : NULL;
}

/* Whether the loader makes the call in order to load the agents. */
static bool loads_library(const struct tracee *tracee)
{
    const struct pk_described_call *call = &tracee->call;
    int fd = MAX(pk_signature_find(call->signature, 'f'), pk_signature_find(call->signature, 'd'));
    bool changes_memory = tracee->number == SYS_mmap || tracee->number == SYS_mprotect ||
                          tracee->number == SYS_munmap;
    return (fd >= 0 && tracee->library_fd >= 0 && (int)call->arguments[fd] == tracee->library_fd) ||
           (changes_memory && is_in_library(tracee, call->arguments[0]));
}

static void follow_library(const struct tracing *tracing, struct tracee *tracee, int64_t result)
{
    const uint64_t *arguments = tracee->call.arguments;
    if (tracee->number == SYS_openat && result >= 0 && !tracee->library_end &&
        strcmp(path_of(&tracee->call), tracing->library) == 0) {
        tracee->library_fd = (int)result;
        tracee->is_recording = false;
    } else if (tracee->library_fd < 0) {
        return;
    } else if (tracee->number == SYS_mmap && !tracee->library_end && result > 0 &&
               (int)arguments[4] == tracee->library_fd) {
        tracee->library_start = (uint64_t)result;
        tracee->library_end = (uint64_t)result + arguments[1];
    } else if (tracee->number == SYS_close && (int)arguments[0] == tracee->library_fd) {
        tracee->library_fd = -1;
    }
}

/* A patch's stub makes these itself, from memory that is no file's. */
static bool is_made_by_stub(const struct tracee *tracee)
{
    const struct perf_module *module = tracee->stack.count ? tracee->stack.items->module : NULL;
    return (!module || module->description.kind == MODULE_JIT) &&
           (pk_signature_starts_task(tracee->call.signature) || tracee->number == SYS_rt_sigreturn);
}

/* How long the thread and its tracer have waited for a processor, in all. */
static int64_t read_delay(const struct tracee *tracee)
{
    int64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(tracee->schedule_fds); i++) {
        char text[80] = {0};
        if (pread(tracee->schedule_fds[i], text, sizeof text - 1, 0) > 0)
            sum += strtoll(text + strcspn(text, " "), NULL, 10);
    }
    return sum;
}

static void post(struct tracing *tracing, struct tracee *tracee, int64_t end)
{
    /* On a busy machine each stop ends in such a wait, which would make a quick call seem slow. */
    int64_t duration = end - tracee->start;
    int64_t delay = duration > BRIEF_NS ? read_delay(tracee) - tracee->delay_at_start : 0;
    duration -= MIN(MAX(delay, 0), duration);
    tracee->call.fixed.duration_ns = (uint64_t)duration;
    call_queue_post(&tracing->queue, &tracee->caller, tracee->number, end, &tracee->call,
                    &tracee->stack);
}

static void unwind(struct tracing *tracing, struct tracee *tracee, const struct stop *stop)
{
    tracee->stack.count = 0;
    if (tracee->stage != STAGE_COMMAND)
        call_queue_unwind(&tracing->queue, &tracee->caller, &stop->registers, &tracee->has_new_code,
                          &tracee->stack);
    /* An exec goes through the interposer's hooks. */
    size_t own = 0;
    while (own < tracee->stack.count && tracee->stack.items[own].module &&
           strcmp(tracee->stack.items[own].module->description.path, tracing->library) == 0)
        own++;
    if (own)
        memmove(tracee->stack.items, tracee->stack.items + own,
                (tracee->stack.count -= own) * sizeof *tracee->stack.items);
}

static bool begin_call(struct tracing *tracing, struct tracee *tracee, const struct stop *stop)
{
    struct pk_described_call *call = &tracee->call;
    bool is_agents = is_in_library(tracee, stop->registers.pc);
    /* The library asks how many seccomp filters there are. Then the agents start, with getpid. */
    bool is_starting = is_agents && tracee->stage == STAGE_NO_AGENT;
    if (is_starting && stop->number == SYS_getpid)
        return false;
    /* They have not, so whatever else comes from the library's hooks is the program's. */
    if (tracee->has_asked_for_filters && !is_starting)
        tracee->library_start = tracee->library_end;
    tracee->has_asked_for_filters =
        is_starting && (stop->number == SYS_close || stop->number == SYS_prctl);
    tracee->number = stop->number;
    tracee->is_recording = false;
    call->signature = NULL;
    if (!is_exec(stop->number) && (is_agents || tracee->stage < STAGE_NO_AGENT))
        return true;

    call->signature = pk_signature_numbered(stop->number);
    memcpy(call->arguments, stop->arguments, sizeof call->arguments);
    pk_describe_arguments(call, &tracee->access);
    if (pk_may_receive_address(call->signature))
        call->address_room = pk_address_room(call->signature, call->arguments, &tracee->access);
    const char *harm = find_harm(tracee);
    if (harm) {
        call_queue_note(&tracing->queue, tracee->caller.pid,
                        is_exec(stop->number) ? path_of(call) : tracee->caller.process_name, harm);
        return false;
    }
    if (!pk_call_is_chosen(&tracing->chosen, stop->number) || loads_library(tracee))
        return true;
    unwind(tracing, tracee, stop);
    tracee->is_recording = tracee->stage != STAGE_BESIDE_AGENT || !is_made_by_stub(tracee);
    tracee->delay_at_start = read_delay(tracee);
    tracee->start = clock_now(CLOCK_BOOTTIME);
    if (tracee->is_recording && call->signature->kind == PK_CALL_ENDS) {
        pk_describe_result(call, &tracee->access, 0);
        post(tracing, tracee, tracee->start);
        tracee->is_recording = false;
    }
    return true;
}

static bool end_call(struct tracing *tracing, struct tracee *tracee, int64_t result, int64_t end,
                     bool is_agents)
{
    if (!tracee->call.signature)
        return true;
    pk_describe_result(&tracee->call, &tracee->access, result);
    follow_library(tracing, tracee, result);
    /* The agent records an exec that fails. */
    if (tracee->is_recording && tracee->stage >= STAGE_NO_AGENT && !is_agents)
        post(tracing, tracee, end);
    if (is_exec(tracee->number) || tracee->number == SYS_prctl)
        read_names(&tracee->caller);
    tracee->has_new_code |= (tracee->number == SYS_mmap || tracee->number == SYS_mprotect) &&
                            tracee->call.arguments[2] & PROT_EXEC;
    return tracee->stage != STAGE_BEFORE_EXEC;
}

bool tracee_stopped_in_call(struct tracing *tracing, struct tracee *tracee)
{
    int64_t now = clock_now(CLOCK_BOOTTIME);
    struct stop stop;
    if (!stop_read(tracee->caller.tid, &stop)) {
        if (errno)
            return true; /* it has been killed */
        read_names(&tracee->caller);
        call_queue_note(&tracing->queue, tracee->caller.pid, tracee->caller.process_name,
                        "it is a 32-bit program");
        return false;
    }
    tracee->is_in_call = !tracee->is_in_call;
    restart_stopped_in_call(&tracee->restart, tracee->caller.tid, tracee->is_in_call, &stop, now);
    return tracee->is_in_call ? begin_call(tracing, tracee, &stop)
                              : end_call(tracing, tracee, stop.result, now,
                                         is_in_library(tracee, stop.registers.pc));
}
