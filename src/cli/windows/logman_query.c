/* What "logman query" prints, in the Windows tool's layout. */
#include "cli/windows/logman.h"

#include "base/columns.h"
#include "base/escape.h"
#include "base/guid.h"
#include "cli/core/console.h"
#include "record/programs.h"
#include "record/rule.h"
#include "wire/rules.h"

#include <ctype.h>
#include <strings.h>

#define RULER "-------------------------------------------------------------------------------\n"

enum {
    LABEL_WIDTH = 22,
    NAME_WIDTH = 41
};

static void append_cell(struct buffer *out, const char *text, size_t width)
{
    append_left(out, text, width - 1);
    buffer_append_byte(out, ' ');
}

static void append_guid(struct buffer *out, const struct pikes_guid *guid)
{
    char text[GUID_TEXT_SIZE];
    for (char *at = guid_format(guid, text); *at; at++)
        *at = (char)toupper(*at);
    buffer_printf(out, "{%s}\n", text);
}

static void append_text(struct buffer *out, const char *label, const char *text)
{
    append_cell(out, label, LABEL_WIDTH);
    terminal_printf(out, "%s\n", text);
}

static void append_number(struct buffer *out, const char *label, uint64_t number, const char *unit)
{
    buffer_printf(out, "%-*s%ju%s\n", LABEL_WIDTH, label, (uintmax_t)number, unit);
}

static void append_row(struct buffer *out, const char *name, bool is_running)
{
    append_cell(out, name, NAME_WIDTH);
    buffer_printf(out, "%-30s%s\n", "Trace", is_running ? "Running" : "Stopped");
}

pk_error *logman_show_list(bool running_only)
{
    AUTO_ARRAY session_list running = {0};
    TRY(control_list(&running, &console_warnings));
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out, "%-*s%-30sStatus\n" RULER, NAME_WIDTH, "Data Collector Set", "Type");
    for (size_t i = 0; running_only && i < running.count; i++)
        append_row(&out, running.items[i].settings.name, true);

    AUTO_BUFFER struct buffer names = {0};
    TRY(running_only ? NULL : logman_collector_list(&names));
    for (size_t at = 0; at < names.size; at += strlen((char *)names.data + at) + 1) {
        const char *name = (char *)names.data + at;
        bool is_running = false;
        for (size_t i = 0; i < running.count; i++)
            is_running |= strcasecmp(name, running.items[i].settings.name) == 0;
        append_row(&out, name, is_running);
    }
    return console_print(&out);
}

static void append_rule(struct buffer *out, const struct pk_rule *rule)
{
    buffer_append_string(out, "\nProvider:\n");
    if (*rule->pattern)
        append_text(out, "Name:", rule->pattern);
    if (!guid_is_zero(&rule->guid)) {
        append_cell(out, "Provider Guid:", LABEL_WIDTH);
        append_guid(out, &rule->guid);
    }
    append_number(out, "Level:", rule->level, "");
    buffer_printf(out, "%-*s0x%jx\n%-*s0x%jx\n", LABEL_WIDTH,
                  "KeywordsAll:", (uintmax_t)rule->all_keywords, LABEL_WIDTH,
                  "KeywordsAny:", (uintmax_t)rule->any_keywords);
}

pk_error *logman_show_session(const struct session_settings *settings, const struct pk_rule *rules,
                              size_t rule_count, const struct session_status *status)
{
    static const char *const storages[] = {
        [STORAGE_NONE] = "None",         [STORAGE_FILE] = "Sequential",
        [STORAGE_CIRCULAR] = "Circular", [STORAGE_NEW_FILE] = "NewFile",
        [STORAGE_MEMORY] = "Buffering",
    };
    AUTO_BUFFER struct buffer out = {0};
    append_text(&out, "Name:", settings->name);
    append_text(&out, "Status:", status ? "Running" : "Stopped");
    if (*settings->path)
        append_text(&out, "Output Location:", settings->path);
    append_text(&out, "File Mode:", storages[settings->storage % COUNT_OF(storages)]);
    append_text(&out, "Real Time:", settings->is_realtime ? "On" : "Off");
    if (settings->size_limit)
        append_number(&out, "Segment Max Size:", settings->size_limit >> 20, " MB");
    if (status) {
        append_number(&out, "Buffer Size:", status->buffer_size >> 10, " KB");
        append_number(&out, "Buffers:", status->buffers, "");
        append_number(&out, "Events:", status->events, "");
        append_number(&out, "Events Lost:", status->lost, "");
        append_number(&out, "Consumers:", status->consumers, "");
    }
    for (size_t i = 0; i < rule_count; i++) {
        if (rules[i].level)
            append_rule(&out, &rules[i]);
    }
    return console_print(&out);
}

static void append_names(struct buffer *out, const char *title, struct schema_names names)
{
    if (names.count)
        buffer_printf(out, "\nValue               %-21sDescription\n" RULER, title);
    for (const struct schema_name *it = names.items; it < names.items + names.count; it++) {
        buffer_printf(out, "0x%016jx  ", (uintmax_t)it->value);
        append_cell(out, it->name, 21);
        terminal_printf(out, "%s\n", it->message ? it->message : "");
    }
}

/* Each provider once. Returns whether there was any. */
static bool append_providers(struct buffer *out, const struct manifest_set *installed,
                             const registered_providers *running, const struct pk_rule *rule,
                             pid_t pid)
{
    size_t start = out->size;
    for (size_t i = 0; !pid && i < installed->providers.count; i++) {
        const struct schema_provider *it = installed->providers.items[i];
        if (pk_rule_names(rule, &it->guid, it->name)) {
            append_cell(out, it->name, NAME_WIDTH);
            append_guid(out, &it->guid);
        }
    }
    for (size_t i = 0; i < running->count; i++) {
        const struct registered_provider *it = &running->items[i];
        bool is_new = pk_rule_names(rule, &it->guid, it->name) && (!pid || pid == it->pid);
        for (size_t k = 0; is_new && !pid && k < installed->providers.count; k++)
            is_new = !guid_equal(&it->guid, &installed->providers.items[k]->guid);
        for (const struct registered_provider *old = running->items; is_new && old < it; old++)
            is_new = !guid_equal(&it->guid, &old->guid) || (pid && pid != old->pid);
        if (is_new) {
            append_cell(out, *it->name ? it->name : "(no name)", NAME_WIDTH);
            append_guid(out, &it->guid);
        }
    }
    return out->size > start;
}

pk_error *logman_show_providers(struct logman_plan *plan, const char *name, pid_t pid)
{
    struct pk_rule rule;
    const struct schema_provider *installed;
    TRY(rule_parse(name ? name : "*", &rule));
    TRY(logman_find_installed(plan, &rule, &installed));
    rule.guid = installed ? installed->guid : rule.guid;
    AUTO_ARRAY registered_providers running = {0};
    TRY(programs_list(&running));

    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out, "%-*sGUID\n" RULER, NAME_WIDTH, "Provider");
    if (!append_providers(&out, &plan->installed, &running, &rule, pid) && name)
        return error_new("no provider \"%s\" is installed or running", name);
    if (installed) {
        append_names(&out, "Keyword", installed->keywords);
        append_names(&out, "Level", installed->levels);
    }
    if (name)
        buffer_append_string(&out, "\nPID                 Image\n" RULER);
    for (size_t i = 0; name && i < running.count; i++) {
        const struct registered_provider *it = &running.items[i];
        if (pk_rule_names(&rule, &it->guid, it->name) && (!pid || pid == it->pid)) {
            terminal_printf(&out, "%-20d%s\n", it->pid, it->process);
        }
    }
    return console_print(&out);
}
