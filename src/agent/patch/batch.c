/* Collects stubs and jumps, and writes them with one change of protection for each kind. */
#include "agent/patch/batch.h"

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

bool pk_batch_init(struct pk_batch *batch, const uint8_t *code, size_t capacity)
{
    *batch = (struct pk_batch){.capacity = capacity};
    if (!(batch->patches = pk_region_map(draft_size(batch))))
        return false;
    if (!(batch->stubs = pk_code_map_near(code, whole_pages(capacity * LONGEST_STUB))))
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

bool pk_batch_commit(struct pk_batch *batch)
{
    size_t used = whole_pages(batch->stubs_size);
    size_t mapped = whole_pages(batch->capacity * LONGEST_STUB);
    if (used < mapped)
        PK_SYSCALL(SYS_munmap, batch->stubs + used, mapped - used);
    bool is_written =
        !batch->count || (pk_code_write(batch->stubs, draft_stubs(batch), batch->stubs_size) &&
                          write_patches(batch));
    pk_region_unmap(batch->patches, draft_size(batch));
    return is_written;
}
