/* Finds the command, runs it, and turns its error into a message and an exit status. */
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/escape.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/help.h"
#include "cli/core/progress.h"
#include "cli/core/recording.h"
#include "cli/core/session_sources.h"
#include "cli/core/truncation.h"
#include "record/preload.h"
#include "record/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static pk_error *refuse_subcommand(const struct command *command, const char *word)
{
    struct suggestion nearest = {.typed = word};
    for (const struct command *const *sub = command->subcommands; *sub; sub++) {
        if (!(*sub)->is_hidden)
            suggestion_offer(&nearest, (*sub)->name);
    }
    return error_suggest(error_usage("unknown command \"%s\"", word), nearest.best, "");
}

/* The Windows tool that a link such as "wevtutil" or "mc.exe" stands for, or else pikes itself. */
static const struct command *command_invoked_as(const char *path)
{
    const char *name = basename(path);
    for (const struct command *const *sub = command_pikes.subcommands; *sub; sub++) {
        size_t length = strlen((*sub)->name);
        if ((*sub)->run_raw && strncasecmp(name, (*sub)->name, length) == 0 &&
            (!name[length] || strcasecmp(name + length, ".exe") == 0))
            return *sub;
    }
    return &command_pikes;
}

static bool asks_raw_help(char **words)
{
    for (; *words; words++) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "/?") == 0 || strcmp(*words, "-?") == 0)
            return true;
    }
    return false;
}

/* A trace may have the execute bit too, as on a disk from Windows. */
static bool names_program(const char *word)
{
    char found[PATH_MAX], head[5] = {0};
    const char *path = access(word, F_OK) == 0 ? word : find_program(word, found) ? found : NULL;
    AUTO_CLOSE int fd =
        path && access(path, X_OK) == 0 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    return fd >= 0 && pread(fd, head, sizeof head - 1, 0) > 0 &&
           (starts_with(head, "\177ELF") || starts_with(head, "#!"));
}

/* Adds to the error of a command that was given a program where it takes traces. */
static pk_error *suggest_dashes(pk_error *error, const struct command *command,
                                const struct arguments *arguments, struct buffer *path)
{
    if (!error || command->program != PROGRAM_AFTER_DASHES || arguments->program)
        return error;
    for (size_t i = 0; i < arguments->operands.count; i++) {
        if (!names_program(arguments->operands.items[i]))
            continue;
        AUTO_BUFFER struct buffer word = {0};
        append_shell_word(&word, arguments->operands.items[i]);
        pk_error *longer =
            error_new("%s; a program to run follows \"--\", as in: %s%s -- %s", error->message,
                      buffer_string(path), i ? " ..." : "", buffer_string(&word));
        if (longer->kind != ERROR_KIND_NO_MEMORY)
            longer->kind = error->kind;
        return error_first(longer, error);
    }
    return error;
}

/* Leaves in `path` the words that named a command. */
static pk_error *dispatch(const struct command *command, char **words, struct buffer *path,
                          int *status)
{
    bool wants_help = false;
    buffer_append_string(path, command->name);
    for (; command->subcommands && *words; words++) {
        if (is_help(*words)) {
            wants_help = true;
            continue;
        }
        const struct command *sub = subcommand_named(command, *words);
        const struct source *source = command == &command_pikes ? source_named(*words) : NULL;
        if (source && help_needs_topic(source) && (wants_help || (words[1] && is_help(words[1])))) {
            struct command topic = help_topic(source);
            command_print_help(&topic, TOPIC_PATH);
            return NULL;
        }
        if (!sub)
            return refuse_subcommand(command, *words);
        command = sub;
        buffer_printf(path, " %s", command->name);
    }

    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    if (command->run_raw) {
        wants_help |= !command->is_hidden && asks_raw_help(words);
        if (!wants_help && *words)
            return command->run_raw(words, status);
    } else {
        TRY(suggest_dashes(arguments_parse(command, words, &arguments, &wants_help), command,
                           &arguments, path));
    }
    if (!wants_help && command->run)
        return suggest_dashes(command->run(&arguments, status), command, &arguments, path);
    command_print_help(command, buffer_string(path));
    *status = wants_help ? EXIT_DONE : EXIT_USAGE;
    return NULL;
}

int main(int argc, char **argv)
{
    survive_truncation();
    if (argc >= 3 && strcmp(argv[1], RECORDER_ARGUMENT) == 0)
        return session_recorder_main(argv + 3);
    int status = EXIT_DONE;
    AUTO_BUFFER struct buffer path = {0};
    pk_error *error = NULL;
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        printf("pikes %s\n", PIKES_VERSION);
    else
        error =
            dispatch(command_invoked_as(argc ? argv[0] : ""), argv + (argc > 0), &path, &status);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_errno(errno, "standard output");
    progress_exit_if_interrupted(error);
    if (!error)
        return status;

    /* A reader that has seen enough, as in "pikes dump | head", is no failure. */
    if (error->errnum != EPIPE) {
        console_note("%s", error->message);
        status = error->kind == ERROR_KIND_USAGE ? EXIT_USAGE : EXIT_FAILED;
    }
    if (error->kind == ERROR_KIND_USAGE)
        console_line("Try \"%s --help\".", buffer_string(&path));
    error_destroy(error);
    return status;
}
