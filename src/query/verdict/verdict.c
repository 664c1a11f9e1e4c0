/* Gives the events to each check in one pass, and adds what the traces say of themselves. */
#include "query/verdict/checks.h"

#include "sources/verifier/tables/suppress.h"
#include "base/text.h"

void verdict_init(struct verdict *verdict)
{
    *verdict = (struct verdict){0};
    verifier_suppressions_init(&verdict->suppressions);
    verdict->heap.report = (struct leak_report){.survivors = &verdict->heap.survivors,
                                                .suppressions = &verdict->suppressions,
                                                .allocated_from = INT64_MIN};
    verdict->heap.if_unscanned = "the trace ends before its scan";
}

void verdict_deinit(struct verdict *verdict)
{
    note_set_deinit(&verdict->unobserved);
    note_set_deinit(&verdict->accepted);
    note_set_deinit(&verdict->signalled);
    blame_deinit(&verdict->refs.blame);
    ref_ledger_deinit(&verdict->refs.ledger);
    verifier_run_deinit(&verdict->verifier);
    ranges_deinit(&verdict->heap.spans);
    leak_report_deinit(&verdict->heap.report);
    survivors_deinit(&verdict->heap.survivors);
    leak_suppressions_deinit(&verdict->suppressions);
}

static unsigned checks_of(const struct trace_summary *trace)
{
    /* Before format 1.2, only the heap's recorder said that it was on. */
    unsigned checks = *trace_property(trace, PK_HEAP_CENSUS_PROPERTY) ? BIT(CHECK_HEAP) : 0;
    for (const struct trace_note *note = trace->notes;
         note && note < trace->notes + trace->note_count; note++) {
        for (enum check check = 0; note->kind == NOTE_SOURCE && check < CHECKS; check++)
            checks |= strcmp(note->source, check_rules[check].source) == 0 ? BIT(check) : 0;
    }
    return checks;
}

pk_error *verdict_begin(struct verdict *verdict, const struct reader *reader, unsigned also)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        verdict->on |= checks_of(reader_trace(reader, i));
    verdict->judged = verdict->on | also;
    struct heap_check *heap = &verdict->heap;
    heap->survivors.until = reader_totals(reader).end;
    heap->survivors.replays = !survivors_find_censuses(reader, &heap->spans);
    if (heap->survivors.replays)
        TRY_ALLOC(ranges_add(&heap->spans, (struct range){0, INT64_MAX}));
    return NULL;
}

pk_error *verdict_add(struct verdict *verdict, const struct event *event, bool is_wanted)
{
    for (enum check check = 0; verdict->judged >> check; check++) {
        if (verdict->judged & BIT(check))
            TRY(check_rules[check].add(verdict, event,
                                       is_wanted || !(verdict->filtered & BIT(check))));
    }
    return NULL;
}

/* *last is the first event at or after `end`, or NULL if the trace has none. */
static pk_error *read_until(struct verdict *verdict, struct reader *reader, struct event_test test,
                            int64_t end, const struct event **last)
{
    do {
        bool is_wanted = true;
        TRY(reader_next(reader, last));
        if (!*last)
            return NULL;
        if (test.test)
            TRY(test.test(test.context, *last, &is_wanted));
        TRY(verdict_add(verdict, *last, is_wanted));
    } while (end == INT64_MAX || (*last)->time < end);
    return NULL;
}

pk_error *verdict_read(struct verdict *verdict, struct reader *reader, struct event_test test)
{
    const struct event *event;
    if (verdict->judged != BIT(CHECK_HEAP))
        return verdict->judged ? read_until(verdict, reader, test, INT64_MAX, &event) : NULL;
    /* The leak checker alone needs only the recorder's scans, and not the events between them. */
    const range_set *spans = &verdict->heap.spans;
    for (size_t i = 0; i < spans->count; i = ranges_search(spans, (uint64_t)event->time)) {
        reader_set_range(reader, (int64_t)spans->items[i].start,
                         (int64_t)(spans->items[spans->count - 1].end - 1));
        TRY(read_until(verdict, reader, test, (int64_t)MIN(spans->items[i].end, INT64_MAX),
                       &event));
        if (!event)
            break;
    }
    return NULL;
}

static bool is_accepted(const struct verdict *verdict, const struct trace_note *note)
{
    const char *path = *note->program ? note->program : note->reason;
    for (size_t i = 0; i < verdict->suppressions.list.count; i++) {
        const struct leak_suppression *rule = &verdict->suppressions.list.items[i];
        if (rule->kind && strcmp(rule->kind, SUPPRESSION_OF_UNOBSERVED) == 0 &&
            (leak_pattern_matches(rule->pattern, path) ||
             leak_pattern_matches(rule->pattern, basename(path))))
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

static uint64_t needed_losses(unsigned checks, const struct trace_summary *trace)
{
    for (enum check check = 0; check < CHECKS; check++) {
        if ((checks & BIT(check)) && check_rules[check].needs_every_event)
            return trace->lost;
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
        if (!verdict->pid || note->pid == verdict->pid)
            TRY(add_note(verdict, *note));
    }
    uint64_t lost = needed_losses(verdict->on | verdict->judged, trace);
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
    for (enum check check = 0; check < CHECKS; check++) {
        if (verdict->judged & BIT(check))
            TRY(check_rules[check].finish(verdict, &verdict->defects[check]));
    }
    /* A check that saw nothing is no pass, even if the recorder knew of no reason. */
    bool is_explained = verdict->unobserved.notes.count || verdict->accepted.notes.count;
    for (enum check check = 0; check < CHECKS && !is_explained; check++) {
        const struct check_rules *rules = &check_rules[check];
        if ((verdict->judged & BIT(check)) && !rules->has_seen_any(verdict))
            TRY(verdict_add_unobserved(verdict, 0, verdict->ending.program ?: "", "%s",
                                       rules->if_none_seen));
    }
    return NULL;
}

bool verdict_has_defects(const struct verdict *verdict)
{
    bool has_any = false;
    for (enum check check = 0; check < CHECKS; check++)
        has_any |= verdict->defects[check] != 0;
    return has_any;
}

int verdict_command_status(const struct verdict *verdict)
{
    return status_of(&verdict->ending);
}
