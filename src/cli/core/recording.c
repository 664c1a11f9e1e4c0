/* Turns options into a recording, and explains one that came out empty. */
#include "cli/core/recording.h"

#include "base/cleanup.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/core/console.h"
#include "cli/core/session_options.h"
#include "cli/core/stop_condition.h"
#include "cli/core/symbols.h"
#include "output/verdict.h"
#include "record/attached.h"
#include "record/command.h"
#include "record/interrupts.h"
#include "sources/source.h"

#include <stdio.h>

const struct option_spec recording_options[] = {
    {"provider", 0, "NAME[:KEYWORDS[:LEVEL]]",
     "record this provider, given by name, GUID or glob; repeat it for more (default: all)"},
    STACKS_OPTION,
    {"on-full", 0, "drop|wait|overwrite",
     "when the buffer is full: drop new events (the default with -p and -a), make the program wait "
     "(the default for a command), or keep only the newest and write them at the end"},
    {"buffer", 0, "SIZE",
     "the memory that the program's events wait in (default 16M if it waits for room, else 64M)"},
    {"duration", 0, "TIME", "stop after this long, such as 30s, and end the command, if any"},
    STOP_WHEN_OPTION,
    {0},
};

const struct option_spec joining_options[] = {
    {"pid", 'p', "PID",
     "record this running process and its descendants first, until Ctrl-C or for --duration"},
    NO_CHILDREN_OPTION,
    {0},
};

const char *recording_option_given(const struct arguments *arguments, const char *except)
{
    for (const struct option_spec *spec = recording_options; spec->name; spec++) {
        if (strcmp(spec->name, except) != 0 && arguments_has(arguments, spec->name))
            return spec->name;
    }
    for (const struct source *const *source = all_sources; *source; source++) {
        const struct option_spec *given = arguments_first_of(arguments, (*source)->options);
        given = given ? given : arguments_first_of(arguments, (*source)->detailed_options);
        if (given && strcmp((*source)->name, except) != 0)
            return given->name;
    }
    return NULL;
}

static pk_error *add_rule(struct rule_set *set, const char *provider)
{
    if (set->count == PK_RULES)
        return error_usage("too many --provider options: a session has at most %d rules", PK_RULES);
    set->texts[set->count] = provider;
    struct pk_rule *rule = &set->rules[set->count++];
    *rule = (struct pk_rule){UINT64_MAX, .level = UINT8_MAX, .pid_count = set->rules[0].pid_count};
    memcpy(rule->pids, set->rules[0].pids, sizeof rule->pids);
    strcpy(rule->pattern, provider);
    return NULL;
}

pk_error *recording_create_probes(const struct arguments *arguments, struct rule_set *set,
                                  probe_list *out)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        struct probe *probe = NULL;
        TRY_ALLOC(ARRAY_RESERVE(out, out->count + 1));
        TRY((*source)->create_probe ? (*source)->create_probe(arguments, &probe) : NULL);
        if (probe)
            out->items[out->count++] = probe;
        if (probe && probe->provider)
            TRY(add_rule(set, probe->provider));
    }
    return NULL;
}

static pk_error *read_options(const struct arguments *arguments, struct rule_set *set,
                              probe_list *probes, struct recorder_options *options,
                              int64_t *duration)
{
    TRY(read_providers(arguments, SIZE_MAX, true, set));
    TRY(recording_create_probes(arguments, set, probes));
    options->on_full = read_on_full(arguments);
    options->rules = set->rules;
    options->rule_count = set->count;
    TRY(read_buffer_size(arguments, &options->buffer_size));
    for (size_t i = 0; i < probes->count && !arguments_has(arguments, "buffer"); i++) {
        if (probes->items[i]->buffer_size && options->on_full == PK_ON_FULL_WAIT)
            options->buffer_size = probes->items[i]->buffer_size;
    }
    return read_duration(arguments, duration);
}

/* A slot keeps its name after its process has ended, until another takes it. */
static void warn_of_unmatched_rule(const struct session *session, const char *text,
                                   const struct pk_rule *rule)
{
    AUTO_ARENA struct arena names = {0};
    struct suggestion nearest = {.typed = rule->pattern};
    const char *any = NULL;
    uint32_t position = 0;
    for (const struct pk_slot *slot; (slot = session_next_slot(session, &position));) {
        const char *name = arena_copy(&names, slot->identity.name, sizeof slot->identity.name);
        if (name && *name)
            suggestion_offer(&nearest, any = name);
    }
    if (nearest.best)
        console_warning("--provider %s matched no provider (did you mean \"%s\"?)", text,
                        nearest.best);
    else if (any)
        console_warning("--provider %s matched no provider; one that the command has is \"%s\"",
                        text, any);
    else
        console_warning("--provider %s matched no provider", text);
}

static void explain(const struct arguments *arguments, const struct recorder *recorder,
                    const struct pk_rule *rules)
{
    const struct pk_rule *shared = recorder->session.entry->rules;
    size_t position = 0, index = 0;
    for (const char *text; (text = arguments_next(arguments, "provider", &position)); index++) {
        if (!shared[index].matched && !is_recorder_provider(text))
            warn_of_unmatched_rule(&recorder->session, text, &rules[index]);
    }
    if (!index && !shared[0].matched && !probes_were_asked_for(&recorder->probes))
        console_warning(
            "%s registered no provider, so the trace has only its processes (is it built "
            "with libpikes, and run as this user?)",
            arguments->program[0]);
}

pk_error *recording_note_sources(const struct arguments *arguments, struct recorder *recorder)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        if (arguments_first_of(arguments, (*source)->options))
            TRY(writer_note(&recorder->writer,
                            &(struct trace_note){.kind = NOTE_SOURCE, .source = (*source)->name}));
    }
    return NULL;
}

static pk_error *create_recorder(const struct arguments *arguments,
                                 struct recorder_options *options, struct arena *arena,
                                 struct stop_condition *stop, struct recorder **out)
{
    TRY(symbol_options_read(arguments, arena, &options->symbols));
    TRY(stop_condition_init(stop, arguments, options));
    TRY(recorder_create(options, out));
    return recording_note_sources(arguments, *out);
}

static void command_run_deinit(struct command_run *run)
{
    environment_deinit(&run->environment);
}

/* A command that goes on to read the trace says in its report what was not checked. */
static struct recording_result conclude(const struct recorder *recorder, bool is_read_next)
{
    if (recorder->drain.stacks.lost)
        console_warning("there was no room for the stacks of %ju events; they show as %s",
                        (uintmax_t)recorder->drain.stacks.lost, CUT_FRAME_NAME);
    AUTO_BUFFER struct buffer lines = {0};
    if (!is_read_next)
        unobserved_append_lines(&lines, &recorder->writer.all_notes);
    console_notes(buffer_string(&lines));
    return (struct recording_result){.has_started = true,
                                     .events = recorder->events,
                                     .lost = recorder->lost,
                                     .size = recorder->output.size};
}

static pk_error *record(const struct arguments *arguments, const char *path, bool is_read_next,
                        struct recording_result *result)
{
    struct rule_set set;
    struct recorder_options options = {.path = path, .is_private = true};
    CLEANUP(command_run_deinit)
    struct command_run run = {.command = arguments->program, .notes = console_note_sink};
    struct probe_target target = {
        .command = run.command, .environment = &run.environment, .notes = run.notes};
    CLEANUP(probes_deinit) probe_list probes = {0};
    *result = (struct recording_result){0};
    TRY(read_options(arguments, &set, &probes, &options, &run.duration));
    AUTO_BUFFER struct buffer command = {0};
    for (char **word = arguments->program; *word; word++) {
        buffer_append_string(&command, command.size ? " " : "");
        append_shell_word(&command, *word);
    }
    options.command = buffer_string(&command);

    AUTO_ARENA struct arena arena = {0};
    CLEANUP(stop_condition_deinit) struct stop_condition stop = {0};
    CLEANUP(recorder_destroy) struct recorder *recorder = NULL;
    TRY(create_recorder(arguments, &options, &arena, &stop, &recorder));
    TRY(recorder_add_probes(recorder, &probes, &target));
    pk_error *error = record_command(recorder, &run);
    if (!run.has_started)
        return error;
    if (run.child.ended_by && !run.ran_out_of_time)
        console_note("%s was ended by signal %d (%s)", run.command[0], run.child.ended_by,
                     strsignal(run.child.ended_by));
    explain(arguments, recorder, set.rules);
    error = error_first(error, stop_condition_finish(&stop));
    *result = conclude(recorder, is_read_next);
    result->status = run.ran_out_of_time ? 0 : run.child.status;
    result->was_signalled = run.child.ended_by != 0;
    return error;
}

static pk_error *check_processes(const struct pk_rule *rule, const struct user *user)
{
    TRY(user_enter(user));
    pk_error *error = NULL;
    for (size_t i = 0; i < rule->pid_count && !error; i++)
        error = attached_check((pid_t)rule->pids[i]);
    return error_first(error, user_leave(user));
}

static void say_what_is_recorded(const struct joining *joining, int64_t duration)
{
    char what[64] = "all of the user's programs";
    size_t count = joining ? MAX(joining->pids.count, 1) : 0;
    if (count)
        snprintf(what, sizeof what, count > 1 ? "%zu processes" : "the process", count);
    if (duration)
        console_note("recording %s for %g s; Ctrl-C stops", what, (double)duration / NS_PER_SECOND);
    else if (count > 1)
        console_note("recording until the %s end; Ctrl-C stops", what);
    else
        console_note("recording %s; Ctrl-C stops", count ? "until the process ends" : what);
}

static pk_error *record_running(const struct arguments *arguments, const char *path,
                                bool is_read_next, int start_pipe, struct recording_result *result)
{
    struct rule_set set;
    struct recorder_options options = {.path = path};
    int64_t duration = 0;
    CLEANUP(joining_deinit) struct joining tree = {0};
    CLEANUP(probes_deinit) probe_list probes = {0};
    *result = (struct recording_result){0};
    TRY(read_options(arguments, &set, &probes, &options, &duration));
    const struct pk_rule *rule = &set.rules[0];
    struct joining *joining = rule->pid_count ? &tree : NULL;
    bool names_user = arguments_has(arguments, "user");
    TRY(joining && !names_user ? attached_user((pid_t)rule->pids[0], &options.user)
                               : read_user(arguments, &options.user));
    TRY(check_processes(rule, &options.user));
    if (joining)
        TRY(joining_init(joining, rule->pids, rule->pid_count,
                         !arguments_has(arguments, "no-children"), console_note_sink));
    joining_rename_pids(&tree, set.rules, set.count);
    options.may_lack_registry = tree.is_in_container || (options.user.is_other && !names_user);
    struct probe_target everything = {.notes = console_note_sink};

    interrupts_init(NULL);
    AUTO_ARENA struct arena arena = {0};
    CLEANUP(stop_condition_deinit) struct stop_condition stop = {0};
    CLEANUP(recorder_destroy) struct recorder *recorder = NULL;
    TRY(create_recorder(arguments, &options, &arena, &stop, &recorder));
    if ((!probes_were_asked_for(&probes) || arguments_has(arguments, "provider")) &&
        !tree.has_other_registry) {
        /* The last rules are those of the probes, whose providers no program need have. */
        struct rule_set asked_for = set;
        for (size_t i = 0; i < probes.count; i++)
            asked_for.count -= probes.items[i]->provider != NULL;
        TRY(user_enter(&options.user));
        warn_of_absent(&asked_for, joining ? &joining->tree : NULL);
        TRY(user_leave(&options.user));
    }
    TRY(joining ? joining_start(joining, recorder, &probes)
                : recorder_add_probes(recorder, &probes, &everything));
    TRY(output_place(&recorder->output));
    /* Root may need its rights to read the trace, and to leave the processes. */
    if (names_user && !is_read_next && !joining_has_agents(&tree))
        TRY(user_become(&options.user));
    if (start_pipe < 0)
        say_what_is_recorded(joining, duration);
    else
        TRY(file_write_all(start_pipe, "the starting command", bytes_of("", 1)));
    interrupts_init(&recorder->pool);
    pk_error *error = attached_record(recorder, joining, duration);
    interrupts_deinit();
    error = error_first(error, stop_condition_finish(&stop));
    *result = conclude(recorder, is_read_next);
    return error;
}

pk_error *recording_run(const struct arguments *arguments, const char *path, int start_pipe,
                        struct recording_result *result)
{
    return arguments->program ? record(arguments, path, false, result)
                              : record_running(arguments, path, false, start_pipe, result);
}

pk_error *recording_run_to_read(const struct arguments *arguments, const char *path)
{
    struct recording_result result;
    if (!arguments->program) {
        pk_error *error = record_running(arguments, path, true, -1, &result);
        interrupts_restore();
        return error;
    }
    TRY(record(arguments, path, true, &result));
    if (!result.has_started)
        return error_new("%s did not start", arguments->program[0]);
    if (result.status && !result.was_signalled)
        console_note("%s ended with status %d", arguments->program[0], result.status);
    return NULL;
}
