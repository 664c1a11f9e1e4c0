/* Takes the ring reader's rounds, and follows the records that each round settles. */
#include "record/perf/ordered_reader.h"

#include "base/cleanup.h"
#include "base/thread.h"

static pk_error *follow_settled(struct ordered_reader *reader)
{
    for (;;) {
        AUTO_FREE struct perf_record *record = perf_order_take(&reader->order);
        if (!record)
            return NULL;
        TRY(reader->follow(reader, record));
    }
}

static pk_error *follow_rounds(struct ordered_reader *reader)
{
    CLEANUP(record_list_deinit) record_list rounds = {0};
    for (bool is_last = false; !is_last; rounds.count = 0) {
        TRY(ring_reader_take(&reader->rings, &rounds, &is_last));
        for (size_t i = 0; i < rounds.count; i++) {
            if (rounds.items[i]) {
                TRY(perf_order_add(&reader->order, TAKE_POINTER(rounds.items[i])));
            } else {
                perf_order_end_round(&reader->order);
                TRY(follow_settled(reader));
            }
        }
        if (is_last) {
            perf_order_end(&reader->order);
            TRY(follow_settled(reader));
        }
        TRY(reader->caught_up(reader, is_last));
    }
    return NULL;
}

static void *run(void *context)
{
    struct ordered_reader *reader = context;
    /* Pairs with ordered_reader_check. */
    __atomic_store_n(&reader->error, follow_rounds(reader), __ATOMIC_RELEASE);
    return NULL;
}

pk_error *ordered_reader_start(struct ordered_reader *reader)
{
    TRY(ring_reader_start(&reader->rings));
    TRY(start_quiet_thread(&reader->thread, run, reader));
    reader->is_running = true;
    return NULL;
}

void ordered_reader_stop(struct ordered_reader *reader)
{
    if (!reader->is_running)
        return;
    counters_stop(reader->rings.counters);
    ring_reader_stop(&reader->rings);
    pthread_join(reader->thread, NULL);
    reader->is_running = false;
}

void ordered_reader_deinit(struct ordered_reader *reader)
{
    ordered_reader_stop(reader);
    ring_reader_deinit(&reader->rings);
    perf_order_deinit(&reader->order);
    error_destroy(reader->error);
}
