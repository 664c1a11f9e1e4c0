/* The summary's rule for a slow child. It also says which thread a command's end waits for. */
#include "base/text.h"
#include "base/timestamp.h"
#include "query/summary/summary.h"

/* Of the recording, which a program must have on the critical path. */
static const double LEAST_PART = 0.25, LEAST_TIME = 30 * NS_PER_MS;

enum {
    PPID,
    DEPTH,
    ENDING,
    CRITICAL,
    COMMAND
};

struct ran {
    int64_t pid;
    const char *name;
    const char *command; /* or NULL */
    double critical;
    bool is_root;
    bool has_exited;
};

typedef ARRAY(struct ran) ran_list;

extern const struct table table_processes;

static void deinit(void *state)
{
    ARRAY_DEINIT((ran_list *)state);
}

static pk_error *take(struct summary *summary, void *state, const union cell *row,
                      const union cell *values)
{
    TRY_ALLOC(ARRAY_PUSH((ran_list *)state,
                         (struct ran){.pid = row[ROW_PID].number,
                                      .name = row[ROW_PROCESS].text ?: "",
                                      .command = values[COMMAND].text,
                                      .critical = (double)MAX(values[CRITICAL].number, 0),
                                      .is_root = values[DEPTH].number == 0,
                                      .has_exited = strcmp(values[ENDING].text, "exit") == 0}));
    TRY_ALLOC(values[PPID].number <= 0 ||
              pair_map_put(&summary->parents, (uint32_t)row[ROW_PID].number, 0, values[PPID].bits));
    return NULL;
}

/* The main thread of the one process that all others came from, if that has exited. Or NULL. */
static struct timed_thread *first_thread(const struct summary *summary, const ran_list *all)
{
    const struct ran *root = NULL;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].is_root && root)
            return NULL;
        root = all->items[i].is_root ? &all->items[i] : root;
    }
    for (size_t i = 0; root && i < all->count; i++) {
        if (all->items[i].pid == root->pid && all->items[i].has_exited)
            return timed_thread_find(&summary->times, root->pid, root->pid);
    }
    return NULL;
}

static pk_error *mark(struct summary *summary, void *state)
{
    struct timed_thread *first = first_thread(summary, state);
    if (first)
        first->is_first = true;
    return NULL;
}

/* The critical path goes by times alone, so it may lead through a helper that nothing waits for. */
static const struct timed_thread *awaited_thread(const struct time_spent *times,
                                                 const struct timed_thread *first, int64_t pid)
{
    const struct timed_thread *thread = timed_thread_find(times, pid, pid);
    if (!thread || thread == first)
        return NULL;
    bool works_alone = 2 * thread_running_time(thread) >= thread_own_time(times, thread) &&
                       2 * first->times[THREAD_BLOCKED] >= thread_own_time(times, first);
    return thread->waiter || works_alone ? thread : NULL;
}

static int compare_names(const void *left, const void *right)
{
    const struct ran *a = left, *b = right;
    return strcmp(a->name, b->name) ?: COMPARE(b->critical, a->critical) ?: COMPARE(a->pid, b->pid);
}

/* `runs` are of one program, the longest first. */
static pk_error *tell(struct summary *summary, const struct ran *runs, size_t count)
{
    const struct time_spent *times = &summary->times;
    double time = 0;
    for (size_t i = 0; i < count; i++)
        time += runs[i].critical;
    double share = MIN(time / time_spent_duration(times), 1), weight = share;
    if (time < LEAST_TIME || share < LEAST_PART)
        return NULL;
    /* A line of the child's own source says more than its name, and its name more than the rest. */
    for (size_t i = 0; i < summary->sentences.count; i++) {
        const struct sentence *other = &summary->sentences.items[i];
        if (!other->process || strcmp(other->process, runs->name) != 0)
            continue;
        if (other->frame && other->frame->file)
            return NULL;
        weight = MAX(weight, other->weight * 1.01);
    }
    AUTO_BUFFER struct buffer text = {0};
    if (count > 1)
        buffer_printf(&text, "%s runs of %s take ",
                      format_count(count, (char[QUANTITY_TEXT_SIZE]){0}), runs->name);
    else
        buffer_append_string(&text, "the child process \"");
    if (count == 1) {
        command_abbreviate(&text, runs->command ?: runs->name);
        buffer_append_string(&text, "\" takes ");
    }
    append_percent(&text, share);
    buffer_append_string(&text, " of the critical path");
    const struct activity *waiter = timed_thread_find(times, runs->pid, runs->pid)->waiter;
    const struct stack_frame *frame = waiter ? waiter->place.frame : NULL;
    frame = frame && frame->file ? frame : NULL;
    if (count > 1) {
        buffer_append_string(&text, "; the longest is \"");
        command_abbreviate(&text, runs->command ?: runs->name);
        buffer_printf(&text, "\", with %s",
                      format_duration(runs->critical, (char[QUANTITY_TEXT_SIZE]){0}));
    }
    if (frame) {
        buffer_append_string(&text, ", while ");
        append_frame_words(&text, frame);
        buffer_append_string(&text, " waits for it");
    }
    return summary_add(summary,
                       (struct sentence){.kind = "child",
                                         .frame = frame,
                                         .share = share,
                                         .weight = weight,
                                         .explains_others = true,
                                         .more.name = "critical-path"},
                       &text);
}

static pk_error *conclude(struct summary *summary, void *state)
{
    ran_list *all = state;
    const struct timed_thread *first = first_thread(summary, all);
    size_t kept = 0;
    for (size_t i = 0; first && i < all->count; i++) {
        if (all->items[i].critical > 0 && awaited_thread(&summary->times, first, all->items[i].pid))
            all->items[kept++] = all->items[i];
    }
    all->count = kept;
    ARRAY_SORT(all, compare_names);
    for (size_t at = 0, end = 0; at < kept; at = end) {
        while (end < kept && strcmp(all->items[end].name, all->items[at].name) == 0)
            end++;
        TRY(tell(summary, all->items + at, end - at));
    }
    return NULL;
}

const struct summary_rule rule_slow_child = {
    .table = &table_processes,
    .columns = {[PPID] = "ppid",
                [DEPTH] = "depth",
                [ENDING] = "ending",
                [CRITICAL] = "critical",
                [COMMAND] = "command"},
    .state_size = sizeof(ran_list),
    .deinit = deinit,
    .take = take,
    .mark = mark,
    .conclude = conclude,
};
