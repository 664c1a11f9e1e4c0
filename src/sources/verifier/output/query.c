/* The sections of `pikes verifier FLAGS`, laid out as the Windows debugger's !verifier does. */
#include "sources/verifier/output/verifier.h"

#include "base/columns.h"
#include "base/errno_name.h"
#include "base/timestamp.h"

#include <inttypes.h>

#define RULE "-----------------------------------------------\n"
#define ENTRY_RULE "=======================================\n"
#define COUNTER(label, member)                                  \
    {                                                           \
        label, offsetof(struct pk_summary_event, member), false \
    }

static const struct {
    const char *label; /* NULL for an empty line */
    size_t offset;
    bool is_left_out_at_zero;
} counters[] = {
    COUNTER("RaiseIrqls", raises),
    COUNTER("AcquireSpinLocks", spin_locks),
    COUNTER("Synch Executions", synchronized),
    COUNTER("Trims", trims),
    {NULL},
    COUNTER("Pool Allocations Attempted", attempted),
    COUNTER("Pool Allocations Succeeded", succeeded),
    COUNTER("Pool Allocations Succeeded SpecialPool", special),
    COUNTER("Pool Allocations With NO TAG", untagged),
    COUNTER("Pool Allocations Failed", failed),
    COUNTER("Pool Allocations Failed Deliberately", failed_deliberately),
    {"Pool Allocations Over The Guard Budget", offsetof(struct pk_summary_event, over_budget),
     true},
    {"Io Calls Failed Deliberately", offsetof(struct pk_summary_event, io_failed_deliberately),
     true},
    {NULL},
};

bool query_wants(const struct verifier_query *query, enum pk_verifier_event id,
                 const struct verified_item *item, size_t shown)
{
    enum {
        USUAL_RECORDS = 4 /* of faults and of level changes */
    };
    uint64_t address = query->address;
    if (id == PK_VERIFIER_MODULE)
        return (!query->image || pk_module_matches(query->image, item->module.path)) &&
               (!query->has_address || address == item->module.base);
    if (id == PK_VERIFIER_BLOCK)
        return !query->has_address || address - item->block.address < MAX(item->block.size, 1);
    bool is_brief = id == PK_VERIFIER_FAULT || id == PK_VERIFIER_LEVEL;
    if (shown >= (query->has_count ? query->count : is_brief ? USUAL_RECORDS : UINT64_MAX))
        return false;
    return !query->has_address || address == item->log.address ||
           (id == PK_VERIFIER_POOL && address - item->log.address < item->log.size);
}

static void append_use(struct buffer *out, const char *label, uint64_t blocks, uint64_t bytes)
{
    buffer_printf(out, "%-38s 0x%" PRIx64 " for %08" PRIX64 " bytes\n", label, blocks, bytes);
}

static void append_summary(struct buffer *out, const struct pk_summary_event *summary)
{
    buffer_printf(out, "Verify Level %" PRIx64 " ... enabled options are:\n", summary->checks);
    for (unsigned i = 0; i < PK_CHECK_COUNT; i++) {
        if (summary->checks & pk_check_name(i).bit)
            buffer_printf(out, "      %s\n", pk_check_name(i).description);
    }
    buffer_append_string(out, "\nSummary of All Verifier Statistics\n\n");
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        uint64_t value = load_u64((const char *)summary + counters[i].offset);
        if (!counters[i].label)
            buffer_append_byte(out, '\n');
        else if (value || !counters[i].is_left_out_at_zero)
            buffer_printf(out, "%-38s 0x%" PRIx64 "\n", counters[i].label, value);
    }
    append_use(out, "Current paged pool allocations", summary->paged.blocks, summary->paged.bytes);
    append_use(out, "Peak paged pool allocations", summary->paged.peak_blocks,
               summary->paged.peak_bytes);
    append_use(out, "Current nonpaged pool allocations", summary->nonpaged.blocks,
               summary->nonpaged.bytes);
    append_use(out, "Peak nonpaged pool allocations", summary->nonpaged.peak_blocks,
               summary->nonpaged.peak_bytes);
}

static void append_pair(struct buffer *out, const char *label, uint64_t paged, uint64_t nonpaged)
{
    buffer_printf(out, "%-25s %08" PRIx64 "    %08" PRIx64 "\n", label, paged, nonpaged);
}

static void append_block(struct buffer *out, const struct verified_item *item, const char *module)
{
    const struct stack_frame *caller = stack_frame_in(item->stack, module);
    buffer_printf(out, "%-12" PRIx64 " 0x%08" PRIx64 "     ", item->block.address,
                  item->block.size);
    append_left(out, *item->block.tag ? item->block.tag : "None", 9);
    buffer_printf(out, " %08" PRIx64 " ", caller ? caller->address : 0);
    if (caller)
        frame_append_text(out, caller, STYLE_OFFSET);
    buffer_append_byte(out, '\n');
}

static void append_blocks(struct buffer *out, const struct verified_process *process,
                          const struct pk_module_event *module)
{
    const struct pk_pool_use paged = module->paged, nonpaged = module->nonpaged;
    buffer_append_byte(out, '\n');
    append_pair(out, "Current Pool Allocations", paged.blocks, nonpaged.blocks);
    append_pair(out, "Current Pool Bytes", paged.bytes, nonpaged.bytes);
    append_pair(out, "Peak Pool Allocations", paged.peak_blocks, nonpaged.peak_blocks);
    append_pair(out, "Peak Pool Bytes", paged.peak_bytes, nonpaged.peak_bytes);
    uint64_t listed = 0, outstanding = paged.blocks + nonpaged.blocks;
    FOR_EACH_VERIFIED(item, process, PK_VERIFIER_BLOCK) {
        if (item->block.module != module->module)
            continue;
        if (!listed++)
            buffer_append_string(out, "\nPoolAddress  SizeInBytes    Tag       CallersAddress\n");
        append_block(out, item, module->name);
    }
    if (listed < outstanding && process->items[PK_VERIFIER_BLOCK].count >= PK_VERIFIER_BLOCKS / 2)
        buffer_printf(out, "... and %" PRIu64 " more that the list had no room for\n",
                      outstanding - listed);
    buffer_append_byte(out, '\n');
}

static void append_modules(struct buffer *out, const struct verified_process *process,
                           const struct verifier_query *query)
{
    buffer_append_string(out,
                         "\nDriver Verification List\n\n"
                         "Entry        State            NonPagedPool   PagedPool   Module\n\n");
    FOR_EACH_VERIFIED(item, process, PK_VERIFIER_MODULE) {
        const struct pk_module_event *module = &item->module;
        if (!query_wants(query, PK_VERIFIER_MODULE, item, 0))
            continue;
        const char *state = strcmp(module->state, "loaded") == 0     ? "Loaded"
                            : strcmp(module->state, "unloaded") == 0 ? "Unloaded"
                                                                     : "NeverLoaded";
        terminal_printf(out, "%012" PRIx64 " %-16s %08" PRIx64 "       %08" PRIx64 "    %s\n",
                        module->base, state, module->nonpaged.bytes, module->paged.bytes,
                        module->name);
        if (query->sections & SECTION_BLOCKS)
            append_blocks(out, process, module);
    }
}

static void append_time(struct buffer *out, const struct verified_item *entry)
{
    buffer_printf(out, "Time stamp:         %s\n",
                  timestamp_format(entry->time, (char[TIMESTAMP_TEXT_SIZE]){0}));
}

static void begin_record(struct buffer *out, const struct verified_item *entry)
{
    buffer_printf(out, "\nThread:             %x\n", entry->tid);
    terminal_printf(out, "Call:               %s\n", entry->log.name);
}

static void append_descriptor(struct buffer *out, int64_t descriptor)
{
    if (descriptor >= 0)
        buffer_printf(out, "Descriptor:         %" PRId64 "\n", descriptor);
}

static void append_fault(struct buffer *out, const struct verified_item *entry)
{
    const char *error = errno_name((int)entry->log.detail);
    begin_record(out, entry);
    append_descriptor(out, (int64_t)entry->log.address);
    buffer_printf(out, "Size:               0x%" PRIx64 "\nError:              %s\n",
                  entry->log.size, error ? error : "unknown");
    append_time(out, entry);
}

static void append_level(struct buffer *out, const struct verified_item *entry)
{
    buffer_printf(out,
                  "\nThread:             %x\nOld irql:           %" PRIu64
                  "\nNew irql:           %" PRId64 "\nProcessor:          %u\n",
                  entry->tid, entry->log.size, entry->log.detail, entry->cpu);
    append_time(out, entry);
}

static void append_hang(struct buffer *out, const struct verified_item *entry)
{
    begin_record(out, entry);
    append_descriptor(out, entry->log.detail);
    terminal_printf(out, "Event:              %s\n", entry->log.action);
    buffer_printf(out, "Request:            %08" PRIx64 "\nElapsed:            %" PRIu64 " ms\n",
                  entry->log.address, entry->log.size);
    append_time(out, entry);
}

static void append_pending(struct buffer *out, const struct verified_item *entry)
{
    begin_record(out, entry);
    append_descriptor(out, entry->log.detail);
    terminal_printf(out, "Result:             %s\n", entry->log.action);
    buffer_printf(out, "Bytes:              %" PRIu64 " of %" PRIu64 "\n", entry->log.address,
                  entry->log.size);
    append_time(out, entry);
}

static void append_pool(struct buffer *out, const struct verified_item *entry)
{
    bool is_free = strcmp(entry->log.action, pk_action_name(PK_ACTION_FREE)) == 0;
    buffer_printf(out, ENTRY_RULE "Pool block %08" PRIx64 ", Size %08" PRIx64 ", Thread %08x\n%s%s",
                  entry->log.address, entry->log.size, entry->tid, is_free ? "Freed" : "Allocated",
                  *entry->log.name ? ", tag " : "");
    terminal_printf(out, "%s\n", entry->log.name);
}

static void append_request(struct buffer *out, const struct verified_item *entry)
{
    bool is_new = strcmp(entry->log.action, pk_action_name(PK_ACTION_ALLOCATE)) == 0;
    buffer_printf(out, ENTRY_RULE "Request %08" PRIx64 ", Thread %08x\n", entry->log.address,
                  entry->tid);
    terminal_printf(out, "%s %s", entry->log.action, entry->log.name);
    if (entry->log.detail >= 0)
        buffer_printf(out, ", descriptor %" PRId64, entry->log.detail);
    if (is_new || strcmp(entry->log.action, pk_action_name(PK_ACTION_COMPLETE)) == 0)
        buffer_printf(out, ", %s %" PRId64, is_new ? "size" : "result", (int64_t)entry->log.size);
    buffer_append_byte(out, '\n');
}

static const struct {
    const char *title; /* NULL for a log that is searched by address */
    const char *when_empty;
    void (*append)(struct buffer *out, const struct verified_item *entry);
} logs[PK_LOGS] = {
    {"Fault injection trace log", "No fault injection traces found.", append_fault},
    {"Track irql trace log", "No irql changes found.", append_level},
    {"Driver Hang Verification log", "No hangs found.", append_hang},
    {"Force pending I/O requests log", "No forced pending requests found.", append_pending},
    {NULL, "No pool allocations or frees found.", append_pool},
    {NULL, "No requests found.", append_request},
};

static void append_log_heading(struct buffer *out, const struct pk_summary_event *summary,
                               enum pk_log log, const struct verifier_query *query)
{
    if (logs[log].title)
        buffer_printf(out, RULE "%s\n" RULE, logs[log].title);
    else
        buffer_printf(out, "Parsing %08" PRIx64 " array entries", summary->log_size);
    if (!logs[log].title && query->has_address)
        buffer_printf(out, ", searching for address %08" PRIx64, query->address);
    buffer_append_string(out, logs[log].title ? "" : ".\n");
    if (log == PK_LOG_LEVELS)
        buffer_printf(out, "\nSize of track irql queue is 0x%" PRIx64 "\n", summary->log_size);
    if (log == PK_LOG_HANGS)
        buffer_printf(out,
                      "CompletionTime:     0x%" PRIx64 " (%" PRIu64 " ms)\n"
                      "CancelTime:         0x%" PRIx64 " (%" PRIu64 " ms)\n"
                      "ForceCancellation:  %" PRIu64 "\n",
                      summary->completion_ms, summary->completion_ms, summary->cancel_ms,
                      summary->cancel_ms, summary->force_cancellation);
}

static void append_log(struct buffer *out, const struct verified_process *process, enum pk_log log,
                       const struct verifier_query *query)
{
    append_log_heading(out, &process->summary, log, query);
    size_t shown = 0;
    FOR_EACH_VERIFIED(entry, process, PK_VERIFIER_FAULT + log) {
        if (!query_wants(query, PK_VERIFIER_FAULT + log, entry, shown))
            continue;
        shown++;
        logs[log].append(out, entry);
        buffer_append_string(out, logs[log].title ? "\n" : "");
        for (const struct stack *at = entry->stack; at; at = at->caller) {
            buffer_printf(out, logs[log].title ? "    %016" PRIX64 " " : "%08" PRIx64 " ",
                          at->frame->address);
            frame_append_text(out, at->frame, STYLE_OFFSET);
            buffer_append_byte(out, '\n');
        }
    }
    if (!shown)
        buffer_printf(out, "%s\n", logs[log].when_empty);
}

static void append_process(struct buffer *out, const struct verified_process *process,
                           const struct verifier_query *query)
{
    bool is_one_log = false;
    for (enum pk_log log = 0; log < PK_LOGS; log++)
        is_one_log |= query->sections == section_of(PK_VERIFIER_FAULT + log);
    if (!is_one_log)
        append_summary(out, &process->summary);
    if (query->sections & SECTION_MODULES)
        append_modules(out, process, query);
    for (enum pk_log log = 0; log < PK_LOGS; log++) {
        if (query->sections & section_of(PK_VERIFIER_FAULT + log))
            append_log(out, process, log, query);
    }
}

void verifier_append_query(struct buffer *out, const struct verifier_run *run)
{
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct verified_process *process = run->processes.items[i];
        if (run->processes.count > 1) {
            buffer_printf(out, "%sProcess %u, ", i ? "\n" : "", process->pid);
            terminal_printf(out, "%s\n\n", process->name);
        }
        append_process(out, process, &run->query);
    }
}
