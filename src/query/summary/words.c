/* What is said of a whole cause holds for nearly all of its time; "mostly" is for over half. */
#include "query/summary/words.h"

#include "base/text.h"
#include "query/own_frames.h"
#include "trace/samples.h"

#include <math.h>

static const double NEARLY_ALL = 0.95, USUAL_CALLER = 0.75, NOTABLY_UNSEEN = 0.1;

void append_thread_words(struct buffer *out, const struct time_spent *times,
                         const struct timed_thread *thread)
{
    if (strcmp(thread->process, OUTSIDE_PROCESS_NAME) == 0) {
        buffer_append_string(out, "what runs outside this pid namespace");
        return;
    }
    if (thread_is_main(thread) && (!times->has_several_processes || thread->is_first)) {
        buffer_append_string(out, "the main thread");
        return;
    }
    if (thread_is_main(thread)) {
        buffer_printf(out, "the process %s (%d)", thread->process, thread->pid);
        return;
    }
    if (*thread->name && strcmp(thread->name, thread->process) != 0)
        buffer_printf(out, "the thread %s (%d)", thread->name, thread->tid);
    else
        buffer_printf(out, "thread %d", thread->tid);
    if (times->has_several_processes)
        buffer_printf(out, " of %s", thread->process);
}

void append_subject(struct buffer *out, const struct time_spent *times, const struct cause *cause,
                    const char *singular, const char *plural)
{
    const struct timed_thread *thread = cause->activities[0]->thread;
    if (cause->threads == 1)
        append_thread_words(out, times, thread);
    else
        buffer_printf(out, "%s %s", format_count(cause->threads, (char[QUANTITY_TEXT_SIZE]){0}),
                      cause->are_all_main ? "processes" : "threads");
    if (cause->threads > 1 && times->has_several_processes)
        buffer_printf(out, " of %s", thread->process);
    buffer_printf(out, " %s", cause->threads == 1 ? singular : plural);
}

void append_percent(struct buffer *out, double share)
{
    buffer_printf(out, "%.0f%%", share >= 1 ? 100 : MAX(MIN(round(100 * share), 99), 1));
}

double append_share(struct buffer *out, const struct time_spent *times, const struct cause *cause)
{
    double share = MIN(cause->time / cause->lifetime, 1);
    bool lasts =
        cause->lifetime >= NEARLY_ALL * time_spent_duration(times) * (double)cause->threads;
    buffer_append_string(out, cause->unseen > NOTABLY_UNSEEN * cause->time ? " at least " : " ");
    append_percent(out, share);
    buffer_printf(out, " of %s %stime",
                  lasts && times->has_waits ? "the"
                  : cause->threads == 1     ? "its"
                                            : "their",
                  times->has_waits ? "" : "processor ");
    return share;
}

static uint64_t by_line(const struct activity *activity)
{
    return activity->place.frame ? (uint64_t)activity->place.frame->line + 1 : 0;
}

static uint64_t by_callee(const struct activity *activity)
{
    return (uintptr_t)activity->place.callee;
}

static uint64_t by_caller(const struct activity *activity)
{
    return activity->place.caller ? (uintptr_t)activity->place.caller->function : 0;
}

pk_error *append_within(struct buffer *out, const struct cause *cause)
{
    const struct activity *heaviest;
    double time;
    TRY(cause_heaviest(cause, by_callee, &heaviest, &time));
    bool is_in_kernel = 2 * cause->kernel_time > cause->time;
    /* The least that is in both. */
    time -= is_in_kernel ? cause->time - cause->kernel_time : 0;
    if (is_in_kernel || 2 * time > cause->time)
        buffer_printf(out, "; most of that is in %s", is_in_kernel ? "the kernel" : "");
    if (2 * time > cause->time)
        buffer_printf(out, "%s%s", is_in_kernel ? ", under " : "",
                      function_bare_name(heaviest->place.callee, (char[BARE_NAME_SIZE]){0}));
    return NULL;
}

static pk_error *append_caller(struct buffer *out, const struct cause *cause,
                               struct cause_names *names)
{
    const struct activity *heaviest;
    double time;
    TRY(cause_heaviest(cause, by_caller, &heaviest, &time));
    if (2 * time <= cause->time || strcmp(heaviest->place.caller->function, "main") == 0)
        return NULL;
    buffer_printf(out, ", %scalled from ", time < NEARLY_ALL * cause->time ? "mostly " : "");
    append_frame_words(out, heaviest->place.caller);
    if (heaviest->is_in_helper && !heaviest->place.is_just_below_top &&
        time >= USUAL_CALLER * cause->time)
        names->blamed = heaviest->place.caller;
    return NULL;
}

pk_error *append_where(struct buffer *out, const struct cause *cause, struct cause_names *names)
{
    const struct activity *heaviest, *any = cause->activities[0];
    double time;
    TRY(cause_heaviest(cause, by_line, &heaviest, &time));
    const struct stack_frame *frame = heaviest ? heaviest->place.frame : NULL;
    *names = (struct cause_names){.frame = frame, .blamed = frame};
    /* Every lock and condition is a futex, so that says nothing. */
    const char *call = frame && starts_with(any->call, "futex") ? NULL : any->call;
    if (call)
        buffer_printf(out, " in %s", call);
    else if (any->place.module && (!frame || any->state != THREAD_BLOCKED))
        buffer_printf(out, " in code of %s that has no symbols", any->place.module);
    else if (!frame)
        buffer_append_string(out, " outside the program's own code");
    if (!frame)
        return NULL;
    buffer_append_string(out, any->place.module && (call || any->state != THREAD_BLOCKED)
                                  ? ", under "
                              : any->place.module ? " under "
                              : call              ? ", from "
                                                  : " in ");
    append_frame_words(out, frame);
    return append_caller(out, cause, names);
}

void append_waiter(struct buffer *out, const struct cause *cause)
{
    for (size_t i = 0; i < cause->count; i++) {
        const struct activity *waiter = cause->activities[i]->thread->waiter;
        if (!waiter || !waiter->place.frame || waiter->place.is_top || waiter->place.module)
            continue;
        buffer_append_string(out, ", while ");
        append_frame_words(out, waiter->place.frame);
        buffer_printf(out, " waits for %s", cause->threads == 1 ? "it" : "them");
        return;
    }
}
