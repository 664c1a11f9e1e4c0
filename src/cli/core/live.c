/* Connects a command to a real-time session. */
#include "cli/core/live.h"

#include "base/timestamp.h"
#include "cli/core/console.h"
#include "cli/core/recording.h"
#include "cli/core/session_options.h"
#include "record/session.h"
#include "wire/atomic.h"

#include <signal.h>

const struct option_spec live_input_options[] = {
    {"session", 0, "NAME", "read a real-time session until it stops, Ctrl-C or --duration"},
    {"user", 0, "NAME", "for root: the user whose session it is"},
    {0},
};

static struct reader *reading;

static void on_interrupt(int number)
{
    (void)number;
    struct reader *reader = LOAD(&reading);
    if (reader)
        reader_cancel(reader);
}

static pk_error *check_options(const struct arguments *arguments)
{
    if (arguments->operands.count || arguments->program)
        return error_usage("--session is read alone, without traces or a command");
    const char *name = recording_option_given(arguments, "duration");
    if (name)
        return error_usage("--%s is for \"pikes session start\"; --where filters a session", name);
    return NULL;
}

pk_error *live_open(const struct arguments *arguments, const struct reader_options *options,
                    struct reader **out, int64_t *until)
{
    int64_t duration = 0;
    struct user user;
    TRY(check_options(arguments));
    TRY(read_duration(arguments, &duration));
    TRY(read_user(arguments, &user));
    TRY(user_become(&user));
    error_destroy(session_reap_killed());
    TRY(reader_create(options, out));
    STORE(&reading, *out);
    /* A second one ends the command at once, in case its output is blocked. */
    struct sigaction action = {.sa_handler = on_interrupt,
                               .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    int64_t now = clock_now(CLOCK_REALTIME);
    if (duration)
        *until = MIN(*until, now + MIN(duration, INT64_MAX - now));
    else if (isatty(STDERR_FILENO))
        console_note("reading session \"%s\" until it stops, or Ctrl-C", options->live.session);
    return NULL;
}

void live_close(void)
{
    STORE(&reading, NULL);
}
