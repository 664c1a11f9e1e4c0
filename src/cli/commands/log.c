/* pikes log: lists channels, and shows, follows, forwards or changes one. */
#include "base/text.h"
#include "cli/commands/channels.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/input.h"
#include "output/forward.h"
#include "output/printer.h"
#include "trace/log/stream.h"

#include <poll.h>
#include <pwd.h>
#include <signal.h>

enum {
    FOLLOW_INTERVAL_MS = 50
};

static const struct option_spec show_options[] = {
    {"follow", 'f', NULL, "keep going as entries arrive, until interrupted"},
    {"new", 0, NULL, "with --follow: skip what the log already holds"},
    {"forward", 0, "syslog|journal", "send the entries there instead of printing them"},
    {"socket", 0, "PATH", "the socket to forward to, if it is not the usual one"},
    {NULL},
};

static const struct option_spec change_options[] = {
    {"enable", 0, NULL, "turn the channel on, also in running programs"},
    {"disable", 0, NULL, "turn it off"},
    {"max-size", 0, "SIZE", "set the size past which its oldest entries are dropped: 64K to 4G"},
    {"clear", 0, NULL, "remove its entries"},
    {NULL},
};

static const struct option_spec common_options[] = {
    {"format", 0, "text|jsonl|csv|xml", "text (the default), JSON lines, CSV or Windows event XML"},
    {"user", 0, "NAME", "only what this user's programs wrote; root sees every user's otherwise"},
    {NULL},
};

/* Exactly one is set. */
struct output {
    struct printer *printer;
    struct forwarder *forwarder;
};

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int signal)
{
    (void)signal;
    is_interrupted = 1;
}

static pk_error *wait_for_more(void *context, bool *stop)
{
    const struct output *output = context;
    if (output->printer)
        TRY(printer_flush(output->printer));
    /* Asking for no events still tells when the reader of a pipe has gone. */
    struct pollfd out = {output->printer ? STDOUT_FILENO : -1};
    *stop = poll(&out, 1, is_interrupted ? 0 : FOLLOW_INTERVAL_MS) > 0 || is_interrupted;
    return NULL;
}

static void output_deinit(struct output *output)
{
    printer_destroy(&output->printer);
    forwarder_destroy(&output->forwarder);
}

static pk_error *output_init(struct output *output, const struct arguments *arguments,
                             const struct channel *channel, const struct reader *reader)
{
    const struct forwarder_options forwarding = {arguments_value(arguments, "forward", NULL),
                                                 arguments_value(arguments, "socket", NULL),
                                                 channel->name};
    if (forwarding.protocol)
        return forwarder_create(&forwarding, &output->forwarder);
    const struct printer_options printing = {
        arguments_value(arguments, "format", "text"), STDOUT_FILENO, "standard output",
        console_wants_colour(STDOUT_FILENO), reader_trace(reader, 0)->properties[0].value};
    return printer_create(&printing, &output->printer);
}

static void tell_of_losses(const struct trace_summary *log)
{
    for (size_t i = 0; i < log->loss_count; i++) {
        char count[QUANTITY_TEXT_SIZE];
        enum loss_cause cause = log->losses[i].cause;
        console_note("%s: entries that are not in the log: %s (%s)", log->path,
                     format_count(log->losses[i].count, count),
                     cause == LOSS_NOT_SAVED ? "it could not be written" : loss_cause_text(cause));
    }
}

static pk_error *show(const struct arguments *arguments, const struct channel *channel, uid_t user)
{
    CLEANUP(output_deinit) struct output output = {0};
    struct log_request request = {channel->name, channel->folder, user,
                                  arguments_has(arguments, "new"), .context = &output};
    if (arguments_has(arguments, "follow")) {
        request.wait = wait_for_more;
        const struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND};
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
    }
    CLEANUP(input_destroy) struct input *input = NULL;
    TRY(input_create_with(arguments, log_open, &request, &input));
    TRY(output_init(&output, arguments, channel, input_reader(input)));
    if (channel->settings && !channel_is_on(channel))
        console_note("%s is off; --enable turns it on", channel->name);

    pk_error *error;
    for (const struct event *event; !(error = input_next(input, &event)) && event;)
        TRY(output.printer ? printer_write(output.printer, event)
                           : forwarder_write(output.forwarder, event));
    TRY(error_first(error, output.printer ? printer_finish(output.printer) : NULL));
    tell_of_losses(reader_trace(input_reader(input), 0));
    return input_finish(input);
}

static pk_error *change(const struct arguments *arguments, const struct channel_list *list,
                        const struct channel *channel, uid_t user)
{
    struct channel_change change = {arguments_has(arguments, "enable"),
                                    arguments_has(arguments, "disable")};
    const char *size = arguments_value(arguments, "max-size", NULL);
    if (size)
        TRY(channels_parse_size("--max-size", size, &change.max_size));
    if (change.enable || change.disable || size)
        TRY(channels_change(list, channel, change));
    return arguments_has(arguments, "clear") ? channels_clear(channel, user) : NULL;
}

static pk_error *check_usage(const struct arguments *arguments)
{
    static const char *const needs[][2] = {{"new", "follow"}, {"socket", "forward"}};
    static const char *const clashes[][2] = {{"enable", "disable"}, {"forward", "format"}};
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (arguments_has(arguments, needs[i][0]) && !arguments_has(arguments, needs[i][1]))
            return error_usage("--%s needs --%s", needs[i][0], needs[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(clashes); i++) {
        if (arguments_has(arguments, clashes[i][0]) && arguments_has(arguments, clashes[i][1]))
            return error_usage("give --%s or --%s, not both", clashes[i][0], clashes[i][1]);
    }
    const struct option_spec *changing = arguments_first_of(arguments, change_options);
    const struct option_spec *showing =
        arguments_first_of(arguments, show_options) ?: arguments_first_of(arguments, input_options);
    if (changing && showing)
        return error_usage("give --%s or --%s, not both", changing->name, showing->name);
    if (arguments->operands.count > 1)
        return error_usage("name one channel; a name with spaces needs quotes");
    if (!arguments->operands.count && (changing || showing))
        return error_usage("--%s needs a channel; \"pikes log\" lists them",
                           (changing ?: showing)->name);
    return NULL;
}

static pk_error *parse_user(const char *text, uid_t *out)
{
    uint64_t number = LOG_ANY_USER;
    const struct passwd *entry = text ? getpwnam(text) : NULL;
    if (text && !entry && (!parse_unsigned(text, &number) || number >= LOG_ANY_USER))
        return error_usage("--user: there is no user \"%s\"", text);
    *out = entry ? entry->pw_uid : (uid_t)number;
    if (text && *out != geteuid() && geteuid() != 0)
        return error_new("only root may see or clear another user's entries");
    return NULL;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    (void)status;
    TRY(check_usage(arguments));
    uid_t user;
    TRY(parse_user(arguments_value(arguments, "user", NULL), &user));
    CLEANUP(channel_list_deinit) struct channel_list list = {0};
    TRY(channel_list_init(&list, arguments->operands.count ? NULL : &console_warnings));
    if (!arguments->operands.count)
        return log_list_print(&list, user, arguments_value(arguments, "format", "text"));
    const struct channel *channel;
    TRY(channel_find(&list, arguments->operands.items[0], &channel));
    return arguments_first_of(arguments, change_options) ? change(arguments, &list, channel, user)
                                                         : show(arguments, channel, user);
}

const struct command command_log = {
    .name = "log",
    .summary = "List the channels of installed manifests, or show or change one.",
    .operands = "[CHANNEL]",
    .details = "Examples:\n"
               "  pikes log Application --where 'level <= 2'\n"
               "  pikes log My-App/Debug --enable\n"
               "  pikes log My-App/Debug --follow\n"
               "  pikes log My-App/Admin --follow --new --forward journal\n",
    .options = {common_options, show_options, input_options, change_options},
    .run = run,
};
