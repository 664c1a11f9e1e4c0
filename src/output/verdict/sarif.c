/* Findings as SARIF 2.1.0, which code review and CI systems show beside the source. */

#include "output/verdict/checkout.h"
#include "output/verdict/identity.h"
#include "query/own_frames.h"

#include <ctype.h>
#include <inttypes.h>

/* GitHub keeps 5,000 results, and refuses a log that has over 10 MB after gzip. */
enum {
    MOST_RESULTS = 5000,
    MOST_BYTES_WITH_STACKS = 6 << 20,
    MOST_FRAMES = 32
};

#define ROOT_ID "%SRCROOT%"

struct entry {
    const struct check_run *run;
    const struct defect *defect;
    const struct stack_frame *place; /* or NULL */
    uint64_t path;                   /* of its identity */
    size_t position;                 /* in the report */
    size_t occurrence;               /* among those of its rule and path, from 1 */
};

struct sarif {
    struct json out;
    const struct verdict *verdict;
    struct checkout checkout;
    ARRAY(struct entry) entries;
};

static void sarif_deinit(struct sarif *log)
{
    checkout_deinit(&log->checkout);
    ARRAY_DEINIT(&log->entries);
}

static void put_uri(struct json *out, const char *path, const char *end)
{
    struct buffer *uri = begin_text(out, "uri");
    buffer_append_string(uri, *path == '/' || *end ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if (*at < 0x80 && (isalnum(*at) || strchr("/-._~", *at)))
            buffer_append_byte(uri, *at);
        else
            buffer_printf(uri, "%%%02X", *at);
    }
    buffer_append_string(uri, end);
    end_text(out);
}

static void put_artifact(struct sarif *log, const char *file, uint32_t line)
{
    struct json *out = &log->out;
    const char *own = checkout_find(&log->checkout, file);
    put_object(out, "artifactLocation");
    put_uri(out, own ?: file, "");
    if (own)
        put_text(out, "uriBaseId", ROOT_ID);
    end_object(out);
    if (line) {
        put_object(out, "region");
        put_unsigned(out, "startLine", line);
        end_object(out);
    }
}

static const char *file_of(const struct stack_frame *frame)
{
    const char *file = frame->file ? frame->file : frame->module ? frame->module->path : NULL;
    return file && *file ? file : NULL;
}

static void put_physical(struct sarif *log, const struct stack_frame *frame)
{
    struct json *out = &log->out;
    put_object(out, "physicalLocation");
    put_object(out, "address");
    put_unsigned(out, "absoluteAddress", frame->address & INT64_MAX);
    end_object(out);
    if (file_of(frame))
        put_artifact(log, file_of(frame), frame->file ? frame->line : 0);
    end_object(out);
}

static void put_function(struct json *out, const struct stack_frame *frame)
{
    if (!frame || !frame->function)
        return;
    put_array(out, "logicalLocations");
    put_object(out, NULL);
    put_text(out, "kind", "function");
    put_text(out, "name", frame->function);
    end_object(out);
    end_array(out);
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
        struct defect_rule rule = output->rule(i);
        struct json *out = open_item(log);
        put_text(out, "id", rule.id);
        put_wrapped(out, "shortDescription", "text", rule.description);
        put_object(out, "fullDescription");
        put_format(out, "text", "%s. \"pikes %s\" saw this as the program ran.", rule.description,
                   output->command);
        end_object(out);
        put_wrapped(out, "help", "text", rule.help);
        end_object(out);
    }
}

static void put_stack_frames(struct sarif *log, struct related_stack related)
{
    struct json *out = open_item(log);
    put_wrapped(out, "message", "text", related.role);
    put_array(out, "frames");
    const struct stack *at = related.stack;
    for (size_t i = 0; at && i < MOST_FRAMES; at = at->caller, i++) {
        put_object(out, NULL);
        if (at->frame->module)
            put_text(out, "module", at->frame->module->name);
        put_object(out, "location");
        put_physical(log, at->frame);
        put_function(out, at->frame);
        end_object(out);
        end_object(out);
    }
    end_array(out);
    if (at) {
        put_object(out, "properties");
        put_unsigned(out, "framesLeftOut", at->depth);
        end_object(out);
    }
    end_object(out);
}

/* GitHub ignores stacks, but shows flows: here the calls in the checkout, outermost first. */
static void put_flow(struct sarif *log, struct related_stack related, bool *has_flows)
{
    struct json *out = &log->out;
    const struct stack_frame *own[MOST_FRAMES];
    size_t count = 0;
    for (size_t i = 0, all = stack_own_frames(related.stack, own, MOST_FRAMES); i < all; i++) {
        if (own[i]->line && checkout_find(&log->checkout, own[i]->file))
            own[count++] = own[i];
    }
    if (!count)
        return;
    if (!*has_flows)
        put_array(out, "codeFlows");
    *has_flows = true;
    put_wrapped(open_item(log), "message", "text", related.role);
    put_array(out, "threadFlows");
    put_object(out, NULL);
    put_array(out, "locations");
    while (count--) {
        put_object(out, NULL);
        put_object(out, "location");
        put_object(out, "physicalLocation");
        put_artifact(log, own[count]->file, own[count]->line);
        end_object(out);
        put_object(out, "message");
        put_format(out, "text", "%s%s%s", count ? "" : related.role, count ? "" : " in ",
                   own[count]->function ?: "?");
        end_object(out);
        end_object(out);
        end_object(out);
    }
    end_array(out);
    end_object(out);
    end_array(out);
    end_object(out);
}

static void put_stacks(struct sarif *log, const struct defect *defect)
{
    put_array(&log->out, "stacks");
    for (size_t i = 0; i < DEFECT_STACKS; i++) {
        if (defect->stacks[i].role)
            put_stack_frames(log, defect->stacks[i]);
    }
    end_array(&log->out);
    bool has_flows = false;
    for (size_t i = 0; i < DEFECT_STACKS; i++) {
        if (defect->stacks[i].role)
            put_flow(log, defect->stacks[i], &has_flows);
    }
    if (has_flows)
        end_array(&log->out);
}

/* A result is shown only if it has a file and a line. Without a source, that is the program's
 * first. */
static void put_place(struct sarif *log, const struct stack_frame *place)
{
    struct json *out = &log->out;
    const char *file = place ? file_of(place) : NULL, *program = log->verdict->ending.program;
    put_array(out, "locations");
    put_object(out, NULL);
    put_object(out, "physicalLocation");
    put_artifact(log,
                 file
                     ?: program && *program ? program
                                            : "unknown",
                 place && place->file && place->line ? place->line : 1);
    end_object(out);
    put_function(out, place);
    end_object(out);
    end_array(out);
}

static void put_result(struct sarif *log, const struct entry *entry)
{
    const struct defect *defect = entry->defect;
    struct json *out = open_item(log);
    put_text(out, "ruleId", defect->rule);
    put_text(out, "level", defect->is_known ? "note" : defect->is_doubtful ? "warning" : "error");
    put_object(out, "message");
    defect_append_message(begin_text(out, "text"), check_output_of(log->verdict, entry->run),
                          entry->run, defect);
    end_text(out);
    end_object(out);
    put_unsigned(out, "occurrenceCount", MAX(defect->total_count, 1));
    if (defect->is_compared)
        put_text(out, "baselineState", defect->is_known ? "unchanged" : "new");
    put_object(out, "partialFingerprints");
    put_format(out, "primaryLocationLineHash", "%016" PRIx64 ":%zu", entry->path,
               entry->occurrence);
    end_object(out);
    if (defect->reproduce || defect->command) {
        put_object(out, "properties");
        if (defect->reproduce)
            put_text(out, "reproduce", defect->reproduce);
        if (defect->command)
            put_text(out, "command", defect->command);
        end_object(out);
    }
    put_place(log, entry->place);
    if (out->buffer->size < MOST_BYTES_WITH_STACKS)
        put_stacks(log, defect);
    end_object(out);
}

/* Moved lines keep their order, and so each result keeps its number among its like. */
static int compare_lines(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->path != b->path)
        return COMPARE(a->path, b->path);
    const struct stack *x = a->defect->target.stack, *y = b->defect->target.stack;
    for (; x && y; x = x->caller, y = y->caller) {
        if (x->frame->line != y->frame->line)
            return COMPARE(x->frame->line, y->frame->line);
    }
    return x || y ? COMPARE(!y, !x) : COMPARE(a->position, b->position);
}

static int compare_weights(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    int x = 2 * a->defect->is_known + a->defect->is_doubtful;
    int y = 2 * b->defect->is_known + b->defect->is_doubtful;
    return x != y ? COMPARE(x, y) : COMPARE(a->position, b->position);
}

static void list_entries(struct sarif *log)
{
    FOR_EACH_RUN(run, log->verdict) {
        for (size_t i = 0; i < run->row_count; i++) {
            const struct defect *defect = &run->rows[i];
            if (!defect_is_entry(defect))
                continue;
            struct entry entry = {.run = run,
                                  .defect = defect,
                                  .place = checkout_place(&log->checkout, defect),
                                  .path = identity_of(defect).path,
                                  .position = log->entries.count};
            log->out.buffer->failed |= !ARRAY_PUSH(&log->entries, entry);
        }
    }
    ARRAY_SORT(&log->entries, compare_lines);
    struct entry *entries = log->entries.items;
    for (size_t i = 0; i < log->entries.count; i++)
        entries[i].occurrence =
            i && entries[i - 1].path == entries[i].path ? entries[i - 1].occurrence + 1 : 1;
    ARRAY_SORT(&log->entries, compare_weights);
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
    if (log->entries.count > MOST_RESULTS) {
        put_wrapped(open_item(log), "descriptor", "id", "results-left-out");
        put_object(out, "message");
        put_format(out, "text", "%zu more results are left out; a report in JSON has all",
                   log->entries.count - MOST_RESULTS);
        end_object(out);
        end_object(out);
    }
    end_array(out);
    end_object(out);
    end_array(out);
}

void verdict_append_sarif(struct buffer *buffer, const struct verdict *verdict, int status)
{
    CLEANUP(sarif_deinit) struct sarif log = {.out.buffer = buffer, .verdict = verdict};
    struct json *out = &log.out;
    checkout_init(&log.checkout);
    list_entries(&log);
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
    put_object(out, "originalUriBaseIds");
    put_object(out, ROOT_ID);
    put_uri(out, log.checkout.root, "/");
    end_object(out);
    end_object(out);
    put_array(out, "results");
    for (size_t i = 0; i < MIN(log.entries.count, (size_t)MOST_RESULTS); i++)
        put_result(&log, &log.entries.items[i]);
    buffer->failed |= log.checkout.has_failed;
    end_array(out);
    end_object(out);
    end_array(out);
    end_document(out);
}
