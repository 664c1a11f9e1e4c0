/* Solves a transport problem by successive shortest paths. Nodes are the rows, then the columns. */
#include "sources/refs/tables/transport.h"

#define FAR INT64_MAX

pk_error *transport_init(struct transport *transport, size_t rows, size_t columns,
                         struct arena *arena)
{
    size_t nodes = rows + columns;
    *transport = (struct transport){rows,
                                    columns,
                                    ARENA_NEW(arena, uint64_t, nodes),
                                    ARENA_NEW(arena, int32_t, rows * columns),
                                    ARENA_NEW(arena, uint64_t, rows * columns),
                                    ARENA_NEW(arena, int64_t, nodes),
                                    ARENA_NEW(arena, int64_t, nodes),
                                    ARENA_NEW(arena, size_t, nodes),
                                    ARENA_NEW(arena, bool, nodes)};
    TRY_ALLOC(transport->amounts && transport->costs && transport->flows && transport->potentials &&
              transport->distances && transport->previous && transport->is_settled);
    return NULL;
}

/* Of the edge between a row and a column, given in either order. */
static size_t cell_of(const struct transport *t, size_t a, size_t b)
{
    return MIN(a, b) * t->columns + MAX(a, b) - t->rows;
}

/* With the potentials, which keep it from being below 0. Going back to a row undoes a flow. */
static int64_t edge_length(const struct transport *t, size_t from, size_t to)
{
    int64_t cost = t->costs[cell_of(t, from, to)];
    return (from < to ? cost : -cost) + t->potentials[from] - t->potentials[to];
}

static void relax(struct transport *t, size_t from)
{
    bool is_row = from < t->rows;
    for (size_t to = is_row ? t->rows : 0; to < (is_row ? t->rows + t->columns : t->rows); to++) {
        if (t->is_settled[to] || (!is_row && !t->flows[cell_of(t, from, to)]))
            continue;
        int64_t distance = t->distances[from] + edge_length(t, from, to);
        if (distance < t->distances[to]) {
            t->distances[to] = distance;
            t->previous[to] = from;
        }
    }
}

/* Dijkstra's search. Returns the nearest column that has a demand left, or SIZE_MAX. */
static size_t search(struct transport *t, size_t start)
{
    size_t nodes = t->rows + t->columns;
    for (size_t i = 0; i < nodes; i++) {
        t->distances[i] = i == start ? 0 : FAR;
        t->is_settled[i] = false;
    }
    for (size_t at = start; at != SIZE_MAX;) {
        if (at >= t->rows && t->amounts[at])
            return at;
        t->is_settled[at] = true;
        relax(t, at);
        at = SIZE_MAX;
        int64_t least = FAR;
        for (size_t i = 0; i < nodes; i++) {
            if (!t->is_settled[i] && t->distances[i] < least)
                least = t->distances[at = i];
        }
    }
    return SIZE_MAX;
}

static void augment(struct transport *t, size_t row, size_t column)
{
    uint64_t amount = MIN(t->amounts[row], t->amounts[column]);
    for (size_t at = t->previous[column]; at != row; at = t->previous[t->previous[at]])
        amount = MIN(amount, t->flows[cell_of(t, at, t->previous[at])]);
    for (size_t at = column; at != row; at = t->previous[at])
        t->flows[cell_of(t, at, t->previous[at])] += at < t->rows ? -amount : amount;
    t->amounts[row] -= amount;
    t->amounts[column] -= amount;
    for (size_t i = 0; i < t->rows + t->columns; i++)
        t->potentials[i] += MIN(t->distances[i], t->distances[column]);
}

void transport_solve(struct transport *transport)
{
    for (size_t row = 0; row < transport->rows; row++) {
        for (size_t column;
             transport->amounts[row] && (column = search(transport, row)) != SIZE_MAX;)
            augment(transport, row, column);
    }
}

const int64_t *transport_regrets(struct transport *transport, size_t column)
{
    search(transport, transport->rows + column);
    for (size_t row = 0; row < transport->rows; row++) {
        if (transport->distances[row] != FAR)
            transport->distances[row] += edge_length(transport, row, transport->rows + column);
    }
    return transport->distances;
}
