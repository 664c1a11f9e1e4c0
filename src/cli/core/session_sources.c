/* The recorder reads the words as `pikes record` would. */
#include "cli/core/session_sources.h"

#include "cli/core/console.h"
#include "cli/core/recording.h"
#include "cli/core/stop_condition.h"
#include "cli/core/symbols.h"
#include "record/attached.h"
#include "record/host.h"
#include "sources/source.h"

static const struct option_spec own_options[] = {{"all", 0, NULL, ""}, NO_CHILDREN_OPTION, {NULL}};

static const struct command recorder_command = {.name = "session start",
                                                .options = {own_options, recording_options}};

static bool is_in(const struct option_spec *spec, const struct option_spec *list)
{
    while (list && list->name && list != spec)
        list++;
    return list == spec;
}

static bool is_of_source(const struct option_spec *spec)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        if (is_in(spec, (*source)->options) || is_in(spec, (*source)->detailed_options))
            return true;
    }
    return false;
}

pk_error *session_source_words(const struct arguments *arguments, struct arena *arena,
                               char *const **out)
{
    char **words =
        ARENA_NEW(arena, char *, arguments->options.count + arguments->operands.count + 2);
    TRY_ALLOC(words);
    size_t count = 0;
    bool is_needed = false;
    for (size_t i = 0; i < arguments->options.count; i++) {
        const struct given_option *given = &arguments->options.items[i];
        const char *name = given->spec->name;
        /* A session's own --memory is older than the source of that name. */
        bool is_resident = strcmp(name, "resident") == 0;
        bool asks = is_resident || is_of_source(given->spec) || strcmp(name, "stop-when") == 0;
        is_needed |= asks;
        if (asks || is_in(given->spec, symbol_options) || strcmp(name, "no-children") == 0)
            TRY_ALLOC(words[count++] = arena_printf(
                          arena, "--%s%s%s", is_resident ? "memory" : name,
                          given->value && *given->value ? "=" : "", given->value ?: ""));
    }
    struct rule_set set;
    TRY(read_providers(arguments, 1, false, &set));
    for (size_t i = 0; i < set.count; i++) {
        /* Such a provider exists only once a source has put it in the program. */
        if (!strchr(set.rules[i].pattern, ':'))
            continue;
        TRY_ALLOC(words[count++] = arena_printf(arena, "--provider=%s", set.rules[i].pattern));
        is_needed = true;
    }
    if (!arguments_has(arguments, "pid"))
        words[count++] = (char *)"--all";
    words[count] = NULL;
    *out = is_needed ? words : NULL;
    return NULL;
}

struct session_sources {
    struct host_sources base;
    char **words;
    struct arguments arguments;
    struct rule_set set;
    probe_list probes;
    struct joining joining;
    struct probe_target everything;
    struct stop_condition stop;
    struct arena arena;
};

static pk_error *prepare(struct host_sources *base, struct recorder_options *options)
{
    struct session_sources *sources = CONTAINER_OF(base, struct session_sources, base);
    const struct arguments *arguments = &sources->arguments;
    struct rule_set *set = &sources->set;
    TRY(arguments_parse(&recorder_command, sources->words, &sources->arguments, &(bool){0}));
    memcpy(set->rules, options->rules, options->rule_count * sizeof *set->rules);
    set->count = options->rule_count;
    TRY(recording_create_probes(arguments, set, &sources->probes));
    options->rules = set->rules;
    options->rule_count = set->count;
    options->has_probes = sources->probes.count;
    const struct pk_rule *rule = &set->rules[0];
    for (size_t i = 0; i < rule->pid_count && options->has_probes; i++)
        TRY(attached_check((pid_t)rule->pids[i]));
    if (rule->pid_count && options->has_probes) {
        base->joining = &sources->joining;
        TRY(joining_init(&sources->joining, rule->pids, rule->pid_count,
                         !arguments_has(arguments, "no-children"), console_note_sink));
    }
    TRY(symbol_options_read(arguments, &sources->arena, &options->symbols));
    return stop_condition_init(&sources->stop, arguments, options);
}

static pk_error *start(struct host_sources *base, struct recorder *recorder)
{
    struct session_sources *sources = CONTAINER_OF(base, struct session_sources, base);
    TRY(recording_note_sources(&sources->arguments, recorder));
    sources->everything.notes = console_note_sink;
    return base->joining ? joining_start(&sources->joining, recorder, &sources->probes)
                         : recorder_add_probes(recorder, &sources->probes, &sources->everything);
}

int session_recorder_main(char **words)
{
    struct session_sources sources = {.base = {.prepare = prepare, .start = start}, .words = words};
    int status = host_main(*words ? &sources.base : NULL);
    stop_condition_deinit(&sources.stop);
    probes_deinit(&sources.probes);
    joining_deinit(&sources.joining);
    arguments_deinit(&sources.arguments);
    arena_deinit(&sources.arena);
    return status;
}
