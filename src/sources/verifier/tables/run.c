/* Gathers events by process, and merges the findings that processes share. */
#include "sources/verifier/tables/run.h"

#include "wire/hash.h"

#include <strings.h>

void verifier_run_deinit(struct verifier_run *run)
{
    for (size_t i = 0; i < run->processes.count; i++) {
        struct verified_process *process = run->processes.items[i];
        ARRAY_DEINIT(&process->modules);
        ARRAY_DEINIT(&process->blocks);
        for (enum pk_log log = 0; log < PK_LOGS; log++)
            ARRAY_DEINIT(&process->logs[log]);
    }
    ARRAY_DEINIT(&run->processes);
    ARRAY_DEINIT(&run->findings);
    map_deinit(&run->by_number);
    verifier_decoder_deinit(&run->decoder);
}

const struct stack *stack_without_header(const struct stack *stack)
{
    while (stack && (stack->frame->flags & FRAME_INLINED) && stack->frame->file &&
           strstr(stack->frame->file, "pikes/verifier.h"))
        stack = stack->caller;
    return stack;
}

const struct stack_frame *stack_frame_in(const struct stack *stack, const char *module)
{
    for (const struct stack *at = stack; at; at = at->caller) {
        if (at->frame->module && strcmp(at->frame->module->name, module) == 0)
            return at->frame;
    }
    return stack ? stack->frame : NULL;
}

const struct stack *finding_related(const struct verified_finding *finding, const char *role)
{
    for (size_t i = 0; i < PK_VERIFIER_RELATED; i++) {
        if (finding->related[i].role && strcmp(finding->related[i].role, role) == 0)
            return finding->related[i].stack;
    }
    return NULL;
}

/* The pid tells apart the processes of different traces. */
static pk_error *find_process(struct verifier_run *run, const struct event *event, uint64_t number,
                              struct verified_process **out)
{
    uint64_t key[] = {event->pid, number};
    if ((*out = map_get(&run->by_number, MAP_KEY(key))))
        return NULL;
    TRY_ALLOC(*out = ARENA_NEW(&run->decoder.arena, struct verified_process, 1));
    **out = (struct verified_process){
        event->pid,
        arena_strdup(&run->decoder.arena, event->process_name),
        {.process = number, .guard = "", .guard_method = "", .reproduce = "", .trap_limit = ""}};
    TRY_ALLOC((*out)->name && ARRAY_PUSH(&run->processes, *out));
    TRY_ALLOC(map_put(&run->by_number, MAP_KEY(key), *out));
    return NULL;
}

static pk_error *find_finding(struct verifier_run *run, const struct verified_process *process,
                              uint64_t number, struct verified_finding **out)
{
    uint64_t key[] = {process->pid, process->summary.process, number};
    if ((*out = map_get(&run->by_number, MAP_KEY(key))))
        return NULL;
    TRY_ALLOC(*out = ARENA_NEW(&run->decoder.arena, struct verified_finding, 1));
    (*out)->process = process;
    TRY_ALLOC(map_put(&run->by_number, MAP_KEY(key), *out));
    return NULL;
}

static pk_error *add_finding(struct verifier_run *run, const struct verified_process *process,
                             const struct event *event, const union verifier_fields *fields)
{
    struct verified_finding *finding;
    TRY(find_finding(run, process, fields->finding.finding, &finding));
    const struct stack *stack = stack_without_header(event->stack);
    if (event->type->descriptor.id == PK_VERIFIER_FINDING_STACK) {
        size_t position = fields->finding_stack.position % PK_VERIFIER_RELATED;
        finding->related[position].role = fields->finding_stack.role;
        finding->related[position].stack = stack;
        return NULL;
    }
    TRY_ALLOC(finding->fields.kind || ARRAY_PUSH(&run->findings, finding));
    finding->fields = fields->finding;
    finding->stack = stack;
    struct arena *arena = &run->decoder.arena;
    finding->event = (struct event){
        .time = event->time,
        .type = event->type,
        .pid = event->pid,
        .tid = event->tid,
        .cpu = event->cpu,
        .process_name = arena_strdup(arena, event->process_name),
        .thread_name = arena_strdup(arena, event->thread_name),
        .payload = bytes_of(arena_copy(arena, event->payload.data, event->payload.size),
                            event->payload.size),
        .stack = event->stack};
    TRY_ALLOC(finding->event.process_name && finding->event.thread_name &&
              finding->event.payload.data);
    return NULL;
}

pk_error *verifier_run_add(struct verifier_run *run, const struct event *event)
{
    enum pk_verifier_event id = verifier_event_id(event->type);
    if (!id || (id == PK_VERIFIER_BLOCK && !run->keeps_blocks) ||
        (id >= PK_VERIFIER_FAULT && !(run->kept_logs & BIT(id - PK_VERIFIER_FAULT))))
        return NULL;
    union verifier_fields fields;
    struct verified_process *process;
    TRY(verifier_decode(&run->decoder, event, &fields));
    TRY(find_process(run, event, fields.process, &process));
    /* The statistics, modules and blocks are those at the end, whatever the range. */
    bool is_final =
        id == PK_VERIFIER_SUMMARY || id == PK_VERIFIER_MODULE || id == PK_VERIFIER_BLOCK;
    if (!is_final && !check_scope_holds(&run->scope, event))
        return NULL;
    const struct stack *stack = stack_without_header(event->stack);
    switch (id) {
    case PK_VERIFIER_SUMMARY:
        process->summary = fields.summary;
        return NULL;
    case PK_VERIFIER_MODULE:
        TRY_ALLOC(ARRAY_PUSH(&process->modules, fields.module));
        return NULL;
    case PK_VERIFIER_BLOCK:
        TRY_ALLOC(ARRAY_PUSH(&process->blocks, (struct verified_block){fields.block, stack}));
        return NULL;
    case PK_VERIFIER_FINDING:
    case PK_VERIFIER_FINDING_STACK:
        return add_finding(run, process, event, &fields);
    default:
        TRY_ALLOC(ARRAY_PUSH(
            &process->logs[id - PK_VERIFIER_FAULT],
            (struct verified_entry){fields.log, stack, event->time, event->tid, event->cpu}));
        return NULL;
    }
}

static int compare_modules(const void *first, const void *second)
{
    const struct pk_module_event *a = first, *b = second;
    int order = strcasecmp(a->name, b->name);
    return order ? order : COMPARE(a->module, b->module);
}

static int compare_blocks(const void *first, const void *second)
{
    const struct pk_block_event *a = first, *b = second;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

static int compare_entries(const void *first, const void *second)
{
    const struct pk_log_event *a = first, *b = second;
    return COMPARE(b->sequence, a->sequence);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return pk_hash_bytes(hash, text, strlen(text));
}

/* The same wherever the modules were loaded. */
static uint64_t hash_stack(uint64_t hash, const struct stack *stack)
{
    for (; stack; stack = stack->caller) {
        const struct code_module *module = stack->frame->module;
        if (module)
            hash =
                pk_hash_word(hash_text(hash, module->name), stack->frame->address - module->bias);
    }
    return pk_hash_word(hash, 0);
}

/* Older traces do not say which findings are of one fault. Each failure that led to it counts. */
static uint64_t fault_of(const struct verified_finding *finding)
{
    uint64_t key =
        hash_text(hash_text(finding->fields.fault, finding->fields.kind), finding->fields.tag);
    if (finding->fields.fault)
        return hash_stack(key, finding_related(finding, PK_ROLE_FAILED));
    key = hash_stack(key, finding->stack);
    for (size_t r = 0; r < PK_VERIFIER_RELATED; r++)
        key = hash_stack(key, finding->related[r].stack);
    return key;
}

static pk_error *merge_findings(struct verifier_run *run)
{
    AUTO_MAP struct map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < run->findings.count; i++) {
        struct verified_finding *finding = run->findings.items[i];
        uint64_t key = fault_of(finding);
        struct verified_finding *first = map_get(&seen, MAP_KEY(key));
        if (first && first->process != finding->process) {
            first->fields.count += finding->fields.count;
            first->fields.fatal |= finding->fields.fatal;
            continue;
        }
        TRY_ALLOC(map_put(&seen, MAP_KEY(key), finding));
        run->findings.items[kept++] = finding;
    }
    run->findings.count = kept;
    return NULL;
}

pk_error *verifier_run_finish(struct verifier_run *run)
{
    for (size_t i = 0; i < run->processes.count; i++) {
        struct verified_process *process = run->processes.items[i];
        ARRAY_SORT(&process->modules, compare_modules);
        ARRAY_SORT(&process->blocks, compare_blocks);
        for (enum pk_log log = 0; log < PK_LOGS; log++)
            ARRAY_SORT(&process->logs[log], compare_entries);
    }
    return run->scope.is_by_process ? NULL : merge_findings(run);
}
