/* Gives the events to each check in one pass, and adds what the traces say of themselves. */
#include "query/verdict/verdict.h"

#include "base/buffer.h"
#include "base/text.h"
#include "sources/source.h"

#include <assert.h>

pk_error *verdict_init(struct verdict *verdict)
{
    *verdict = (struct verdict){.scope.range = ALL_TIME};
    for (const struct source *const *source = all_sources; *source; source++) {
        const struct check *check = (*source)->check;
        if (!check)
            continue;
        assert(verdict->count < MOST_CHECKS);
        void *state = calloc(1, check->state_size);
        TRY_ALLOC(state);
        verdict->sources[verdict->count] = *source;
        verdict->runs[verdict->count++] = (struct check_run){.check = check, .state = state};
    }
    return NULL;
}

void verdict_deinit(struct verdict *verdict)
{
    note_set_deinit(&verdict->unobserved);
    note_set_deinit(&verdict->accepted);
    note_set_deinit(&verdict->signalled);
    FOR_EACH_RUN(run, verdict) {
        run->check->deinit(run->state);
        free(run->state);
        free(run->rows);
    }
}

struct check_run *verdict_run_of(struct verdict *verdict, const struct check *check)
{
    struct check_run *run = verdict->runs;
    while (run->check != check)
        run++;
    return run;
}

static bool was_on(const struct source *source, const struct trace_summary *trace)
{
    for (size_t i = 0; i < trace->note_count; i++) {
        if (trace->notes[i].kind == NOTE_SOURCE && !strcmp(trace->notes[i].source, source->name))
            return true;
    }
    return source->check->property && *trace_property(trace, source->check->property);
}

pk_error *verdict_begin(struct verdict *verdict, const struct reader *reader)
{
    FOR_EACH_RUN(run, verdict) {
        for (size_t i = 0; i < reader_trace_count(reader); i++)
            run->is_on |= was_on(verdict->sources[run - verdict->runs], reader_trace(reader, i));
        run->is_filtered = run == verdict->subject;
        run->is_judged = run->is_on || run->is_filtered;
        TRY(run->check->begin(run->state, reader, verdict->scope));
    }
    return NULL;
}

pk_error *checks_add(struct check_run *runs, size_t count, const struct event *event,
                     bool is_wanted)
{
    for (struct check_run *run = runs; run < runs + count; run++) {
        if (run->is_judged)
            TRY(run->check->add(run->state, event, is_wanted || !run->is_filtered));
    }
    return NULL;
}

/* *last is the first event at or after `end`, or NULL if the trace has none. */
static pk_error *read_until(struct check_run *runs, size_t count, struct reader *reader,
                            struct event_test test, int64_t end, const struct event **last)
{
    do {
        bool is_wanted = true;
        TRY(reader_next(reader, last));
        if (!*last)
            return NULL;
        if (test.test)
            TRY(test.test(test.context, *last, &is_wanted));
        TRY(checks_add(runs, count, *last, is_wanted));
    } while (end == INT64_MAX || (*last)->time < end);
    return NULL;
}

pk_error *checks_read(struct check_run *runs, size_t count, struct reader *reader,
                      struct event_test test)
{
    while (count && !runs[count - 1].is_judged)
        count--;
    for (; count && !runs->is_judged; count--)
        runs++;
    const struct event *event;
    if (count != 1 || !runs->check->spans)
        return count ? read_until(runs, count, reader, test, INT64_MAX, &event) : NULL;
    const range_set *spans = runs->check->spans(runs->state);
    for (size_t i = 0; i < spans->count; i = ranges_search(spans, (uint64_t)event->time)) {
        reader_set_range(reader, (int64_t)spans->items[i].start,
                         (int64_t)(spans->items[spans->count - 1].end - 1));
        TRY(read_until(runs, 1, reader, test, (int64_t)MIN(spans->items[i].end, INT64_MAX),
                       &event));
        if (!event)
            break;
    }
    return NULL;
}

static bool is_accepted(const struct verdict *verdict, const struct trace_note *note)
{
    const struct suppressions *suppressions = verdict->scope.suppressions;
    const char *path = *note->program ? note->program : note->reason;
    for (size_t i = 0; suppressions && i < suppressions->list.count; i++) {
        const struct suppression *rule = &suppressions->list.items[i];
        if (strcmp(rule->kind, SUPPRESSION_OF_UNOBSERVED) == 0 &&
            (suppression_matches(rule, path) || suppression_matches(rule, basename(path))))
            return true;
    }
    return false;
}

static int status_of(const struct trace_note *ending)
{
    if (ending->kind == NOTE_KILLED)
        return 128 + (int)(ending->number & 127);
    return ending->kind == NOTE_EXITED ? (int)ending->number : 0;
}

static pk_error *add_note(struct verdict *verdict, struct trace_note note)
{
    if (note.kind == NOTE_CHILD_KILLED)
        return note_set_add(&verdict->signalled, note);
    if (note.kind == NOTE_UNOBSERVED) {
        /* A program that several sources missed for one reason is one entry. */
        note.source = "";
        return note_set_add(is_accepted(verdict, &note) ? &verdict->accepted : &verdict->unobserved,
                            note);
    }
    if (note.kind != NOTE_SOURCE && !status_of(&verdict->ending))
        verdict->ending = note;
    return NULL;
}

pk_error *verdict_add_unobserved(struct verdict *verdict, uint32_t pid, const char *name,
                                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pk_error *reason = error_new_va(format, arguments);
    va_end(arguments);
    pk_error *error = add_note(verdict, (struct trace_note){.kind = NOTE_UNOBSERVED,
                                                            .program = name,
                                                            .reason = reason->message,
                                                            .pid = pid,
                                                            .processes = pid != 0});
    error_destroy(reason);
    return error;
}

pk_error *verdict_add_file_gap(struct verdict *verdict, const char *name, const char *reason)
{
    return note_set_add(&verdict->unobserved, (struct trace_note){.kind = NOTE_UNOBSERVED,
                                                                  .source = UNOBSERVED_IN_FILE,
                                                                  .program = name,
                                                                  .reason = reason});
}

static uint64_t needed_losses(const struct verdict *verdict, const struct trace_summary *trace)
{
    bool checks = false;
    FOR_EACH_RUN(run, verdict) {
        if ((run->is_on || run->is_judged) && run->check->needs_every_event)
            return trace->lost;
        checks |= run->is_on || run->is_judged;
    }
    uint64_t count = 0;
    for (size_t i = 0; checks && i < trace->loss_count; i++)
        count += trace->losses[i].cause == LOSS_NOT_SAVED ? trace->losses[i].count : 0;
    return count;
}

static pk_error *add_trace(struct verdict *verdict, const struct trace_summary *trace,
                           const char *name)
{
    bool has_sources = false, has_ending = false;
    for (size_t i = 0; i < trace->note_count; i++) {
        const struct trace_note *note = &trace->notes[i];
        has_sources |= note->kind == NOTE_SOURCE;
        has_ending |= note->kind >= NOTE_EXITED;
        if (!verdict->scope.pid || note->pid == verdict->scope.pid)
            TRY(add_note(verdict, *note));
    }
    uint64_t lost = needed_losses(verdict, trace);
    AUTO_BUFFER struct buffer reason = {0};
    buffer_printf(&reason, "%s event%s lost while recording",
                  format_count(lost, (char[QUANTITY_TEXT_SIZE]){0}), lost == 1 ? " was" : "s were");
    if (lost)
        TRY(verdict_add_file_gap(verdict, name, buffer_string(&reason)));
    if (verdict->is_still_open)
        return NULL;
    if (trace->damaged)
        return verdict_add_file_gap(verdict, name, "it is damaged or unfinished");
    return has_sources && !has_ending && *trace_property(trace, "command")
               ? verdict_add_file_gap(verdict, name,
                                      "the recording stopped before the command ended")
               : NULL;
}

pk_error *verdict_finish(struct verdict *verdict, const struct reader *reader)
{
    size_t count = reader_trace_count(reader);
    bool has_damaged = false;
    for (size_t i = 0; i < count; i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        has_damaged |= trace->damaged;
        TRY(add_trace(verdict, trace, count == 1 ? "the trace" : trace->path));
    }
    if (!has_damaged && !verdict->is_still_open && reader_totals(reader).damaged)
        TRY(verdict_add_file_gap(verdict, "", "a file could not be read, and was skipped"));
    FOR_EACH_RUN(run, verdict) {
        if (run->is_judged)
            TRY(run->check->finish(run, verdict->was_interrupted));
        if (run->is_judged && run->check->add_unobserved)
            TRY(run->check->add_unobserved(run, verdict));
    }
    /* A check that saw nothing is no pass, even if the recorder knew of no reason. */
    bool is_explained = verdict->unobserved.notes.count || verdict->accepted.notes.count;
    FOR_EACH_RUN(run, verdict) {
        if (run->is_judged && !run->has_seen_any && !is_explained)
            TRY(verdict_add_unobserved(verdict, 0, verdict->ending.program ?: "", "%s",
                                       run->check->if_none_seen));
    }
    return NULL;
}

bool verdict_has_defects(const struct verdict *verdict)
{
    bool has_any = false;
    FOR_EACH_RUN(run, verdict)
        has_any |= run->defects != 0;
    return has_any;
}

int verdict_command_status(const struct verdict *verdict)
{
    return status_of(&verdict->ending);
}
