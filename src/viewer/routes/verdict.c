/* Runs checks over the trace, and answers with what they found and what was not checked. */
#include "viewer/routes/verdict.h"

#include "output/verdict.h"
#include "query/filter.h"
#include "query/store/store.h"
#include "viewer/routes/selection.h"

struct checked_range {
    struct check_run run;
    struct reader *reader;
    struct time_range range;
};

struct checked_trace {
    struct checked_range latest[MOST_CHECKS];
    struct buffer verdict; /* the route's answer, once it is known */
};

static void forget(struct checked_range *checked)
{
    if (checked->run.state)
        checked->run.check->deinit(checked->run.state);
    free(checked->run.state);
    reader_destroy(checked->reader);
    *checked = (struct checked_range){.run.check = checked->run.check};
}

static void deinit(void *state)
{
    struct checked_trace *trace = state;
    for (size_t i = 0; i < MOST_CHECKS; i++)
        forget(&trace->latest[i]);
    buffer_deinit(&trace->verdict);
}

static const struct viewer_part part = {.size = sizeof(struct checked_trace), .deinit = deinit};

static pk_error *test(void *filter, const struct event *event, bool *is_wanted)
{
    return filter_test(filter, event, is_wanted);
}

static pk_error *run_check(struct viewer *viewer, struct checked_range *checked)
{
    struct check_run *run = &checked->run;
    run->is_judged = run->is_filtered = true;
    TRY_ALLOC(run->state = calloc(1, run->check->state_size));
    TRY(viewer_open_reader(viewer, SIDE_NEW, &checked->reader));
    struct check_scope scope = {.suppressions = reader_suppressions(checked->reader),
                                .range = checked->range,
                                .keeps_details = true};
    /* The store's reader has met all of the damage. */
    TRY(run->check->begin(run->state, viewer->stores[SIDE_NEW].reader, scope));
    struct filter *filter = NULL;
    if (viewer->where)
        TRY(filter_create(viewer->where, &filter));
    pk_error *error =
        checks_read(run, 1, checked->reader,
                    (struct event_test){.test = filter ? test : NULL, .context = filter});
    filter_destroy(filter);
    return error ?: run->check->finish(run, false);
}

pk_error *viewer_check(struct viewer *viewer, const struct request *request,
                       const struct check *check, void **out)
{
    struct selection selection;
    TRY(selection_read(request, viewer_origin(viewer), &selection));
    struct checked_trace *trace = viewer_part(viewer, &part);
    TRY_ALLOC(trace);
    struct checked_range *checked = trace->latest;
    while (checked->run.check && checked->run.check != check)
        checked++;
    checked->run.check = check;
    pk_error *error = NULL;
    if (!checked->reader || checked->range.from != selection.from ||
        checked->range.to != selection.to) {
        forget(checked);
        checked->range = (struct time_range){.from = selection.from, .to = selection.to};
        if ((error = run_check(viewer, checked)))
            forget(checked);
    }
    *out = checked->run.state;
    return error;
}

static pk_error *put_counts(struct defect_list list, const struct check_output *output,
                            const void *state)
{
    put_object(list.out, "counts");
    for (list.index = 0; output->lists[list.index]; list.index++) {
        list.listing = (struct listing){0};
        TRY(output->put_rows(&list, state));
        put_integer(list.out, output->lists[list.index], list.listing.total);
    }
    end_object(list.out);
    return NULL;
}

pk_error *answer_defects(struct viewer *viewer, const struct request *request,
                         const struct source *source, struct json *out)
{
    const struct check_output *output = source->check_output;
    struct defect_list list = {.out = out,
                               .is_for_page = true,
                               .search = request_text(request, "search", NULL),
                               .origin = viewer_origin(viewer)};
    const char *name = request_text(request, "list", output->lists[0]);
    while (strcmp(output->lists[list.index], name) != 0) {
        if (!output->lists[++list.index])
            return error_usage("there is no list \"%s\"", name);
    }
    void *state;
    TRY(viewer_check(viewer, request, source->check, &state));
    put_object(out, NULL);
    TRY(listing_begin(&list.listing, request, out));
    TRY(output->put_rows(&list, state));
    listing_end(&list.listing, out);
    output->put_totals(&list, state);
    TRY(put_counts(list, output, state));
    put_bool(out, "narrowed",
             viewer->where || request_text(request, "from", NULL) ||
                 request_text(request, "to", NULL));
    end_object(out);
    return NULL;
}

static pk_error *judge(const struct store *store, struct reader *reader, struct buffer *out)
{
    CLEANUP(verdict_deinit) struct verdict verdict;
    TRY(verdict_init(&verdict));
    verdict.scope.suppressions = reader_suppressions(reader);
    TRY(verdict_begin(&verdict, store->reader));
    /* A check that has events and cannot tell of gaps has nothing to add. */
    FOR_EACH_RUN(run, &verdict) {
        if (store_has_provider(store, run->check->provider))
            run->is_judged = run->check->add_unobserved;
    }
    TRY(checks_read(verdict.runs, verdict.count, reader, (struct event_test){0}));
    TRY(verdict_finish(&verdict, store->reader));
    buffer_append_string(out, "{}");
    verdict_extend_json(out, &verdict, false);
    return buffer_check(out);
}

pk_error *answer_verdict(struct viewer *viewer, const struct request *request, struct json *out)
{
    (void)request;
    struct checked_trace *trace = viewer_part(viewer, &part);
    TRY_ALLOC(trace);
    if (!trace->verdict.size) {
        struct reader *reader;
        TRY(viewer_open_reader(viewer, SIDE_NEW, &reader));
        pk_error *error = judge(&viewer->stores[SIDE_NEW], reader, &trace->verdict);
        reader_destroy(reader);
        TRY(error);
    }
    buffer_append(put_raw(out, NULL), trace->verdict.data, trace->verdict.size);
    return buffer_check(&trace->verdict);
}
