/* Tests a sheet's events when it is first asked for, and keeps a bit for each. */
#include "viewer/routes/sieve.h"

#include "base/guid.h"

void sieve_deinit(struct sieve *sieve)
{
    buffer_deinit(&sieve->key);
    filter_destroy(sieve->filter);
    filter_destroy(sieve->standing);
    ARRAY_DEINIT(&sieve->sheets);
    arena_deinit(&sieve->arena);
    *sieve = (struct sieve){0};
}

static pk_error *read_choice(struct sieve *sieve, const struct request *request)
{
    const char *where = request_text(request, "where", "");
    const char *activity = request_text(request, "activity", NULL);
    if (where[strspn(where, " \t")])
        TRY(filter_create(where, &sieve->filter));
    sieve->has_activity = activity;
    if (activity && !guid_parse(activity, &sieve->activity))
        return error_usage("activity takes a GUID, not \"%s\"", activity);
    if (!request_text(request, "hide", NULL) && !request_text(request, "only", NULL))
        return NULL;
    TRY_ALLOC(sieve->threads = ARENA_NEW(&sieve->arena, struct selection, 1));
    return selection_read(request, 0, sieve->threads);
}

pk_error *sieve_choose(struct sieve recent[RECENT_SIEVES], const struct request *request,
                       const char *standing)
{
    static const char *const names[] = {"where", "hide", "only", "activity"};
    CLEANUP(sieve_deinit) struct sieve fresh = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        buffer_append_sized(&fresh.key, bytes_of_string(request_text(request, names[i], "")));
    TRY(buffer_check(&fresh.key));
    size_t at = 0;
    while (at < RECENT_SIEVES &&
           !bytes_equal(buffer_bytes(&fresh.key), buffer_bytes(&recent[at].key)))
        at++;
    if (at == RECENT_SIEVES) {
        TRY(read_choice(&fresh, request));
        if (standing)
            TRY(filter_create(standing, &fresh.standing));
        sieve_deinit(&recent[--at]);
        recent[at] = fresh;
        fresh = (struct sieve){0};
    }
    struct sieve chosen = recent[at];
    memmove(recent + 1, recent, at * sizeof *recent);
    recent[0] = chosen;
    return NULL;
}

static bool passes_all(const struct sieve *sieve)
{
    return !sieve->filter && !sieve->standing && !sieve->threads && !sieve->has_activity;
}

bool sieve_knows(const struct sieve *sieve, size_t sheet)
{
    return passes_all(sieve) ||
           (sheet < sieve->sheets.capacity && sieve->sheets.items[sheet].is_known);
}

static bool is_of_activity(const struct event *event, const struct pikes_guid *activity)
{
    return (event->activity && guid_equal(event->activity, activity)) ||
           (event->related_activity && guid_equal(event->related_activity, activity));
}

static pk_error *test_events(struct sieve *sieve, const struct open_sheet *open, struct sifted *out)
{
    uint8_t bits[SHEET_EVENTS / 8] = {0};
    size_t count = open->sheet->count;
    for (size_t i = 0; i < count; i++) {
        struct event event;
        open_sheet_event(open, i, &event);
        bool passes = (!sieve->has_activity || is_of_activity(&event, &sieve->activity)) &&
                      (!sieve->threads || selection_keeps_thread(sieve->threads, (int32_t)event.pid,
                                                                 (int32_t)event.tid));
        if (passes && sieve->standing)
            TRY(filter_test(sieve->standing, &event, &passes));
        if (passes && sieve->filter)
            TRY(filter_test(sieve->filter, &event, &passes));
        if (!passes)
            continue;
        bits[i / 8] |= (uint8_t)(1U << i % 8);
        out->count++;
    }
    if (out->count && out->count < count)
        TRY_ALLOC(out->bits = arena_copy(&sieve->arena, bits, (count + 7) / 8));
    return NULL;
}

pk_error *sieve_sift(struct sieve *sieve, struct journal *journal, size_t index,
                     struct open_sheet *open, struct sifted *out)
{
    const struct sheet *sheet = journal_sheet(journal, index);
    if (sieve_knows(sieve, index)) {
        *out = passes_all(sieve) ? (struct sifted){true, sheet->count} : sieve->sheets.items[index];
        return NULL;
    }
    *out = (struct sifted){true};
    TRY_ALLOC(ARRAY_RESERVE(&sieve->sheets, index + 1));
    if (!sieve->has_activity || sheet_may_have_activity(sheet, &sieve->activity)) {
        TRY(journal_open_sheet(journal, sheet, open));
        TRY(test_events(sieve, open, out));
    }
    sieve->sheets.items[index] = *out;
    return NULL;
}
