/* A verdict for people. */
#include "output/verdict.h"

#include "base/escape.h"
#include "base/text.h"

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

void verdict_append_reports(struct buffer *out, const struct verdict *verdict)
{
    FOR_EACH_RUN(run, verdict) {
        if (!run->is_judged || run == verdict->subject)
            continue;
        const struct check_output *output = check_output_of(verdict, run);
        AUTO_BUFFER struct buffer report = {0};
        output->text(&report, run->state);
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
