/* pikes wevtutil: parses the Windows tool's verbs and flags, and runs those that change things. */
#include "cli/windows/wevtutil.h"

#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "trace/log/places.h"

#include <strings.h>

const char *wevtutil_value(const struct wevtutil_call *call, const char *name)
{
    for (size_t i = 0; i < WEVTUTIL_FLAGS && call->flags[i].name; i++) {
        if (strcmp(call->flags[i].name, name) == 0)
            return call->values[i];
    }
    return NULL;
}

pk_error *wevtutil_switch(const struct wevtutil_call *call, const char *name, bool *out)
{
    const char *value = wevtutil_value(call, name);
    *out = value && strcasecmp(value, "true") == 0;
    if (value && !*out && strcasecmp(value, "false") != 0)
        return error_usage("/%s takes true or false, not \"%s\"", name, value);
    return NULL;
}

static pk_error *install_manifest(const struct wevtutil_call *call)
{
    static const char *const resources[] = {"rf", "mf", "pf"};
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        if (wevtutil_value(call, resources[i]))
            console_note("/%s has no effect: the messages come from the manifest", resources[i]);
    }
    bool is_system;
    TRY(wevtutil_switch(call, "system", &is_system));
    return channels_install(call->operand, is_system ? PK_SCOPE_SYSTEM : PK_SCOPE_USER);
}

static pk_error *uninstall_manifest(const struct wevtutil_call *call)
{
    bool is_system;
    TRY(wevtutil_switch(call, "system", &is_system));
    return channels_uninstall(call->operand, is_system ? PK_SCOPE_SYSTEM : PK_SCOPE_USER);
}

static pk_error *set_log(const struct wevtutil_call *call)
{
    struct channel_change change = {0};
    bool is_quiet, retains, backs_up;
    TRY(wevtutil_switch(call, "e", &change.enable));
    change.disable = wevtutil_value(call, "e") && !change.enable;
    /* It only silences a question, and none is asked. */
    TRY(wevtutil_switch(call, "q", &is_quiet));
    TRY(wevtutil_switch(call, "rt", &retains));
    TRY(wevtutil_switch(call, "ab", &backs_up));
    if (retains || backs_up)
        return error_usage("/%s:true is not supported: a full log drops its oldest entries",
                           retains ? "rt" : "ab");
    if (wevtutil_value(call, "ms"))
        TRY(channels_parse_size("/ms", wevtutil_value(call, "ms"), &change.max_size));

    CLEANUP(channel_list_deinit) struct channel_list list = {0};
    TRY(channel_list_init(&list, &console_warnings));
    const struct channel *channel;
    TRY(channel_find(&list, call->operand, &channel));
    return channels_change(&list, channel, change);
}

static pk_error *clear_log(const struct wevtutil_call *call)
{
    CLEANUP(channel_list_deinit) struct channel_list list = {0};
    TRY(channel_list_init(&list, &console_warnings));
    const struct channel *channel;
    TRY(channel_find(&list, call->operand, &channel));
    return channels_clear(channel, LOG_ANY_USER);
}

static const struct verb {
    const char *name;
    const char *long_name;
    const char *operand; /* NULL if it takes none */
    pk_error *(*run)(const struct wevtutil_call *call);
    struct wevtutil_flag flags[WEVTUTIL_FLAGS];
} verbs[] = {
    {"im",
     "install-manifest",
     "a manifest",
     install_manifest,
     {{"rf", "resourceFilePath", true},
      {"mf", "messageFilePath", true},
      {"pf", "parameterFilePath", true},
      {"system", "system"}}},
    {"um", "uninstall-manifest", "a manifest", uninstall_manifest, {{"system", "system"}}},
    {"el", "enum-logs", NULL, wevtutil_enum_logs},
    {"gl", "get-log", "a channel", wevtutil_get_log},
    {"sl",
     "set-log",
     "a channel",
     set_log,
     {{"e", "enabled"},
      {"ms", "maxsize", true},
      {"q", "quiet"},
      {"rt", "retention"},
      {"ab", "autobackup"}}},
    {"cl", "clear-log", "a channel", clear_log},
    {"ep", "enum-publishers", NULL, wevtutil_enum_publishers},
    {"gp",
     "get-publisher",
     "a provider",
     wevtutil_get_publisher,
     {{"ge", "getevents"}, {"gm", "getmessage"}, {"f", "format", true}}},
    {"qe",
     "query-events",
     "a channel",
     wevtutil_query_events,
     {{"c", "count", true},
      {"rd", "reversedirection"},
      {"f", "format", true},
      {"q", "query", true},
      {"lf", "logfile"}}},
};

static bool is_named(const char *text, size_t length, const char *name)
{
    return strlen(name) == length && strncasecmp(text, name, length) == 0;
}

/* A path may start with a slash too, but has a dot or another slash before any colon. */
static bool is_flag(const char *word)
{
    char after_name = word[0] ? word[1 + strcspn(word + 1, ":/.")] : 0;
    return word[0] == '-' || (word[0] == '/' && (after_name == ':' || !after_name));
}

static pk_error *take_flag(const struct verb *verb, const char *word, struct wevtutil_call *call)
{
    const char *name = word + 1;
    size_t length = strcspn(name, ":");
    for (size_t i = 0; i < WEVTUTIL_FLAGS && verb->flags[i].name; i++) {
        const struct wevtutil_flag *flag = &verb->flags[i];
        if (!is_named(name, length, flag->name) && !is_named(name, length, flag->long_name))
            continue;
        if (flag->needs_value && !name[length])
            return error_usage("%s needs a value, as in %s:VALUE", word, word);
        call->values[i] = name[length] ? name + length + 1 : "true";
        return NULL;
    }
    return error_usage("%s does not support %.*s", verb->name, (int)length + 1, word);
}

static pk_error *run(char **words, int *status)
{
    (void)status;
    const struct verb *verb = verbs, *end = verbs + COUNT_OF(verbs);
    while (verb < end && strcasecmp(*words, verb->name) != 0 &&
           strcasecmp(*words, verb->long_name) != 0)
        verb++;
    if (verb == end)
        return error_usage("the command \"%s\" is not supported", *words);
    struct wevtutil_call call = {.flags = verb->flags};
    while (*++words) {
        if (is_flag(*words))
            TRY(take_flag(verb, *words, &call));
        else if (call.operand || !verb->operand)
            return error_usage("\"%s\" is one word too many for %s", *words, verb->name);
        else
            call.operand = *words;
    }
    if (verb->operand && !call.operand)
        return error_usage("%s needs %s", verb->name, verb->operand);
    return verb->run(&call);
}

const struct command command_wevtutil = {
    .name = "wevtutil",
    .summary = "Install manifests and read logs, with the options of Windows' wevtutil.exe.",
    .operands = "VERB [OPERAND] [/FLAG:VALUE]...",
    .details = "  im, install-manifest FILE     /system\n"
               "  um, uninstall-manifest FILE   /system\n"
               "  el, enum-logs\n"
               "  gl, get-log CHANNEL\n"
               "  sl, set-log CHANNEL           /e:true|false /ms:BYTES\n"
               "  cl, clear-log CHANNEL\n"
               "  ep, enum-publishers\n"
               "  gp, get-publisher PROVIDER    /ge /gm\n"
               "  qe, query-events CHANNEL      /c:COUNT /rd /f:xml|text /q:XPATH /lf\n",
    .run_raw = run,
};
