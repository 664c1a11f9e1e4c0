/* Says how much was checked, so that a run with no findings cannot hide that little was. */
#include "sources/verifier/commands/verifier_outcome.h"

#include "base/text.h"
#include "cli/core/console.h"
#include "output/verdict.h"
#include "sources/verifier/tables/run.h"

#define COUNT(number) format_count(number, (char[QUANTITY_TEXT_SIZE]){0})

/* True if any process made its guard pages with mprotect. */
static bool add_up(const struct verifier_run *run, struct pk_verifier_statistics *all)
{
    bool has_mprotect = false;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct pk_summary_event *own = &run->processes.items[i]->summary;
        all->succeeded += own->succeeded;
        all->special += own->special;
        all->exact_start += own->exact_start;
        all->exact_end += own->exact_end;
        all->over_budget += own->over_budget;
        all->failed_deliberately += own->failed_deliberately + own->io_failed_deliberately;
        has_mprotect |= strcmp(own->guard_method, "mprotect") == 0;
    }
    return has_mprotect;
}

/* The fault that is the finding ends the traps too, which then have missed nothing. */
static bool was_ended_by_finding(const struct verifier_run *run,
                                 const struct verified_process *process)
{
    for (size_t i = 0; i < run->findings.count; i++) {
        if (run->findings.items[i]->process == process && run->findings.items[i]->fields.fatal)
            return true;
    }
    return false;
}

static void tell_trap_limits(const struct verifier_run *run)
{
    static const char *const reasons[PK_TRAP_LIMITS] = {
        [PK_TRAPS_BUDGET] = "reached the budget, which --trap-budget raises",
        [PK_TRAPS_THREAD] = "started a thread",
        [PK_TRAPS_PROGRAM] = "started a program",
        [PK_TRAPS_SIGNAL] = "had a fault, or a use for the signals of the traps",
        [PK_TRAPS_SYSTEM_CALL] = "made a system call that the traps cannot follow",
        [PK_TRAPS_DEBUGGER] = "had a debugger",
        [PK_TRAPS_SYSTEM] = "could not have them from the system",
    };
    AUTO_BUFFER struct buffer line = {0};
    for (unsigned limit = PK_TRAPS_BUDGET; limit < PK_TRAP_LIMITS; limit++) {
        size_t count = 0;
        for (size_t i = 0; i < run->processes.count; i++) {
            const struct verified_process *process = run->processes.items[i];
            count += !strcmp(process->summary.trap_limit, pk_trap_limit_name(limit)) &&
                     !(limit == PK_TRAPS_SIGNAL && was_ended_by_finding(run, process));
        }
        if (count)
            buffer_printf(&line, "%s%s process%s %s", line.size ? "; " : "", COUNT(count),
                          count == 1 ? "" : "es", reasons[limit]);
    }
    if (line.size)
        console_note("traps for direct reads did not cover every guarded block: %s",
                     buffer_string(&line));
}

void verifier_tell_outcome(const struct verdict *verdict)
{
    const struct verifier_run *run = verdict->subject->state;
    const struct failure_totals *totals = run->has_failures ? &run->failures : NULL;
    size_t count = run->findings.count;
    struct pk_verifier_statistics all = {0};
    bool has_mprotect = add_up(run, &all);
    if (all.over_budget)
        console_note("at the budget for guard pages, %s blocks got only patterns; %s raises it",
                     COUNT(all.over_budget),
                     has_mprotect ? "Linux 6.13, or vm.max_map_count with --guard-budget,"
                                  : "--guard-budget");
    if (!totals)
        tell_trap_limits(run);
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%s finding%s", count ? COUNT(count) : "no", count == 1 ? "" : "s");
    if (!count && verdict_has_defects(verdict))
        buffer_append_string(&line, " from the verifier");
    if (verdict->unobserved.notes.count)
        buffer_append_string(&line, " in the part that was checked");
    size_t known = check_count_entries(verdict->subject).known;
    if (known)
        buffer_printf(&line, " (%zu in the baseline)", known);
    if (run->suppressed)
        buffer_printf(&line, " (%zu suppressed)", run->suppressed);
    if (totals)
        buffer_printf(&line, "; %s of %s stacks were made to fail, and %s of those runs passed",
                      COUNT(totals->runs), COUNT(totals->sites), COUNT(totals->passed));
    else
        buffer_printf(
            &line,
            "; of %s blocks, direct reads were checked exactly at the end of %s and at the "
            "start of %s, and %s had a guard page%s",
            COUNT(all.succeeded), COUNT(all.exact_end), COUNT(all.exact_start), COUNT(all.special),
            has_mprotect ? ", by mprotect" : "");
    if (!totals && all.failed_deliberately)
        buffer_printf(&line, "; calls made to fail: %s", COUNT(all.failed_deliberately));
    console_note("%s", buffer_string(&line));
}
