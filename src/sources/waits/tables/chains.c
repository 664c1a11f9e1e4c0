/* Each distinct chain gets a number from its parts' addresses, so its text is made only once. */
#include "sources/waits/tables/chains.h"

#include "query/table/column.h"

enum {
    MOST_LINKS = 8,
    LEAST_PART = 4, /* a wait is followed if it is one over this of the first */
    MOST_KEPT = 48, /* waits of a thread */
};

void chain_thread_deinit(struct chain_thread *thread)
{
    ARRAY_DEINIT(&thread->waits);
}

void chains_deinit(struct chains *chains)
{
    pair_map_deinit(&chains->steps);
    ARRAY_DEINIT(&chains->texts);
    buffer_deinit(&chains->scratch);
}

/* In doubles, since a damaged trace may have any times. */
static double overlap(const struct chain_wait *wait, int64_t start, int64_t end)
{
    int64_t from = MAX(wait->start, start), to = MIN(wait->end, end);
    return from < to ? (double)((uint64_t)to - (uint64_t)from) : 0;
}

/* The waker's longest wait between `start` and its waking of `wait`, if that is over `least`. */
static const struct chain_wait *find_cause(const struct chain_wait *wait, int64_t start,
                                           double least)
{
    const struct chain_wait *cause = NULL;
    for (size_t i = 0; wait->waker_thread && i < wait->waker_thread->waits.count; i++) {
        const struct chain_wait *other = &wait->waker_thread->waits.items[i];
        double length = other->end <= wait->woken ? overlap(other, start, wait->woken) : 0;
        if (length > least) {
            least = length;
            cause = other;
        }
    }
    return cause;
}

/* Returns how many. */
static size_t list_places(const struct chain_wait *wait, const struct chain_place **out)
{
    int64_t start = wait->start;
    double least = overlap(wait, start, wait->end) / LEAST_PART;
    size_t count = 0;
    for (const struct chain_wait *cause = wait; cause && count < MOST_LINKS - 1;
         cause = find_cause(wait, start, least)) {
        wait = cause;
        start = MAX(start, wait->start);
        out[count++] = &wait->place;
    }
    if (wait->waker.thread)
        out[count++] = &wait->waker;
    return count;
}

static pk_error *take_step(struct chains *chains, const char *text, uint64_t *number)
{
    uint64_t next = pair_map_get(&chains->steps, (uintptr_t)text, *number);
    if (!next)
        TRY_ALLOC(
            pair_map_put(&chains->steps, (uintptr_t)text, *number, next = chains->steps.count + 1));
    *number = next;
    return NULL;
}

/* "FUNCTION (THREAD, CALL)" */
static void append_place(struct buffer *out, const struct chain_place *place)
{
    const char *thread = place->thread && *place->thread ? place->thread : "?";
    if (place->function)
        buffer_printf(out, "%s (%s%s%s)", place->function, thread, place->call ? ", " : "",
                      place->call ?: "");
    else if (place->call)
        buffer_printf(out, "%s (%s)", thread, place->call);
    else
        buffer_append_string(out, thread);
}

static pk_error *describe(struct chains *chains, const struct chain_wait *wait,
                          struct text_pool *texts, const char **out)
{
    const struct chain_place *places[MOST_LINKS];
    size_t count = list_places(wait, places);
    uint64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(take_step(chains, places[i]->function, &number));
        TRY(take_step(chains, places[i]->thread, &number));
        TRY(take_step(chains, places[i]->call, &number));
    }
    TRY_ALLOC(ARRAY_RESERVE(&chains->texts, (size_t)number + 1));
    if ((*out = chains->texts.items[number]))
        return NULL;
    buffer_clear(&chains->scratch);
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(&chains->scratch, i ? CHAIN_ARROW : "");
        append_place(&chains->scratch, places[i]);
    }
    TRY(buffer_check(&chains->scratch));
    TRY_ALLOC(*out = text_pool_add(texts, buffer_bytes(&chains->scratch)));
    chains->texts.items[number] = *out;
    return NULL;
}

/* A wait that overlaps an old one has lasted since then, so short ones are soon of no use. */
static pk_error *keep(struct chain_thread *thread, const struct chain_wait *wait)
{
    struct chain_wait *waits = thread->waits.items;
    size_t kept = 0;
    for (size_t i = 0; i < thread->waits.count; i++) {
        double age = (double)((uint64_t)wait->end - (uint64_t)waits[i].end);
        if (LEAST_PART * overlap(&waits[i], INT64_MIN, INT64_MAX) > age)
            waits[kept++] = waits[i];
    }
    thread->waits.count = MIN(kept, MOST_KEPT - 1);
    TRY_ALLOC(ARRAY_PUSH(&thread->waits, *wait));
    return NULL;
}

pk_error *chains_add(struct chains *chains, struct chain_thread *thread,
                     const struct chain_wait *wait, struct text_pool *texts, const char **out)
{
    TRY(describe(chains, wait, texts, out));
    return keep(thread, wait);
}
