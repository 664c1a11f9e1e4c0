/* A verdict for people. */
#include "output/verdict.h"

#include "base/escape.h"
#include "base/text.h"
#include "query/own_frames.h"
#include "symbols/symbolizer.h"

enum {
    MOST_LINES = 20
};

static void append_signal(struct buffer *out, uint32_t number)
{
    buffer_printf(out, " was ended by signal %u (%s)", number, strsignal((int)number));
}

void note_append_message(struct buffer *out, const struct trace_note *note)
{
    buffer_append_string(out, note->program);
    if (note->processes > 1)
        buffer_printf(out, " (%s processes)",
                      format_count(note->processes, (char[QUANTITY_TEXT_SIZE]){0}));
    else if (note->pid && note->kind <= NOTE_CHILD_KILLED)
        buffer_printf(out, " (process %u)", note->pid);
    if (note->kind == NOTE_UNOBSERVED)
        buffer_printf(out, "%s%s", *note->program || note->pid ? ": " : "", note->reason);
    else if (note->kind == NOTE_EXITED)
        buffer_printf(out, " ended with status %u", note->number);
    else if (note->kind == NOTE_TIME_UP)
        buffer_append_string(out, " was ended after --duration");
    else
        append_signal(out, note->number);
}

void check_append_text(struct buffer *out, const struct check_output *output,
                       const struct check_run *run)
{
    size_t start = out->size;
    output->text(out, run->state, run->rows);
    bool is_compared = false;
    for (size_t i = 0; i < run->row_count; i++)
        is_compared |= run->rows[i].is_compared;
    struct entry_counts counts = check_count_entries(run);
    if (is_compared)
        buffer_printf(out, "%sBaseline: %s new, and %s known and not listed\n",
                      out->size > start ? "\n" : "",
                      format_count(counts.failing, (char[QUANTITY_TEXT_SIZE]){0}),
                      format_count(counts.known, (char[QUANTITY_TEXT_SIZE]){0}));
}

void verdict_append_reports(struct buffer *out, const struct verdict *verdict)
{
    FOR_EACH_RUN(run, verdict) {
        if (!run->is_judged || run == verdict->subject)
            continue;
        const struct check_output *output = check_output_of(verdict, run);
        AUTO_BUFFER struct buffer report = {0};
        check_append_text(&report, output, run);
        buffer_printf(out, "%s== %s ==\n", out->size ? "\n" : "", output->heading);
        buffer_append(out, report.data, report.size);
        buffer_append_string(out, report.size ? "" : "No findings.\n");
        out->failed |= report.failed;
    }
}

static void append_lines(struct buffer *out, enum note_kind kind, const struct note_set *set,
                         bool with_files)
{
    AUTO_BUFFER struct buffer message = {0};
    const char *heading = kind == NOTE_UNOBSERVED ? "Not checked" : "Child";
    size_t count = 0;
    for (size_t i = 0; i < set->notes.count; i++) {
        const struct trace_note *note = &set->notes.items[i];
        if (note->kind != kind || (!with_files && strcmp(note->source, UNOBSERVED_IN_FILE) == 0) ||
            count++ >= MOST_LINES)
            continue;
        buffer_clear(&message);
        note_append_message(&message, note);
        buffer_printf(out, "%s: ", heading);
        escape_terminal(out, buffer_bytes(&message));
        buffer_append_byte(out, '\n');
    }
    if (count > MOST_LINES)
        buffer_printf(out, "%s: %zu more, which a report in JSON lists\n", heading,
                      count - MOST_LINES);
    out->failed |= message.failed;
}

void verdict_append_notes(struct buffer *out, const struct verdict *verdict, bool with_files)
{
    append_lines(out, NOTE_CHILD_KILLED, &verdict->signalled, true);
    append_lines(out, NOTE_UNOBSERVED, &verdict->unobserved, with_files);
    if (verdict->accepted.notes.count)
        buffer_printf(
            out, "Accepted as not checked: %zu, by " SUPPRESSION_OF_UNOBSERVED ": suppressions\n",
            verdict->accepted.notes.count);
}

void unobserved_append_lines(struct buffer *out, const struct note_set *notes)
{
    append_lines(out, NOTE_UNOBSERVED, notes, true);
}

void defect_append_command(struct buffer *out, const char *command)
{
    if (!command)
        return;
    terminal_printf(out, "  command: %s\n", command);
}

static void append_other_stacks(struct buffer *out, const struct defect *defect)
{
    buffer_printf(out, "%s other stack%s, from other tests or programs",
                  format_count(defect->other_stacks, (char[QUANTITY_TEXT_SIZE]){0}),
                  defect->other_stacks == 1 ? "" : "s");
}

void defect_append_others(struct buffer *out, const struct defect *defect)
{
    if (!defect || !defect->other_stacks)
        return;
    buffer_append_string(out, "  This includes ");
    append_other_stacks(out, defect);
    buffer_append_string(out, "; --format json lists each.\n");
}

void defect_append_message(struct buffer *out, const struct check_output *output,
                           const struct check_run *run, const struct defect *defect)
{
    output->message(out, run->state, (size_t)(defect - run->rows), defect);
    if (!defect->other_stacks)
        return;
    buffer_append_string(out, ". This includes ");
    append_other_stacks(out, defect);
}

void defect_append_name(struct buffer *out, const struct defect *defect,
                        const struct stack_frame *place)
{
    buffer_append_string(out, defect->rule);
    if (defect->target.class_name)
        buffer_printf(out, " of %s", defect->target.class_name);
    if (place && !function_is_unnamed(place->module, place->function))
        buffer_printf(out, " in %s",
                      function_bare_name(place->function, (char[BARE_NAME_SIZE]){0}));
    else if (place && place->module)
        buffer_printf(out, " in %s", place->module->name);
}
