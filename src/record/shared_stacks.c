/* Each cell is copied out before it is looked at, since a program could change it meanwhile. */
#include "record/shared_stacks.h"

#include <limits.h>
#include <xxhash.h>

enum {
    /* Each load of a file has another address, and so makes all its stacks new ones. */
    MOST_PLACES_OF_A_FILE = 64
};

struct lookup {
    struct shared_stacks *stacks;
    struct pk_stack_table *table;
    uint32_t pid;
    struct dictionary *dictionary;
};

void shared_stacks_deinit(struct shared_stacks *stacks)
{
    for (size_t i = 0; i < COUNT_OF(stacks->stack_of); i++)
        free(stacks->stack_of[i]);
    pair_map_deinit(&stacks->modules);
    pair_map_deinit(&stacks->shifts);
    pair_map_deinit(&stacks->places);
    ARRAY_DEINIT(&stacks->locations);
    ARRAY_DEINIT(&stacks->cells);
}

/* NULL if its segment cannot be mapped. */
static const struct pk_shared_frame *find_cell(const struct lookup *lookup, uint32_t cell)
{
    return pk_stack_table_cell(lookup->table, pk_stack_segment_of(cell), cell);
}

/* Beyond a number of places, a file is recorded as if it had been loaded at the last of them. */
static pk_error *place_module(const struct lookup *lookup, uint32_t cell,
                              const struct code_module *module, uint32_t *number)
{
    struct shared_stacks *stacks = lookup->stacks;
    struct dictionary *dictionary = lookup->dictionary;
    if (!module->build_id.size && !module->stamp)
        return dictionary_module(dictionary, module, number);
    uint64_t path = XXH3_64bits_withSeed(module->path, strlen(module->path), module->size);
    uint64_t build =
        XXH3_64bits_withSeed(module->build_id.data, module->build_id.size, module->stamp);
    uint64_t places = pair_map_get(&stacks->places, path, build), count = places >> 32;
    if (count < MOST_PLACES_OF_A_FILE) {
        size_t known = dictionary->modules.count;
        TRY(dictionary_module(dictionary, module, number));
        count += dictionary->modules.count > known;
        TRY_ALLOC(pair_map_put(&stacks->places, path, build, count << 32 | *number));
        return NULL;
    }
    *number = (uint32_t)places;
    uint64_t shift = dictionary->modules.items[*number - 1]->base - module->base;
    TRY_ALLOC(!shift || pair_map_put(&stacks->shifts, cell, 0, shift));
    return NULL;
}

/* Leaves *number 0 if the cell holds no module. */
static pk_error *read_module(const struct lookup *lookup, uint32_t cell, uint32_t *number)
{
    const char *from = (const char *)find_cell(lookup, cell);
    size_t room =
        (pk_stack_segment_end(pk_stack_segment_of(cell)) - cell) * sizeof(struct pk_shared_frame);
    struct pk_shared_module head;
    if (!from || room < sizeof head)
        return NULL;
    memcpy(&head, from, sizeof head);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (head.path_size >= MIN(PATH_MAX, room - sizeof head) ||
        head.build_id_size > sizeof head.build_id)
        return NULL;
    char path[PATH_MAX];
    memcpy(path, from + sizeof head, head.path_size);
    path[head.path_size] = 0;
    struct code_module module = {
        .path = path,
        .base = head.base,
        .size = head.size,
        .bias = head.bias,
        .build_id = bytes_of(head.build_id, head.build_id_size),
        .stamp = head.stamp,
        .pid = lookup->pid,
        .kind = head.flags & PK_SHARED_VDSO ? MODULE_VDSO : MODULE_ELF,
    };
    return place_module(lookup, cell, &module, number);
}

static pk_error *find_module(const struct lookup *lookup, uint32_t cell, uint32_t *number)
{
    struct code_module generated = {
        .path = "[jit]", .pid = cell ? 0 : lookup->pid, .kind = MODULE_JIT};
    *number = (uint32_t)pair_map_get(&lookup->stacks->modules, cell, generated.pid);
    if (*number)
        return NULL;
    TRY(cell ? read_module(lookup, cell, number)
             : dictionary_module(lookup->dictionary, &generated, number));
    TRY_ALLOC(!*number || pair_map_put(&lookup->stacks->modules, cell, generated.pid, *number));
    return NULL;
}

static pk_error *read_location(const struct lookup *lookup, struct pk_shared_frame frame,
                               uint32_t *location)
{
    if (frame.flags & PK_SHARED_CUT)
        return dictionary_location(lookup->dictionary, 0, 0, FRAME_CUT, location);
    if (frame.address == PK_UNSAMPLED_ADDRESS)
        return mark_locate(lookup->dictionary, &lookup->stacks->marks, MARK_UNSAMPLED, location);
    uint32_t module;
    TRY(find_module(lookup, frame.module, &module));
    uint64_t address = frame.address + pair_map_get(&lookup->stacks->shifts, frame.module, 0);
    return dictionary_location(lookup->dictionary, module, address,
                               frame.flags & PK_SHARED_RETURN ? FRAME_RETURN : 0, location);
}

/* Lists the frames from *cell up to one that is known. *cell becomes that, or 0; or UINT32_MAX. */
static pk_error *list_new_frames(const struct lookup *lookup, uint32_t *cell)
{
    struct shared_stacks *stacks = lookup->stacks;
    stacks->cells.count = stacks->locations.count = 0;
    while (*cell && !shared_stacks_known(stacks, *cell)) {
        const struct pk_shared_frame *shared = find_cell(lookup, *cell);
        struct pk_shared_frame frame = shared ? *shared : (struct pk_shared_frame){.caller = *cell};
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (frame.caller >= *cell || stacks->cells.count == STACK_MAX_DEPTH) {
            *cell = UINT32_MAX;
            break;
        }
        uint32_t location;
        TRY(read_location(lookup, frame, &location));
        TRY_ALLOC(ARRAY_PUSH(&stacks->cells, *cell) && ARRAY_PUSH(&stacks->locations, location));
        *cell = frame.caller;
    }
    return NULL;
}

static pk_error *lose(struct shared_stacks *stacks, struct dictionary *dictionary, uint32_t *stack)
{
    uint32_t cut;
    stacks->lost++;
    *stack = 0;
    TRY(dictionary_location(dictionary, 0, 0, FRAME_CUT, &cut));
    return dictionary_push(dictionary, stack, cut);
}

pk_error *shared_stacks_read(struct shared_stacks *stacks, struct pk_stack_table *table,
                             uint32_t cell, uint32_t pid, struct dictionary *dictionary,
                             uint32_t *stack)
{
    if (!cell || cell >= PK_SHARED_CELLS)
        return lose(stacks, dictionary, stack);
    TRY(list_new_frames(&(struct lookup){stacks, table, pid, dictionary}, &cell));
    if (cell == UINT32_MAX)
        return lose(stacks, dictionary, stack);

    *stack = shared_stacks_known(stacks, cell);
    for (size_t i = stacks->cells.count; i--;) {
        TRY(dictionary_push(dictionary, stack, stacks->locations.items[i]));
        uint32_t **piece = &stacks->stack_of[stacks->cells.items[i] / SHARED_STACKS_PIECE];
        if (!*piece)
            TRY_ALLOC(*piece = calloc(SHARED_STACKS_PIECE, sizeof **piece));
        (*piece)[stacks->cells.items[i] % SHARED_STACKS_PIECE] = *stack;
    }
    return NULL;
}
