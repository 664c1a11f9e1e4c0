/* Findings as SARIF 2.1.0, which code review and CI systems show beside the source. */
#include "output/verdict/sarif.h"

#include "base/escape.h"
#include "output/verdict.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

struct sarif {
    struct buffer *out;
    char root[PATH_MAX]; /* the working directory */
};

/* Relative to the working directory if it is under that, as those systems want. */
static void append_uri(struct buffer *out, const char *path, const char *root)
{
    size_t length = strlen(root);
    if (length > 1 && strncmp(path, root, length) == 0 && path[length] == '/')
        path += length + 1;
    buffer_append_string(out, *path == '/' ? "\"file://" : "\"");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if (*at < 0x80 && (isalnum(*at) || strchr("/-._~", *at)))
            buffer_append_byte(out, *at);
        else
            buffer_printf(out, "%%%02X", *at);
    }
    buffer_append_byte(out, '"');
}

static void append_location(struct buffer *out, const struct stack_frame *frame, const char *root)
{
    const char *file = frame->file ? frame->file : frame->module ? frame->module->path : NULL;
    buffer_printf(out, "{\"physicalLocation\":{\"address\":{\"absoluteAddress\":%" PRIu64 "}",
                  frame->address);
    if (file) {
        buffer_append_string(out, ",\"artifactLocation\":{\"uri\":");
        append_uri(out, file, root);
        buffer_append_byte(out, '}');
    }
    if (frame->file && frame->line)
        buffer_printf(out, ",\"region\":{\"startLine\":%u}", frame->line);
    buffer_append_byte(out, '}');
    if (frame->function) {
        buffer_append_string(out, ",\"logicalLocations\":[{\"kind\":\"function\",\"name\":");
        escape_json_string(out, frame->function);
        buffer_append_string(out, "}]");
    }
    buffer_append_byte(out, '}');
}

static void begin_item(struct buffer *out)
{
    buffer_append_string(out, out->size && out->data[out->size - 1] == '[' ? "\n" : ",\n");
}

void sarif_add_stack(struct sarif *log, const char *role, const struct stack *stack)
{
    struct buffer *out = log->out;
    begin_item(out);
    buffer_append_string(out, "{\"message\":{\"text\":");
    escape_json_string(out, role);
    buffer_append_string(out, "},\"frames\":[");
    for (const struct stack *at = stack; at; at = at->caller) {
        buffer_append_string(out, at == stack ? "{" : ",{");
        if (at->frame->module) {
            buffer_append_string(out, "\"module\":");
            escape_json_string(out, at->frame->module->name);
            buffer_append_byte(out, ',');
        }
        buffer_append_string(out, "\"location\":");
        append_location(out, at->frame, log->root);
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "]}");
}

void sarif_add_rule(struct sarif *log, const char *id, const char *description)
{
    begin_item(log->out);
    buffer_printf(log->out, "{\"id\":\"%s\",\"shortDescription\":{\"text\":\"%s\"}}", id,
                  description);
}

void sarif_begin_result(struct sarif *log, const struct sarif_result *result)
{
    struct buffer *out = log->out;
    begin_item(out);
    buffer_append_string(out, "{\"ruleId\":");
    escape_json_string(out, result->rule);
    buffer_printf(out, ",\"level\":\"%s\",\"message\":{\"text\":", result->level);
    escape_json_string(out, result->message);
    buffer_printf(out, "},\"occurrenceCount\":%" PRIu64, result->count);
    if (result->reproduce) {
        buffer_append_string(out, ",\"properties\":{\"reproduce\":");
        escape_json_string(out, result->reproduce);
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, ",\"locations\":[");
    if (result->place)
        append_location(out, result->place, log->root);
    buffer_append_string(out, "],\"stacks\":[");
}

void sarif_end_result(struct sarif *log)
{
    buffer_append_string(log->out, "]}");
}

static void append_notification(struct buffer *out, const char *id, const char *level,
                                const struct trace_note *note)
{
    AUTO_BUFFER struct buffer message = {0};
    note_append_message(&message, note);
    begin_item(out);
    buffer_printf(
        out, "{\"descriptor\":{\"id\":\"%s\"},\"level\":\"%s\",\"message\":{\"text\":", id, level);
    escape_json_string(out, buffer_string(&message));
    buffer_append_string(out, "}}");
    out->failed |= message.failed;
}

/* What was not checked is no result: SARIF has notifications for what befell the tool. */
static void append_invocation(struct buffer *out, const struct verdict *verdict, int status)
{
    const struct note_set *unobserved = &verdict->unobserved, *signalled = &verdict->signalled;
    buffer_printf(out,
                  "{\"executionSuccessful\":%s,\"exitCode\":%d,\"toolExecutionNotifications\":[",
                  unobserved->notes.count ? "false" : "true", status);
    for (size_t i = 0; i < unobserved->notes.count; i++)
        append_notification(out, "unobserved", "error", &unobserved->notes.items[i]);
    for (size_t i = 0; i < signalled->notes.count; i++)
        append_notification(out, "signalled", "note", &signalled->notes.items[i]);
    if (verdict_command_status(verdict))
        append_notification(out, "command-failed", "warning", &verdict->ending);
    buffer_append_string(out, "]}");
}

void verdict_append_sarif(struct buffer *out, const struct verdict *verdict, int status)
{
    struct sarif log = {out};
    if (!getcwd(log.root, sizeof log.root))
        *log.root = 0;
    buffer_printf(
        out,
        "{\"$schema\":\"https://json.schemastore.org/sarif-2.1.0.json\",\"version\":\"2.1.0\","
        "\"runs\":[{\"tool\":{\"driver\":{\"name\":\"pikes %s\",\"version\":"
        "\"" PIKES_VERSION "\",\"rules\":[",
        check_output_of(verdict, verdict->subject)->command);
    FOR_EACH_RUN(run, verdict) {
        if (run->is_judged)
            check_output_of(verdict, run)->sarif_rules(&log);
    }
    buffer_append_string(out, "]}},\"invocations\":[");
    append_invocation(out, verdict, status);
    buffer_append_string(out, "],\"results\":[");
    FOR_EACH_RUN(run, verdict) {
        if (run->is_judged)
            check_output_of(verdict, run)->sarif_results(&log, run->state);
    }
    buffer_append_string(out, "]}]}\n");
}
