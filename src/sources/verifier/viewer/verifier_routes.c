/* The route of the verifier's lists. A row's keys are the fields of the event behind it. */
#include "base/text.h"
#include "query/own_frames.h"
#include "sources/verifier/output/verifier.h"
#include "sources/verifier/viewer/routes.h"
#include "viewer/routes/verdict.h"
#include "viewer/saved/saved.h"
#include "viewer/server/listing.h"

struct search {
    struct verifier_query query;
    struct listing listing;
    int64_t origin;
    struct json *out;
};

/* Leaves the row open. */
static void open_row(struct json *out, const struct verified_process *process,
                     enum pk_verifier_event id, const void *fields)
{
    put_object(out, NULL);
    put_text(out, "process", process->name);
    put_integer(out, "pid", process->pid);
    put_object(out, "fields");
    verifier_put_fields(out, id, fields);
    end_object(out);
}

/* "site" is the index of the program's own frame. */
static void put_caller_and_stack(struct json *out, const struct stack *stack)
{
    put_unsigned(out, "site", stack_index_of(stack, stack_culprit(stack)));
    put_stack(out, "stack", stack);
}

static void put_origin(const struct search *search, int64_t time, uint32_t tid)
{
    put_integer(search->out, "time", (int64_t)((uint64_t)time - (uint64_t)search->origin));
    put_integer(search->out, "tid", tid);
}

static bool covers(const struct search *search, uint64_t address, uint64_t size)
{
    return !search->query.has_address || search->query.address - address < MAX(size, 1);
}

static void list_findings(struct search *search, const struct verifier_run *run, bool are_fatal)
{
    struct json *out = search->out;
    for (size_t i = 0; i < run->findings.count; i++) {
        const struct verified_finding *finding = run->findings.items[i];
        if ((finding->fields.fatal != 0) != are_fatal ||
            !covers(search, finding->fields.address, finding->fields.size) ||
            !listing_takes(&search->listing))
            continue;
        open_row(out, finding->process, PK_VERIFIER_FINDING, &finding->fields);
        put_origin(search, finding->event.time, finding->event.tid);
        put_text(out, "reproduce", finding->process->summary.reproduce);
        put_caller_and_stack(out, finding->stack);
        verifier_put_related(out, finding, NULL);
        end_object(out);
    }
}

static void list_summary(struct search *search, const struct verified_process *process, int unused)
{
    (void)unused;
    if (search->query.has_address || !listing_takes(&search->listing))
        return;
    open_row(search->out, process, PK_VERIFIER_SUMMARY, &process->summary);
    end_object(search->out);
}

static void list_modules(struct search *search, const struct verified_process *process, int unused)
{
    (void)unused;
    for (size_t i = 0; i < process->modules.count; i++) {
        const struct pk_module_event *module = &process->modules.items[i];
        if (!covers(search, module->base, 1) || !listing_takes(&search->listing))
            continue;
        open_row(search->out, process, PK_VERIFIER_MODULE, module);
        end_object(search->out);
    }
}

static void list_blocks(struct search *search, const struct verified_process *process, int unused)
{
    (void)unused;
    for (size_t i = 0; i < process->blocks.count; i++) {
        const struct verified_block *block = &process->blocks.items[i];
        if (!covers(search, block->fields.address, block->fields.size) ||
            !listing_takes(&search->listing))
            continue;
        open_row(search->out, process, PK_VERIFIER_BLOCK, &block->fields);
        for (size_t k = 0; k < process->modules.count; k++) {
            if (process->modules.items[k].module == block->fields.module)
                put_text(search->out, "module", process->modules.items[k].name);
        }
        put_caller_and_stack(search->out, block->stack);
        end_object(search->out);
    }
}

static void list_log(struct search *search, const struct verified_process *process, int log)
{
    struct log_cursor cursor = {0};
    for (const struct verified_entry *entry;
         (entry = query_next_entry(&search->query, process, log, &cursor));) {
        if (!listing_takes(&search->listing))
            continue;
        open_row(search->out, process, PK_VERIFIER_FAULT + log, &entry->fields);
        put_origin(search, entry->time, entry->tid);
        if (log == PK_LOG_FAULTS)
            put_text(search->out, "error", strerrorname_np((int)entry->fields.detail));
        put_caller_and_stack(search->out, entry->stack);
        end_object(search->out);
    }
}

static const struct list {
    const char *name;
    void (*of_process)(struct search *, const struct verified_process *, int log);
    int log;
} lists[] = {
    {"findings"},
    {"processes", list_summary},
    {"modules", list_modules},
    {"blocks", list_blocks},
    {"pool", list_log, PK_LOG_POOL},
    {"faults", list_log, PK_LOG_FAULTS},
    {"levels", list_log, PK_LOG_LEVELS},
    {"hangs", list_log, PK_LOG_HANGS},
    {"pending", list_log, PK_LOG_PENDING},
    {"requests", list_log, PK_LOG_REQUESTS},
};

static void run_list(struct search *search, const struct verifier_run *run, const struct list *list)
{
    /* Those that ended a process come first, so that a list that is cut short has them. */
    if (!list->of_process) {
        list_findings(search, run, true);
        list_findings(search, run, false);
    }
    for (size_t i = 0; list->of_process && i < run->processes.count; i++)
        list->of_process(search, run->processes.items[i], list->log);
}

/* Hexadecimal with or without 0x, as debuggers print it. */
static pk_error *read_address(const struct request *request, struct verifier_query *query)
{
    const char *text = request_text(request, "address", NULL);
    if (!(query->has_address = text))
        return NULL;
    AUTO_BUFFER struct buffer number = {0};
    buffer_printf(&number, "0x%s", strncasecmp(text, "0x", 2) ? text : text + 2);
    return parse_unsigned(buffer_string(&number), &query->address)
               ? NULL
               : error_usage("an address is hexadecimal, such as 0x7f3a10, not \"%s\"", text);
}

static pk_error *answer_verifier(struct viewer *viewer, const struct request *request,
                                 struct json *out)
{
    const char *name = request_text(request, "list", "findings");
    const struct list *list = lists;
    while (strcmp(list->name, name) != 0) {
        if (++list == lists + COUNT_OF(lists))
            return error_usage("the verifier has no list \"%s\"", name);
    }
    void *state;
    TRY(viewer_check(viewer, request, &verifier_check, &state));
    const struct verifier_run *run = state;
    struct search search = {
        {.count = UINT64_MAX, .has_count = true}, .origin = viewer_origin(viewer), .out = out};
    TRY(read_address(request, &search.query));
    put_object(out, NULL);
    TRY(listing_begin(&search.listing, request, out));
    run_list(&search, run, list);
    listing_end(&search.listing, out);
    put_narrowed(out, viewer, request);
    uint64_t unlisted = 0;
    for (size_t i = 0; i < run->processes.count; i++)
        unlisted += run->processes.items[i]->summary.statistics.unlisted_findings;
    put_unsigned(out, "unlisted", unlisted);
    put_unsigned(out, "processes", run->processes.count);
    put_object(out, "counts");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        search.listing = (struct listing){0};
        run_list(&search, run, &lists[i]);
        put_integer(out, lists[i].name, search.listing.total);
    }
    end_object(out);
    end_object(out);
    return NULL;
}

pk_error *save_verifier_lists(struct saving *saving)
{
    if (!store_has_provider(saving->viewer->stores[SIDE_NEW], PK_VERIFIER_PROVIDER))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        TRY(saving_put(saving, "verifier", REQUEST({"list", lists[i].name}), SAVED_LIST_ROWS,
                       saving_text(saving, "Verifier: %s", lists[i].name)));
    return NULL;
}

const struct route verifier_routes[] = {
    {"verifier", ROUTE_TRACE, answer_verifier},
    {NULL},
};
