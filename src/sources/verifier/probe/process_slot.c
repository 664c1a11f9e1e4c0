/* Finds items in a slot, checking each offset that the process could have overwritten. */
#include "sources/verifier/probe/process_slot.h"

#include "base/macros.h"

void *process_slot_find(const struct process_slot *slot, enum pk_table table, uint32_t index)
{
    struct pk_table_shape shape = pk_table_shape(table);
    unsigned part = pk_table_part_of(shape, index);
    /* Pairs with the store that adds the part. */
    uint64_t offset = part < PK_TABLE_PARTS ? LOAD_ACQUIRE(&slot->process->parts[table][part]) : 0;
    if (!offset || offset % 64 || offset > slot->size ||
        pk_table_part_size(shape, part) > slot->size - offset)
        return NULL;
    return (char *)slot->process + offset + pk_table_offset_of(shape, index);
}

void *process_slot_reach(const struct process_slot *slot, enum pk_table table, uint32_t index)
{
    struct pk_table_shape shape = pk_table_shape(table);
    unsigned part = pk_table_part_of(shape, index);
    if (part < PK_TABLE_PARTS && !LOAD(&slot->process->parts[table][part]))
        STORE(&slot->process->parts[table][part],
              pk_place_take(slot->process, slot->size, pk_table_part_size(shape, part)));
    return process_slot_find(slot, table, index);
}

struct pk_verifier_node process_slot_node(const struct process_slot *slot, uint32_t number)
{
    const struct pk_verifier_node *node = process_slot_find(slot, PK_TABLE_NODES, number);
    return node ? *node : (struct pk_verifier_node){0};
}

struct pk_verifier_finding *process_slot_next_finding(const struct process_slot *slot,
                                                      uint32_t *position)
{
    const uint32_t most = PK_VERIFIER_MOST_FINDINGS;
    while (*position < 2 * most) {
        bool is_tools = *position >= most;
        uint32_t index = (*position)++ % most;
        if (index >=
            LOAD(is_tools ? &slot->process->tool_finding_count : &slot->process->finding_count)) {
            *position = is_tools ? 2 * most : most;
            continue;
        }
        struct pk_verifier_finding *finding =
            process_slot_find(slot, is_tools ? PK_TABLE_TOOL_FINDINGS : PK_TABLE_FINDINGS, index);
        /* Pairs with the store that ends its filling in. */
        if (finding && LOAD_ACQUIRE(&finding->is_ready))
            return finding;
    }
    return NULL;
}

struct pk_verifier_finding *process_slot_add_finding(const struct process_slot *slot, uint64_t key)
{
    for (uint32_t index = 0; index < PK_VERIFIER_FINDINGS; index++) {
        struct pk_verifier_finding *finding =
            process_slot_reach(slot, PK_TABLE_TOOL_FINDINGS, index);
        if (!finding)
            break;
        if (finding->key && finding->key != key)
            continue;
        finding->key = key;
        STORE(&slot->process->tool_finding_count,
              MAX(LOAD(&slot->process->tool_finding_count), index + 1));
        return finding;
    }
    return NULL;
}
