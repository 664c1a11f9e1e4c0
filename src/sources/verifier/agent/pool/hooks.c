/* Serves the program's blocks in place of its allocator, and takes tags from <pikes/verifier.h>. */
#include "agent/allocator/allocator.h"
#include "agent/allocator/handover.h"
#include "sources/verifier/agent/pool/pool.h"

#include <pikes/verifier.h>
#include <string.h>

const char pk_server_source[] = "verifier";
__thread uint8_t pool_family;
__thread volatile bool pool_is_nonpaged;

static ALWAYS_INLINE struct call begin(const struct pk_block_call *from)
{
    struct call call = {from->name, pool_family};
    pool_family = FAMILY_MALLOC;
    if (!verifier_enter(ANY_CHECK))
        return call;
    call.stack = pk_stack_capture(from->caller);
    call.node = verifier_node(call.stack);
    if (UNLIKELY(call.node->flags & PK_NODE_BY_LOADER))
        verifier_thread.has_loaded = true;
    else if (UNLIKELY(verifier_thread.has_loaded) && !verifier_thread.holds_pool)
        modules_refresh();
    if (UNLIKELY(verifier_thread.level) && sync_raised_call)
        sync_raised_call(call.name, call.stack);
    return call;
}

static ALWAYS_INLINE void *end(const struct call *call, void *block)
{
    if (call->node)
        verifier_leave();
    if (UNLIKELY(!block))
        errno = ENOMEM;
    return block;
}

void *pk_server_allocate(const struct pk_block_call *from, size_t size, size_t alignment,
                         bool is_zeroed)
{
    if (UNLIKELY(pk_are_agents_quiet))
        return pk_handover_allocate(size, alignment, is_zeroed);
    struct call call = begin(from);
    struct request request = {size, alignment, verifier_thread.tag, is_zeroed,
                              is_zeroed && pool_is_nonpaged};
    return end(&call, pool_allocate(&call, &request));
}

void pk_server_free(const struct pk_block_call *from, void *block)
{
    if (UNLIKELY(pk_are_agents_quiet)) {
        pk_handover_free(block);
        return;
    }
    struct call call = begin(from);
    pool_free(&call, block);
    end(&call, block);
}

void *pk_server_resize(const struct pk_block_call *from, void *block, size_t size)
{
    if (UNLIKELY(pk_are_agents_quiet))
        return pk_handover_resize(block, size);
    struct call call = begin(from);
    return end(&call, pool_reallocate(&call, block, size));
}

size_t pk_server_size_of(const void *block)
{
    if (UNLIKELY(pk_are_agents_quiet) && !pk_server_holds(block))
        return pk_handover_size_of(block);
    return pool_size_of(block);
}

bool pk_server_holds(const void *address)
{
    return slot_of((uintptr_t)address).span || spare_size_of(address, &(size_t){0});
}

const char *pikes_verifier_set_tag_(const char *tag)
{
    const char *before = verifier_thread.tag_text;
    verifier_thread.tag_text = tag;
    verifier_thread.tag = 0;
    if (tag)
        memcpy(&verifier_thread.tag, tag, strnlen(tag, sizeof verifier_thread.tag));
    return before;
}
