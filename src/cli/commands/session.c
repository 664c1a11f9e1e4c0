/* pikes session: the group, and the commands that list and steer running sessions. */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/input.h"
#include "cli/core/session_options.h"
#include "output/sessions.h"
#include "trace/pikes/output.h"

#include <errno.h>

static pk_error *add_nearest_name(pk_error *error, const char *name)
{
    AUTO_ARRAY session_list list = {0};
    struct suggestion nearest = {.typed = name};
    error_destroy(control_list(&list, NULL));
    for (size_t i = 0; i < list.count; i++)
        suggestion_offer(&nearest, list.items[i].settings.name);
    return error_suggest(error, nearest.best, "");
}

/* It goes on as the user of --user. */
static pk_error *open_named(const struct arguments *arguments, size_t most_operands,
                            struct user *user, struct control *out)
{
    if (!arguments->operands.count)
        return error_usage("name the session; \"pikes session list\" shows them");
    if (arguments->operands.count > most_operands)
        return error_usage("\"%s\" is one word too many", arguments->operands.items[most_operands]);
    TRY(read_user(arguments, user));
    TRY(user_enter(user));
    const char *name = arguments->operands.items[0];
    pk_error *error = control_open(name, out);
    return error && error->errnum == ENOENT ? add_nearest_name(error, name) : error;
}

static pk_error *open_for_good(const struct arguments *arguments, size_t most_operands,
                               struct control *out)
{
    struct user user;
    TRY(open_named(arguments, most_operands, &user, out));
    return user_become(&user);
}

static pk_error *change_each(struct control *control, const struct rule_set *set,
                             pk_error *(*change)(struct control *, const struct pk_rule *))
{
    for (size_t i = 0; i < set->count; i++) {
        TRY(change(control, &set->rules[i]));
        warn_of_late_callback(control);
    }
    return NULL;
}

static pk_error *open_with_providers(const struct arguments *arguments, bool else_all,
                                     struct control *control, struct rule_set *set)
{
    TRY(read_providers(arguments, 1, else_all, set));
    if (arguments->operands.count && !set->count)
        return error_usage("name a provider after the session; '*' stands for all");
    return open_for_good(arguments, SIZE_MAX, control);
}

static pk_error *run_enable(const struct arguments *arguments, int *status)
{
    (void)status;
    struct control control;
    struct rule_set set;
    TRY(open_with_providers(arguments, false, &control, &set));
    TRY(change_each(&control, &set, control_enable));
    if (arguments_has(arguments, "capture-state"))
        TRY(change_each(&control, &set, control_capture));
    for (size_t i = 0; i < set.count; i++)
        console_note("session \"%s\" enables %s", control.status.settings.name,
                     set.texts[i] ? set.texts[i] : "every provider");
    warn_of_absent(&set, NULL);
    return NULL;
}

static pk_error *run_disable(const struct arguments *arguments, int *status)
{
    (void)status;
    struct control control;
    struct rule_set set;
    TRY(open_with_providers(arguments, false, &control, &set));
    TRY(change_each(&control, &set, control_disable));
    for (size_t i = 0; i < set.count; i++)
        console_note("session \"%s\" no longer enables %s", control.status.settings.name,
                     set.texts[i]);
    return NULL;
}

static pk_error *run_capture(const struct arguments *arguments, int *status)
{
    (void)status;
    struct control control;
    struct rule_set set;
    TRY(open_with_providers(arguments, true, &control, &set));
    return change_each(&control, &set, control_capture);
}

static pk_error *report_counts(const struct session_status *status, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    char size[QUANTITY_TEXT_SIZE];
    buffer_printf(&text, "%ju event%s, %ju lost", (uintmax_t)status->events,
                  status->events == 1 ? "" : "s", (uintmax_t)status->lost);
    if (status->lost_stacks)
        buffer_printf(&text, ", %ju with no room for their stacks", (uintmax_t)status->lost_stacks);
    if (status->dropped)
        buffer_printf(&text, ", %ju no longer in the file", (uintmax_t)status->dropped);
    if (status->missed)
        buffer_printf(&text, ", %ju missed by consumers", (uintmax_t)status->missed);
    if (status->files > 1)
        buffer_printf(&text, ", %u files; read the last with", status->files);
    else if (*path)
        buffer_printf(&text, ", %s; read with", format_size(status->file_size, size));
    if (*path)
        suggest(NULL, buffer_string(&text), "dump", path, "");
    else
        console_note("%s", buffer_string(&text));
    if (status->unobserved)
        console_warning("not all was checked; the trace's readers say what, and why");
    return *status->problem ? error_new("%s", status->problem) : NULL;
}

static pk_error *run_flush(const struct arguments *arguments, int *status)
{
    (void)status;
    struct control control;
    TRY(open_for_good(arguments, 1, &control));
    TRY(control_flush(&control));
    bool in_memory = control.status.settings.storage == STORAGE_MEMORY;
    if (in_memory)
        suggest(arguments, "the events stay in memory; save them with", "session snapshot",
                control.name, " -o FILE");
    return report_counts(&control.status, in_memory ? "" : control.status.file);
}

static pk_error *run_stop(const struct arguments *arguments, int *status)
{
    (void)status;
    struct control control;
    TRY(open_for_good(arguments, 1, &control));
    TRY(control_stop(&control));
    warn_of_late_callback(&control);
    console_note("session \"%s\" has stopped", control.status.settings.name);
    return report_counts(&control.status, control.status.file);
}

static pk_error *run_snapshot(const struct arguments *arguments, int *status)
{
    (void)status;
    const char *path = arguments->operands.count > 1 ? arguments->operands.items[1] : DEFAULT_TRACE;
    path = arguments_value(arguments, "output", path);
    if (!*path || strcmp(path, "-") == 0)
        return error_usage("--output takes a file");
    struct user user;
    struct control control;
    TRY(open_named(arguments, arguments_has(arguments, "output") ? 1 : 2, &user, &control));
    if (control.status.settings.storage == STORAGE_MEMORY &&
        file_is_same(path, control.status.file)) {
        TRY(control_snapshot(&control, NULL));
        return report_counts(&control.status, path);
    }
    TRY(user_leave(&user));
    CLEANUP(output_deinit) struct output output = {.fd = -1};
    TRY(output_init(&output, path));
    TRY(user_enter(&user));
    pk_error *error = control_snapshot(&control, &output);
    TRY(error_first(error, user_leave(&user)));
    TRY(output_place(&output));
    return report_counts(&control.status, path);
}

static pk_error *run_list(const struct arguments *arguments, int *status)
{
    (void)status;
    AUTO_ARRAY session_list sessions = {0};
    AUTO_ARRAY registered_providers providers = {0};
    struct user user;
    TRY(read_user(arguments, &user));
    TRY(user_become(&user));
    for (size_t i = 0; i < arguments->operands.count; i++) {
        struct control control;
        TRY(control_open(arguments->operands.items[i], &control));
        TRY_ALLOC(ARRAY_PUSH(&sessions, control.status));
    }
    if (!arguments->operands.count)
        TRY(control_list(&sessions, &console_warnings));
    TRY(programs_list(&providers));
    AUTO_BUFFER struct buffer out = {0};
    if (strcmp(arguments_value(arguments, "format", "text"), "json") == 0)
        sessions_append_json(&out, &sessions, &providers);
    else
        sessions_append_text(&out, &sessions, &providers);
    return console_print(&out);
}

static const struct option_spec enable_options[] = {
    {"provider", 0, "NAME[:KEYWORDS[:LEVEL]]", "the same as a PROVIDER"},
    STACKS_OPTION,
    {"capture-state", 0, NULL, "then ask the providers to write their state"},
    {0},
};

static const struct option_spec provider_options[] = {
    {"provider", 0, "NAME", "the same as a PROVIDER"},
    {0},
};

static const struct option_spec snapshot_options[] = {
    {"output", 'o', "FILE",
     "the trace to write (default " DEFAULT_TRACE "); one that is there is kept as FILE.old"},
    {0},
};

static const struct option_spec list_options[] = {
    {"format", 0, "text|json", "text (the default) or JSON"},
    {0},
};

static const struct command command_list = {
    .name = "list",
    .summary = "Show the sessions, and the providers that running programs have registered.",
    .operands = "[NAME...]",
    .options = {list_options, user_options},
    .run = run_list,
};

static const struct command command_enable = {
    .name = "enable",
    .summary = "Enable providers in a session, or change their filters.",
    .operands = "NAME PROVIDER...",
    .options = {enable_options, filter_options, user_options},
    .run = run_enable,
    .details = "A PROVIDER is NAME[:KEYWORDS[:LEVEL]], with a name, a GUID or a glob.\n"
               "When the command returns, running programs write the events and their enable\n"
               "callbacks have run.\n"
               "\n"
               "Examples:\n"
               "  pikes session enable web Acme-Web --level warning\n"
               "  pikes session enable web 'Acme-*' --pid 4242 --event-ids 1,10-19\n",
};

static const struct command command_disable = {
    .name = "disable",
    .summary = "Disable providers in a session, by name, GUID or glob.",
    .operands = "NAME PROVIDER...",
    .options = {provider_options, user_options},
    .run = run_disable,
};

static const struct command command_capture = {
    .name = "capture",
    .summary = "Ask a session's providers to write their state.",
    .operands = "NAME [PROVIDER...]",
    .options = {provider_options, user_options},
    .run = run_capture,
};

static const struct command command_flush = {
    .name = "flush",
    .summary = "Put all that has been written so far in a session's file.",
    .operands = "NAME",
    .options = {user_options},
    .run = run_flush,
};

static const struct command command_snapshot = {
    .name = "snapshot",
    .summary = "Save what a session in memory holds, and leave it running.",
    .operands = "NAME [FILE]",
    .options = {snapshot_options, user_options},
    .run = run_snapshot,
};

static const struct command command_stop = {
    .name = "stop",
    .summary = "Stop a session and finish its file.",
    .operands = "NAME",
    .options = {user_options},
    .run = run_stop,
};

static const struct command *const subcommands[] = {
    &command_session_start, &command_stop,     &command_list,
    &command_enable,        &command_disable,  &command_capture,
    &command_flush,         &command_snapshot, NULL,
};

const struct command command_session = {
    .name = "session",
    .summary = "Trace running programs with named sessions, which outlive the shell.",
    .subcommands = subcommands,
};
