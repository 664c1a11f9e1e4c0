/* The files and their patterns are those of the leak checker, with more kinds. */
#include "sources/verifier/tables/suppress.h"

static const char *kind_at(size_t index)
{
    if (index < PK_FINDING_KINDS)
        return pk_finding_name((enum pk_finding_kind)index).word;
    return index == PK_FINDING_KINDS ? "*" : NULL;
}

void verifier_suppressions_init(struct leak_suppressions *suppressions)
{
    suppressions->other_kind = kind_at;
}

static bool is_suppressed(const struct verified_finding *finding, const struct leak_suppression *rule)
{
    const char *kind = finding->fields.kind;
    if (rule->kind ? strcmp(rule->kind, "*") != 0 && strcmp(rule->kind, kind) != 0
                   : strncmp(kind, "leak-", strlen("leak-")) != 0)
        return false;
    const struct leak_suppressions alone = {.list = {&(struct leak_suppression){rule->pattern}, 1}};
    bool matches = leak_suppressions_match(&alone, finding->stack);
    for (size_t i = 0; i < PK_VERIFIER_RELATED && !matches; i++)
        matches = leak_suppressions_match(&alone, finding->related[i].stack);
    return matches;
}

void verifier_run_suppress(struct verifier_run *run, const struct leak_suppressions *suppressions)
{
    size_t kept = 0;
    for (size_t i = 0; i < run->findings.count; i++) {
        bool is_kept = true;
        for (size_t s = 0; is_kept && s < suppressions->list.count; s++)
            is_kept = !is_suppressed(run->findings.items[i], &suppressions->list.items[s]);
        if (is_kept)
            run->findings.items[kept++] = run->findings.items[i];
    }
    run->suppressed += run->findings.count - kept;
    run->findings.count = kept;
}
