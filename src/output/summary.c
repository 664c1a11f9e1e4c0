/* Spells the command that shows more of each sentence. */
#include "output/summary.h"

#include "base/escape.h"
#include "query/own_frames.h"

#include <math.h>

static void append_option(struct buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(out, " --%s ", name);
    append_shell_word(out, value);
}

static void append_command(struct buffer *out, const struct query *more,
                           struct command_around command)
{
    buffer_append_string(out, command.before);
    append_option(out, "view", more->name);
    append_option(out, "focus", more->focus);
    append_option(out, "where", more->where);
    append_option(out, "inside", more->inside);
    buffer_append_string(out, command.after);
}

void summary_append_text(struct buffer *out, const struct summary *summary,
                         struct command_around command)
{
    const char *all_clear = summary_all_clear(summary);
    if (all_clear || summary->sentences.count)
        buffer_printf(out, "\n%s%s", all_clear ?: "", all_clear ? "\n" : "");
    for (size_t i = 0; i < summary->sentences.count; i++) {
        escape_terminal_string(out, summary->sentences.items[i].text);
        buffer_append_string(out, "\n    ");
        size_t start = out->size;
        append_command(out, &summary->sentences.items[i].more, command);
        escape_in_place(out, start, ESCAPE_TERMINAL);
        buffer_append_byte(out, '\n');
    }
}

static void put_sentence(struct json *out, const struct sentence *sentence,
                         const struct command_around *command)
{
    const struct stack_frame *frame = sentence->frame;
    put_object(out, NULL);
    put_text(out, "kind", sentence->kind);
    put_text(out, "text", sentence->text);
    put_text(out, "function",
             frame ? function_bare_name(frame->function, (char[BARE_NAME_SIZE]){0}) : NULL);
    put_real(out, "share", round(1000 * sentence->share) / 1000);
    put_text(out, "file", frame ? frame->file : NULL);
    put_nonzero(out, "line", frame ? frame->line : 0);
    if (command) {
        append_command(begin_text(out, "command"), &sentence->more, *command);
        end_text(out);
    } else {
        put_text(out, "view", sentence->more.name);
        put_text(out, "focus", sentence->more.focus);
        put_text(out, "where", sentence->more.where);
        put_text(out, "inside", sentence->more.inside);
    }
    end_object(out);
}

void summary_put(struct json *out, const char *key, const struct summary *summary,
                 const struct command_around *command)
{
    put_array(out, key);
    for (size_t i = 0; i < summary->sentences.count; i++)
        put_sentence(out, &summary->sentences.items[i], command);
    end_array(out);
}
