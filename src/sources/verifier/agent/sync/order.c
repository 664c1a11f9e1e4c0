/*
 * The graph of lock order: an edge leads from a lock that was held to one that was then waited for.
 * Nodes and edges are numbered from 1. When either runs out, what is still alive moves to new
 * arrays.
 */
#include "runtime/side_call.h"
#include "sources/verifier/agent/core.h"
#include "sources/verifier/agent/sync/locks.h"
#include "wire/hash.h"

#include <stdio.h>
#include <string.h>

enum {
    LEAST_ROOM = 512, /* for nodes, and for edges */
    MOST_ROOM = 1 << 23,
    BUCKETS = 1 << 16,
    GRAIN = 256, /* locks within this many bytes share a bucket, so that a range can be found */
    KNOWN = 1 << 14,
    GATES = 8,
    /* The steps that searches may take: at first, and more for each edge. */
    FIRST_CREDIT = 1 << 21,
    EDGE_CREDIT = 16,
    /* Of threads that hold more locks than usual: to wait for n in a row makes n * n / 2. */
    MOST_DEEP_EDGES = 1 << 17,
};

struct node {
    uintptr_t address; /* 0 once it has ceased to be */
    uint64_t stamp;
    uint32_t next; /* in its bucket */
    uint32_t first_edge;
    uint32_t visited[2]; /* by which search, wanted for writing and for reading */
};

struct edge {
    uint32_t from, to;
    uint32_t next, next_from; /* in its bucket, and of its node */
    uint32_t previous;        /* on the path of the current search */
    uint32_t tid;             /* 0 if several threads have made it */
    pk_stack stack;
    uint32_t gates[GATES]; /* other locks that were held every time: node * 2 + is_shared, or 0 */
    bool holds_shared, wants_shared, is_after_wait, is_reported;
    bool has_more_gates; /* than there is room for */
};

static struct graph {
    uint32_t node_count, edge_count, searches;
    uint32_t node_room, edge_room;
    int64_t credit, spent;
    bool has_waits; /* any edge is after a condition wait */
    uint64_t known[KNOWN];
    uint32_t node_buckets[BUCKETS], edge_buckets[BUCKETS];
    struct node *nodes;
    struct edge *edges;
    uint32_t *queue; /* it has room for all the edges */
} * graph;

static struct latch latch;
static uint32_t deep_edges;
static uint32_t epoch; /* changes when a lock with no stamp is forgotten */

/* A child keeps its parent's graph, unless another thread was changing it. */
void order_start(void)
{
    if (latch.state)
        graph = NULL;
    latch.state = 0;
}

static uint64_t hash_use(uint64_t hash, const struct lock_use *use)
{
    uint64_t life = use->stamp ? use->stamp : LOAD_RELAXED(&epoch);
    return pk_hash_word(hash + life * 0x9e3779b97f4a7c15, use->address + use->is_shared);
}

bool order_is_known(const struct held_locks *held, const struct lock_use *wanted)
{
    if (UNLIKELY(!PK_REGION(graph))) {
        verifier_note_gap(PK_GAP_LOCK_ORDERS);
        return true;
    }
    uint64_t hash = hash_use(verifier_thread.tid, wanted);
    for (uint32_t i = 0; i < held->count; i++)
        hash = hash_use(hash, &held->locks[i]);
    uint64_t *known = &graph->known[hash % KNOWN];
    if (LIKELY(LOAD_RELAXED(known) == hash))
        return true;
    STORE_RELAXED(known, hash);
    return false;
}

static uint32_t *node_bucket(uintptr_t address)
{
    return &graph->node_buckets[pk_hash_word(0, address / GRAIN) % BUCKETS];
}

static void forget_in(uint32_t *link, uintptr_t address, size_t size)
{
    while (*link) {
        struct node *node = &graph->nodes[*link];
        if (node->address - address >= size) {
            link = &node->next;
            continue;
        }
        if (!node->stamp)
            ADD(&epoch, 1);
        node->address = 0;
        STORE_RELAXED(link, node->next);
    }
}

void order_forget(uintptr_t address, size_t size)
{
    if (!LOAD_ACQUIRE(&graph) || (size == 1 && !LOAD_RELAXED(node_bucket(address))))
        return;
    latch_take(&latch);
    size_t grains = (address % GRAIN + size + GRAIN - 1) / GRAIN;
    for (size_t i = 0; i < MIN(grains, BUCKETS); i++)
        forget_in(grains < BUCKETS ? node_bucket(address + i * GRAIN) : &graph->node_buckets[i],
                  address, size);
    latch_release(&latch);
}

static uint32_t node_of(const struct lock_use *use)
{
    uint32_t *bucket = node_bucket(use->address);
    for (uint32_t at = *bucket; at; at = graph->nodes[at].next) {
        if (graph->nodes[at].address == use->address && graph->nodes[at].stamp == use->stamp)
            return at;
    }
    forget_in(bucket, use->address, 1);
    graph->nodes[++graph->node_count] = (struct node){use->address, use->stamp, *bucket};
    STORE_RELAXED(bucket, graph->node_count);
    return graph->node_count;
}

static uint32_t *edge_bucket(uint32_t from, uint32_t to)
{
    return &graph->edge_buckets[pk_hash_word(0, (uint64_t)from << 32 | to) % BUCKETS];
}

/* Whether two threads can be at these edges at once: no lock around both keeps them apart. */
static bool can_overlap(const struct edge *a, const struct edge *b)
{
    for (size_t i = 0; i < GATES; i++) {
        for (size_t j = 0; a->gates[i] && j < GATES; j++) {
            if (a->gates[i] / 2 == b->gates[j] / 2 && !(a->gates[i] & b->gates[j] & 1))
                return false;
        }
    }
    return true;
}

/* Readers do not wait for readers. */
static bool waits_for(const struct edge *waiter, const struct edge *holder)
{
    return !(waiter->wants_shared && holder->holds_shared);
}

static bool extends_path(uint32_t last, const struct edge *edge)
{
    if (!waits_for(&graph->edges[last], edge))
        return false;
    for (; edge->gates[0] && last; last = graph->edges[last].previous, graph->spent++) {
        if (!can_overlap(&graph->edges[last], edge))
            return false;
    }
    return true;
}

/* A thread that takes its mutex back after a condition wait does not contend with its own past. */
static bool closes_cycle(const struct edge *first, const struct edge *last)
{
    if (last->to != first->from || !waits_for(last, first))
        return false;
    bool has_wait = false, is_one_thread = first->tid;
    for (; last != graph->edges; last = &graph->edges[last->previous]) {
        has_wait |= last->is_after_wait;
        is_one_thread &= last->tid == first->tid;
    }
    return !(has_wait && is_one_thread);
}

/* Cycles of two locks are found whatever the credit. */
static uint32_t find_reverse(uint32_t start)
{
    const struct edge *first = &graph->edges[start];
    for (uint32_t at = *edge_bucket(first->to, first->from); at; at = graph->edges[at].next) {
        struct edge *edge = &graph->edges[at];
        if (edge->from != first->to || edge->to != first->from || !extends_path(start, edge))
            continue;
        edge->previous = start;
        if (closes_cycle(first, edge))
            return at;
    }
    return 0;
}

/* The last edge of the shortest cycle that starts with this one, or 0. */
static uint32_t find_cycle(uint32_t start)
{
    struct edge *first = &graph->edges[start];
    first->previous = 0;
    uint32_t reverse = find_reverse(start), search = ++graph->searches, queued = 0;
    if (reverse)
        return reverse;
    int64_t credit = FIRST_CREDIT + graph->credit;
    graph->queue[queued++] = start;
    graph->nodes[first->to].visited[0] = graph->nodes[first->to].visited[1] = search;
    for (uint32_t done = 0; done < queued; done++) {
        uint32_t last = graph->queue[done];
        for (uint32_t at = graph->nodes[graph->edges[last].to].first_edge;
             at && graph->spent < credit; at = graph->edges[at].next_from, graph->spent++) {
            struct edge *edge = &graph->edges[at];
            struct node *to = &graph->nodes[edge->to];
            if (!to->address || to->visited[0] == search ||
                to->visited[edge->wants_shared] == search || !extends_path(last, edge))
                continue;
            edge->previous = last;
            if (closes_cycle(first, edge))
                return at;
            if (edge->to != first->from) {
                to->visited[edge->wants_shared] = search;
                graph->queue[queued++] = at;
            }
        }
    }
    if (graph->spent >= credit && graph->nodes[first->to].first_edge)
        verifier_note_gap(PK_GAP_CYCLES);
    return 0;
}

/* Copied out of the graph, so that it is reported without the latch. */
struct cycle {
    unsigned length;
    unsigned gated_edges;
    bool has_more_gates;
    struct {
        size_t held, wanted;
        pk_stack stack;
    } steps[PK_VERIFIER_RELATED + 1];
};

static void copy_cycle(uint32_t last, struct cycle *cycle)
{
    for (uint32_t at = last; at; at = graph->edges[at].previous)
        cycle->length++;
    for (uint32_t at = last, position = cycle->length; at; at = graph->edges[at].previous) {
        struct edge *edge = &graph->edges[at];
        edge->is_reported = true;
        cycle->gated_edges += edge->gates[0] || edge->has_more_gates;
        cycle->has_more_gates |= edge->has_more_gates;
        if (--position >= COUNT_OF(cycle->steps))
            continue;
        cycle->steps[position].held = graph->nodes[edge->from].address;
        cycle->steps[position].wanted = graph->nodes[edge->to].address;
        cycle->steps[position].stack = edge->stack;
    }
}

static NOINLINE void report(const struct cycle *cycle)
{
    char roles[PK_VERIFIER_RELATED][60];
    struct finding finding = {PK_FINDING_LOCK_ORDER, cycle->steps[0].stack,
                              .address = cycle->steps[0].wanted};
    bool is_verified = verifier_is_verified(finding.stack);
    for (size_t i = 1; i < MIN(cycle->length, COUNT_OF(cycle->steps)); i++) {
        snprintf(roles[i - 1], sizeof *roles, "0x%zx taken while holding 0x%zx",
                 cycle->steps[i].wanted, cycle->steps[i].held);
        finding.related[i - 1] = (struct related_stack){roles[i - 1], cycle->steps[i].stack};
        if (!is_verified && verifier_is_verified(cycle->steps[i].stack)) {
            is_verified = true;
            finding.module = verifier_node(cycle->steps[i].stack)->owner;
        }
    }
    if (!is_verified)
        return;
    /* One of the gates that were not kept may keep its edges apart. */
    if (cycle->has_more_gates && cycle->gated_edges > 1) {
        verifier_note_gap(PK_GAP_GATES);
        return;
    }
    verifier_report(&finding, "taking lock 0x%zx while holding 0x%zx closes a cycle of %u locks",
                    cycle->steps[0].wanted, cycle->steps[0].held, cycle->length);
    deadlock_expect();
}

/* Keeps what holds of both occurrences. True if the edge can now be in more cycles. */
static bool merge(struct edge *edge, const struct edge *again)
{
    uint32_t gates[GATES] = {0};
    for (size_t i = 0, kept = 0; i < GATES && edge->gates[i]; i++) {
        for (size_t j = 0; j < GATES; j++) {
            if (edge->gates[i] / 2 == again->gates[j] / 2) {
                gates[kept++] = edge->gates[i] | again->gates[j];
                break;
            }
        }
    }
    /* An occurrence with no gates at all settles it. */
    edge->has_more_gates = (edge->has_more_gates || again->has_more_gates) && again->gates[0] &&
                           (edge->has_more_gates || edge->gates[0]);
    bool is_wider = edge->tid && edge->tid != again->tid;
    edge->tid = is_wider ? 0 : edge->tid;
    if (memcmp(gates, edge->gates, sizeof gates) == 0)
        return is_wider && graph->has_waits;
    memcpy(edge->gates, gates, sizeof gates);
    edge->stack = again->stack;
    return true;
}

static uint32_t insert_edge(struct edge new)
{
    uint32_t *bucket = edge_bucket(new.from, new.to);
    new.next = *bucket;
    new.next_from = graph->nodes[new.from].first_edge;
    graph->edges[++graph->edge_count] = new;
    return *bucket = graph->nodes[new.from].first_edge = graph->edge_count;
}

/* Its number if it needs a search, or 0. */
static uint32_t add_edge(struct edge new)
{
    for (uint32_t at = *edge_bucket(new.from, new.to); at; at = graph->edges[at].next) {
        struct edge *edge = &graph->edges[at];
        if (edge->from == new.from && edge->to == new.to &&
            edge->holds_shared == new.holds_shared && edge->wants_shared == new.wants_shared &&
            edge->is_after_wait == new.is_after_wait)
            return merge(edge, &new) && !edge->is_reported ? at : 0;
    }
    graph->has_waits |= new.is_after_wait;
    graph->credit += EDGE_CREDIT;
    return insert_edge(new);
}

static size_t arrays_size(size_t node_room, size_t edge_room)
{
    return node_room * sizeof(struct node) + edge_room * (sizeof(struct edge) + sizeof(uint32_t));
}

static bool is_alive(const struct node *nodes, const struct edge *edge)
{
    return nodes[edge->from].address && nodes[edge->to].address;
}

/* Leaves each node's new number in `first_edge`, or 0. A lock that is gone may still be a gate. */
static void count_survivors(uint32_t *node_count, uint32_t *edge_count)
{
    struct node *nodes = graph->nodes;
    for (uint32_t at = 1; at <= graph->node_count; at++)
        nodes[at].first_edge = nodes[at].address != 0;
    for (uint32_t at = 1; at <= graph->edge_count; at++) {
        const struct edge *edge = &graph->edges[at];
        *edge_count += is_alive(nodes, edge);
        for (size_t i = 0; is_alive(nodes, edge) && i < GATES && edge->gates[i]; i++)
            nodes[edge->gates[i] / 2].first_edge = 1;
    }
    for (uint32_t at = 1; at <= graph->node_count; at++)
        nodes[at].first_edge = nodes[at].first_edge ? ++*node_count : 0;
}

static void move_survivors(const struct node *nodes, uint32_t node_count, const struct edge *edges,
                           uint32_t edge_count)
{
    for (const struct node *old = nodes + 1; old <= nodes + node_count; old++) {
        if (!old->first_edge)
            continue;
        graph->nodes[++graph->node_count] = (struct node){old->address, old->stamp};
        if (old->address)
            graph->nodes[graph->node_count].next =
                EXCHANGE(node_bucket(old->address), graph->node_count);
    }
    for (const struct edge *old = edges + 1; old <= edges + edge_count; old++) {
        struct edge edge = *old;
        edge.from = nodes[old->from].first_edge;
        edge.to = nodes[old->to].first_edge;
        for (size_t i = 0; i < GATES && old->gates[i]; i++)
            edge.gates[i] = nodes[old->gates[i] / 2].first_edge * 2 + old->gates[i] % 2;
        if (is_alive(nodes, old))
            insert_edge(edge);
    }
}

/* For one more wait with so many locks held. Where the graph cannot grow, it starts anew. */
static bool make_room(uint32_t held)
{
    uint32_t node_count = graph->node_count, edge_count = graph->edge_count;
    if (node_count + held + 1 < graph->node_room && edge_count + held < graph->edge_room)
        return true;
    struct node *nodes = graph->nodes;
    struct edge *edges = graph->edges;
    uint32_t node_room = 0, edge_room = 0;
    count_survivors(&node_room, &edge_room);
    node_room = 2 * node_room + held + LEAST_ROOM;
    edge_room = 2 * edge_room + held + LEAST_ROOM;
    struct node *moved = MAX(node_room, edge_room) <= MOST_ROOM
                             ? pk_region_map(arrays_size(node_room, edge_room))
                             : NULL;
    for (uint32_t at = 1; at <= node_count; at++)
        STORE_RELAXED(node_bucket(nodes[at].address), 0);
    for (uint32_t at = 1; at <= edge_count; at++)
        *edge_bucket(edges[at].from, edges[at].to) = 0;
    graph->node_count = graph->edge_count = 0;
    if (!moved) {
        verifier_note_gap(PK_GAP_LOCK_ORDERS);
        return nodes;
    }
    graph->nodes = moved;
    graph->edges = (struct edge *)(moved + node_room);
    graph->queue = (uint32_t *)(graph->edges + edge_room);
    if (nodes) {
        move_survivors(nodes, node_count, edges, edge_count);
        pk_region_unmap(nodes, arrays_size(graph->node_room, graph->edge_room));
    }
    graph->node_room = node_room;
    graph->edge_room = edge_room;
    return true;
}

struct wait {
    const struct held_locks *held;
    const struct lock_use *wanted;
    bool is_after_wait;
    pk_stack stack;
};

static void add_edges(const struct wait *wait, struct cycle *cycle)
{
    const struct held_locks *held = wait->held;
    const struct lock_use *wanted = wait->wanted;
    uint32_t count = held->count, to = node_of(wanted);
    for (uint32_t i = count; i--;) {
        struct edge edge = {node_of(&held->locks[i]),
                            to,
                            .tid = verifier_thread.tid,
                            .stack = wait->stack,
                            .holds_shared = held->locks[i].is_shared,
                            .wants_shared = wanted->is_shared,
                            .is_after_wait = wait->is_after_wait};
        for (uint32_t j = 0, gates = 0; j < count && !edge.has_more_gates; j++) {
            uint32_t gate = node_of(&held->locks[j]);
            if (gate == edge.from || gate == to)
                continue;
            edge.has_more_gates = gates == GATES;
            if (gates < GATES)
                edge.gates[gates++] = gate * 2 + held->locks[j].is_shared;
        }
        uint32_t added = edge.from != to ? add_edge(edge) : 0;
        if (added && !cycle->length)
            copy_cycle(find_cycle(added), cycle);
    }
}

static void add_and_report(void *argument)
{
    const struct wait *wait = argument;
    struct cycle cycle = {0};
    latch_enter(&latch);
    if (graph && make_room(wait->held->count)) {
        uint32_t before = graph->edge_count;
        add_edges(wait, &cycle);
        if (wait->held->count > USUALLY_HELD)
            ADD(&deep_edges, graph->edge_count - before);
    }
    latch_exit(&latch);
    if (cycle.length)
        report(&cycle);
}

bool order_has_room_for_many(void)
{
    return LOAD_RELAXED(&deep_edges) < MOST_DEEP_EDGES;
}

void order_add(const struct held_locks *held, const struct lock_use *wanted, bool is_after_wait,
               pk_stack stack)
{
    if (held->count > USUALLY_HELD && !order_has_room_for_many()) {
        verifier_note_gap(PK_GAP_HELD_LOCKS);
        return;
    }
    pool_watch((const void *)wanted->address);
    for (uint32_t i = 0; i < held->count; i++)
        pool_watch((const void *)held->locks[i].address);
    pk_side_call(add_and_report, &(struct wait){held, wanted, is_after_wait, stack});
}
