/* Lists the patches for the tool, and takes them out again if that has gone. */
#include "agent/join/parts.h"

#include "agent/agent.h"
#include "base/bytes.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/stack_bounds.h"
#include "wire/syscall.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    JUMP_SIZE = 5,
    CACHE_LINE = 64,
};

static uintptr_t **onwards; /* for each patch */

bool pk_join_patches_start(void)
{
    struct pk_join_state *state = &pikes_join_1;
    state->patch_count = 0;
    if (!state->patches)
        state->patches = pk_region_map(PK_JOIN_PATCHES * sizeof *state->patches);
    if (!onwards)
        onwards = pk_region_map(PK_JOIN_PATCHES * sizeof *onwards);
    return state->patches && onwards;
}

bool pk_join_list_patch(uint8_t *address, const void *bytes, size_t size, uintptr_t *onward)
{
    struct pk_join_state *state = &pikes_join_1;
    struct pk_join_patch *patch = state->patches, *end = patch + state->patch_count;
    uintptr_t start = (uintptr_t)address;
    while (patch < end && (start >= patch->address + patch->size || patch->address >= start + size))
        patch++;
    uintptr_t **earlier = &onwards[patch - state->patches];
    if (patch < end && *earlier && patch->address == start) {
        **earlier = start + JUMP_SIZE + (uintptr_t)(int32_t)load_u32((const uint8_t *)bytes + 1);
        *earlier = onward;
        return true;
    }
    if (patch < end || state->patch_count == PK_JOIN_PATCHES || size > PK_JOIN_PATCH_SIZE) {
        if (onward || (patch < end && *earlier))
            pk_agent_unobserved("calls", "a timed function's first instructions are wanted by "
                                         "another source too, so one of them misses its calls");
        return false;
    }
    *earlier = onward;
    *patch = (struct pk_join_patch){.address = start, .size = (uint8_t)size};
    memcpy(patch->bytes, bytes, size);
    memcpy(patch->original, address, size);
    state->patch_count++;
    return true;
}

/* Its module may have been unloaded. */
static bool is_in_place(const struct pk_join_patch *patch)
{
    uint64_t word = sizeof(uint64_t);
    return pk_is_readable(patch->address & -word) &&
           pk_is_readable((patch->address + patch->size - 1) & -word) &&
           memcmp((const void *)patch->address, patch->bytes, patch->size) == 0;
}

/*
 * No thread is inside a jump, or in the padding after it. A processor fetches either all or nothing
 * of one store within a cache line.
 */
static void restore(const struct pk_join_patch *patch)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) word;
    uint8_t *code = (uint8_t *)patch->address;
    size_t head = MIN(patch->size, JUMP_SIZE), room = CACHE_LINE - patch->address % CACHE_LINE;
    memcpy(code + head, patch->original + head, patch->size - head);
    size_t before = sizeof(word) - MIN(room, sizeof(word));
    uint64_t value = *(const word *)(code - before);
    memcpy((uint8_t *)&value + before, patch->original, head);
    *(volatile word *)(code - before) = value;
}

void pk_join_patches_remove(void)
{
    const struct pk_join_state *state = &pikes_join_1;
    uintptr_t page = getauxval(AT_PAGESZ), open_page = 0;
    for (uint32_t i = 0; i < state->patch_count; i++) {
        const struct pk_join_patch *patch = &state->patches[i];
        uintptr_t first = patch->address & -page;
        if (patch->address % CACHE_LINE + JUMP_SIZE > CACHE_LINE ||
            patch->address + patch->size > first + page || !is_in_place(patch))
            continue;
        if (open_page && open_page != first)
            PK_SYSCALL(SYS_mprotect, open_page, page, PROT_READ | PROT_EXEC);
        if (open_page != first)
            open_page = PK_SYSCALL(SYS_mprotect, first, page, PROT_READ | PROT_WRITE | PROT_EXEC)
                            ? 0
                            : first;
        if (open_page)
            restore(patch);
    }
    if (open_page)
        PK_SYSCALL(SYS_mprotect, open_page, page, PROT_READ | PROT_EXEC);
}
