/* pikes session list: shows the sessions and the registered providers. */
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/session_options.h"
#include "output/sessions.h"

#include <unistd.h>

static pk_error *gather(const struct arguments *arguments, session_list *sessions,
                        registered_providers *providers)
{
    struct user user;
    TRY(read_user(arguments, &user));
    TRY(user_become(&user));
    for (size_t i = 0; i < arguments->operands.count; i++) {
        struct control control;
        TRY(control_open(arguments->operands.items[i], &control));
        TRY_ALLOC(ARRAY_PUSH(sessions, control.status));
    }
    if (!arguments->operands.count)
        TRY(control_list(sessions, &console_warnings));
    return programs_list(providers);
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    (void)status;
    session_list sessions = {0};
    registered_providers providers = {0};
    AUTO_BUFFER struct buffer out = {0};
    pk_error *error = gather(arguments, &sessions, &providers);
    if (strcmp(arguments_value(arguments, "format", "text"), "json") == 0)
        sessions_append_json(&out, &sessions, &providers);
    else
        sessions_append_text(&out, &sessions, &providers);
    ARRAY_DEINIT(&sessions);
    ARRAY_DEINIT(&providers);
    TRY(error_first(error, buffer_check(&out)));
    return file_write_all(STDOUT_FILENO, "standard output", buffer_bytes(&out));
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
