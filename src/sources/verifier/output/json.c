/* Findings and queries as JSON. The keys of an object are the fields of the event behind it. */
#include "base/timestamp.h"
#include "output/dump/format.h"
#include "sources/verifier/output/verifier.h"

#include <inttypes.h>

static void append_key(struct buffer *out, const char *key)
{
    bool is_first = out->size && strchr("{[", out->data[out->size - 1]);
    buffer_printf(out, "%s\"%s\":", is_first ? "" : ",", key);
}

static void begin_item(struct buffer *out)
{
    buffer_append_string(out, out->size && out->data[out->size - 1] == '[' ? "\n{" : ",\n{");
}

static void append_stack(struct buffer *out, const char *key, const struct stack *stack)
{
    append_key(out, key);
    json_append_stack(out, &(struct event){.stack = stack});
}

static void append_fields(struct buffer *out, enum pk_verifier_event id, const void *fields)
{
    /* The first is the process, which the object is in or names otherwise. */
    for (const struct verifier_field *field = verifier_layout(id)->fields + 1; field->name;
         field++) {
        const void *member = (const char *)fields + field->offset;
        append_key(out, field->name);
        if (field->type == VERIFIER_STRING)
            escape_json_string(out, *(const char *const *)member);
        else if (field->type == VERIFIER_HEX)
            buffer_printf(out, "\"0x%" PRIx64 "\"", load_u64(member));
        else if (field->type == VERIFIER_SIGNED)
            append_signed(out, (int64_t)load_u64(member));
        else
            append_unsigned(out, load_u64(member));
    }
}

static void append_origin(struct buffer *out, int64_t time, uint32_t tid)
{
    buffer_printf(out, ",\"time\":\"%s\",\"tid\":%u",
                  timestamp_format(time, (char[TIMESTAMP_TEXT_SIZE]){0}), tid);
}

static void append_identity(struct buffer *out, const struct verified_process *process)
{
    append_key(out, "process");
    escape_json_string(out, process->name);
    buffer_printf(out, ",\"pid\":%u", process->pid);
}

static void append_finding(struct buffer *out, const struct verified_finding *finding)
{
    begin_item(out);
    append_fields(out, PK_VERIFIER_FINDING, &finding->fields);
    append_identity(out, finding->process);
    append_origin(out, finding->event.time, finding->event.tid);
    append_key(out, "reproduce");
    escape_json_string(out, finding->process->summary.reproduce);
    append_stack(out, "stack", finding->stack);
    static const char *const roles[] = {PK_ROLE_ALLOCATED, PK_ROLE_FREED, PK_ROLE_FAILED};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        append_stack(out, roles[i], finding_related(finding, roles[i]));
    buffer_append_string(out, ",\"related\":[");
    for (size_t i = 0; i < PK_VERIFIER_RELATED; i++) {
        bool is_other = finding->related[i].role;
        for (size_t r = 0; is_other && r < COUNT_OF(roles); r++)
            is_other = strcmp(finding->related[i].role, roles[r]) != 0;
        if (!is_other)
            continue;
        begin_item(out);
        append_key(out, "role");
        escape_json_string(out, finding->related[i].role);
        append_stack(out, "stack", finding->related[i].stack);
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "]}");
}

static void append_module(struct buffer *out, const struct verified_process *process,
                          const struct pk_module_event *module, bool with_blocks)
{
    begin_item(out);
    append_fields(out, PK_VERIFIER_MODULE, module);
    buffer_append_string(out, with_blocks ? ",\"blocks\":[" : "");
    for (size_t i = 0; with_blocks && i < process->blocks.count; i++) {
        const struct verified_block *block = &process->blocks.items[i];
        if (block->fields.module != module->module)
            continue;
        begin_item(out);
        append_fields(out, PK_VERIFIER_BLOCK, &block->fields);
        append_stack(out, "stack", block->stack);
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, with_blocks ? "]}" : "}");
}

static void append_log(struct buffer *out, const struct verified_process *process, enum pk_log log,
                       const struct verifier_query *query)
{
    static const char *const keys[PK_LOGS] = {"fault_log",   "irql_log", "hang_log",
                                              "pending_log", "pool_log", "request_log"};
    buffer_printf(out, ",\"%s\":[", keys[log]);
    struct log_cursor cursor = {0};
    for (const struct verified_entry *entry;
         (entry = query_next_entry(query, process, log, &cursor));) {
        begin_item(out);
        append_fields(out, PK_VERIFIER_FAULT + log, &entry->fields);
        append_origin(out, entry->time, entry->tid);
        if (log != PK_LOG_POOL)
            buffer_printf(out, ",\"cpu\":%u", entry->cpu);
        append_stack(out, "stack", entry->stack);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

static void append_process(struct buffer *out, const struct verified_process *process,
                           const struct verifier_query *query)
{
    begin_item(out);
    append_identity(out, process);
    append_fields(out, PK_VERIFIER_SUMMARY, &process->summary);
    if (query->sections & SECTION_MODULES) {
        buffer_append_string(out, ",\"modules\":[");
        for (size_t i = 0; i < process->modules.count; i++) {
            if (query_wants_module(query, &process->modules.items[i]))
                append_module(out, process, &process->modules.items[i],
                              query->sections & SECTION_BLOCKS);
        }
        buffer_append_byte(out, ']');
    }
    for (enum pk_log log = 0; log < PK_LOGS; log++) {
        if (query->sections & section_of_log(log))
            append_log(out, process, log, query);
    }
    buffer_append_byte(out, '}');
}

void verifier_append_json(struct buffer *out, const struct verifier_run *run,
                          const struct verifier_query *query, const struct failure_totals *totals)
{
    buffer_append_string(out, "{\"findings\":[");
    for (size_t i = 0; i < run->findings.count; i++)
        append_finding(out, run->findings.items[i]);
    buffer_printf(out, "],\n\"suppressed\":%zu,", run->suppressed);
    if (totals)
        buffer_printf(out, "\"each_failure\":{\"sites\":%zu,\"runs\":%zu,\"passed\":%zu},",
                      totals->sites, totals->runs, totals->passed);
    buffer_append_string(out, "\"processes\":[");
    for (size_t i = 0; i < run->processes.count; i++)
        append_process(out, run->processes.items[i], query);
    buffer_append_string(out, "]}\n");
}
