/* A thread reads the chunks as a live consumer would, except that the recorder waits for it. */
#include "cli/core/stop_condition.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "cli/core/console.h"
#include "query/table/columns.h"
#include "trace/live/link.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    SENDING,
    RECEIVING
};

/* It gives up once the thread has ended. */
static void send_message(const struct stop_condition *stop, enum link_kind kind, struct bytes body)
{
    int fd = stop->ends[SENDING];
    while (link_send(fd, (struct link_header){.kind = kind}, body, -1) == EAGAIN)
        poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
}

static pk_error *put(struct chunk_sink *sink, const struct chunk *chunk)
{
    const struct stop_condition *stop = CONTAINER_OF(sink, struct stop_condition, trigger.sink);
    send_message(stop, LINK_DATA, bytes_of(&chunk->header, sizeof chunk->header));
    for (size_t sent = 0; sent < chunk->stored.size; sent += LINK_MESSAGE_MAX)
        send_message(stop, LINK_DATA,
                     bytes_of(chunk->stored.data + sent,
                              MIN(chunk->stored.size - sent, (size_t)LINK_MESSAGE_MAX)));
    return NULL;
}

static pk_error *take_match(struct row_consumer *consumer, const union cell *row,
                            const struct event *event)
{
    (void)event;
    struct stop_condition *stop = CONTAINER_OF(consumer, struct stop_condition, consumer);
    stop->matched_at = stop->matched_at ?: row[ROW_TIME].number;
    stop->scan->wants_pause = true;
    return NULL;
}

static pk_error *count_batch(void *context)
{
    struct stop_condition *stop = context;
    STORE(&stop->trigger.passed, stop->batches++);
    return NULL;
}

static pk_error *read_until_match(struct stop_condition *stop)
{
    struct reader_options options = {.live = {.session = "of --stop-when",
                                              .descriptor = &stop->ends[RECEIVING],
                                              .idle = count_batch,
                                              .context = stop},
                                     .symbols = &stop->symbols};
    struct reader *reader;
    TRY(reader_create(&options, &reader));
    pk_error *error = scan_run(stop->scan, reader, ALL_TIME);
    /* Its tables hold types and stacks of the reader's. */
    scan_deinit(stop->scan);
    *stop->scan = (struct scan){0};
    reader_destroy(reader);
    return error;
}

static void *watch(void *argument)
{
    struct stop_condition *stop = argument;
    stop->error = read_until_match(stop);
    shutdown(stop->ends[RECEIVING], SHUT_RDWR);
    close_descriptor(&stop->ends[RECEIVING]);
    STORE(&stop->trigger.has_fired, stop->error || stop->matched_at);
    return NULL;
}

static pk_error *check_filter(const char *text, const struct table *table)
{
    CLEANUP(plan_deinit) struct plan plan = {0};
    struct filter *filter;
    TRY(plan_init(&plan, table, &(struct query){.by = "pid"}));
    TRY(filter_create_for_rows(text, table, plan.columns, &filter));
    filter_destroy(filter);
    return NULL;
}

static pk_error *add_if_it_fits(struct stop_condition *stop, const struct table *table)
{
    pk_error *misfit = check_filter(stop->filter, table);
    bool fits = !misfit;
    error_destroy(misfit);
    struct row_selection selection = {ALL_TIME, &stop->filter, 1};
    return fits ? scan_add_consumer(stop->scan, table, &selection, &stop->consumer) : NULL;
}

/* Events and regions, where the filter fits them. Otherwise every table that it does fit. */
static pk_error *choose_tables(struct stop_condition *stop)
{
    const struct table *regions = table_with_role(ROLE_REGIONS);
    TRY(add_if_it_fits(stop, table_with_role(ROLE_EVENTS)));
    TRY(add_if_it_fits(stop, regions));
    if (stop->scan->table_count)
        return NULL;
    for (const struct table *const *table = all_tables; *table; table++)
        TRY((*table)->check ? NULL : add_if_it_fits(stop, *table));
    return stop->scan->table_count
               ? NULL
               : error_prefix(check_filter(stop->filter, regions), "--stop-when");
}

pk_error *stop_condition_init(struct stop_condition *stop, const struct arguments *arguments,
                              struct recorder_options *options)
{
    *stop = (struct stop_condition){.trigger.sink.put = put,
                                    .consumer.take = take_match,
                                    .filter = arguments_value(arguments, "stop-when", NULL),
                                    .symbols = options->symbols,
                                    .ends = {-1, -1}};
    if (!stop->filter)
        return NULL;
    stop->symbols.warnings = (struct warning_sink){0};
    TRY_ALLOC(stop->scan = calloc(1, sizeof *stop->scan));
    TRY(choose_tables(stop));
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, stop->ends) != 0)
        return error_errno(errno, "--stop-when");
    TRY(start_quiet_thread(&stop->thread, watch, stop));
    stop->has_thread = true;
    options->trigger = &stop->trigger;
    return NULL;
}

static void end_thread(struct stop_condition *stop)
{
    if (!stop->has_thread)
        return;
    int64_t now = clock_now(CLOCK_REALTIME);
    send_message(stop, LINK_END, bytes_of(&now, sizeof now));
    pthread_join(stop->thread, NULL);
    stop->has_thread = false;
}

pk_error *stop_condition_finish(struct stop_condition *stop)
{
    end_thread(stop);
    char time[TIMESTAMP_TEXT_SIZE];
    if (stop->matched_at)
        console_note("--stop-when matched at %s", timestamp_format(stop->matched_at, time));
    else if (stop->filter && !stop->error)
        console_note("nothing matched --stop-when");
    return error_prefix(TAKE_POINTER(stop->error), "--stop-when");
}

void stop_condition_deinit(struct stop_condition *stop)
{
    if (!stop->scan)
        return;
    end_thread(stop);
    close_descriptor(&stop->ends[SENDING]);
    close_descriptor(&stop->ends[RECEIVING]);
    scan_deinit(stop->scan);
    free(stop->scan);
    error_destroy(stop->error);
}
