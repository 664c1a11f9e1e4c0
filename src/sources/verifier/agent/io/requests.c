/* The table of requests. Each has the same number here and in what the tool watches. */
#include "sources/verifier/agent/io/requests.h"

#include "sources/verifier/agent/core.h"
#include "wire/hash.h"

#include <inttypes.h>
#include <string.h>

enum {
    BUCKETS = 1 << 14,
    HISTORY = 4096, /* completed requests that are remembered */
};

#define REQUESTS ((struct pk_table_shape){sizeof(struct io_request), 256})

static struct {
    uint32_t count;
    uint32_t oldest_retired, newest_retired, retired;
    uint32_t buckets[BUCKETS];
    struct table requests; /* from 1 */
} * table;

static struct latch latch;

/* A child has none of its parent's requests. */
void io_start(bool is_forked)
{
    (void)is_forked;
    rings_start();
    canceller_reset();
    for (unsigned part = 0; table && part < PK_TABLE_PARTS; part++) {
        if (table->requests.parts[part])
            pk_region_unmap(table->requests.parts[part], pk_table_part_size(REQUESTS, part));
    }
    if (table)
        pk_region_unmap(table, sizeof *table);
    table = NULL;
    latch.state = 0;
}

bool requests_lock(void)
{
    if (!PK_REGION(table)) {
        verifier_note_gap(PK_GAP_REQUESTS);
        return false;
    }
    latch_take(&latch);
    return true;
}

void requests_unlock(void)
{
    latch_release(&latch);
}

static struct io_request *numbered(uint32_t number)
{
    return table_find(&table->requests, REQUESTS, number);
}

static struct pk_watched *watched(const struct io_request *request)
{
    return verifier_find(PK_TABLE_REQUESTS, request->number);
}

static uint32_t *bucket(struct request_key key)
{
    return &table->buckets[pk_hash_word(key.ring, key.address) % BUCKETS];
}

static bool has_key(const struct io_request *request, struct request_key key)
{
    return request->key.address == key.address && request->key.kind == key.kind &&
           request->key.ring == key.ring;
}

static void unlist(struct io_request *request)
{
    for (uint32_t *link = bucket(request->key); *link; link = &numbered(*link)->next) {
        if (*link == request->number) {
            *link = request->next;
            return;
        }
    }
}

struct io_request *request_find(struct request_key key)
{
    for (uint32_t at = *bucket(key); at; at = numbered(at)->next) {
        if (has_key(numbered(at), key))
            return numbered(at);
    }
    return NULL;
}

struct io_request *request_next(struct io_request *request)
{
    for (uint32_t at = request ? request->number + 1 : 1; at <= table->count; at++) {
        if (!numbered(at)->completed)
            return numbered(at);
    }
    return NULL;
}

static struct io_request *take_room(void)
{
    uint32_t next = table->count + 1;
    if (table->retired <= HISTORY && next < PK_WATCHED_REQUESTS &&
        table_reach(&table->requests, REQUESTS, next) && verifier_reach(PK_TABLE_REQUESTS, next)) {
        numbered(next)->number = table->count = next;
        return numbered(next);
    }
    if (!table->retired) {
        verifier_note_gap(PK_GAP_REQUESTS);
        return NULL;
    }
    struct io_request *request = numbered(table->oldest_retired);
    table->oldest_retired = request->next_retired;
    table->retired--;
    unlist(request);
    return request;
}

static void retire(struct io_request *request, pk_stack stack)
{
    STORE(&watched(request)->started, 0);
    request->completed = stack;
    if (table->retired++)
        numbered(table->newest_retired)->next_retired = request->number;
    else
        table->oldest_retired = request->number;
    table->newest_retired = request->number;
}

static void watch(const struct io_request *request)
{
    struct pk_watched *slot = watched(request);
    *slot = (struct pk_watched){.address = request->key.address,
                                .status = (uintptr_t)request->status,
                                .stack = verifier_node_number(verifier_node(request->begun)),
                                .tid = verifier_thread.tid,
                                .descriptor = request->descriptor,
                                .kind = request->key.kind,
                                .ring = request->key.ring};
    memcpy(slot->name, request->name, sizeof slot->name);
    STORE(&verifier.process->watch.request_count, table->count + 1);
    /* Pairs with the tool's load. */
    STORE_RELEASE(&slot->started, request->is_standing ? 0 : pk_watch_now());
}

void request_begin(const struct io_request *new, const char *name)
{
    struct io_request *request = request_find(new->key);
    if (request && request->completed)
        unlist(request);
    if (!verifier_is_verified(new->begun) || !(request = take_room()))
        return;
    uint32_t number = request->number;
    *request = *new;
    request->number = number;
    strncpy(request->name, name, sizeof request->name - 1);
    request->next = *bucket(new->key);
    *bucket(new->key) = request->number;
    log_request(PK_ACTION_ALLOCATE, name, new->key.address, new->size, new->descriptor, new->begun);
    watch(request);
}

void request_complete(struct io_request *request, long result, pk_stack stack)
{
    log_request(PK_ACTION_COMPLETE, request->name, request->key.address, (uint64_t)result,
                request->descriptor, stack);
    retire(request, stack);
    /* Several of a ring's may have one key, and the kernel completes none twice. */
    if (request->key.kind == PK_WATCHED_RING)
        unlist(request);
}

void request_cancel(struct io_request *request, pk_stack stack)
{
    log_request(PK_ACTION_CANCEL, request->name, request->key.address, 0, request->descriptor,
                stack);
    if (!request->completed)
        SWAP_IF(&watched(request)->cancelled, 0, pk_watch_now());
}

void request_stand(struct io_request *request)
{
    request->is_standing = true;
    STORE(&watched(request)->started, 0);
}

void request_abandon(struct io_request *request, const char *when)
{
    struct finding finding = {PK_FINDING_NEVER_COMPLETED, request->begun,
                              .address = request->key.address, .size = request->size};
    if (when && verifier_checks(PK_CHECK_IO))
        verifier_report(&finding, "request 0x%" PRIx64 " (%s) was still outstanding %s",
                        request->key.address, request->name, when);
    retire(request, request->begun);
    unlist(request);
}

void request_report_twice(const struct io_request *request, pk_stack first, pk_stack stack)
{
    struct finding finding = {PK_FINDING_COMPLETED_TWICE,
                              stack,
                              {{"first completed", first}, {"begun", request->begun}},
                              .address = request->key.address};
    if (verifier_checks(PK_CHECK_IO))
        verifier_report(&finding, "request 0x%" PRIx64 " (%s) has already been completed",
                        request->key.address, request->name);
}

bool requests_take_forced(struct io_request *out, size_t *count)
{
    *count = 0;
    if (!requests_lock())
        return false;
    struct io_request *request = NULL;
    while ((request = request_next(request))) {
        *count += request->cancel != NULL;
        if (request->cancel && LOAD(&watched(request)->marks) & PK_MARK_FORCED)
            break;
    }
    if (request) {
        *out = *request;
        request->cancel = NULL;
        request_cancel(request, request->begun);
    }
    requests_unlock();
    return request;
}

void requests_module_unloaded(uintptr_t address, size_t size)
{
    if (!LOAD(&table) || !requests_lock())
        return;
    for (struct io_request *request = NULL; (request = request_next(request));) {
        if ((uintptr_t)request->cancel - address < size)
            request->cancel = NULL;
    }
    requests_unlock();
}

void io_at_exit(void)
{
    pk_stack stack = LOAD(&table) ? verifier_stack() : PK_STACK_NONE;
    if (!stack || !requests_lock())
        return;
    rings_at_exit(stack);
    for (struct io_request *request = NULL; (request = request_next(request));) {
        bool is_fault = request->key.kind == PK_WATCHED_DECLARED ||
                        (request->key.kind == PK_WATCHED_AIO && aio_was_abandoned(request));
        request_abandon(request, is_fault ? "at exit" : NULL);
    }
    requests_unlock();
}
