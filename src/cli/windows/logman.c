/* pikes logman: the Windows tool's verbs, over named sessions. */
#include "cli/windows/logman.h"

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define FLAG(name) (1u << LOGMAN_##name)
#define PROVIDER_FLAGS (FLAG(PROVIDER) | FLAG(PROVIDER_FILE))
#define SESSION_FLAGS (FLAG(FLAG_COUNT) - FLAG(PROVIDER))

struct call {
    ARRAY(struct given_flag) flags;
    ARRAY(const char *) operands;
    unsigned given; /* a bit for each flag */
    const char *name;
    uint64_t pid;
    struct logman_plan plan;
    struct control control;
};

static void call_deinit(struct call *call)
{
    ARRAY_DEINIT(&call->flags);
    ARRAY_DEINIT(&call->operands);
    logman_plan_deinit(&call->plan);
}

static pk_error *allow_only(const struct call *call, unsigned allowed, const char *where)
{
    unsigned others = call->given & ~(allowed | FLAG(NAME) | FLAG(ETS) | FLAG(YES));
    if (others)
        return error_usage("the flag -%s is not supported %s",
                           logman_flags[__builtin_ctz(others)].name, where);
    return NULL;
}

static pk_error *apply_flags(struct call *call)
{
    for (size_t i = 0; i < call->flags.count; i++)
        TRY(logman_plan_apply(&call->plan, &call->flags.items[i]));
    return NULL;
}

static void warn_of_late_process(const struct control *control)
{
    if (control->late_process)
        console_warning("process %d has not finished its enable callback", control->late_process);
}

static pk_error *start_plan(struct call *call)
{
    const struct control_start request = {call->plan.settings, call->plan.rules.items,
                                          call->plan.rules.count, NULL, "/proc/self/exe"};
    TRY(control_start(&request, &call->control));
    warn_of_late_process(&call->control);
    return NULL;
}

static pk_error *start(struct call *call)
{
    if (call->given & FLAG(ETS)) {
        TRY(allow_only(call, SESSION_FLAGS, "when starting"));
        TRY(apply_flags(call));
        TRY(logman_plan_finish(&call->plan, call->name));
        return start_plan(call);
    }
    TRY(allow_only(call, 0, "by \"start\" without -ets"));
    TRY(logman_collector_load(call->name, &call->plan));
    TRY(logman_plan_finish(&call->plan, call->name));
    /* Windows numbers a collector's files, so nobody expects a start to destroy the last one. */
    const char *path = call->plan.settings.path;
    if (!call->plan.overwrites && !(call->given & FLAG(YES)) && access(path, F_OK) == 0)
        return error_new("%s exists; -y writes over it", path);
    return start_plan(call);
}

static pk_error *save(struct call *call)
{
    TRY(allow_only(call, SESSION_FLAGS, "for a saved collector"));
    TRY(apply_flags(call));
    TRY(logman_plan_finish(&call->plan, call->name));
    return logman_collector_save(&call->plan);
}

static pk_error *create(struct call *call)
{
    if (call->given & FLAG(ETS))
        return start(call);
    CLEANUP(logman_plan_deinit) struct logman_plan old = {0};
    pk_error *error = logman_collector_load(call->name, &old);
    if (error && error->errnum != ENOENT)
        return error;
    if (!error && !(call->given & FLAG(YES)))
        return error_new("collector \"%s\" exists; -y replaces it", call->name);
    error_destroy(error);
    return save(call);
}

static pk_error *update(struct call *call)
{
    if (!(call->given & FLAG(ETS))) {
        TRY(logman_collector_load(call->name, &call->plan));
        return save(call);
    }
    TRY(allow_only(call, PROVIDER_FLAGS | FLAG(FLUSH), "for a running session"));
    TRY(apply_flags(call));
    TRY(control_open(call->name, &call->control));
    for (size_t i = 0; i < call->plan.rules.count; i++) {
        const struct pk_rule *rule = &call->plan.rules.items[i];
        TRY((rule->level ? control_enable : control_disable)(&call->control, rule));
        warn_of_late_process(&call->control);
    }
    return call->given & FLAG(FLUSH) ? control_flush(&call->control) : NULL;
}

static pk_error *stop(struct call *call)
{
    TRY(allow_only(call, 0, "when stopping"));
    TRY(control_open(call->name, &call->control));
    TRY(control_stop(&call->control));
    warn_of_late_process(&call->control);
    const struct session_status *status = &call->control.status;
    if (status->lost)
        console_warning("events were lost: %ju", (uintmax_t)status->lost);
    return *status->problem ? error_new("%s", status->problem) : NULL;
}

/* A session that is not running is no error here. */
static pk_error *find_running(struct call *call, bool *is_running)
{
    pk_error *error = control_open(call->name, &call->control);
    *is_running = !error;
    if (error && error->errnum != ENOENT)
        return error;
    error_destroy(error);
    return NULL;
}

static pk_error *remove_collector(struct call *call)
{
    if (call->given & FLAG(ETS))
        return stop(call);
    TRY(allow_only(call, 0, "when deleting"));
    bool is_running;
    TRY(find_running(call, &is_running));
    if (is_running)
        return error_new("session \"%s\" is running; stop it first", call->name);
    return logman_collector_delete(call->name);
}

static pk_error *query(struct call *call)
{
    TRY(allow_only(call, 0, "in this query"));
    if (!call->name)
        return logman_show_list(call->given & FLAG(ETS));
    bool is_running = true;
    TRY(call->given & FLAG(ETS) ? control_open(call->name, &call->control)
                                : find_running(call, &is_running));
    const struct session_status *status = &call->control.status;
    if (is_running)
        return logman_show_session(&status->settings, status->rules, status->rule_count, status);
    struct logman_plan *plan = &call->plan;
    TRY(logman_collector_load(call->name, plan));
    TRY(logman_plan_finish(plan, call->name));
    return logman_show_session(&plan->settings, plan->rules.items, plan->rules.count, NULL);
}

static pk_error *query_providers(struct call *call)
{
    TRY(allow_only(call, FLAG(PID), "in this query"));
    return logman_show_providers(&call->plan, call->name, (pid_t)call->pid);
}

/* The first is the default. A form with a noun comes after the one without. */
static const struct verb {
    const char *name;
    const char *noun; /* or NULL */
    bool needs_name;
    pk_error *(*run)(struct call *call);
} verbs[] = {
    {"query", NULL, false, query},     {"query", "providers", false, query_providers},
    {"start", NULL, true, start},      {"start", "trace", true, start},
    {"update", NULL, true, update},    {"update", "trace", true, update},
    {"stop", NULL, true, stop},        {"delete", NULL, true, remove_collector},
    {"create", "trace", true, create},
};

static pk_error *parse(const char *const *words, struct call *call)
{
    while (*words) {
        struct given_flag given;
        TRY(windows_flag_next(logman_flags, &words, &given));
        if (!given.flag) {
            TRY_ALLOC(ARRAY_PUSH(&call->operands, given.values[0]));
            continue;
        }
        int id = given.flag->id;
        call->given |= 1u << id;
        if (id == LOGMAN_NAME)
            call->name = given.values[0];
        if (id == LOGMAN_PID &&
            (!parse_unsigned(given.values[0], &call->pid) || call->pid - 1 >= INT32_MAX))
            return error_usage("-pid takes a process id, not \"%s\"", given.values[0]);
        if (id >= LOGMAN_PROVIDER)
            TRY_ALLOC(ARRAY_PUSH(&call->flags, given));
    }
    return NULL;
}

/* "start trace" is a session of that name, unless another name follows. */
static const struct verb *find_verb(const struct call *call)
{
    const char *const *words = call->operands.items;
    size_t count = call->operands.count;
    const struct verb *found = NULL;
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        bool has_noun = verb->noun && count > 1 && strcasecmp(words[1], verb->noun) == 0;
        bool lacks_name = verb->needs_name && count < 3 && !call->name;
        if (strcasecmp(words[0], verb->name) == 0 &&
            (!verb->noun || (has_noun && !(found && lacks_name))))
            found = verb;
    }
    return found;
}

static pk_error *run(char **words, int *status)
{
    (void)status;
    CLEANUP(call_deinit) struct call call = {0};
    TRY(parse((const char *const *)words, &call));
    const struct verb *verb = call.operands.count ? find_verb(&call) : &verbs[0];
    const char *const *operands = call.operands.items;
    if (!verb) {
        bool has_noun = call.operands.count > 1 && strcasecmp(operands[0], "create") == 0;
        return error_usage("\"%s%s%s\" is not supported; the verbs are start, stop, create trace, "
                           "update, query and delete",
                           operands[0], has_noun ? " " : "", has_noun ? operands[1] : "");
    }
    for (size_t i = verb->noun ? 2 : 1; i < call.operands.count; i++) {
        if (call.name)
            return error_usage("\"%s\" and \"%s\" cannot both be the name", call.name, operands[i]);
        call.name = operands[i];
    }
    if (verb->needs_name && !call.name)
        return error_usage("%s needs a session's name", verb->name);
    TRY(verb->run(&call));
    printf("%sThe command completed successfully.\n", verb->needs_name ? "" : "\n");
    return NULL;
}

const struct command command_logman = {
    .name = "logman",
    .summary = "Start, change and stop sessions, with the Windows tool's flags.",
    .operands = "start|stop|create trace|update|query|delete [-n] NAME [FLAGS]",
    .details =
        "  -ets                    act on the session now; without it, on a saved collector\n"
        "  -p PROVIDER [KEYWORDS [LEVEL]]  a name, a glob or a {GUID}; --p removes it\n"
        "  -pf FILE                providers, one to a line\n"
        "  -o FILE                 the trace; NAME.etl if not given\n"
        "  -rt                     real time\n"
        "  -max MB                 the file's size limit\n"
        "  -f bin|bincirc          bincirc drops the oldest events at -max\n"
        "  -cnf                    start a new file at -max\n"
        "  -mode MODE...           sequential, circular, newfile, realtime or buffering\n"
        "  -bs KB, -nb MIN MAX     the buffer is KB times MAX\n"
        "  -ft [[hh:]mm:]ss        the longest that events wait for the file\n"
        "  -fd                     with update: flush\n"
        "  -ow, -y                 let a saved collector write over its file\n\n"
        "Examples:\n"
        "  pikes logman start shop -p Acme-Shop -o shop.etl -ets\n"
        "  pikes logman stop shop -ets\n"
        "  pikes logman query providers [PROVIDER] [-pid PID]\n",
    .run_raw = run,
};
