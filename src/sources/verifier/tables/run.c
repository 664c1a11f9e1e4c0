/* The verifier's check: gathers events by process, and merges and suppresses the findings. */
#include "sources/verifier/tables/run.h"

#include "query/own_frames.h"
#include "query/verdict/verdict.h"
#include "trace/commands.h"
#include "wire/hash.h"

#include <inttypes.h>
#include <strings.h>

static void deinit(void *state)
{
    struct verifier_run *run = state;
    for (size_t i = 0; i < run->processes.count; i++) {
        for (size_t id = 0; id < PK_VERIFIER_EVENTS; id++)
            ARRAY_DEINIT(&run->processes.items[i]->items[id]);
    }
    ARRAY_DEINIT(&run->processes);
    ARRAY_DEINIT(&run->findings);
    map_deinit(&run->by_number);
    verifier_decoder_deinit(&run->decoder);
}

enum verifier_section section_of(enum pk_verifier_event id)
{
    static const enum verifier_section sections[PK_VERIFIER_EVENTS] = {
        [PK_VERIFIER_BLOCK] = SECTION_BLOCKS,     [PK_VERIFIER_FAULT] = SECTION_FAULTS,
        [PK_VERIFIER_LEVEL] = SECTION_LEVELS,     [PK_VERIFIER_HANG] = SECTION_HANGS,
        [PK_VERIFIER_PENDING] = SECTION_PENDING,  [PK_VERIFIER_POOL] = SECTION_POOL,
        [PK_VERIFIER_REQUEST] = SECTION_REQUESTS,
    };
    return sections[id];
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
        if (at->frame->module && strcmp(at->frame->module->name, module) == 0 &&
            !frame_is_standard(at->frame))
            return at->frame;
    }
    return stack_culprit(stack);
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
    finding->command = commands_find(run->commands, event->pid, event->time);
    TRY_ALLOC(event_copy(&run->decoder.arena, event, &finding->event));
    finding->event.stack = event->stack;
    return NULL;
}

static pk_error *add(void *state, const struct event *event, bool is_wanted)
{
    struct verifier_run *run = state;
    if (!is_wanted || (run->scope.pid && event->pid != run->scope.pid))
        return NULL;
    enum pk_verifier_event id = verifier_event_id(event->type);
    if (!id || (section_of(id) & ~run->query.sections && !run->scope.keeps_details))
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
    if (id == PK_VERIFIER_FINDING || id == PK_VERIFIER_FINDING_STACK)
        return add_finding(run, process, event, &fields);
    if (id == PK_VERIFIER_SUMMARY) {
        process->summary = fields.summary;
        return NULL;
    }
    struct verified_item item = {.stack = stack_without_header(event->stack),
                                 .time = event->time,
                                 .tid = event->tid,
                                 .cpu = event->cpu};
    memcpy(&item, &fields, offsetof(struct verified_item, stack));
    TRY_ALLOC(ARRAY_PUSH(&process->items[id], item));
    return NULL;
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

static pk_error *begin(void *state, const struct reader *reader, struct check_scope scope)
{
    ((struct verifier_run *)state)->commands = reader_commands(reader);
    ((struct verifier_run *)state)->scope = scope;
    return NULL;
}

struct suppression_target finding_target(const char *kind, const struct stack *stack)
{
    static const struct {
        const char *kind;
        enum memcheck_kind memcheck;
    } in_valgrind[] = {
        {"overrun", MEMCHECK_ADDRESS},        {"underrun", MEMCHECK_ADDRESS},
        {"use-after-free", MEMCHECK_ADDRESS}, {"double-free", MEMCHECK_FREE},
        {"invalid-free", MEMCHECK_FREE},      {"mismatched-free", MEMCHECK_FREE},
        {"leak-at-unload", MEMCHECK_LEAK},    {"leak-on-failure", MEMCHECK_LEAK},
    };
    struct suppression_target target = {.kind = kind, .stack = stack};
    for (size_t i = 0; i < COUNT_OF(in_valgrind); i++) {
        if (strcmp(kind, in_valgrind[i].kind) == 0)
            target.memcheck = in_valgrind[i].memcheck;
    }
    target.leak_kind = target.memcheck == MEMCHECK_LEAK ? "definite" : NULL;
    return target;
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
    struct suppression_target target =
        finding_target(kind, finding->stack ?: finding->related[0].stack);
    return suppressions_match_block(list, &target);
}

static pk_error *finish(struct check_run *check, bool was_interrupted)
{
    (void)was_interrupted;
    struct verifier_run *run = check->state;
    for (size_t i = 0; i < run->processes.count; i++) {
        verified_items *items = run->processes.items[i]->items;
        ARRAY_SORT(&items[PK_VERIFIER_MODULE], compare_modules);
        ARRAY_SORT(&items[PK_VERIFIER_BLOCK], compare_blocks);
        for (size_t id = PK_VERIFIER_FAULT; id < PK_VERIFIER_EVENTS; id++)
            ARRAY_SORT(&items[id], compare_entries);
    }
    if (!run->scope.is_by_process)
        TRY(merge_findings(run));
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
        FOR_EACH_VERIFIED(item, run->processes.items[i], PK_VERIFIER_MODULE) {
            if (item->module.module && pk_module_matches(pattern, item->module.path))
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
        uint64_t unlisted = process->summary.unlisted_findings;
        if (unlisted)
            TRY(verdict_add_unobserved(
                verdict, process->pid, process->name,
                "its list of findings was full, and %" PRIu64 " more are left out", unlisted));
    }
    /* A pattern that no process matched is among those that the first did not match. */
    if (!run->processes.count)
        return NULL;
    FOR_EACH_VERIFIED(item, run->processes.items[0], PK_VERIFIER_MODULE) {
        const struct pk_module_event *module = &item->module;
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
