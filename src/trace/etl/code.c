/* A merge gives an image's identity the time of the image's own record, which ties the two. */
#include "trace/etl/code.h"

enum {
    MOST_BYTES = 256 << 20, /* past it, further images have no identity */
    IDENTITY_OVERHEAD = 128,
};

void code_deinit(struct code *code)
{
    ARRAY_DEINIT(&code->buffers);
    pair_map_deinit(&code->identities);
    managed_deinit(&code->managed);
    arena_deinit(&code->arena);
}

/*
 * A stamp is the base, the size, the pid and the timestamp. A PDB is the base, the pid, the GUID,
 * the age and the path.
 */
static pk_error *add_identity(struct code *code, enum role role, const struct record *record)
{
    const uint8_t *at = record->payload.data;
    size_t pointer_size = record->identity.pointer_size, size = record->payload.size;
    size_t fixed = role == ROLE_IMAGE_STAMP ? 2 * pointer_size + 8 : pointer_size + 24;
    if (size < fixed || code->memory > MOST_BYTES)
        return NULL;
    code->memory += IDENTITY_OVERHEAD + size;
    uint64_t base = pointer_size == 8 ? load_u64(at) : load_u32(at);
    int64_t time = record->header.raw_time;
    struct image_identity *identity = (struct image_identity *)code_identity(code, time, base);
    if (!identity) {
        identity = ARENA_NEW(&code->arena, struct image_identity, 1);
        TRY_ALLOC(identity &&
                  pair_map_put(&code->identities, (uint64_t)time, base, (uintptr_t)identity));
    }
    if (role == ROLE_IMAGE_STAMP) {
        identity->timestamp = load_u32(at + fixed - 4);
    } else if (!identity->pdb_path && size > fixed && at[fixed]) {
        memcpy(identity->guid_and_age, at + pointer_size + 4, sizeof identity->guid_and_age);
        TRY_ALLOC(identity->pdb_path = arena_copy(&code->arena, at + fixed, size - fixed));
    }
    return NULL;
}

static pk_error *add_record(void *context, const struct etl_layout *layout,
                            const struct record *record, const struct buffer_entry *buffer)
{
    (void)buffer;
    struct code *code = context;
    if (role_is_managed(layout->role))
        return managed_add(&code->managed, layout->role, record);
    return role_describes_code(layout->role) ? add_identity(code, layout->role, record) : NULL;
}

pk_error *code_read(struct code *code, struct etl_file *file, struct layouts *layouts)
{
    code->is_read = true;
    TRY(layouts_reread(layouts, file, &code->buffers, add_record, code));
    return managed_index(&code->managed);
}
