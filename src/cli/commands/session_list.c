/* pikes session list: shows the sessions and the registered providers. */
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/session_options.h"
#include "output/sessions.h"

static pk_error *run(const struct arguments *arguments, int *status)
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

static const struct option_spec options[] = {
    {"format", 0, "text|json", "text (the default) or JSON"},
    {0},
};

const struct command command_session_list = {
    .name = "list",
    .summary = "Show the sessions, and the providers that running programs have registered.",
    .operands = "[NAME...]",
    .options = {options, user_options},
    .run = run,
};
