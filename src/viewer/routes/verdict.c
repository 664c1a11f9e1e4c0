/* Judges the trace once, and answers the route of what was not checked. */
#include "viewer/routes/verdict.h"

#include "output/verdict.h"
#include "query/store/store.h"
#include "viewer/server/rereading.h"
#include "viewer/server/routes.h"

struct judged_trace {
    struct rereading pass;
    struct verdict verdict;
};

static void deinit(void *state)
{
    struct judged_trace *judged = state;
    verdict_deinit(&judged->verdict);
    rereading_deinit(&judged->pass);
}

static const struct viewer_part part = {sizeof(struct judged_trace), deinit};

static pk_error *analyse(struct rereading *pass, struct viewer *viewer)
{
    struct judged_trace *judged = CONTAINER_OF(pass, struct judged_trace, pass);
    struct verdict *verdict = &judged->verdict;
    const struct store *store = viewer->stores[SIDE_NEW];
    verdict_init(verdict);
    verdict->verifier.keeps_blocks = true;
    verdict->verifier.kept_logs = (1U << PK_LOGS) - 1;
    unsigned present = (store_has_provider(store, PK_HEAP_PROVIDER) ? BIT(CHECK_HEAP) : 0) |
                       (store_has_provider(store, PK_VERIFIER_PROVIDER) ? BIT(CHECK_VERIFIER) : 0);
    /* The store's reader has met all of the damage. */
    TRY(verdict_begin(verdict, store->reader, present));
    /* The routes of reference counts have a pass of their own. */
    if (store_has_provider(store, REFS_PROVIDER_NAME))
        verdict->judged &= ~BIT(CHECK_REFS);
    TRY(verdict_read(verdict, pass->reader, (struct event_test){0}));
    return verdict_finish(verdict, store->reader);
}

pk_error *viewer_verdict(struct viewer *viewer, const struct verdict **out)
{
    struct judged_trace *judged = viewer_part(viewer, &part);
    TRY_ALLOC(judged);
    *out = &judged->verdict;
    return rereading_once(&judged->pass, viewer, analyse);
}

static pk_error *answer_verdict(struct viewer *viewer, const struct request *request,
                                struct json *out)
{
    (void)request;
    const struct verdict *verdict;
    TRY(viewer_verdict(viewer, &verdict));
    put_object(out, NULL);
    end_object(out);
    verdict_extend_json(out->buffer, verdict, 0);
    return NULL;
}

const struct route verdict_routes[] = {
    {"verdict", ROUTE_TRACE, answer_verdict},
    {NULL},
};
