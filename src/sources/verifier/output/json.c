/* Findings and queries as JSON. The keys of an object are the fields of the event behind it. */
#include "sources/verifier/output/verifier.h"

#include "base/errno_name.h"
#include "base/text.h"
#include "query/own_frames.h"

static void put_fields(struct json *out, enum pk_verifier_event id, const void *fields)
{
    FOR_EACH_VERIFIER_FIELD(field, id) {
        uint64_t member = load_u64((const char *)fields + field.offset);
        /* The first is the process's number, which means nothing to a user. */
        if (!field.offset)
            continue;
        if (field.type == IN_STRING)
            put_text(out, field.name, (const char *)member);
        else if (field.type == IN_HEX64)
            put_address(out, field.name, member);
        else if (field.type == IN_INT64)
            put_integer(out, field.name, (int64_t)member);
        else
            put_unsigned(out, field.name, member);
    }
}

/* For the page, the fields are an object of their own, and the process is always named. */
static void open_row(const struct defect_list *list, const struct verified_process *process,
                     enum pk_verifier_event id, const void *fields)
{
    struct json *out = list->out;
    out->needs_line = true;
    put_object(out, NULL);
    if (list->is_for_page)
        put_object(out, "fields");
    put_fields(out, id, fields);
    if (list->is_for_page)
        end_object(out);
    if (list->is_for_page || id == PK_VERIFIER_FINDING || id == PK_VERIFIER_SUMMARY) {
        put_text(out, "process", process->name);
        put_unsigned(out, "pid", process->pid);
    }
}

static void put_moment(const struct defect_list *list, int64_t time, uint32_t tid)
{
    if (list->is_for_page)
        put_integer(list->out, "time", (int64_t)((uint64_t)time - (uint64_t)list->origin));
    else
        put_timestamp(list->out, "time", time);
    put_unsigned(list->out, "tid", tid);
}

/* "site" is the index of the program's own frame. */
static void put_own_stack(const struct defect_list *list, const struct stack *stack)
{
    if (list->is_for_page)
        put_unsigned(list->out, "site", stack_index_of(stack, stack_culprit(stack)));
    put_stack(list->out, "stack", stack);
}

static void put_finding(const struct defect_list *list, const struct verified_finding *finding,
                        size_t row)
{
    /* In a report these have keys of their own, and are not among the related stacks. */
    static const char *const roles[] = {PK_ROLE_ALLOCATED, PK_ROLE_FREED, PK_ROLE_FAILED};
    size_t role_count = list->is_for_page ? 0 : COUNT_OF(roles);
    struct json *out = list->out;
    open_row(list, finding->process, PK_VERIFIER_FINDING, &finding->fields);
    put_moment(list, finding->event.time, finding->event.tid);
    put_text(out, "command", finding->command);
    put_text(out, "reproduce", finding->process->summary.reproduce);
    defect_put_state(list, row);
    put_own_stack(list, finding->stack);
    for (size_t i = 0; i < role_count; i++)
        put_stack(out, roles[i], finding_related(finding, roles[i]));
    put_array(out, "related");
    for (size_t i = 0; i < PK_VERIFIER_RELATED; i++) {
        const char *role = finding->related[i].role;
        for (size_t other = 0; role && other < role_count; other++)
            role = strcmp(role, roles[other]) == 0 ? NULL : role;
        if (!role)
            continue;
        put_object(out, NULL);
        put_text(out, "role", role);
        put_stack(out, "stack", finding->related[i].stack);
        end_object(out);
    }
    end_array(out);
    end_object(out);
}

/* On the page those that ended a process come first, so that a list that is cut short has them. */
static void put_findings(struct defect_list *list, const struct verifier_run *run,
                         const struct verifier_query *query, bool is_first_part)
{
    for (size_t i = 0; i < run->findings.count; i++) {
        const struct pk_finding_event *fields = &run->findings.items[i]->fields;
        if ((list->is_for_page && fields->fatal) == is_first_part &&
            (!query->has_address || query->address - fields->address < MAX(fields->size, 1)) &&
            listing_takes(&list->listing))
            put_finding(list, run->findings.items[i], i);
    }
}

/* Leaves its object open. */
static void open_item(const struct defect_list *list, const struct verified_process *process,
                      enum pk_verifier_event id, const struct verified_item *item)
{
    open_row(list, process, id, item);
    if (id >= PK_VERIFIER_FAULT)
        put_moment(list, item->time, item->tid);
    if (id >= PK_VERIFIER_FAULT && id != PK_VERIFIER_POOL)
        put_unsigned(list->out, "cpu", item->cpu);
    if (id != PK_VERIFIER_MODULE)
        put_own_stack(list, item->stack);
    if (list->is_for_page && id == PK_VERIFIER_FAULT)
        put_text(list->out, "error", errno_name((int)item->log.detail));
    if (!list->is_for_page || id != PK_VERIFIER_BLOCK)
        return;
    FOR_EACH_VERIFIED(owner, process, PK_VERIFIER_MODULE) {
        if (owner->module.module == item->block.module)
            put_text(list->out, "module", owner->module.name);
    }
}

static void put_blocks(const struct defect_list *list, const struct verified_process *process,
                       uint64_t module)
{
    put_array(list->out, "blocks");
    FOR_EACH_VERIFIED(item, process, PK_VERIFIER_BLOCK) {
        if (item->block.module != module)
            continue;
        open_item(list, process, PK_VERIFIER_BLOCK, item);
        end_object(list->out);
    }
    end_array(list->out);
}

static void put_items(struct defect_list *list, const struct verified_process *process,
                      enum pk_verifier_event id, const struct verifier_query *query)
{
    size_t shown = 0;
    FOR_EACH_VERIFIED(item, process, id) {
        if (!query_wants(query, id, item, shown))
            continue;
        shown++;
        if (!listing_takes(&list->listing))
            continue;
        open_item(list, process, id, item);
        if (id == PK_VERIFIER_MODULE && (query->sections & SECTION_BLOCKS))
            put_blocks(list, process, item->module.module);
        end_object(list->out);
    }
}

/* The logs are in the order of their ids. */
const char *const verifier_lists[] = {"findings", "processes", "modules", "blocks",
                                      "faults",   "levels",    "hangs",   "pending",
                                      "pool",     "requests",  NULL};

pk_error *verifier_put_rows(struct defect_list *list, const void *state)
{
    const struct verifier_run *run = state;
    struct verifier_query query = {
        .count = UINT64_MAX, .has_count = true, .has_address = list->search};
    if (list->search && !parse_hex(list->search, &query.address))
        return error_usage("an address is hexadecimal, such as 0x7f3a10, not \"%s\"", list->search);
    if (!list->index) {
        put_findings(list, run, &query, true);
        put_findings(list, run, &query, false);
        return NULL;
    }
    /* The two ids of findings lie between those of blocks and of the logs. */
    size_t id = list->index + (list->index > PK_VERIFIER_BLOCK ? 2 : 0);
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct verified_process *process = run->processes.items[i];
        put_items(list, process, id, &query);
        if (id == PK_VERIFIER_SUMMARY && !list->search && listing_takes(&list->listing)) {
            open_row(list, process, id, &process->summary);
            end_object(list->out);
        }
    }
    return NULL;
}

static void put_process(struct defect_list list, const struct verified_process *process,
                        const struct verifier_query *query)
{
    static const char *const keys[PK_VERIFIER_EVENTS] = {
        [PK_VERIFIER_MODULE] = "modules",      [PK_VERIFIER_FAULT] = "fault_log",
        [PK_VERIFIER_LEVEL] = "irql_log",      [PK_VERIFIER_HANG] = "hang_log",
        [PK_VERIFIER_PENDING] = "pending_log", [PK_VERIFIER_POOL] = "pool_log",
        [PK_VERIFIER_REQUEST] = "request_log"};
    open_row(&list, process, PK_VERIFIER_SUMMARY, &process->summary);
    for (size_t id = 0; id < PK_VERIFIER_EVENTS; id++) {
        if (!keys[id] || !(query->sections & (section_of(id) ?: SECTION_MODULES)))
            continue;
        put_array(list.out, keys[id]);
        put_items(&list, process, id, query);
        end_array(list.out);
    }
    end_object(list.out);
}

void verifier_put_totals(const struct defect_list *list, const void *state)
{
    const struct verifier_run *run = state;
    struct json *out = list->out;
    put_unsigned(out, "suppressed", run->suppressed);
    if (list->is_for_page) {
        uint64_t unlisted = 0;
        for (size_t i = 0; i < run->processes.count; i++)
            unlisted += run->processes.items[i]->summary.unlisted_findings;
        put_unsigned(out, "unlisted", unlisted);
        put_unsigned(out, "processes", run->processes.count);
        return;
    }
    if (run->has_failures) {
        put_object(out, "each_failure");
        put_unsigned(out, "sites", run->failures.sites);
        put_unsigned(out, "runs", run->failures.runs);
        put_unsigned(out, "passed", run->failures.passed);
        end_object(out);
    }
    put_array(out, "processes");
    for (size_t i = 0; i < run->processes.count; i++)
        put_process(*list, run->processes.items[i], &run->query);
    end_array(out);
}
