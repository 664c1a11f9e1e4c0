/* Classifies the kernel's frames. A thread reads the symbols, since unwinding cannot wait. */
#include "sources/cpu/probe/contexts.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/thread.h"
#include "sources/syscalls/wire/signatures.h"
#include "symbols/kallsyms.h"
#include "trace/perf/context.h"

void contexts_deinit(struct contexts *contexts)
{
    if (contexts->state == SYMBOLS_READING)
        pthread_join(contexts->reader, NULL);
    kallsyms_destroy(contexts->symbols);
    error_destroy(contexts->error);
    pair_map_deinit(&contexts->known);
    arena_deinit(&contexts->arena);
}

static void *read_symbols(void *argument)
{
    struct contexts *contexts = argument;
    contexts->error = kallsyms_share(&contexts->symbols);
    return NULL;
}

static pk_error *await_symbols(struct contexts *contexts, bool must_finish)
{
    if (contexts->state == SYMBOLS_UNREAD) {
        TRY(start_quiet_thread(&contexts->reader, read_symbols, contexts));
        contexts->state = SYMBOLS_READING;
    }
    if (contexts->state == SYMBOLS_READ ||
        (must_finish ? pthread_join : pthread_tryjoin_np)(contexts->reader, NULL) != 0)
        return NULL;
    contexts->state = SYMBOLS_READ;
    return TAKE_POINTER(contexts->error);
}

struct kernel_function {
    enum pk_cpu_context context; /* that it enters, or PK_CONTEXT_USER */
    const char *call;            /* the system call that it carries out, or NULL */
    bool receives_locally;
    bool transmits;
};

/* The function that is named after a call may end in a jump to one of these others. */
static const char *call_of(const char *function)
{
    static const char *const prefixes[] = {"__x64_sys_", "__arm64_sys_", "__se_sys_",
                                           "__do_sys_",  "ksys_",        "__sys_"};
    static const char *const others[][2] = {
        {"do_readv", "readv"}, {"do_writev", "writev"}, {"kern_select", "select"}};
    char name[64] = "";
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (starts_with(function, prefixes[i]))
            *stpncpy(name, function + strlen(prefixes[i]), sizeof name - 1) = 0;
    }
    name[strcspn(name, ".")] = 0;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strcmp(function, others[i][0]) == 0)
            return others[i][1];
    }
    const char *known = pk_signature_named(name)->name;
    return *known ? known : NULL;
}

static pk_error *describe(struct contexts *contexts, const struct perf_frame *frame,
                          const struct kernel_function **out)
{
    uint64_t address = frame->address - (frame->flags & FRAME_RETURN ? 1 : 0);
    if ((*out = (const void *)(uintptr_t)pair_map_get(&contexts->known, address, 1)))
        return NULL;
    struct kernel_symbol symbol;
    const char *name = kallsyms_find(contexts->symbols, address, &symbol) ? symbol.name : "";
    struct kernel_function function = {.context = perf_context_of(name),
                                       .call = call_of(name),
                                       .receives_locally = starts_with(name, "process_backlog"),
                                       .transmits = starts_with(name, "__dev_queue_xmit")};
    TRY_ALLOC(*out = arena_copy(&contexts->arena, &function, sizeof function));
    TRY_ALLOC(pair_map_put(&contexts->known, address, 1, (uintptr_t)*out));
    return NULL;
}

/* What the frames of one stack say together. */
struct kernel_path {
    enum pk_cpu_context context; /* the innermost, or PK_CONTEXT_USER */
    size_t interrupt_frames;     /* up to where that was entered */
    const char *call;            /* the outermost */
    bool is_loopback;            /* the thread is delivering a packet that it has just sent */
};

static pk_error *read_path(struct contexts *contexts, const struct perf_frame *frames, size_t count,
                           struct kernel_path *out)
{
    bool is_receiving = false;
    *out = (struct kernel_path){0};
    for (size_t i = 0; i < count && frames[i].flags & FRAME_KERNEL; i++) {
        const struct kernel_function *function;
        TRY(describe(contexts, &frames[i], &function));
        if (out->context == PK_CONTEXT_USER && function->context != PK_CONTEXT_USER) {
            out->context = function->context;
            out->interrupt_frames = i + 1;
        }
        is_receiving = (is_receiving || (function->receives_locally && !out->interrupt_frames)) &&
                       function->context != PK_CONTEXT_HARDIRQ;
        out->is_loopback |= is_receiving && function->transmits;
        out->call = function->call ?: out->call;
    }
    return NULL;
}

pk_error *contexts_find_call(struct contexts *contexts, const perf_stack *stack, const char **out)
{
    struct kernel_path path;
    TRY(await_symbols(contexts, true));
    TRY(read_path(contexts, stack->items, stack->count, &path));
    *out = path.call;
    return NULL;
}

static void refine(struct posted_event *posted, const struct kernel_path *path)
{
    struct cpu_event *event = &posted->event;
    if (event->id == PK_CPU_SAMPLE && path->context != PK_CONTEXT_USER)
        event->detail = (uint8_t)path->context;
    else if (event->id == PK_CPU_WAIT && event->detail == PK_WAIT_BLOCKED)
        event->call = path->call ?: event->call;
    else if (event->id == PK_CPU_WAKE && path->is_loopback)
        event->detail &= (uint8_t)~PK_WAKE_BY_INTERRUPT;
    else if (event->id == PK_CPU_WAKE && event->detail & PK_WAKE_BY_INTERRUPT)
        posted->frame_count = path->interrupt_frames;
}

pk_error *contexts_refine(struct contexts *contexts, struct event_queue *queue, bool must_finish,
                          bool *is_done)
{
    *is_done = false;
    for (size_t i = 0; i < queue->events.count; i++) {
        struct posted_event *posted = &queue->events.items[i];
        if (!posted->frame_count ||
            !(queue->frames.items[posted->first_frame].flags & FRAME_KERNEL))
            continue;
        TRY(await_symbols(contexts, must_finish));
        if (contexts->state != SYMBOLS_READ)
            return NULL;
        struct kernel_path path;
        TRY(read_path(contexts, &queue->frames.items[posted->first_frame], posted->frame_count,
                      &path));
        refine(posted, &path);
    }
    *is_done = true;
    return NULL;
}
