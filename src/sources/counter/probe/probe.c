/* Checks that each event can be sampled here, and writes the sampler's samples. */
#include "sources/counter/probe/probe.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "record/abilities.h"
#include "record/perf/sampler.h"
#include "sources/counter/events.h"
#include "sources/counter/probe/names.h"

#include <errno.h>

enum {
    FREQUENCY = 1000,
    FAULT_PERIOD = 101,
    STACK_COPY = 32 << 10,
};

struct counter_probe {
    struct sampled_event events[MOST_COUNTERS];
    const char *names[MOST_COUNTERS];
    struct encoder_type *type;
    struct buffer payload;
    struct arena arena;
};

static pk_error *write_sample(void *context, struct writer *writer, struct event_sample *sample)
{
    static const struct pikes_event events[] = {PK_EACH_COUNTER_EVENT(PK_AS_EVENT)};
    struct counter_probe *probe = context;
    TRY(writer_own_type(writer, PK_COUNTER_PROVIDER, &events[PK_COUNTER_SAMPLE], &probe->type));
    const char *name = probe->names[sample->event];
    struct pk_counter_sample fields = {.weight = sample->period};
    buffer_clear(&probe->payload);
    buffer_append(&probe->payload, &fields, sizeof fields);
    buffer_append(&probe->payload, name, strlen(name) + 1);
    TRY(buffer_check(&probe->payload));
    sample->outgoing.type = probe->type;
    sample->outgoing.payload = buffer_bytes(&probe->payload);
    return writer_event(writer, &sample->outgoing);
}

static void destroy(void *context)
{
    struct counter_probe *probe = context;
    buffer_deinit(&probe->payload);
    arena_deinit(&probe->arena);
    free(probe);
}

/* Whether it would count nothing if only the user's code were counted. */
static bool is_only_in_kernel(const char *name, const struct perf_event_attr *attributes)
{
    if (attributes->type == PERF_TYPE_TRACEPOINT)
        return !starts_with(name, "syscalls:");
    return attributes->exclude_user || (attributes->type == PERF_TYPE_SOFTWARE &&
                                        (attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                         attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

/* `needed` is the highest perf_event_paranoid that allows it. */
static pk_error *check_rights(int needed, const char *what)
{
    const char *remedy = NULL;
    struct perf_event_attr nothing = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = needed > 1};
    pk_error *cause = ability_try_perf(nothing, 0, needed, &remedy);
    pk_error *error = cause ? error_new("%s (%s); %s", what, cause->message, remedy) : NULL;
    error_destroy(cause);
    return error;
}

static pk_error *check_event(const char *name, struct perf_event_attr attributes)
{
    TRY(check_rights(2, "perf events are refused"));
    pk_error *hidden = check_rights(1, "it happens in the kernel, which may not be seen");
    if (hidden && is_only_in_kernel(name, &attributes))
        return hidden;
    attributes.exclude_kernel |= hidden != NULL;
    error_destroy(hidden);
    attributes.disabled = attributes.exclude_hv = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    AUTO_CLOSE int fd = perf_open(&attributes, 0, UINT32_MAX, 0);
    if (fd >= 0)
        return NULL;
    if (errno == ENOENT || errno == ENODEV)
        return error_new("this machine does not count it; a virtual machine often has only events "
                         "such as page-faults, and tracepoints");
    if (errno == EINVAL || errno == EOPNOTSUPP)
        return error_new("this machine cannot sample a process by it");
    return error_errno(errno, "perf_event_open");
}

/*
 * 0 for a frequency. With one, the kernel gives a software event's sample the weight of the next
 * period, which makes a short process look several times as large.
 */
static uint64_t usual_period(const struct perf_event_attr *attributes)
{
    if (attributes->type != PERF_TYPE_SOFTWARE)
        return attributes->type == PERF_TYPE_TRACEPOINT;
    if (attributes->config == PERF_COUNT_SW_CPU_CLOCK ||
        attributes->config == PERF_COUNT_SW_TASK_CLOCK)
        return NS_PER_SECOND / FREQUENCY;
    bool is_frequent = attributes->config == PERF_COUNT_SW_PAGE_FAULTS ||
                       attributes->config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
    return is_frequent ? FAULT_PERIOD : 1;
}

static void use_frequency(struct perf_event_attr *attributes)
{
    attributes->freq = 1;
    attributes->sample_freq = FREQUENCY;
}

/* Beside an event with a frequency, the sampler takes no period but 1. */
static void make_periods_agree(struct sampled_event *events, size_t count)
{
    bool has_frequency = false;
    for (size_t i = 0; i < count; i++)
        has_frequency |= events[i].attributes.freq;
    for (size_t i = 0; has_frequency && i < count; i++) {
        if (events[i].attributes.sample_period > 1)
            use_frequency(&events[i].attributes);
    }
}

static pk_error *add_event(struct counter_probe *probe, size_t index, const char *name,
                           uint64_t period)
{
    struct sampled_event *event = &probe->events[index];
    TRY_ALLOC(event->name = arena_printf(&probe->arena, "--counter %s", name));
    probe->names[index] = name;
    pk_error *error = counter_find(name, &event->attributes);
    event->attributes.sample_period = period ?: usual_period(&event->attributes);
    if (!event->attributes.sample_period)
        use_frequency(&event->attributes);
    error = error ?: check_event(name, event->attributes);
    event->attributes.sample_stack_user = STACK_COPY;
    return error_prefix(error, "%s", event->name);
}

pk_error *counter_probe_create(const char *const *names, size_t count, uint64_t period,
                               struct probe **out)
{
    struct counter_probe *probe = calloc(1, sizeof *probe);
    TRY_ALLOC(probe);
    pk_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = add_event(probe, i, names[i], period);
    if (error) {
        destroy(probe);
        return error;
    }
    make_periods_agree(probe->events, count);
    struct sampler_options options = {.events = probe->events,
                                      .event_count = count,
                                      .interval =
                                          NS_PER_SECOND / FREQUENCY / (int64_t)MAX(count, 1),
                                      .wants_rest = true,
                                      .write = write_sample,
                                      .destroy = destroy,
                                      .context = probe};
    return sampler_create(&options, out);
}
