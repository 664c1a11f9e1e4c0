/* pikes manifest check: reports every problem in manifests, and what they define. */
#include "base/escape.h"
#include "base/guid.h"
#include "cli/commands/commands.h"
#include "cli/commands/manifest.h"
#include "cli/core/console.h"
#include "schema/predefined.h"

#include <inttypes.h>
#include <stdio.h>

/* The items of the three JSON arrays, over all files. */
struct report {
    struct buffer providers, errors, warnings;
};

static void report_deinit(struct report *report)
{
    buffer_deinit(&report->providers);
    buffer_deinit(&report->errors);
    buffer_deinit(&report->warnings);
}

/* Opens an object in an array, with its first key. */
static void open_object(struct buffer *out, bool is_first, const char *key, const char *text)
{
    buffer_printf(out, "%s{\"%s\":", is_first ? "" : ",", key);
    escape_json_string(out, text);
}

static void add_text(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, ",\"%s\":", key);
    escape_json_string(out, text);
}

static void add_fields(struct buffer *out, struct schema_fields fields)
{
    buffer_append_string(out, ",\"fields\":[");
    for (size_t i = 0; i < fields.count; i++) {
        const struct schema_field *field = &fields.items[i];
        open_object(out, i == 0, "name", field->name);
        add_text(out, "type", field->in == IN_STRUCT ? "struct" : in_type_name(field->in));
        if (field->in == IN_STRUCT)
            add_fields(out, field->members);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

static void add_provider(struct buffer *out, const struct schema_provider *provider)
{
    char guid[GUID_TEXT_SIZE];
    open_object(out, !out->size, "name", provider->name);
    add_text(out, "guid", guid_format(&provider->guid, guid));
    buffer_append_string(out, ",\"events\":[");
    for (size_t i = 0; i < provider->event_count; i++) {
        const struct schema_event *event = &provider->events[i];
        const struct pikes_descriptor *d = &event->descriptor;
        open_object(out, i == 0, "symbol", event->symbol);
        buffer_printf(out,
                      ",\"id\":%u,\"version\":%u,\"channel\":%u,\"level\":%u,\"opcode\":%u,"
                      "\"task\":%u,\"keywords\":\"0x%" PRIx64 "\"",
                      d->id, d->version, d->channel, d->level, d->opcode, d->task, d->keywords);
        add_fields(out, event->template ? event->template->fields : (struct schema_fields){0});
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "]}");
}

static void add_problem(struct buffer *out, const char *path, uint32_t line, const char *message)
{
    open_object(out, !out->size, "file", path);
    buffer_printf(out, ",\"line\":%u", line);
    add_text(out, "message", message);
    buffer_append_byte(out, '}');
}

static void add_manifest(struct report *report, const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->provider_count; i++)
        add_provider(&report->providers, &manifest->providers[i]);
    for (size_t i = 0; i < manifest->problem_count; i++) {
        const struct manifest_problem *problem = &manifest->problems[i];
        add_problem(problem->is_error ? &report->errors : &report->warnings, manifest->path,
                    problem->line, problem->message);
    }
}

static pk_error *print_report(struct report *report)
{
    const char *providers = buffer_string(&report->providers);
    const char *errors = buffer_string(&report->errors);
    const char *warnings = buffer_string(&report->warnings);
    TRY_ALLOC(!report->providers.failed && !report->errors.failed && !report->warnings.failed);
    printf("{\"providers\":[%s],\"errors\":[%s],\"warnings\":[%s]}\n", providers, errors, warnings);
    return NULL;
}

static void add_count(struct buffer *out, size_t count, const char *noun, const char *after)
{
    buffer_printf(out, "%zu %s%s%s", count, noun, count == 1 ? "" : "s", after);
}

static pk_error *print_summary(const struct manifest *manifest)
{
    size_t events = 0;
    for (size_t i = 0; i < manifest->provider_count; i++)
        events += manifest->providers[i].event_count;
    AUTO_BUFFER struct buffer line = {0};
    escape_terminal(&line, bytes_of_string(manifest->path));
    buffer_append_string(&line, ": ");
    add_count(&line, manifest->provider_count, "provider", ", ");
    add_count(&line, events, "event", ", ");
    add_count(&line, manifest->error_count, "error", ", ");
    add_count(&line, manifest->problem_count - manifest->error_count, "warning", "\n");
    fputs(buffer_string(&line), stdout);
    /* The next file's problems go to standard error, and must not overtake this line. */
    fflush(stdout);
    return buffer_check(&line);
}

/* `report` is NULL for text. A file that cannot be read does not stop the others. */
static pk_error *check_file(const char *path, struct report *report, int *status)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    pk_error *error = manifest_load(path, &arena, &manifest);
    if (error || manifest.error_count)
        *status = EXIT_FAILED;
    if (error) {
        console_note("%s", error->message);
        if (report)
            add_problem(&report->errors, path, 0, error->message);
        error_destroy(error);
        return NULL;
    }
    manifest_print_problems(&manifest);
    if (!report)
        return print_summary(&manifest);
    add_manifest(report, &manifest);
    return NULL;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    if (!arguments->operands.count)
        return error_usage("name a manifest to check");
    bool as_json = strcmp(arguments_value(arguments, "format", "text"), "json") == 0;
    CLEANUP(report_deinit) struct report report = {0};
    for (size_t i = 0; i < arguments->operands.count; i++)
        TRY(check_file(arguments->operands.items[i], as_json ? &report : NULL, status));
    return as_json ? print_report(&report) : NULL;
}

static const struct option_spec options[] = {
    {"format", 0, "text|json", "json also lists each event's descriptor and fields"},
    {0},
};

const struct command command_manifest_check = {
    .name = "check",
    .summary = "Report every error in manifests, each with its file and line.",
    .operands = "FILE...",
    .details = "The exit status is 1 if there is an error. Warnings leave it at 0.\n",
    .options = {options},
    .run = run,
};
