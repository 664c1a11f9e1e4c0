/* The sentences that open the overview, for a range of time. They are those of "pikes report". */
#include "output/summary.h"
#include "query/store/store.h"
#include "viewer/routes/selection.h"
#include "viewer/server/routes.h"

static pk_error *answer_sentences(struct viewer *viewer, const struct request *request,
                                  struct json *out)
{
    struct selection selection;
    TRY(selection_read(request, viewer_origin(viewer), &selection));
    const struct store *store = viewer->stores[SIDE_NEW];
    CLEANUP(summary_deinit) struct summary summary = {0};
    /* Shares of what a filter has left, or of several runs together, would be false. */
    if (!viewer->where && reader_trace_count(store->reader) == 1)
        TRY(summary_of_store(&summary, store,
                             (struct time_range){.from = selection.from, .to = selection.to}));
    put_object(out, NULL);
    put_text(out, "all_clear", summary_all_clear(&summary));
    summary_put(out, "rows", &summary, NULL);
    end_object(out);
    return NULL;
}

const struct route sentence_routes[] = {
    {.name = "sentences", .flags = ROUTE_TRACE, .answer = answer_sentences},
    {NULL},
};
