/* Finds items in a place, checking each offset that the process could have overwritten. */
#include "sources/verifier/probe/place.h"

#include "base/macros.h"

void *place_find(const struct place *place, enum pk_table table, uint32_t index)
{
    struct pk_table_shape shape = pk_table_shape(table);
    unsigned part = pk_table_part_of(shape, index);
    /* Pairs with the store that adds the part. */
    uint64_t offset = part < PK_TABLE_PARTS ? LOAD_ACQUIRE(&place->process->parts[table][part]) : 0;
    if (!offset || offset % 64 || offset > place->size ||
        pk_table_part_size(shape, part) > place->size - offset)
        return NULL;
    return (char *)place->process + offset + pk_table_offset_of(shape, index);
}

void *place_reach(const struct place *place, enum pk_table table, uint32_t index)
{
    struct pk_table_shape shape = pk_table_shape(table);
    unsigned part = pk_table_part_of(shape, index);
    if (part < PK_TABLE_PARTS && !LOAD(&place->process->parts[table][part]))
        STORE(&place->process->parts[table][part],
              pk_place_take(place->process, place->size, pk_table_part_size(shape, part)));
    return place_find(place, table, index);
}

struct pk_verifier_node place_node(const struct place *place, uint32_t number)
{
    const struct pk_verifier_node *node = place_find(place, PK_TABLE_NODES, number);
    return node ? *node : (struct pk_verifier_node){0};
}

struct pk_verifier_finding *place_next_finding(const struct place *place, uint32_t *position)
{
    const uint32_t most = PK_VERIFIER_MOST_FINDINGS;
    while (*position < 2 * most) {
        bool is_tools = *position >= most;
        uint32_t index = (*position)++ % most;
        if (index >=
            LOAD(is_tools ? &place->process->tool_finding_count : &place->process->finding_count)) {
            *position = is_tools ? 2 * most : most;
            continue;
        }
        struct pk_verifier_finding *finding =
            place_find(place, is_tools ? PK_TABLE_TOOL_FINDINGS : PK_TABLE_FINDINGS, index);
        /* Pairs with the store that ends its filling in. */
        if (finding && LOAD_ACQUIRE(&finding->is_ready))
            return finding;
    }
    return NULL;
}

struct pk_verifier_finding *place_add_finding(const struct place *place, uint64_t key)
{
    for (uint32_t index = 0; index < PK_VERIFIER_FINDINGS; index++) {
        struct pk_verifier_finding *finding = place_reach(place, PK_TABLE_TOOL_FINDINGS, index);
        if (!finding)
            break;
        if (finding->key && finding->key != key)
            continue;
        finding->key = key;
        STORE(&place->process->tool_finding_count,
              MAX(LOAD(&place->process->tool_finding_count), index + 1));
        return finding;
    }
    return NULL;
}
