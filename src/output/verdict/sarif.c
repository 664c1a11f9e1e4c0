/* Findings as SARIF 2.1.0, which code review and CI systems show beside the source. */

#include "output/verdict.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

struct sarif {
    struct json out;
    char root[PATH_MAX]; /* the working directory */
};

/* Relative to the working directory if it is under that, as those systems want. */
static void append_uri(struct buffer *out, const char *path, const char *root)
{
    size_t length = strlen(root);
    if (length > 1 && strncmp(path, root, length) == 0 && path[length] == '/')
        path += length + 1;
    buffer_append_string(out, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if (*at < 0x80 && (isalnum(*at) || strchr("/-._~", *at)))
            buffer_append_byte(out, *at);
        else
            buffer_printf(out, "%%%02X", *at);
    }
}

static void put_physical(struct sarif *log, const struct stack_frame *frame)
{
    struct json *out = &log->out;
    const char *file = frame->file ? frame->file : frame->module ? frame->module->path : NULL;
    put_object(out, "physicalLocation");
    put_object(out, "address");
    put_unsigned(out, "absoluteAddress", frame->address);
    end_object(out);
    if (file) {
        put_object(out, "artifactLocation");
        append_uri(begin_text(out, "uri"), file, log->root);
        end_text(out);
        end_object(out);
    }
    if (frame->file && frame->line) {
        put_object(out, "region");
        put_unsigned(out, "startLine", frame->line);
        end_object(out);
    }
    end_object(out);
}

static void put_location(struct sarif *log, const char *key, const struct stack_frame *frame)
{
    struct json *out = &log->out;
    put_object(out, key);
    put_physical(log, frame);
    if (frame->function) {
        put_array(out, "logicalLocations");
        put_object(out, NULL);
        put_text(out, "kind", "function");
        put_text(out, "name", frame->function);
        end_object(out);
        end_array(out);
    }
    end_object(out);
}

static struct json *open_item(struct sarif *log)
{
    log->out.needs_line = true;
    put_object(&log->out, NULL);
    return &log->out;
}

/* An object that has one text. */
static void put_wrapped(struct json *out, const char *key, const char *inner, const char *text)
{
    put_object(out, key);
    put_text(out, inner, text);
    end_object(out);
}

static void put_rules(struct sarif *log, const struct check_output *output)
{
    for (size_t i = 0; output->rule(i).id; i++) {
        put_text(open_item(log), "id", output->rule(i).id);
        put_wrapped(&log->out, "shortDescription", "text", output->rule(i).description);
        end_object(&log->out);
    }
}

static void put_frames(struct sarif *log, const char *role, const struct stack *stack)
{
    struct json *out = open_item(log);
    put_wrapped(out, "message", "text", role);
    put_array(out, "frames");
    for (; stack; stack = stack->caller) {
        put_object(out, NULL);
        if (stack->frame->module)
            put_text(out, "module", stack->frame->module->name);
        put_location(log, "location", stack->frame);
        end_object(out);
    }
    end_array(out);
    end_object(out);
}

static void put_result(struct sarif *log, struct defect *defect)
{
    struct json *out = open_item(log);
    put_text(out, "ruleId", defect->rule);
    put_text(out, "level", defect->is_doubtful ? "warning" : "error");
    put_wrapped(out, "message", "text", buffer_string(&defect->message));
    out->buffer->failed |= defect->message.failed;
    put_unsigned(out, "occurrenceCount", defect->count);
    if (defect->reproduce || defect->command) {
        put_object(out, "properties");
        if (defect->reproduce)
            put_text(out, "reproduce", defect->reproduce);
        if (defect->command)
            put_text(out, "command", defect->command);
        end_object(out);
    }
    put_array(out, "locations");
    if (defect->place)
        put_location(log, NULL, defect->place);
    end_array(out);
    put_array(out, "stacks");
    for (size_t i = 0; i < DEFECT_STACKS; i++) {
        if (defect->stacks[i].role)
            put_frames(log, defect->stacks[i].role, defect->stacks[i].stack);
    }
    end_array(out);
    end_object(out);
}

static void put_results(struct sarif *log, const struct check_output *output, const void *state)
{
    struct defect defect = {0};
    for (size_t row = 0; output->describe(state, row, &defect); row++) {
        if (defect.rule)
            put_result(log, &defect);
        buffer_deinit(&defect.message);
        defect = (struct defect){0};
    }
}

static void put_notification(struct sarif *log, const char *id, const char *level,
                             const struct trace_note *note)
{
    struct json *out = open_item(log);
    put_wrapped(out, "descriptor", "id", id);
    put_text(out, "level", level);
    put_object(out, "message");
    note_put_message(out, "text", note);
    end_object(out);
    end_object(out);
}

/* What was not checked is no result: SARIF has notifications for what befell the tool. */
static void put_invocations(struct sarif *log, const struct verdict *verdict, int status)
{
    const struct note_set *unobserved = &verdict->unobserved, *signalled = &verdict->signalled;
    put_array(&log->out, "invocations");
    struct json *out = open_item(log);
    put_bool(out, "executionSuccessful", !unobserved->notes.count);
    put_integer(out, "exitCode", status);
    put_array(out, "toolExecutionNotifications");
    for (size_t i = 0; i < unobserved->notes.count; i++)
        put_notification(log, "unobserved", "error", &unobserved->notes.items[i]);
    for (size_t i = 0; i < signalled->notes.count; i++)
        put_notification(log, "signalled", "note", &signalled->notes.items[i]);
    if (verdict_command_status(verdict))
        put_notification(log, "command-failed", "warning", &verdict->ending);
    end_array(out);
    end_object(out);
    end_array(out);
}

void verdict_append_sarif(struct buffer *buffer, const struct verdict *verdict, int status)
{
    struct sarif log = {.out.buffer = buffer};
    struct json *out = &log.out;
    if (!getcwd(log.root, sizeof log.root))
        *log.root = 0;
    put_object(out, NULL);
    put_text(out, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    put_text(out, "version", "2.1.0");
    put_array(out, "runs");
    put_object(out, NULL);
    put_object(out, "tool");
    put_object(out, "driver");
    put_format(out, "name", "pikes %s", check_output_of(verdict, verdict->subject)->command);
    put_text(out, "version", PIKES_VERSION);
    put_array(out, "rules");
    FOR_EACH_RUN(run, verdict) {
        if (run->is_judged || run == verdict->subject)
            put_rules(&log, check_output_of(verdict, run));
    }
    end_array(out);
    end_object(out);
    end_object(out);
    put_invocations(&log, verdict, status);
    put_array(out, "results");
    FOR_EACH_RUN(run, verdict) {
        if (run->is_judged || run == verdict->subject)
            put_results(&log, check_output_of(verdict, run), run->state);
    }
    end_array(out);
    end_object(out);
    end_array(out);
    end_document(out);
}
