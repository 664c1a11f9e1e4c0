/* `pikes session list --format json`. docs/sessions.md names the keys. */
#include "output/sessions.h"

#include "base/escape.h"
#include "base/guid.h"
#include "base/timestamp.h"
#include "wire/atomic.h"

#include <inttypes.h>

/* Empty text is null. */
static void add_text(struct buffer *out, const char *before, const char *key, const char *text)
{
    buffer_printf(out, "%s\"%s\":", before, key);
    escape_json_string(out, *text ? text : NULL);
}

static void add_guid(struct buffer *out, const struct pikes_guid *guid)
{
    char text[GUID_TEXT_SIZE];
    add_text(out, ",", "guid", guid_is_zero(guid) ? "" : guid_format(guid, text));
}

static void add_rule(struct buffer *out, const struct pk_rule *rule)
{
    add_text(out, "{", "name", rule->pattern);
    add_guid(out, *rule->pattern ? &(struct pikes_guid){0} : &rule->guid);
    buffer_printf(out,
                  ",\"enabled\":%s,\"level\":%u,\"keywords\":\"0x%" PRIx64
                  "\",\"all_keywords\":\"0x%" PRIx64 "\",\"pids\":[",
                  rule->level ? "true" : "false", rule->level, rule->any_keywords,
                  rule->all_keywords);
    for (size_t i = 0; i < rule->pid_count; i++)
        buffer_printf(out, "%s%u", i ? "," : "", rule->pids[i]);
    buffer_printf(out, "],\"exclude_event_ids\":%s,\"event_ids\":[",
                  rule->ids_excluded ? "true" : "false");
    for (size_t i = 0; i < rule->id_count; i++)
        buffer_printf(out, "%s%u", i ? "," : "", rule->ids[i]);
    buffer_append_string(out, "]}");
}

static void add_session(struct buffer *out, const struct session_status *status)
{
    static const char *const modes[] = {"realtime", "file", "circular", "new-file", "memory"};
    const struct session_settings *settings = &status->settings;
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {
        {"pid", status->pid},
        {"events", status->events},
        {"lost", status->lost},
        {"lost_stacks", status->lost_stacks},
        {"dropped", status->dropped},
        {"missed", status->missed},
        {"consumers", status->consumers},
        {"buffers", status->buffers},
        {"free_buffers", status->free_buffers},
        {"buffer_size", status->buffer_size},
        {"files", status->files},
        {"file_size", status->file_size},
        {"size_limit", settings->size_limit},
    };
    char time[TIMESTAMP_TEXT_SIZE];
    add_text(out, "{", "name", settings->name);
    add_guid(out, &settings->guid);
    add_text(out, ",", "start", timestamp_format(status->start, time));
    add_text(out, ",", "mode", modes[settings->storage % COUNT_OF(modes)]);
    buffer_printf(out, ",\"realtime\":%s", settings->is_realtime ? "true" : "false");
    add_text(out, ",", "file", status->file);
    add_text(out, ",", "error", status->problem);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_printf(out, ",\"%s\":%" PRIu64, numbers[i].key, numbers[i].value);
    buffer_append_string(out, ",\"providers\":[");
    for (size_t i = 0; i < status->rule_count; i++) {
        buffer_append_string(out, i ? "," : "");
        add_rule(out, &status->rules[i]);
    }
    buffer_append_string(out, "]}");
}

static void add_provider(struct buffer *out, const struct registered_provider *provider,
                         const session_list *sessions)
{
    add_text(out, "{", "name", provider->name);
    add_guid(out, &provider->guid);
    add_text(out, ",", "process", provider->process);
    buffer_printf(out, ",\"pid\":%d,\"sessions\":[", provider->pid);
    for (size_t i = 0, shown = 0; i < sessions->count; i++) {
        if (!(provider->sessions & BIT(sessions->items[i].entry % PK_SESSIONS)))
            continue;
        buffer_append_string(out, shown++ ? "," : "");
        escape_json_string(out, sessions->items[i].settings.name);
    }
    buffer_append_string(out, "]}");
}

void sessions_append_json(struct buffer *out, const session_list *sessions,
                          const registered_providers *providers)
{
    buffer_append_string(out, "{\"sessions\":[");
    for (size_t i = 0; i < sessions->count; i++) {
        buffer_append_string(out, i ? "," : "");
        add_session(out, &sessions->items[i]);
    }
    buffer_append_string(out, "],\"providers\":[");
    for (size_t i = 0; i < providers->count; i++) {
        buffer_append_string(out, i ? "," : "");
        add_provider(out, &providers->items[i], sessions);
    }
    buffer_append_string(out, "]}\n");
}
