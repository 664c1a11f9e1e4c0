/* Reads the payloads directly: there may be many millions. */
#include "trace/samples.h"

#include "base/guid.h"
#include "trace/etl/classes.h"

enum {
    WINDOWS_IN_DPC = 1,
    WINDOWS_IN_ISR = 2,
};

static bool is_kernel_event(const struct event_type *type, uint8_t group, uint8_t opcode)
{
    return type->form == EVENT_FORM_CLASSIC && type->descriptor.opcode == opcode &&
           guid_equal(&type->provider_guid, kernel_group_guid(group));
}

enum cpu_kind cpu_kind_of(const struct event_type *type)
{
    if (is_kernel_event(type, 0x0f, 46))
        return CPU_KIND_WINDOWS_SAMPLE;
    if (is_kernel_event(type, 0x05, 36))
        return CPU_KIND_WINDOWS_SWITCH;
    if (strcmp(type->provider_name, PK_CPU_PROVIDER) != 0)
        return CPU_KIND_NONE;
    if (type->descriptor.id == PK_CPU_PAST_WAIT)
        return CPU_KIND_PAST_WAIT;
    if (type->descriptor.id == PK_CPU_WAKE)
        return CPU_KIND_WAKE;
    return type->descriptor.id == PK_CPU_SAMPLE ? CPU_KIND_SAMPLE
           : type->descriptor.id == PK_CPU_WAIT ? CPU_KIND_WAIT
                                                : CPU_KIND_NONE;
}

/* The payload is the address, the thread, a count that is no weight and, since Windows 8, flags. */
static bool read_windows_sample(const struct event *event, struct sample *out)
{
    size_t pointer_size = event->type->pointer_size;
    const uint8_t *at = event->payload.data;
    if (!event->windows || event->payload.size < pointer_size + 6)
        return false;
    unsigned flags = event->payload.size > pointer_size + 6 ? at[pointer_size + 6] : 0;
    bool is_kernel = at[pointer_size - 1] >> 7;
    out->weight_ns = event->windows->duration_ns;
    out->context = flags & WINDOWS_IN_ISR   ? PK_CONTEXT_HARDIRQ
                   : flags & WINDOWS_IN_DPC ? PK_CONTEXT_SOFTIRQ
                   : is_kernel              ? PK_CONTEXT_KERNEL
                                            : PK_CONTEXT_USER;
    return true;
}

/* Linux's own threads have pid 0 too, when they are seen from inside a pid namespace. */
static bool is_in_kernel_thread(const struct stack *stack)
{
    for (; stack; stack = stack->caller)
        if (stack->frame->function && strcmp(stack->frame->function, "kthread") == 0)
            return true;
    return false;
}

bool sample_read(enum cpu_kind kind, const struct event *event, struct sample *out)
{
    struct pk_cpu_sample stored;
    if (kind == CPU_KIND_SAMPLE && event->payload.size >= sizeof stored) {
        memcpy(&stored, event->payload.data, sizeof stored);
        out->weight_ns = stored.weight_ns;
        out->context = stored.context <= PK_CONTEXT_HARDIRQ ? stored.context : PK_CONTEXT_KERNEL;
    } else if (kind != CPU_KIND_WINDOWS_SAMPLE || !read_windows_sample(event, out)) {
        return false;
    }
    out->is_idle =
        event->pid == 0 && out->context < PK_CONTEXT_SOFTIRQ && !is_in_kernel_thread(event->stack);
    return true;
}

/* The text that starts at *at in the payload, or NULL if it does not end there. */
static const char *take_text(struct bytes payload, size_t *at)
{
    if (*at >= payload.size)
        return NULL;
    const uint8_t *start = payload.data + *at, *end = memchr(start, 0, payload.size - *at);
    *at = end ? (size_t)(end + 1 - payload.data) : payload.size;
    return end ? (const char *)start : NULL;
}

static enum pk_wait_reason reason_of(uint8_t stored)
{
    return stored == PK_WAIT_PREEMPTED ? PK_WAIT_PREEMPTED : PK_WAIT_BLOCKED;
}

static bool read_past_wait(const struct event *event, struct wait *out)
{
    struct pk_cpu_past_wait stored;
    size_t at = sizeof stored;
    const char *call = take_text(event->payload, &at), *thread = take_text(event->payload, &at);
    if (!thread)
        return false;
    memcpy(&stored, event->payload.data, sizeof stored);
    *out = (struct wait){
        .start = (int64_t)((uint64_t)event->time - stored.ago_ns),
        .duration_ns = stored.duration_ns,
        .reason = reason_of(stored.reason),
        .tid = stored.tid == event->tid ? 0 : stored.tid,
        .thread = thread,
        .call = *call ? call : NULL,
        .futex = stored.futex,
        .end = *call ? event->time : 0,
        .is_sum = !*call,
    };
    return true;
}

static bool read_own_wait(const struct event *event, struct wait *out)
{
    struct pk_cpu_wait stored = {0};
    size_t at = sizeof stored;
    const char *call = take_text(event->payload, &at);
    size_t size = call ? sizeof stored : offsetof(struct pk_cpu_wait, futex);
    if (event->payload.size < size)
        return false;
    memcpy(&stored, event->payload.data, size);
    *out = (struct wait){.start = event->time,
                         .duration_ns = stored.duration_ns,
                         .reason = reason_of(stored.reason),
                         .call = call && *call ? call : NULL,
                         .futex = stored.futex};
    return true;
}

bool wait_read(enum cpu_kind kind, const struct event *event, struct wait *out)
{
    if (kind == CPU_KIND_PAST_WAIT)
        return read_past_wait(event, out);
    if (kind == CPU_KIND_WAIT)
        return read_own_wait(event, out);
    const struct windows_record *windows = event->windows;
    if (kind != CPU_KIND_WINDOWS_SWITCH || !windows || !windows->duration_ns)
        return false;
    *out = (struct wait){event->time - (int64_t)windows->duration_ns, windows->duration_ns,
                         windows->was_preempted ? PK_WAIT_PREEMPTED : PK_WAIT_BLOCKED};
    return true;
}

bool wake_read(enum cpu_kind kind, const struct event *event, struct wake *out)
{
    struct pk_cpu_wake stored;
    if (kind != CPU_KIND_WAKE || event->payload.size < sizeof stored)
        return false;
    memcpy(&stored, event->payload.data, sizeof stored);
    *out = (struct wake){
        .tid = stored.woken_tid, .within_ns = stored.within_ns, .flags = stored.flags};
    return true;
}

const char *sample_context_name(enum pk_cpu_context context)
{
    static const char *const names[] = {"user", "kernel", "softirq", "hardirq"};
    return names[context];
}

const char *wait_reason_name(enum pk_wait_reason reason)
{
    return reason == PK_WAIT_PREEMPTED ? "preempted" : "blocked";
}

struct type_description cpu_event_description(enum pk_cpu_event id)
{
    static const struct pikes_event events[] = {PK_EACH_CPU_EVENT(PK_AS_EVENT)};
    return type_description_of(PK_CPU_PROVIDER, &events[id]);
}
