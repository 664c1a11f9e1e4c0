/* Collects stubs and jumps, and writes them with one change of protection for each kind. */
#include "agent/patch/batch.h"

#include "agent/agent.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "wire/syscall.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    LONGEST_STUB = sizeof((struct pk_code_buffer *)0)->bytes
};

static size_t draft_size(const struct pk_batch *batch)
{
    return batch->capacity * (sizeof *batch->patches + LONGEST_STUB);
}

static uint8_t *draft_stubs(const struct pk_batch *batch)
{
    return (uint8_t *)(batch->patches + batch->capacity);
}

static size_t whole_pages(size_t size)
{
    size_t page = getauxval(AT_PAGESZ);
    return (size + page - 1) & -page;
}

/* The stubs of an earlier join, in which a thread may still be. */
struct pk_kept_batch {
    const uint8_t *code;
    size_t capacity;
    uint64_t choice;
    uint8_t *stubs; /* NULL until they are written */
    size_t stubs_size;
};

/* NULL if there are too many. */
static struct pk_kept_batch *find_kept(const uint8_t *code, size_t capacity, uint64_t choice)
{
    static struct pk_kept_batch all[512];
    for (struct pk_kept_batch *kept = all; kept < all + COUNT_OF(all); kept++) {
        if (!kept->code)
            *kept = (struct pk_kept_batch){.code = code, .capacity = capacity, .choice = choice};
        if (kept->code == code && kept->capacity == capacity && kept->choice == choice)
            return kept;
    }
    return NULL;
}

static bool has_earlier_stubs(const struct pk_batch *batch)
{
    return batch->kept && batch->kept->stubs;
}

bool pk_batch_init(struct pk_batch *batch, const uint8_t *code, size_t capacity, uint64_t choice)
{
    *batch = (struct pk_batch){.capacity = capacity,
                               .kept = pk_is_joined() ? find_kept(code, capacity, choice) : NULL};
    if (!(batch->patches = pk_region_map(draft_size(batch))))
        return false;
    batch->stubs = has_earlier_stubs(batch)
                       ? batch->kept->stubs
                       : pk_code_map_near(code, whole_pages(capacity * LONGEST_STUB));
    if (!batch->stubs)
        pk_region_unmap(batch->patches, draft_size(batch));
    return batch->stubs;
}

struct pk_code_buffer pk_batch_next_stub(const struct pk_batch *batch)
{
    return (struct pk_code_buffer){.address = batch->stubs + batch->stubs_size};
}

void pk_batch_add(struct pk_batch *batch, const struct pk_code_buffer *stub,
                  const struct pk_code_buffer *jump)
{
    memcpy(draft_stubs(batch) + batch->stubs_size, stub->bytes, stub->size);
    batch->stubs_size += (stub->size + 3) & -(size_t)4;
    struct pk_patch *patch = &batch->patches[batch->count++];
    *patch = (struct pk_patch){.address = jump->address, .size = (uint8_t)jump->size};
    memcpy(patch->bytes, jump->bytes, jump->size);
}

static bool write_patches(const struct pk_batch *batch)
{
    const struct pk_patch *end = batch->patches + batch->count;
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (const struct pk_patch *patch = batch->patches; patch < end; patch++) {
        low = MIN(low, (uintptr_t)patch->address & -getauxval(AT_PAGESZ));
        high = MAX(high, (uintptr_t)patch->address + patch->size);
    }
    bool is_open = !PK_SYSCALL(SYS_mprotect, low, high - low, PROT_READ | PROT_WRITE | PROT_EXEC);
    for (const struct pk_patch *patch = batch->patches; patch < end; patch++) {
        if (is_open) {
            memcpy(patch->address, patch->bytes, patch->size);
            __builtin___clear_cache((char *)patch->address, (char *)patch->address + patch->size);
        } else if (!pk_code_write(patch->address, patch->bytes, patch->size)) {
            return false;
        }
    }
    if (is_open)
        PK_SYSCALL(SYS_mprotect, low, high - low, PROT_READ | PROT_EXEC);
    return true;
}

/* One that overlaps a detour is left out, as it would be if that were in place. */
static bool list_patches(const struct pk_batch *batch)
{
    for (const struct pk_patch *patch = batch->patches; patch < batch->patches + batch->count;
         patch++)
        pk_join_list_patch(patch->address, patch->bytes, patch->size, patch->onward);
    return true;
}

static bool write_stubs(const struct pk_batch *batch)
{
    if (has_earlier_stubs(batch))
        return batch->stubs_size == batch->kept->stubs_size &&
               memcmp(batch->stubs, draft_stubs(batch), batch->stubs_size) == 0;
    size_t used = whole_pages(batch->stubs_size);
    size_t mapped = whole_pages(batch->capacity * LONGEST_STUB);
    if (used < mapped)
        PK_SYSCALL(SYS_munmap, batch->stubs + used, mapped - used);
    if (used && !pk_code_write(batch->stubs, draft_stubs(batch), batch->stubs_size))
        return false;
    if (used && batch->kept) {
        batch->kept->stubs = batch->stubs;
        batch->kept->stubs_size = batch->stubs_size;
    }
    return true;
}

bool pk_batch_commit(struct pk_batch *batch)
{
    bool is_written =
        write_stubs(batch) &&
        (!batch->count || (pk_is_joined() ? list_patches(batch) : write_patches(batch)));
    pk_region_unmap(batch->patches, draft_size(batch));
    return is_written;
}
