/* Sums the samples of each block. */
#include "viewer/store/cpu_sums.h"

#include "base/cleanup.h"
#include "viewer/store/store.h"

struct cpu_summer {
    unsigned weight_cell;
    int64_t owners[BLOCK_ROWS], weights[BLOCK_ROWS];
    struct owner_sum sums[BLOCK_ROWS];
    uint32_t places[]; /* by owner: its index in `sums` + 1, or 0 */
};

struct cpu_summer *cpu_summer_create(const struct store *store)
{
    struct cpu_summer *summer =
        calloc(1, sizeof *summer + store->owners.count * sizeof *summer->places);
    if (summer)
        summer->weight_cell = stored_cell(store_table(store, "cpu"), "weight");
    return summer;
}

pk_error *cpu_summer_sum(struct cpu_summer *summer, const struct block *block,
                         const int64_t *skipped, struct arena *arena, struct block_sums *out)
{
    block_unpack(block, COLUMN_OWNER, summer->owners);
    block_unpack(block, summer->weight_cell, summer->weights);
    struct block_sums sums = {0};
    for (size_t i = 0; i < block->count; i++) {
        if (skipped[i])
            continue;
        uint32_t *place = &summer->places[summer->owners[i]];
        if (!*place) {
            summer->sums[sums.count++] = (struct owner_sum){(uint32_t)summer->owners[i]};
            *place = (uint32_t)sums.count;
        }
        summer->sums[*place - 1].rows++;
        summer->sums[*place - 1].weight += (double)summer->weights[i];
        sums.longest = MAX(sums.longest, summer->weights[i]);
    }
    for (size_t i = 0; i < sums.count; i++)
        summer->places[summer->sums[i].owner] = 0;
    TRY_ALLOC(sums.owners = arena_copy(arena, summer->sums, sums.count * sizeof *sums.owners));
    *out = sums;
    return NULL;
}

pk_error *cpu_sums_make(struct store *store)
{
    const struct stored_table *cpu = store_table(store, "cpu");
    AUTO_FREE struct cpu_summer *summer = cpu_summer_create(store);
    store->cpu_sums = ARENA_NEW(&store->arena, struct block_sums, cpu->blocks.count + 1);
    TRY_ALLOC(summer && store->cpu_sums);
    int64_t idle[BLOCK_ROWS];
    for (size_t i = 0; i < cpu->blocks.count; i++) {
        block_unpack(cpu->blocks.items[i], cpu->table->idle_cell, idle);
        TRY(cpu_summer_sum(summer, cpu->blocks.items[i], idle, &store->arena, &store->cpu_sums[i]));
    }
    return NULL;
}
