/* Counts whole sheets by what the sieve knows, and opens only those in view or at a range's edge.
 */
#include "viewer/routes/event_list.h"

#include "base/timestamp.h"
#include "viewer/server/listing.h"

#define WORKING_TIME (60 * NS_PER_MS)

struct walk {
    struct event_list *list;
    struct selection range;
    struct listing listing;
    int64_t sought; /* an event's number, or -1 */
    int64_t found;  /* its row, or -1 */
    int64_t until;  /* the number of the first event to leave out */
    struct json *out;
};

void event_list_deinit(struct event_list *list)
{
    for (size_t i = 0; i < COUNT_OF(list->sieves); i++)
        sieve_deinit(&list->sieves[i]);
    open_sheet_deinit(&list->open);
    event_json_deinit(&list->json);
    journal_deinit(&list->journal);
}

static bool needs_opening(const struct walk *walk, const struct sheet *sheet, struct sifted sifted)
{
    const struct listing *listing = &walk->listing;
    bool is_in_view = listing->total < listing->start + listing->count &&
                      listing->total + sifted.count > listing->start;
    return sifted.count && (is_in_view || sheet->first_time < walk->range.from ||
                            sheet->last_time > walk->range.to ||
                            (uint64_t)walk->sought - sheet->first < sheet->count);
}

static pk_error *walk_sheet(struct walk *walk, const struct sheet *sheet, struct sifted sifted)
{
    struct event_list *list = walk->list;
    if (!needs_opening(walk, sheet, sifted)) {
        walk->listing.total += sifted.count;
        return NULL;
    }
    TRY(journal_open_sheet(&list->journal, sheet, &list->open));
    for (size_t i = 0; i < sheet->count; i++) {
        struct event event;
        int64_t number = (int64_t)(sheet->first + i);
        open_sheet_event(&list->open, i, &event);
        if (!sifted_has(sifted, i) || event.time < walk->range.from || event.time > walk->range.to)
            continue;
        walk->found = number == walk->sought ? walk->listing.total : walk->found;
        if (!listing_takes(&walk->listing))
            continue;
        put_object(walk->out, NULL);
        put_integer(walk->out, "number", number);
        TRY(event_json_row(&list->json, &event, walk->out));
        end_object(walk->out);
    }
    return NULL;
}

/* *unfinished is the sheet at which time ran out, or NULL. */
static pk_error *walk_sheets(struct walk *walk, struct sieve *sieve, size_t count,
                             const struct sheet **unfinished)
{
    struct event_list *list = walk->list;
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + WORKING_TIME;
    bool has_sifted = false;
    for (size_t i = 0; i < count; i++) {
        const struct sheet *sheet = journal_sheet(&list->journal, i);
        if (sheet->first >= (uint64_t)walk->until)
            break;
        if (sheet->last_time < walk->range.from || sheet->first_time > walk->range.to)
            continue;
        if (!sieve_knows(sieve, i)) {
            if (has_sifted && clock_now(CLOCK_MONOTONIC) > deadline) {
                *unfinished = sheet;
                break;
            }
            has_sifted = true;
        }
        struct sifted sifted;
        TRY(sieve_sift(sieve, &list->journal, i, &list->open, &sifted));
        TRY(walk_sheet(walk, sheet, sifted));
    }
    return NULL;
}

static void put_warning(void *out, const char *message)
{
    put_text(out, NULL, message);
}

pk_error *event_list_rows(struct event_list *list, const struct request *request, int64_t end,
                          struct json *out)
{
    struct walk walk = {list, .sought = -1, .found = -1, .until = INT64_MAX, .out = out};
    struct sieve *sieve = list->sieves;
    TRY(selection_read(request, list->json.origin, &walk.range));
    TRY(request_integer(request, "find", 0, INT64_MAX, &walk.sought));
    TRY(request_integer(request, "until", 0, INT64_MAX, &walk.until));
    TRY(sieve_choose(sieve, request, list->where));
    struct journal_state state = journal_state(&list->journal, end ? WORKING_TIME / 2 : 0);
    const struct sheet *unfinished = NULL;
    put_object(out, NULL);
    TRY(listing_begin(&walk.listing, request, out));
    TRY(walk_sheets(&walk, sieve, state.sheets, &unfinished));
    listing_end(&walk.listing, out);

    bool is_complete = !unfinished && (state.has_ended || !end);
    double reached = (double)(unfinished ? unfinished->first_time : state.last_time);
    double start = (double)list->json.origin, last = (double)(end ? end : state.last_time);
    put_bool(out, "is_complete", is_complete);
    put_real(out, "progress", is_complete ? 1 : MAX(reached - start, 0) / MAX(last - start, 1));
    put_integer(out, "found", walk.found);
    put_integer(out, "events", (int64_t)state.events);
    put_array(out, "warnings");
    if (state.problem && end)
        put_warning(out, state.problem);
    if (is_complete && sieve->filter && !walk.listing.total && state.events)
        filter_warn_of_unknown_fields(sieve->filter, &(struct warning_sink){put_warning, out});
    end_array(out);
    end_object(out);
    return NULL;
}

pk_error *event_list_detail(struct event_list *list, const struct request *request, bool waits,
                            struct json *out)
{
    struct journal_state state = journal_state(&list->journal, 0);
    int64_t number = INT64_MAX;
    TRY(request_integer(request, "number", 0, INT64_MAX, &number));
    while (waits && !state.has_ended && (uint64_t)number >= state.events)
        state = journal_state(&list->journal, WORKING_TIME);
    if ((uint64_t)number >= state.events)
        return error_usage("there is no event of that number");
    size_t low = 0;
    for (size_t high = state.sheets; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(journal_sheet(&list->journal, middle)->first <= (uint64_t)number ? &low : &high) = middle;
    }
    const struct sheet *sheet = journal_sheet(&list->journal, low);
    TRY(journal_open_sheet(&list->journal, sheet, &list->open));
    struct event event;
    open_sheet_event(&list->open, (uint64_t)number - sheet->first, &event);
    put_object(out, NULL);
    put_integer(out, "number", number);
    TRY(event_json_detail(&list->json, &event, out));
    end_object(out);
    return NULL;
}
