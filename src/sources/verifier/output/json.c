/* Findings and queries as JSON. The keys of an object are the fields of the event behind it. */
#include "sources/verifier/output/verifier.h"

void verifier_put_fields(struct json *out, enum pk_verifier_event id, const void *fields)
{
    /* The first is the process's number, which means nothing to a user. */
    for (const struct verifier_field *field = verifier_layout(id)->fields + 1; field->name;
         field++) {
        const void *member = (const char *)fields + field->offset;
        if (field->type == VERIFIER_STRING)
            put_text(out, field->name, *(const char *const *)member);
        else if (field->type == VERIFIER_HEX)
            put_address(out, field->name, load_u64(member));
        else if (field->type == VERIFIER_SIGNED)
            put_integer(out, field->name, (int64_t)load_u64(member));
        else
            put_unsigned(out, field->name, load_u64(member));
    }
}

static void open_item(struct json *out, enum pk_verifier_event id, const void *fields)
{
    out->needs_line = true;
    put_object(out, NULL);
    verifier_put_fields(out, id, fields);
}

void verifier_put_related(struct json *out, const struct verified_finding *finding,
                          const char *const *left_out)
{
    put_array(out, "related");
    for (size_t i = 0; i < PK_VERIFIER_RELATED; i++) {
        const char *role = finding->related[i].role;
        for (const char *const *other = left_out; role && other && *other; other++)
            role = strcmp(role, *other) == 0 ? NULL : role;
        if (!role)
            continue;
        put_object(out, NULL);
        put_text(out, "role", role);
        put_stack(out, "stack", finding->related[i].stack);
        end_object(out);
    }
    end_array(out);
}

static void put_finding(struct json *out, const struct verified_finding *finding)
{
    static const char *const roles[] = {PK_ROLE_ALLOCATED, PK_ROLE_FREED, PK_ROLE_FAILED, NULL};
    open_item(out, PK_VERIFIER_FINDING, &finding->fields);
    put_text(out, "process", finding->process->name);
    put_unsigned(out, "pid", finding->process->pid);
    put_timestamp(out, "time", finding->event.time);
    put_unsigned(out, "tid", finding->event.tid);
    put_text(out, "reproduce", finding->process->summary.reproduce);
    put_stack(out, "stack", finding->stack);
    for (const char *const *role = roles; *role; role++)
        put_stack(out, *role, finding_related(finding, *role));
    verifier_put_related(out, finding, roles);
    end_object(out);
}

static void put_blocks(struct json *out, const struct verified_process *process, uint64_t module)
{
    put_array(out, "blocks");
    for (size_t i = 0; i < process->blocks.count; i++) {
        const struct verified_block *block = &process->blocks.items[i];
        if (block->fields.module != module)
            continue;
        open_item(out, PK_VERIFIER_BLOCK, &block->fields);
        put_stack(out, "stack", block->stack);
        end_object(out);
    }
    end_array(out);
}

static void put_modules(struct json *out, const struct verified_process *process,
                        const struct verifier_query *query)
{
    put_array(out, "modules");
    for (size_t i = 0; i < process->modules.count; i++) {
        const struct pk_module_event *module = &process->modules.items[i];
        if (!query_wants_module(query, module))
            continue;
        open_item(out, PK_VERIFIER_MODULE, module);
        if (query->sections & SECTION_BLOCKS)
            put_blocks(out, process, module->module);
        end_object(out);
    }
    end_array(out);
}

static void put_log(struct json *out, const struct verified_process *process, enum pk_log log,
                    const struct verifier_query *query)
{
    static const char *const keys[PK_LOGS] = {"fault_log",   "irql_log", "hang_log",
                                              "pending_log", "pool_log", "request_log"};
    put_array(out, keys[log]);
    struct log_cursor cursor = {0};
    for (const struct verified_entry *entry;
         (entry = query_next_entry(query, process, log, &cursor));) {
        open_item(out, PK_VERIFIER_FAULT + log, &entry->fields);
        put_timestamp(out, "time", entry->time);
        put_unsigned(out, "tid", entry->tid);
        if (log != PK_LOG_POOL)
            put_unsigned(out, "cpu", entry->cpu);
        put_stack(out, "stack", entry->stack);
        end_object(out);
    }
    end_array(out);
}

void verifier_append_json(struct buffer *buffer, const struct verifier_run *run,
                          const struct verifier_query *query, const struct failure_totals *totals)
{
    struct json *out = &(struct json){.buffer = buffer};
    put_object(out, NULL);
    put_array(out, "findings");
    for (size_t i = 0; i < run->findings.count; i++)
        put_finding(out, run->findings.items[i]);
    end_array(out);
    put_unsigned(out, "suppressed", run->suppressed);
    if (totals) {
        put_object(out, "each_failure");
        put_unsigned(out, "sites", totals->sites);
        put_unsigned(out, "runs", totals->runs);
        put_unsigned(out, "passed", totals->passed);
        end_object(out);
    }
    put_array(out, "processes");
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct verified_process *process = run->processes.items[i];
        open_item(out, PK_VERIFIER_SUMMARY, &process->summary);
        put_text(out, "process", process->name);
        put_unsigned(out, "pid", process->pid);
        if (query->sections & SECTION_MODULES)
            put_modules(out, process, query);
        for (enum pk_log log = 0; log < PK_LOGS; log++) {
            if (query->sections & section_of_log(log))
                put_log(out, process, log, query);
        }
        end_object(out);
    }
    end_array(out);
    end_document(out);
}
