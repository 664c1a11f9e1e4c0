/* What a check found as a JSON object, and a verdict as more keys of that. */
#include "output/verdict.h"

static void drop_final(struct buffer *out, uint8_t byte)
{
    if (out->size && out->data[out->size - 1] == byte)
        out->size--;
}

struct json json_reopen(struct buffer *buffer)
{
    drop_final(buffer, '\n');
    drop_final(buffer, '}');
    bool is_empty = buffer->size && buffer->data[buffer->size - 1] == '{';
    return (struct json){.buffer = buffer, .needs_comma = !is_empty};
}

void note_put_message(struct json *out, const char *key, const struct trace_note *note)
{
    note_append_message(begin_text(out, key), note);
    end_text(out);
}

static void open_process(struct json *out, const char *key, const struct trace_note *note)
{
    put_object(out, key);
    put_text(out, "program", note->program);
    put_unsigned(out, "pid", note->pid);
    note_put_message(out, "message", note);
    bool was_killed = note->kind == NOTE_KILLED || note->kind == NOTE_CHILD_KILLED;
    put_nonzero(out, "signal", was_killed ? note->number : 0);
}

void defect_put_state(const struct defect_list *list, size_t row)
{
    if (list->rows && list->rows[row].is_compared)
        put_bool(list->out, "new", !list->rows[row].is_known);
}

void check_append_json(struct buffer *buffer, const struct check_output *output,
                       const struct check_run *run)
{
    const void *state = run->state;
    struct defect_list list = {
        .listing.count = INT64_MAX, .out = &(struct json){.buffer = buffer}, .rows = run->rows};
    put_object(list.out, NULL);
    put_array(list.out, output->rows_key);
    error_destroy(output->put_rows(&list, state));
    end_array(list.out);
    output->put_totals(&list, state);
    end_document(list.out);
}

void verdict_extend_json(struct buffer *buffer, const struct verdict *verdict, bool has_reports)
{
    struct json reopened = json_reopen(buffer), *out = &reopened;
    FOR_EACH_RUN(run, verdict) {
        if (!has_reports || !run->is_judged || run == verdict->subject)
            continue;
        const struct check_output *output = check_output_of(verdict, run);
        check_append_json(put_raw(out, output->key), output, run);
        drop_final(buffer, '\n');
    }
    put_array(out, "unobserved");
    for (size_t i = 0; i < verdict->unobserved.notes.count; i++)
        note_put_message(out, NULL, &verdict->unobserved.notes.items[i]);
    end_array(out);
    put_unsigned(out, "accepted", verdict->accepted.notes.count);
    put_array(out, "signalled");
    for (size_t i = 0; i < verdict->signalled.notes.count; i++) {
        open_process(out, NULL, &verdict->signalled.notes.items[i]);
        put_unsigned(out, "processes", verdict->signalled.notes.items[i].processes);
        end_object(out);
    }
    end_array(out);
    if (verdict->ending.kind) {
        open_process(out, "ending", &verdict->ending);
        put_integer(out, "status", verdict_command_status(verdict));
        end_object(out);
    } else {
        put_null(out, "ending");
    }
    end_document(out);
}
