/* pikes session start: starts a named session in the background. */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/input.h"
#include "cli/core/recording.h"
#include "cli/core/session_options.h"
#include "cli/core/session_sources.h"

#include <errno.h>

static const struct option_spec options[] = {
    {"provider", 0, "NAME[:KEYWORDS[:LEVEL]]",
     "enable this provider, given by name, GUID or glob; repeat it for more (default: none yet)"},
    STACKS_OPTION,
    {"output", 'o', "FILE", "write the events here; a file that is there is kept as FILE.old"},
    {"realtime", 0, NULL, "deliver events to live consumers (the default without a file)"},
    {"circular", 0, "SIZE", "keep the file under this size by dropping its oldest events"},
    {"new-file", 0, "SIZE", "go on in a new, numbered file at this size"},
    {"max-size", 0, "SIZE", "stop the session when the file has this size"},
    {"memory", 0, NULL, "keep the newest events in the buffer, for \"pikes session snapshot\""},
    {"buffer", 0, "SIZE", "the memory that events wait in (default 64M; 16M with --on-full wait)"},
    {"on-full", 0, "drop|wait|overwrite",
     "when the buffer is full: drop new events (default), make the program wait, or as --memory"},
    {"resident", 0, NULL,
     "record what other commands call --memory: resident memory and its causes"},
    NO_CHILDREN_OPTION,
    STOP_WHEN_OPTION,
    {"capture-state", 0, NULL, "then ask the providers to write their state"},
    {0},
};

static const struct {
    const char *option;
    enum session_storage storage;
} limits[] = {
    {"circular", STORAGE_CIRCULAR},
    {"new-file", STORAGE_NEW_FILE},
    {"max-size", STORAGE_FILE},
};

static pk_error *read_mode(const struct arguments *arguments, struct session_settings *settings)
{
    enum pk_on_full on_full = read_on_full(arguments);
    bool in_memory = arguments_has(arguments, "memory") || on_full == PK_ON_FULL_OVERWRITE;
    if (in_memory && on_full == PK_ON_FULL_WAIT)
        return error_usage("--memory overwrites the oldest events, so it never waits");
    const char *chosen = in_memory ? "memory" : NULL;
    settings->on_full = in_memory ? PK_ON_FULL_DROP : on_full;
    settings->storage = in_memory                            ? STORAGE_MEMORY
                        : arguments_has(arguments, "output") ? STORAGE_FILE
                                                             : STORAGE_NONE;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *option = limits[i].option, *size = arguments_value(arguments, option, NULL);
        if (!size)
            continue;
        if (chosen)
            return error_usage("give either --%s or --%s", chosen, option);
        if (!parse_size(size, &settings->size_limit) || !settings->size_limit)
            return error_usage("--%s takes a size such as 512K or 128M, not \"%s\"", option, size);
        chosen = option;
        settings->storage = limits[i].storage;
    }
    settings->is_realtime =
        arguments_has(arguments, "realtime") || settings->storage == STORAGE_NONE;
    return NULL;
}

static pk_error *read_settings(const struct arguments *arguments, struct session_settings *settings)
{
    if (!arguments->operands.count)
        return error_usage("name the session, as in: pikes session start web -o web.pikes");
    char file[LINK_FILE_SIZE];
    TRY(link_file_name(arguments->operands.items[0], file));
    strcpy(settings->name, arguments->operands.items[0]);
    TRY(read_mode(arguments, settings));
    TRY(read_buffer_size(arguments, &settings->buffer_size));
    const char *path =
        arguments_value(arguments, "output", settings->size_limit ? DEFAULT_TRACE : NULL);
    if (path && (!*path || strcmp(path, "-") == 0))
        return error_usage("--output takes a file; \"pikes dump --session\" prints events live");
    if (path && strlen(path) >= sizeof settings->path)
        return error_errno(ENAMETOOLONG, "%s", path);
    strcpy(settings->path, path ? path : "");
    return NULL;
}

static void say_what_next(const struct arguments *arguments, const struct session_status *status)
{
    const struct session_settings *settings = &status->settings;
    console_note("session \"%s\" is running%s%s", settings->name,
                 *status->file ? ", and writes " : "", status->file);
    if (!status->rule_count)
        suggest(arguments, "it has no provider yet; add one with", "session enable", settings->name,
                " PROVIDER");
    if (settings->is_realtime)
        suggest(arguments, "watch it with", "dump --session", settings->name, "");
    if (settings->storage == STORAGE_MEMORY)
        suggest(arguments, "save it with", "session snapshot", settings->name, " -o FILE");
    suggest(arguments, "end it with", "session stop", settings->name, "");
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    (void)status;
    struct rule_set set;
    struct user user;
    struct control_start request = {.rules = set.rules,
                                    .user = arguments_value(arguments, "user", NULL),
                                    .executable = "/proc/self/exe"};
    TRY(read_settings(arguments, &request.settings));
    TRY(read_providers(arguments, 1, false, &set));
    request.rule_count = set.count;
    TRY(read_user(arguments, &user));
    AUTO_ARENA struct arena arena = {0};
    TRY(session_source_words(arguments, &arena, &request.words));
    struct control control;
    TRY(control_start(&request, &control));
    TRY(user_become(&user));
    warn_of_late_callback(&control);
    for (size_t i = 0; i < set.count && arguments_has(arguments, "capture-state"); i++) {
        TRY(control_capture(&control, &set.rules[i]));
        warn_of_late_callback(&control);
    }
    if (!request.words || arguments_has(arguments, "provider") || arguments->operands.count > 1)
        warn_of_absent(&set, NULL);
    say_what_next(arguments, &control.status);
    return NULL;
}

const struct command command_session_start = {
    .name = "start",
    .summary = "Start a named session, which runs until it is stopped.",
    .operands = "NAME [PROVIDER...]",
    .options = {options, filter_options, user_options},
    .takes_sources = true,
    .run = run,
    .details =
        "It reaches the providers of your programs, whether those start before or after it.\n"
        "With a source and -p, it joins that process and its descendants until it stops.\n"
        "\n"
        "Examples:\n"
        "  pikes session start web --provider 'Acme-*'\n"
        "  pikes session start web -o web.pikes --realtime --circular 100M\n"
        "  pikes session start flight --memory --buffer 16M --provider Acme-Web::info\n"
        "  pikes session start slow -p 4242 --cpu --calls handle --memory -o slow.pikes \\\n"
        "      --stop-when 'duration > 1s'\n",
};
