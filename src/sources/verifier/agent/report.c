/* Puts findings and log entries where the tool reads them. */
#include "sources/verifier/agent/report.h"

#include "runtime/side_call.h"
#include "wire/hash.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

struct pk_log_entry verifier_unread_entry;

static uint32_t number_of(pk_stack stack)
{
    return verifier_node_number(verifier_node(stack));
}

static uint64_t key_of(const struct finding *finding)
{
    uint64_t key =
        pk_hash_word(pk_hash_word(finding->kind, finding->key),
                     finding->site ? finding->site : verifier_node(finding->stack)->site);
    for (size_t i = 0; i < PK_VERIFIER_RELATED && finding->related[i].role; i++)
        key = pk_hash_word(key, verifier_node(finding->related[i].stack)->site);
    return key | 1;
}

static void relate(struct pk_verifier_finding *to, size_t index, struct related_stack related)
{
    to->related[index].stack = number_of(related.stack);
    strncpy(to->related[index].role, related.role, sizeof to->related[index].role - 1);
}

static void fill(struct pk_verifier_finding *to, const struct finding *finding)
{
    to->time = pk_clock_read(verifier.settings.clock);
    to->address = finding->address;
    to->size = finding->size;
    to->kind = finding->kind;
    to->stack = number_of(finding->stack);
    to->tid = verifier_thread.tid;
    to->cpu = (uint32_t)sched_getcpu();
    to->tag = finding->tag;
    to->module = finding->module ? finding->module : verifier_node(finding->stack)->owner;
    size_t count = 0;
    pk_stack failed = injection_last(&(const char *){NULL});
    for (; count < PK_VERIFIER_RELATED && finding->related[count].role; count++) {
        relate(to, count, finding->related[count]);
        failed = strcmp(finding->related[count].role, PK_ROLE_FAILED) == 0 ? 0 : failed;
    }
    /* Whatever follows a failure may follow from it. */
    if (failed && count < PK_VERIFIER_RELATED)
        relate(to, count, (struct related_stack){PK_ROLE_FAILED, failed});
}

/* When the table is full there is still room for what ends the process, or may yet. */
static uint32_t room_for(const struct finding *finding)
{
    const uint32_t reserve = PK_VERIFIER_MOST_FINDINGS - PK_VERIFIER_FINDINGS;
    if (verifier_thread.is_ending)
        return PK_VERIFIER_MOST_FINDINGS;
    return PK_VERIFIER_FINDINGS + (finding->kind == PK_FINDING_LOCK_ORDER ? reserve / 2 : 0);
}

static void raise_count(uint32_t least)
{
    uint32_t *count = &verifier.process->finding_count;
    for (uint32_t seen; (seen = LOAD(count)) < least && !SWAP_IF(count, seen, least);)
        continue;
}

struct report {
    const struct finding *finding;
    const char *format;
    va_list arguments;
};

static void add_finding(void *argument)
{
    struct report *report = argument;
    uint64_t key = key_of(report->finding);
    struct pk_verifier_finding *slot = NULL;
    for (uint32_t index = 0; index < room_for(report->finding); index++) {
        struct pk_verifier_finding *next = verifier_reach(PK_TABLE_FINDINGS, index);
        if (!next)
            break;
        slot = next;
        bool is_new = !LOAD(&slot->key) && SWAP_IF(&slot->key, 0, key);
        if (LOAD(&slot->key) != key)
            continue;
        if (is_new) {
            fill(slot, report->finding);
            /* NOLINTNEXTLINE(clang-diagnostic-format-nonliteral): verifier_report checks it */
            vsnprintf(slot->message, sizeof slot->message, report->format, report->arguments);
            raise_count(index + 1);
            /* Pairs with the tool's load. */
            STORE_RELEASE(&slot->is_ready, true);
        }
        slot->is_fatal |= verifier_thread.is_ending;
        ADD(&slot->count, 1);
        return;
    }
    VERIFIER_COUNT(unlisted_findings);
    /* The table could not grow, and the last finding makes way. */
    if (verifier_thread.is_ending && slot && !slot->is_fatal && SWAP_IF(&slot->is_ready, 1, 0)) {
        *slot = (struct pk_verifier_finding){0};
        add_finding(report);
    }
}

void verifier_report(const struct finding *finding, const char *format, ...)
{
    struct report report = {finding, format};
    va_start(report.arguments, format);
    pk_side_call(add_finding, &report);
    va_end(report.arguments);
}

/* The newest that is ready and of that kind, before the one at *index. */
static struct pk_verifier_finding *earlier_finding(enum pk_finding_kind kind, uint32_t *index)
{
    for (*index = MIN(*index, PK_VERIFIER_MOST_FINDINGS); *index;) {
        struct pk_verifier_finding *finding = verifier_find(PK_TABLE_FINDINGS, --*index);
        if (finding && LOAD(&finding->is_ready) && finding->kind == kind)
            return finding;
    }
    return NULL;
}

void verifier_mark_fatal(enum pk_finding_kind kind)
{
    uint32_t index = LOAD(&verifier.process->finding_count);
    struct pk_verifier_finding *finding = earlier_finding(kind, &index);
    if (finding)
        finding->is_fatal = true;
}

void verifier_withdraw(enum pk_finding_kind kind, pk_stack stack)
{
    uint32_t index = LOAD(&verifier.process->finding_count), node = number_of(stack);
    for (struct pk_verifier_finding *finding; (finding = earlier_finding(kind, &index));) {
        if (finding->stack == node)
            STORE(&finding->is_ready, false);
    }
}

void verifier_log(enum pk_log log, pk_stack stack, const char *name, struct pk_log_entry entry)
{
    if (name)
        memcpy(entry.name, name, strnlen(name, sizeof entry.name));
    entry.stack = number_of(stack);
    entry.cpu = (uint16_t)sched_getcpu();
    uint64_t position = __atomic_fetch_add(&verifier.process->logged[log], 1, __ATOMIC_RELAXED);
    struct pk_log_entry *to = log_begin(log, position);
    *to = entry;
    log_end(to, position);
}
