/* `pikes session list --format json`. The manual names the keys. */
#include "output/sessions.h"

#include "base/guid.h"
#include "base/json.h"
#include "wire/atomic.h"

static void put_unless_empty(struct json *out, const char *key, const char *text)
{
    put_text(out, key, *text ? text : NULL);
}

static void put_identity(struct json *out, const char *name, const struct pikes_guid *guid)
{
    char text[GUID_TEXT_SIZE];
    put_unless_empty(out, "name", name);
    put_text(out, "guid", guid_is_zero(guid) ? NULL : guid_format(guid, text));
}

static void put_rule(struct json *out, const struct pk_rule *rule)
{
    put_object(out, NULL);
    put_identity(out, rule->pattern, *rule->pattern ? &(struct pikes_guid){0} : &rule->guid);
    put_bool(out, "enabled", rule->level);
    put_unsigned(out, "level", rule->level);
    put_address(out, "keywords", rule->any_keywords);
    put_address(out, "all_keywords", rule->all_keywords);
    put_array(out, "pids");
    for (size_t i = 0; i < rule->pid_count; i++)
        put_unsigned(out, NULL, rule->pids[i]);
    end_array(out);
    put_bool(out, "exclude_event_ids", rule->ids_excluded);
    put_array(out, "event_ids");
    for (size_t i = 0; i < rule->id_count; i++)
        put_unsigned(out, NULL, rule->ids[i]);
    end_array(out);
    end_object(out);
}

static void put_session(struct json *out, const struct session_status *status)
{
    static const char *const modes[] = {"realtime", "file", "circular", "new-file", "memory"};
    const struct session_settings *settings = &status->settings;
    put_object(out, NULL);
    put_identity(out, settings->name, &settings->guid);
    put_timestamp(out, "start", status->start);
    put_text(out, "mode", modes[settings->storage % COUNT_OF(modes)]);
    put_bool(out, "realtime", settings->is_realtime);
    put_unless_empty(out, "file", status->file);
    put_unless_empty(out, "error", status->problem);
    put_unsigned(out, "pid", status->pid);
    put_unsigned(out, "events", status->events);
    put_unsigned(out, "lost", status->lost);
    put_unsigned(out, "lost_stacks", status->lost_stacks);
    put_unsigned(out, "dropped", status->dropped);
    put_unsigned(out, "missed", status->missed);
    put_unsigned(out, "consumers", status->consumers);
    put_unsigned(out, "buffers", status->buffers);
    put_unsigned(out, "free_buffers", status->free_buffers);
    put_unsigned(out, "buffer_size", status->buffer_size);
    put_unsigned(out, "files", status->files);
    put_unsigned(out, "file_size", status->file_size);
    put_unsigned(out, "size_limit", settings->size_limit);
    put_array(out, "providers");
    for (size_t i = 0; i < status->rule_count; i++)
        put_rule(out, &status->rules[i]);
    end_array(out);
    end_object(out);
}

static void put_provider(struct json *out, const struct registered_provider *provider,
                         const session_list *sessions)
{
    put_object(out, NULL);
    put_identity(out, provider->name, &provider->guid);
    put_unless_empty(out, "process", provider->process);
    put_integer(out, "pid", provider->pid);
    put_array(out, "sessions");
    for (size_t i = 0; i < sessions->count; i++) {
        if (provider->sessions & BIT(sessions->items[i].entry % PK_SESSIONS))
            put_text(out, NULL, sessions->items[i].settings.name);
    }
    end_array(out);
    end_object(out);
}

void sessions_append_json(struct buffer *buffer, const session_list *sessions,
                          const registered_providers *providers)
{
    struct json *out = &(struct json){.buffer = buffer};
    put_object(out, NULL);
    put_array(out, "sessions");
    for (size_t i = 0; i < sessions->count; i++)
        put_session(out, &sessions->items[i]);
    end_array(out);
    put_array(out, "providers");
    for (size_t i = 0; i < providers->count; i++)
        put_provider(out, &providers->items[i], sessions);
    end_array(out);
    end_document(out);
}
