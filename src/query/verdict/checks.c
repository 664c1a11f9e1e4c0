/* What counts as a defect, and as unchecked, for the leak checker, the verifier and refs. */
#include "query/verdict/checks.h"

#include "sources/verifier/tables/suppress.h"

#include <inttypes.h>

static pk_error *add_heap(struct verdict *verdict, const struct event *event, bool is_wanted)
{
    return survivors_add(&verdict->heap.survivors, event, is_wanted);
}

static bool is_among(const struct trace_note *notes, size_t count, const char *program,
                     const char *reason)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(notes[i].program, program) == 0 && strcmp(notes[i].reason, reason) == 0)
            return true;
    }
    return false;
}

/* The recorder notes a scan that it could not make, but not one that is missing from the trace. */
static pk_error *add_unsorted(struct verdict *verdict)
{
    const struct survivors *survivors = &verdict->heap.survivors;
    size_t noted = verdict->unobserved.notes.count;
    for (size_t i = 0; i < survivors->processes.count; i++) {
        const struct surveyed_process *process = &survivors->processes.items[i];
        const char *reason = process->unsorted_because ?: "it was not scanned";
        if (process->totals[PK_UNSORTED].blocks &&
            !is_among(verdict->unobserved.notes.items, noted, process->name, reason))
            TRY(verdict_add_unobserved(verdict, process->pid, process->name, "%s", reason));
    }
    return NULL;
}

static pk_error *finish_heap(struct verdict *verdict, uint64_t *defects)
{
    struct survivors *survivors = &verdict->heap.survivors;
    struct leak_report *report = &verdict->heap.report;
    TRY(survivors_finish(survivors, verdict->heap.if_unscanned));
    TRY(leak_report_build(report));
    /* Traces before format 1.2 have these as events, with the program's name in the message. */
    for (size_t i = 0; i < survivors->unobserved.count; i++)
        TRY(verdict_add_unobserved(verdict, 0, "", "%s", survivors->unobserved.items[i]));
    if (report->is_growth)
        return NULL;
    *defects = (uint64_t)(report->totals[PK_DEFINITE].blocks + report->totals[PK_INDIRECT].blocks);
    return add_unsorted(verdict);
}

static bool heap_has_seen_any(const struct verdict *verdict)
{
    return verdict->heap.survivors.processes.count;
}

static pk_error *add_verifier(struct verdict *verdict, const struct event *event, bool is_wanted)
{
    return is_wanted && (!verdict->pid || event->pid == verdict->pid)
               ? verifier_run_add(&verdict->verifier, event)
               : NULL;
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

/* A pattern that no process matched is among those that the first did not match. */
static pk_error *add_unmatched_modules(struct verdict *verdict)
{
    const struct verifier_run *run = &verdict->verifier;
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

static pk_error *finish_verifier(struct verdict *verdict, uint64_t *defects)
{
    struct verifier_run *run = &verdict->verifier;
    TRY(verifier_run_finish(run));
    verifier_run_suppress(run, &verdict->suppressions);
    *defects = run->findings.count;
    /* From format 1.2 on, the recorder says that it was on, and notes this itself. */
    for (size_t i = 0; i < run->processes.count && !(verdict->on & BIT(CHECK_VERIFIER)); i++) {
        const struct verified_process *process = run->processes.items[i];
        uint64_t unlisted = process->summary.statistics.unlisted_findings;
        if (unlisted)
            TRY(verdict_add_unobserved(
                verdict, process->pid, process->name,
                "its list of findings was full, and %" PRIu64 " more are left out", unlisted));
    }
    return add_unmatched_modules(verdict);
}

static bool verifier_has_seen_any(const struct verdict *verdict)
{
    return verdict->verifier.processes.count;
}

static pk_error *add_refs(struct verdict *verdict, const struct event *event, bool is_wanted)
{
    struct ref_record record;
    struct ref_object *object;
    return is_wanted && ref_event_read(&verdict->refs.reader, event, &record)
               ? ref_ledger_add(&verdict->refs.ledger, &record, &object)
               : NULL;
}

static pk_error *finish_refs(struct verdict *verdict, uint64_t *defects)
{
    struct refs_check *refs = &verdict->refs;
    struct function_list none = {0};
    TRY(ref_ledger_finish(&refs->ledger));
    pk_error *error =
        blame_init(&refs->blame, &refs->ledger, &(struct blame_options){.excluded = &none});
    function_list_deinit(&none);
    *defects = refs->blame.faults.count;
    return error;
}

static bool refs_has_seen_any(const struct verdict *verdict)
{
    return verdict->refs.ledger.record_count;
}

const struct check_rules check_rules[CHECKS] = {
    [CHECK_HEAP] = {.source = "heap",
                    .needs_every_event = true,
                    .add = add_heap,
                    .finish = finish_heap,
                    .has_seen_any = heap_has_seen_any,
                    .if_none_seen = "the allocations of no process were recorded"},
    [CHECK_VERIFIER] = {.source = "verifier",
                        .add = add_verifier,
                        .finish = finish_verifier,
                        .has_seen_any = verifier_has_seen_any,
                        .if_none_seen = "no process was verified"},
    [CHECK_REFS] = {.source = "refs",
                    .needs_every_event = true,
                    .add = add_refs,
                    .finish = finish_refs,
                    .has_seen_any = refs_has_seen_any,
                    .if_none_seen = "no reference counts were recorded"},
};
