/* The route of the leak report. */
#include "sources/heap/output/leaks.h"
#include "sources/heap/tables/frames.h"
#include "sources/heap/viewer/routes.h"
#include "viewer/routes/verdict.h"
#include "viewer/saved/saved.h"
#include "viewer/server/listing.h"

#include <inttypes.h>

static void put_site(struct json *out, const struct leak_site *site)
{
    leaks_open_site(out, site, false);
    put_text(out, "process", site->process ? site->process->name : NULL);
    put_integer(out, "first_pid", site->process ? (int64_t)site->process->pid : -1);
    put_unsigned(out, "site", stack_index_of(site->stack, allocation_culprit(site->stack)));
    end_object(out);
}

static bool passes_through(const struct stack *stack, const char *search)
{
    AUTO_BUFFER struct buffer text = {0};
    for (; stack; stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        buffer_printf(&text, "%s\n%s\n0x%" PRIx64 "\n", frame->function ?: "",
                      frame->module ? frame->module->name : "", frame->address);
        if (frame->file)
            buffer_printf(&text, "%s:%" PRIu32 "\n", frame->file, frame->line);
    }
    return strcasestr(buffer_string(&text), search);
}

static pk_error *answer_leaks(struct viewer *viewer, const struct request *request,
                              struct json *out)
{
    void *state;
    TRY(viewer_check(viewer, request, &leak_check, &state));
    const struct leak_report *report = state;
    const char *kind = request_text(request, "kind", NULL);
    const char *search = request_text(request, "search", NULL);
    struct listing listing;
    put_object(out, NULL);
    TRY(listing_begin(&listing, request, out));
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct leak_site *site = &report->sites.items[i];
        if ((kind ? !strcmp(kind, verdict_names[site->verdict]) : site->verdict != PK_REACHABLE) &&
            (!search || passes_through(site->stack, search)) && listing_takes(&listing))
            put_site(out, site);
    }
    listing_end(&listing, out);
    put_narrowed(out, viewer, request);
    put_object(out, "totals");
    leaks_put_amounts(out, report->totals);
    end_object(out);
    leaks_put_counts(out, &report->counts);
    end_object(out);
    return NULL;
}

pk_error *save_leaks(struct saving *saving)
{
    if (!store_has_provider(saving->viewer->stores[SIDE_NEW], PK_HEAP_PROVIDER))
        return NULL;
    TRY(saving_put(saving, "leaks", &(struct request){0}, SAVED_LIST_ROWS, "Leaks: all"));
    for (size_t i = 0; i < PK_VERDICTS; i++)
        TRY(saving_put(saving, "leaks", REQUEST({"kind", verdict_names[i]}), SAVED_LIST_ROWS,
                       saving_text(saving, "Leaks: %s", verdict_names[i])));
    return NULL;
}

const struct route leak_routes[] = {
    {"leaks", ROUTE_TRACE, answer_leaks},
    {NULL},
};
