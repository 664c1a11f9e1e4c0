/*
 * Writers and a recorder on one mapping of a pool, so that ThreadSanitizer sees both sides. Each
 * payload can be checked from its own first bytes, so a torn or mixed-up event shows.
 */
#include "record/drain.h"
#include "record/pool.h"
#include "runtime/attach.h"
#include "runtime/registration.h"
#include "support/check.h"
#include "trace/pikes/decoder.h"
#include "wire/owner.h"
#include "wire/rules.h"

#include <sys/mman.h>

enum {
    WRITERS = 6,
    EACH = 20000,
    LONGEST = 200,
    SERIAL = 77
};

struct stamp {
    uint32_t writer;
    uint32_t number;
};

struct bench {
    struct chunk_sink sink;
    struct chunk_codec codec;
    struct decoder decoder;
    struct pool pool;
    struct timeline timeline;
    struct writer writer;
    struct drain drain;
    struct pikes_provider provider;
    struct pikes_registration registration;
    struct pikes_event event;
    uint32_t started, finished;
    uint64_t dropped;
    int64_t times[WRITERS][EACH]; /* 0 for an event that did not arrive */
};

static size_t size_of(struct stamp stamp)
{
    return sizeof stamp + (stamp.number * 7 + stamp.writer) % LONGEST;
}

static void *write_events(void *argument)
{
    struct bench *bench = argument;
    for (struct stamp stamp = {ADD(&bench->started, 1) - 1}; stamp.number < EACH; stamp.number++) {
        struct pikes_write write;
        uint8_t *to = pikes_write_begin(&write, &bench->provider, &bench->event, size_of(stamp));
        for (; to; to = pikes_write_next(&write)) {
            memset(to, (uint8_t)stamp.number, size_of(stamp));
            memcpy(to, &stamp, sizeof stamp);
        }
        if (write.status)
            ADD(&bench->dropped, 1);
    }
    ADD(&bench->finished, 1);
    pool_ring(&bench->pool);
    return NULL;
}

static pk_error *check_chunk(struct chunk_sink *sink, const struct chunk *chunk)
{
    struct bench *bench = CONTAINER_OF(sink, struct bench, sink);
    if (chunk->header.kind != CHUNK_EVENTS)
        return NULL;
    TRY(chunk_unpack(&bench->codec, chunk, &bench->decoder.content));
    TRY(decoder_start(&bench->decoder, &chunk->header, &bench->writer.catalog, NULL));
    while (bench->decoder.left) {
        TRY(decoder_next(&bench->decoder));
        struct bytes payload = bench->decoder.event.payload;
        struct stamp stamp;
        memcpy(&stamp, payload.data, sizeof stamp);
        assert_true(stamp.writer < WRITERS && stamp.number < EACH &&
                    payload.size == size_of(stamp));
        for (size_t i = sizeof stamp; i < payload.size; i++)
            assert_true(payload.data[i] == (uint8_t)stamp.number);
        assert_int_equal(bench->times[stamp.writer][stamp.number], 0);
        bench->times[stamp.writer][stamp.number] = bench->decoder.event.time;
    }
    return NULL;
}

/* A registry in private memory, whose one session is the bench's pool. */
static void connect_provider(struct bench *bench)
{
    struct pk_registry *registry =
        mmap(NULL, sizeof *registry, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(registry != MAP_FAILED);
    struct pk_session *session = &registry->session[0];
    session->recorder = session->rule_count = 1;
    session->owner = pk_owner_self();
    session->serial = SERIAL;
    session->rules[0] = (struct pk_rule){UINT64_MAX, .level = UINT8_MAX, .pattern = "*"};
    registry->sessions = registry->slot[0].incarnation = 1;
    pk_slot_apply(registry, &registry->slot[0]);
    pk_runtime.registry = registry;
    pk_pools[0] = bench->pool.view;
    bench->registration.slot = &registry->slot[0];
    bench->provider = (struct pikes_provider){registry->slot[0].gate, &bench->registration};
}

static void record_all(struct bench *bench)
{
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_events, bench), 0);
    for (bool full_left; LOAD(&bench->finished) < WRITERS;) {
        uint32_t doorbell = pool_doorbell(&bench->pool);
        uint32_t sealed = LOAD(&bench->pool.view->memory->sealed);
        pool_repair(&bench->pool);
        assert_ok(drain_pass(&bench->drain, &full_left));
        pool_sleep(&bench->pool, doorbell, sealed, 100 * 1000);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    pool_close(&bench->pool);
    assert_ok(drain_last_pass(&bench->drain));
    assert_ok(writer_finish(&bench->writer));
}

static void run_bench(enum pk_on_full on_full, enum pk_clock clock)
{
    struct bench *bench = calloc(1, sizeof *bench);
    assert_non_null(bench);
    bench->sink.put = check_chunk;
    assert_ok(pool_init(&bench->pool, SERIAL, 600 << 10, on_full, clock));
    timeline_init(&bench->timeline, clock);
    writer_init(&bench->writer, &bench->sink);
    drain_init(&bench->drain, bench->pool.view, &bench->timeline, &bench->writer);
    connect_provider(bench);
    record_all(bench);

    assert_int_equal(bench->writer.written + bench->writer.lost, WRITERS * EACH);
    assert_int_equal(drain_total(&bench->drain), WRITERS * EACH);
    assert_true(bench->writer.written > 0);
    if (on_full != PK_ON_FULL_OVERWRITE)
        assert_int_equal(bench->writer.lost, on_full == PK_ON_FULL_WAIT ? 0 : bench->dropped);
    for (int writer = 0; writer < WRITERS; writer++) {
        for (int64_t number = 0, last = 0; number < EACH; number++) {
            int64_t time = bench->times[writer][number];
            assert_true(!time || time > last);
            last = MAX(last, time);
        }
    }

    munmap(pk_runtime.registry, sizeof *pk_runtime.registry);
    drain_deinit(&bench->drain);
    writer_deinit(&bench->writer);
    decoder_deinit(&bench->decoder);
    chunk_codec_deinit(&bench->codec);
    pk_pools[0] = NULL;
    pool_deinit(&bench->pool);
    free(bench);
}

TEST(waiting_delivers_every_event_once_and_in_order)
{
    run_bench(PK_ON_FULL_WAIT, timeline_best_clock());
    run_bench(PK_ON_FULL_WAIT, PK_CLOCK_MONOTONIC);
}

TEST(dropping_counts_what_it_drops)
{
    run_bench(PK_ON_FULL_DROP, timeline_best_clock());
}

TEST(overwriting_counts_what_it_overwrites)
{
    run_bench(PK_ON_FULL_OVERWRITE, timeline_best_clock());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_delivers_every_event_once_and_in_order),
        cmocka_unit_test(dropping_counts_what_it_drops),
        cmocka_unit_test(overwriting_counts_what_it_overwrites),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
