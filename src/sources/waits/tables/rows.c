/* A wait's event may come before or after its wake-up, so each thread keeps its latest wake-up. */
#include "sources/waits/tables/rows.h"

#include "query/table/text_pool.h"

#include <stdio.h>

#define INTERRUPT_NAME "[interrupt]"

struct known_wake {
    int64_t first; /* it came between these two times */
    int64_t last;
    unsigned flags;
    const char *name; /* of the waker; NULL if there is no wake-up, or a wait has used it */
    uint32_t pid;
    uint32_t tid;
    const struct stack *stack;
};

struct waiting_thread {
    struct known_wake wake;
    struct chain_thread past;
};

struct held_row {
    struct held_row *next_spare;
    union cell cells[WAIT_CELLS];
    int64_t end;
    struct event event;
    uint8_t payload[96];
};

void wait_rows_deinit(struct wait_rows *rows)
{
    for (size_t i = 0; i < rows->threads.capacity; i++) {
        struct waiting_thread *thread = (void *)(uintptr_t)rows->threads.entries[i].value;
        if (thread)
            chain_thread_deinit(&thread->past);
    }
    pair_map_deinit(&rows->threads);
    chains_deinit(&rows->chains);
    ARRAY_DEINIT(&rows->places);
    ARRAY_DEINIT(&rows->held);
    arena_deinit(&rows->arena);
}

static pk_error *find_thread(struct wait_rows *rows, uint32_t tid, struct waiting_thread **out)
{
    if ((*out = (void *)(uintptr_t)pair_map_get(&rows->threads, tid, 0)))
        return NULL;
    TRY_ALLOC(*out = ARENA_NEW(&rows->arena, struct waiting_thread, 1));
    TRY_ALLOC(pair_map_put(&rows->threads, tid, 0, (uintptr_t)*out));
    return NULL;
}

static int64_t time_after(int64_t time, uint64_t nanoseconds)
{
    int64_t sum;
    return __builtin_add_overflow(time, nanoseconds, &sum) ? INT64_MAX : sum;
}

static pk_error *set_waker(struct wait_rows *rows, const struct known_wake *wake, int64_t end,
                           union cell *row, struct chain_wait *link)
{
    struct wait_place place;
    TRY(wait_place_of(&rows->places, wake->stack, &place));
    row[WAIT_WAKER].text = wake->name;
    row[WAIT_WAKER_STACK].stack = wake->stack;
    row[WAIT_WAKER_FUNCTION].text = place.function;
    if (!(wake->flags & PK_WAKE_UNTIMED))
        row[WAIT_READY].number =
            (int64_t)MIN((uint64_t)end - (uint64_t)wake->first, row[ROW_DURATION].bits);
    link->waker = (struct chain_place){.function = place.function, .thread = wake->name};
    link->woken = MIN(wake->last, end);
    if (wake->flags & PK_WAKE_BY_INTERRUPT)
        return NULL;
    row[WAIT_WAKER_PID].number = (int32_t)wake->pid;
    row[WAIT_WAKER_TID].number = (int32_t)wake->tid;
    struct waiting_thread *waker;
    TRY(find_thread(rows, wake->tid, &waker));
    link->waker_thread = &waker->past;
    return NULL;
}

static pk_error *send_blocked(struct wait_rows *rows, union cell *row, int64_t end,
                              const struct event *event, struct row_sink *sink)
{
    struct waiting_thread *thread;
    TRY(find_thread(rows, (uint32_t)row[ROW_TID].number, &thread));
    struct known_wake *wake = &thread->wake;
    int64_t start = row[ROW_TIME].number;
    struct chain_wait link = {.start = start,
                              .end = end,
                              .place = {.function = row[WAIT_CALLER].text,
                                        .thread = row[ROW_THREAD].text,
                                        .call = row[WAIT_CALL].text}};
    if (wake->name && wake->first <= end && wake->last >= start) {
        TRY(set_waker(rows, wake, end, row, &link));
        if (!(wake->flags & PK_WAKE_UNTIMED))
            wake->name = NULL;
    }
    TRY(chains_add(&rows->chains, &thread->past, &link, sink->texts, &row[WAIT_CHAIN].text));
    return row_emit(sink, row, event);
}

static pk_error *send_ended(struct wait_rows *rows, int64_t before, struct row_sink *sink)
{
    while (rows->held.count && (rows->held.items[0].key < before || before == INT64_MAX)) {
        struct held_row *held = rows->held.items[0].item;
        heap_pop(&rows->held);
        held->next_spare = rows->spare;
        rows->spare = held;
        TRY(send_blocked(rows, held->cells, held->end, &held->event, sink));
    }
    return NULL;
}

static pk_error *hold(struct wait_rows *rows, const union cell *row, int64_t end,
                      const struct event *event)
{
    struct held_row *held = rows->spare ?: ARENA_NEW(&rows->arena, struct held_row, 1);
    TRY_ALLOC(held);
    rows->spare = held->next_spare;
    memcpy(held->cells, row, sizeof held->cells);
    held->end = end;
    size_t size = MIN(event->payload.size, sizeof held->payload);
    held->event =
        (struct event){.time = event->time,
                       .type = event->type,
                       .pid = event->pid,
                       .tid = event->tid,
                       .cpu = event->cpu,
                       .process_name = row[ROW_PROCESS].text,
                       .thread_name = row[ROW_THREAD].text,
                       .payload = bytes_of(memcpy(held->payload, event->payload.data, size), size),
                       .stack = event->stack};
    TRY_ALLOC(heap_push(&rows->held,
                        (struct heap_entry){.key = end, .rank = rows->held_ever++, .item = held}));
    return NULL;
}

static pk_error *fill_row(struct wait_rows *rows, const struct event *event,
                          const struct wait *wait, struct row_sink *sink, union cell *row)
{
    TRY(row_from_event(sink, event, row));
    if (!event->pid)
        row[ROW_PROCESS].text = IDLE_PROCESS_NAME;
    if (wait->tid) {
        row[ROW_TID].number = wait->tid;
        TRY_ALLOC(row[ROW_THREAD].text = row_text(sink, bytes_of_string(wait->thread)));
    }
    row[ROW_TIME].number = wait->start;
    row[ROW_DURATION].number = (int64_t)MIN(wait->duration_ns, INT64_MAX);
    row[WAIT_REASON].text = wait_reason_name(wait->reason);
    row[WAIT_IDLE].number = !event->pid;
    if (wait->call)
        TRY_ALLOC(row[WAIT_CALL].text =
                      text_pool_add_hinted(sink->texts, wait->call, (uint8_t)*wait->call));
    struct wait_place place;
    TRY(wait_place_of(&rows->places, event->stack, &place));
    row[WAIT_CALLER].text = place.function;
    row[WAIT_IS_SLEEP].number =
        wait->futex == PK_POLLS_NOTHING || (wait->call && strstr(wait->call, "nanosleep"));
    row[WAIT_LOCK].number =
        wait->futex > PK_POLLS_NOTHING && place.is_lock ? (int64_t)wait->futex : NO_NUMBER;
    row[WAIT_WAKER_PID].number = row[WAIT_WAKER_TID].number = row[WAIT_READY].number = NO_NUMBER;
    return NULL;
}

static pk_error *add_wait(struct wait_rows *rows, const struct event *event,
                          const struct wait *wait, struct row_sink *sink)
{
    union cell row[WAIT_CELLS] = {0};
    TRY(fill_row(rows, event, wait, sink, row));
    if (wait->reason != PK_WAIT_BLOCKED || wait->is_sum)
        return row_emit(sink, row, event);
    int64_t end = wait->end ?: time_after(wait->start, wait->duration_ns);
    return end > event->time ? hold(rows, row, end, event)
                             : send_blocked(rows, row, end, event, sink);
}

static pk_error *add_wake(struct wait_rows *rows, const struct event *event,
                          const struct wake *wake, struct row_sink *sink)
{
    struct waiting_thread *woken;
    TRY(find_thread(rows, wake->tid, &woken));
    union cell waker[ROW_OWN];
    TRY(row_from_event(sink, event, waker));
    const char *name = *waker[ROW_THREAD].text ? waker[ROW_THREAD].text : waker[ROW_PROCESS].text;
    if (wake->flags & PK_WAKE_UNCHECKED) {
        char marked[128];
        snprintf(marked, sizeof marked, "%.100s (likely)", name);
        TRY_ALLOC(name = row_text(sink, bytes_of_string(marked)));
    }
    woken->wake =
        (struct known_wake){.first = event->time,
                            .last = time_after(event->time, wake->within_ns),
                            .flags = wake->flags,
                            .name = wake->flags & PK_WAKE_BY_INTERRUPT ? INTERRUPT_NAME : name,
                            .pid = event->pid,
                            .tid = event->tid,
                            .stack = event->stack};
    return NULL;
}

pk_error *wait_rows_add(struct wait_rows *rows, const struct event *event, struct row_sink *sink)
{
    enum cpu_kind kind = cpu_kind_cached(&rows->kinds, event->type);
    struct wait wait;
    struct wake wake;
    TRY(send_ended(rows, event->time, sink));
    if (wake_read(kind, event, &wake))
        return add_wake(rows, event, &wake, sink);
    return wait_read(kind, event, &wait) ? add_wait(rows, event, &wait, sink) : NULL;
}

pk_error *wait_rows_finish(struct wait_rows *rows, struct row_sink *sink)
{
    return send_ended(rows, INT64_MAX, sink);
}
