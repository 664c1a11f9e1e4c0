/* The verifier's check: its findings, less those that are suppressed, and what it did not cover. */
#include "query/verdict/verdict.h"
#include "sources/verifier/tables/run.h"

#include <inttypes.h>

static void deinit(void *state)
{
    verifier_run_deinit(state);
}

static pk_error *begin(void *state, const struct reader *reader, struct check_scope scope)
{
    (void)reader;
    struct verifier_run *run = state;
    run->scope = scope;
    run->keeps_blocks |= scope.keeps_details;
    run->kept_logs |= scope.keeps_details ? BIT(PK_LOGS) - 1 : 0;
    return NULL;
}

static pk_error *add(void *state, const struct event *event, bool is_wanted)
{
    struct verifier_run *run = state;
    return is_wanted && (!run->scope.pid || event->pid == run->scope.pid)
               ? verifier_run_add(run, event)
               : NULL;
}

/* "leak:" covers the verifier's own kinds of leak too. */
static bool is_suppressed(const struct suppressions *list, const struct verified_finding *finding)
{
    const char *kind = finding->fields.kind;
    bool is_leak = strncmp(kind, "leak-", strlen("leak-")) == 0;
    for (size_t i = 0; i <= PK_VERIFIER_RELATED; i++) {
        const struct stack *stack = i ? finding->related[i - 1].stack : finding->stack;
        if (suppressions_match(list, kind, stack) ||
            (is_leak && suppressions_match(list, "leak", stack)))
            return true;
    }
    return false;
}

static pk_error *finish(struct check_run *check, bool was_interrupted)
{
    (void)was_interrupted;
    struct verifier_run *run = check->state;
    TRY(verifier_run_finish(run));
    size_t kept = 0;
    for (size_t i = 0; i < run->findings.count; i++) {
        if (!is_suppressed(run->scope.suppressions, run->findings.items[i]))
            run->findings.items[kept++] = run->findings.items[i];
    }
    run->suppressed = run->findings.count - kept;
    check->defects = run->findings.count = kept;
    check->has_seen_any = run->processes.count;
    return NULL;
}

/* A process lists each pattern of --module that it has no match for as its module number 0. */
static bool was_loaded(const struct verifier_run *run, const char *pattern)
{
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct verified_process *process = run->processes.items[i];
        for (size_t m = 0; m < process->modules.count; m++) {
            const struct pk_module_event *module = &process->modules.items[m];
            if (module->module && pk_module_matches(pattern, module->path))
                return true;
        }
    }
    return false;
}

static pk_error *add_unobserved(const struct check_run *check, struct verdict *verdict)
{
    const struct verifier_run *run = check->state;
    /* From format 1.2 on, the recorder says that it was on, and notes this itself. */
    for (size_t i = 0; i < run->processes.count && !check->is_on; i++) {
        const struct verified_process *process = run->processes.items[i];
        uint64_t unlisted = process->summary.statistics.unlisted_findings;
        if (unlisted)
            TRY(verdict_add_unobserved(
                verdict, process->pid, process->name,
                "its list of findings was full, and %" PRIu64 " more are left out", unlisted));
    }
    /* A pattern that no process matched is among those that the first did not match. */
    const struct verified_process *first = run->processes.count ? run->processes.items[0] : NULL;
    for (size_t m = 0; first && m < first->modules.count; m++) {
        const struct pk_module_event *module = &first->modules.items[m];
        if (!module->module && !was_loaded(run, module->path))
            TRY(verdict_add_unobserved(
                verdict, 0, module->path,
                "this --module matched nothing that was loaded and can be verified"));
    }
    return NULL;
}

static const char *suppression_kind(size_t index)
{
    return index < PK_FINDING_KINDS ? pk_finding_name((enum pk_finding_kind)index).word : NULL;
}

const struct check verifier_check = {
    .provider = PK_VERIFIER_PROVIDER,
    .if_none_seen = "no process was verified",
    .suppression_kind = suppression_kind,
    .state_size = sizeof(struct verifier_run),
    .deinit = deinit,
    .begin = begin,
    .add = add,
    .finish = finish,
    .add_unobserved = add_unobserved,
};
