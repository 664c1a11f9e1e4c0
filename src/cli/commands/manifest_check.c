/* pikes manifest check: reports every problem in manifests, and what they define. */
#include "base/escape.h"
#include "base/guid.h"
#include "base/json.h"
#include "cli/commands/commands.h"
#include "cli/commands/manifest.h"
#include "cli/core/console.h"
#include "schema/predefined.h"
#include "schema/wpp/items.h"
#include "schema/wpp/message_schema.h"
#include "trace/wpp/search.h"

#include <stdio.h>

enum {
    PROVIDERS,
    ERRORS,
    WARNINGS,
    LISTS
};

/* The three JSON arrays, which every file adds to. */
struct report {
    struct buffer text[LISTS];
    struct json lists[LISTS];
};

static void report_deinit(struct report *report)
{
    for (size_t i = 0; i < LISTS; i++)
        buffer_deinit(&report->text[i]);
}

static void put_fields(struct json *out, struct schema_fields fields)
{
    put_array(out, "fields");
    for (size_t i = 0; i < fields.count; i++) {
        const struct schema_field *field = &fields.items[i];
        put_object(out, NULL);
        put_text(out, "name", field->name);
        put_text(out, "type", field->in == IN_STRUCT ? "struct" : in_type_name(field->in));
        if (field->in == IN_STRUCT)
            put_fields(out, field->members);
        end_object(out);
    }
    end_array(out);
}

static void put_event(struct json *out, const struct schema_event *event)
{
    put_object(out, NULL);
    put_text(out, "symbol", event->symbol);
    put_unsigned(out, "id", event->descriptor.id);
    put_unsigned(out, "version", event->descriptor.version);
    put_unsigned(out, "channel", event->descriptor.channel);
    put_unsigned(out, "level", event->descriptor.level);
    put_unsigned(out, "opcode", event->descriptor.opcode);
    put_unsigned(out, "task", event->descriptor.task);
    put_address(out, "keywords", event->descriptor.keywords);
    put_fields(out, event->template ? event->template->fields : (struct schema_fields){0});
    end_object(out);
}

static void put_provider(struct json *out, const struct schema_provider *provider)
{
    put_object(out, NULL);
    put_text(out, "name", provider->name);
    put_text(out, "guid", guid_format(&provider->guid, (char[GUID_TEXT_SIZE]){0}));
    put_array(out, "events");
    for (size_t i = 0; i < provider->event_count; i++)
        put_event(out, &provider->events[i]);
    end_array(out);
    end_object(out);
}

static void put_problem(struct json *out, const char *path, uint32_t line, const char *message)
{
    put_object(out, NULL);
    put_text(out, "file", path);
    put_unsigned(out, "line", line);
    put_text(out, "message", message);
    end_object(out);
}

static void add_manifest(struct report *report, const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->provider_count; i++)
        put_provider(&report->lists[PROVIDERS], &manifest->providers[i]);
    for (size_t i = 0; i < manifest->problem_count; i++) {
        const struct manifest_problem *problem = &manifest->problems[i];
        put_problem(&report->lists[problem->is_error ? ERRORS : WARNINGS], manifest->path,
                    problem->line, problem->message);
    }
}

static pk_error *print_report(struct report *report)
{
    static const char *const keys[LISTS] = {"providers", "errors", "warnings"};
    AUTO_BUFFER struct buffer line = {0};
    struct json *out = &(struct json){.buffer = &line};
    put_object(out, NULL);
    for (size_t i = 0; i < LISTS; i++) {
        TRY(buffer_check(&report->text[i]));
        put_array(out, keys[i]);
        buffer_append(&line, report->text[i].data, report->text[i].size);
        end_array(out);
    }
    end_document(out);
    return console_print(&line);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static pk_error *print_summary(const struct manifest *manifest)
{
    size_t events = 0, warnings = manifest->problem_count - manifest->error_count;
    for (size_t i = 0; i < manifest->provider_count; i++)
        events += manifest->providers[i].event_count + manifest->providers[i].listed_count;
    AUTO_BUFFER struct buffer line = {0};
    terminal_printf(&line, "%s: %zu provider%s, %zu event%s, %zu error%s, %zu warning%s\n",
                    manifest->path, manifest->provider_count, plural(manifest->provider_count),
                    events, plural(events), manifest->error_count, plural(manifest->error_count),
                    warnings, plural(warnings));
    return console_print(&line);
}

static pk_error *find_unknown_type(const char *path, const struct wpp_formats *formats)
{
    for (size_t i = 0; i < formats->all.count; i++) {
        const char *type = wpp_unknown_type(formats->all.items[i]);
        if (type)
            return error_new("%s: %s has the unknown type %s", path, formats->all.items[i]->name,
                             type);
    }
    return formats->all.count ? NULL : error_new("%s: it has no WPP formats", path);
}

/* Of a .tmf file or a PDB. Each message is a provider of its own. */
static pk_error *check_formats(const char *path, struct report *report)
{
    CLEANUP(wpp_formats_deinit) struct wpp_formats formats = {0};
    TRY(wpp_formats_add_file(&formats, path));
    TRY(find_unknown_type(path, &formats));
    for (size_t i = 0; report && i < formats.all.count; i++) {
        const struct wpp_schema *schema;
        TRY(wpp_schema_create(formats.all.items[i], sizeof(uint64_t), false, &formats.arena,
                              &schema));
        put_provider(&report->lists[PROVIDERS], &schema->provider);
    }
    if (report)
        return NULL;
    AUTO_BUFFER struct buffer line = {0};
    terminal_printf(&line, "%s: %zu WPP message%s, 0 errors\n", path, formats.all.count,
                    plural(formats.all.count));
    return console_print(&line);
}

/* `report` is NULL for text. A file that cannot be read does not stop the others. */
static pk_error *check_file(const char *path, struct report *report, int *status)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest = {0};
    bool is_wpp = wpp_is_format_name(path);
    pk_error *error =
        is_wpp ? check_formats(path, report) : manifest_load_to_decode(path, &arena, &manifest);
    if (error || manifest.error_count)
        *status = EXIT_FAILED;
    if (error) {
        console_note("%s", error->message);
        if (report)
            put_problem(&report->lists[ERRORS], path, 0, error->message);
        error_destroy(error);
        return NULL;
    }
    if (is_wpp)
        return NULL;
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
    for (size_t i = 0; i < LISTS; i++)
        report.lists[i].buffer = &report.text[i];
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
    .details = "The exit status is 1 if there is an error. Warnings leave it at 0.\n"
               "It also checks the WPP formats of a .tmf or .pdb file.\n",
    .options = {options},
    .run = run,
};
