/* Captures stacks: the short path through the cache, and unwinding when that fails. */
#include "runtime/stack.h"

#include "runtime/region.h"
#include "runtime/side_call.h"
#include "runtime/stack_bounds.h"
#include "runtime/stack_cache.h"
#include "runtime/stack_tree.h"

#include <errno.h>

enum {
    WORKSPACES = 32
};

/* What a capture works in. It is too large for a side stack. */
struct workspace {
    struct pk_unwinder unwinder;
    struct pk_registers registers;
    struct pk_trail trail;
    struct pk_frame frames[PK_STACK_MAX_FRAMES + 1];
    uint64_t hashes[PK_STACK_MAX_FRAMES + 1];
};

static struct pk_step_cache *steps;

/* Captures beyond this many at once each map a workspace of their own. */
static struct kept_workspace {
    alignas(64) bool is_taken;
    struct workspace *workspace; /* NULL until it is first needed */
} kept[WORKSPACES];

static struct kept_workspace *take_kept(void)
{
    for (struct kept_workspace *place = kept; place < kept + WORKSPACES; place++) {
        /* Pairs with the store in capture_aside. */
        if (!LOAD_RELAXED(&place->is_taken) && !EXCHANGE(&place->is_taken, true))
            return place;
    }
    return NULL;
}

static bool find_code(void *context, uint64_t address, struct pk_code *out)
{
    const struct pk_loaded *loaded = pk_loaded_at(address);
    if (!loaded)
        return false;
    const struct pk_module *module = &loaded->module;
    if (!loaded->is_permanent)
        pk_trail_add(context, (struct pk_clue){address, module->number, PK_CLUE_MODULE});
    *out = (struct pk_code){module->base,   module->base + module->size,
                            module->bias,   &loaded->tables,
                            module->number, module->number};
    return true;
}

static bool reach(struct pk_memory *memory, uint64_t address)
{
    CONTAINER_OF(memory, struct workspace, unwinder.memory)->trail.is_whole = false;
    return pk_reach_stack(memory, address);
}

static bool read_code(void *context, uint64_t address, uint8_t out[PK_CODE_WINDOW])
{
    (void)context;
    /* These two aligned words hold it, and are mostly on one page. */
    struct pk_memory memory = {.reach = pk_reach_stack};
    uint64_t words[2], skipped = address % sizeof *words;
    if (!pk_memory_read(&memory, address - skipped, &words[0]) ||
        !pk_memory_read(&memory, address - skipped + sizeof *words, &words[1]))
        return false;
    memcpy(out, (const uint8_t *)words + skipped, PK_CODE_WINDOW);
    return true;
}

static size_t unwind(struct workspace *workspace, enum pk_ending *ending)
{
    uint64_t sp = workspace->registers.value[PK_SP];
    bool is_own = pk_stack_is_own(sp);
    workspace->trail.is_whole = is_own;
    workspace->trail.count = 0;
    workspace->unwinder = (struct pk_unwinder){{sp, is_own ? pk_stack_bounds.top : sp, 0, reach},
                                               find_code,
                                               &workspace->trail,
                                               steps,
                                               &workspace->trail,
                                               read_code,
                                               pikes_hook_thunks_1};
    return pk_unwind(&workspace->unwinder, &workspace->registers, workspace->frames,
                     PK_STACK_MAX_FRAMES, ending);
}

static pk_stack intern(struct workspace *workspace, size_t first, size_t count,
                       enum pk_ending ending)
{
    return pk_stack_intern(workspace->frames + first, count - first, ending != PK_REACHED_ENTRY,
                           workspace->hashes);
}

/* For a frame that needs a register which pk_caller lacks. PK_STACK_NONE if it does no better. */
static NOINLINE pk_stack capture_with_all_registers(struct workspace *workspace, uint64_t pc)
{
    enum pk_ending ending;
    pk_registers_here(&workspace->registers);
    size_t count = unwind(workspace, &ending);
    for (size_t i = 0; i < count && ending == PK_REACHED_ENTRY; i++) {
        if (workspace->frames[i].address == pc)
            return intern(workspace, i, count, ending);
    }
    return PK_STACK_NONE;
}

static pk_stack capture_on(struct workspace *workspace, struct pk_caller caller)
{
    struct pk_registers *registers = &workspace->registers;
    registers->pc = caller.pc & PK_ADDRESS_BITS;
    registers->is_return = true;
    registers->value[PK_SP] = caller.sp;
    registers->value[PK_FP] = caller.fp;
    registers->known = PK_KNOWN(PK_SP) | PK_KNOWN(PK_FP);
    enum pk_ending ending;
    size_t count = unwind(workspace, &ending);
    pk_stack stack = intern(workspace, 0, count, ending);
    if (ending == PK_CUT_NO_REGISTER)
        return capture_with_all_registers(workspace, registers->pc) ?: stack;
    if (workspace->trail.is_whole && pk_stack_is_frequent(stack))
        pk_cache_add(caller, pk_stack_bounds.top - caller.sp, &workspace->trail, stack);
    return stack;
}

static pk_stack capture_context_on(struct workspace *workspace, const ucontext_t *context)
{
    enum pk_ending ending;
    pk_registers_from_context(&workspace->registers, context);
    size_t count = unwind(workspace, &ending);
    return intern(workspace, 0, count, ending);
}

struct capture {
    struct pk_caller caller;
    const ucontext_t *context; /* used instead, if there is one */
    pk_stack stack;
};

static void capture_aside(void *argument)
{
    struct capture *capture = argument;
    int saved_errno = errno;
    struct kept_workspace *place = take_kept();
    struct workspace *workspace =
        place ? PK_REGION(place->workspace) : pk_region_map(sizeof *workspace);
    if (!workspace || !PK_REGION(steps))
        capture->stack = PK_STACK_LOST;
    else if (capture->context)
        capture->stack = capture_context_on(workspace, capture->context);
    else
        capture->stack = capture_on(workspace, capture->caller);
    if (place)
        STORE_RELEASE(&place->is_taken, false);
    else if (workspace)
        pk_region_unmap(workspace, sizeof *workspace);
    errno = saved_errno;
}

static NOINLINE pk_stack capture_slowly(uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct capture capture = {.caller = {pc, sp, fp}};
    pk_side_call(capture_aside, &capture);
    return capture.stack;
}

static uint64_t observe(const struct pk_clue *clue, uintptr_t sp, uintptr_t fp)
{
    if (clue->kind == PK_CLUE_FIRST_FP)
        return (fp - sp) & PK_ADDRESS_BITS;
    const struct pk_module *module = pk_module_at(clue->value);
    return module ? module->number : 0;
}

/* The loads do not depend on one another, so a frame costs about two cycles. */
PK_READS_STACKS pk_stack pk_stack_capture_at(uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    const struct pk_stack_cache *cache = LOAD_ACQUIRE(&pk_stack_cache);
    uint64_t depth = pk_stack_bounds.top - sp;
    if (UNLIKELY(!cache || depth >= pk_stack_bounds.span))
        return capture_slowly(pc, sp, fp);

    for (uint32_t at = pk_cache_follow(cache, pk_cache_root(depth), pc); at;) {
        const struct pk_clue *clue = &cache->cells[at].clue;
        uint64_t found;
        for (;; clue++) {
            if (LIKELY(clue->kind <= PK_CLUE_RETURN_ADDRESS)) {
                found = pk_stack_word(sp + clue->offset) - (sp & (uint64_t)(int64_t)clue->kind);
                found &= PK_ADDRESS_BITS;
                if (UNLIKELY(found != clue->value))
                    break;
            } else if (LIKELY(clue->kind == PK_CLUE_END)) {
                return (pk_stack)clue->value;
            } else if ((found = observe(clue, sp, fp)) != pk_clue_outcome(clue)) {
                break;
            }
        }
        at = pk_cache_follow(cache, (uint32_t)(clue - &cache->cells[0].clue), found);
    }
    return capture_slowly(pc, sp, fp);
}

pk_stack pk_stack_capture_context(const ucontext_t *context)
{
    struct capture capture = {.context = context};
    pk_side_call(capture_aside, &capture);
    return capture.stack;
}
