/* `pikes session list`, for a terminal. */
#include "output/sessions.h"

#include "base/escape.h"
#include "base/guid.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "wire/atomic.h"

#include <inttypes.h>

static void add_count(struct buffer *out, const char *before, uint64_t count, const char *after)
{
    char text[QUANTITY_TEXT_SIZE];
    buffer_printf(out, "%s%s%s", before, format_count(count, text), after);
}

static void add_rule(struct buffer *out, const struct pk_rule *rule)
{
    char guid[GUID_TEXT_SIZE];
    terminal_printf(out, "\n  %-11s%s", rule->level ? "Enables" : "Except",
                    *rule->pattern ? rule->pattern : guid_format(&rule->guid, guid));
    if (!rule->level)
        return;
    if (rule->level != UINT8_MAX)
        buffer_printf(out, ", level %u", rule->level);
    if (rule->any_keywords != UINT64_MAX)
        buffer_printf(out, ", keywords 0x%" PRIx64, rule->any_keywords);
    if (rule->all_keywords)
        buffer_printf(out, ", all keywords 0x%" PRIx64, rule->all_keywords);
    for (size_t i = 0; i < rule->pid_count; i++)
        buffer_printf(out, "%s%u", i ? "," : ", pid ", rule->pids[i]);
    const char *ids = rule->ids_excluded ? ", all events but " : ", events ";
    for (size_t i = 0; i < rule->id_count; i++)
        buffer_printf(out, "%s%u", i ? "," : ids, rule->ids[i]);
}

static void add_mode(struct buffer *out, const struct session_settings *settings)
{
    static const char *const modes[] = {"real time", "file", "circular file", "numbered files",
                                        "in memory"};
    char size[QUANTITY_TEXT_SIZE];
    terminal_printf(out, "\n  Mode       %s", modes[settings->storage % COUNT_OF(modes)]);
    if (settings->size_limit)
        terminal_printf(out, " of up to %s", format_size(settings->size_limit, size));
    if (settings->is_realtime && settings->storage != STORAGE_NONE)
        buffer_append_string(out, ", and real time");
}

static void add_session(struct buffer *out, const struct session_status *status)
{
    char size[QUANTITY_TEXT_SIZE], time[TIMESTAMP_TEXT_SIZE];
    terminal_printf(out, "Session %s", status->settings.name);
    buffer_printf(out, "\n  Started    %.19sZ, recorder %u", timestamp_format(status->start, time),
                  status->pid);
    add_mode(out, &status->settings);
    if (*status->file) {
        terminal_printf(out, "\n  File       %s, %s", status->file,
                        format_size(status->file_size, size));
    }
    if (*status->problem)
        terminal_printf(out, "\n  Error      %s", status->problem);
    add_count(out, "\n  Events     ", status->events, "");
    add_count(out, ", ", status->lost, " lost");
    if (status->lost_stacks)
        add_count(out, ", ", status->lost_stacks, " with no room for their stacks");
    if (status->dropped)
        add_count(out, ", ", status->dropped, " no longer in the file");
    buffer_printf(out, "\n  Buffers    %u of %s, %u free\n  Consumers  %u", status->buffers,
                  format_size(status->buffer_size, size), status->free_buffers, status->consumers);
    if (status->missed)
        add_count(out, ", ", status->missed, " events missed");
    for (size_t i = 0; i < status->rule_count; i++)
        add_rule(out, &status->rules[i]);
    buffer_append_string(out, status->rule_count ? "\n\n" : "\n  Enables    nothing\n\n");
}

static void add_process(struct buffer *out, const struct registered_provider *provider,
                        const session_list *sessions)
{
    terminal_printf(out, "    %d %s", provider->pid, provider->process);
    for (size_t i = 0, shown = 0; i < sessions->count; i++) {
        if (provider->sessions & BIT(sessions->items[i].entry % PK_SESSIONS))
            terminal_printf(out, "%s%s", shown++ ? ", " : ", enabled by ",
                            sessions->items[i].settings.name);
    }
    buffer_append_byte(out, '\n');
}

void sessions_append_text(struct buffer *out, const session_list *sessions,
                          const registered_providers *providers)
{
    if (!sessions->count)
        buffer_append_string(out, "No session is running.\n\n");
    for (size_t i = 0; i < sessions->count; i++)
        add_session(out, &sessions->items[i]);
    buffer_append_string(out, providers->count ? "Providers in running programs\n"
                                               : "No running program has registered a provider.\n");
    for (size_t i = 0; i < providers->count; i++) {
        const struct registered_provider *provider = &providers->items[i];
        if (!i || !guid_equal(&provider->guid, &provider[-1].guid) ||
            strcmp(provider->name, provider[-1].name) != 0) {
            char guid[GUID_TEXT_SIZE];
            terminal_printf(out, "  %s%s{%s}\n", provider->name, *provider->name ? " " : "",
                            guid_format(&provider->guid, guid));
        }
        add_process(out, provider, sessions);
    }
}
