/* Blocks that a library leaves behind, and blocks that a program loses after a failure. */
#include "sources/verifier/agent/pool/pool.h"
#include "sources/verifier/agent/pool/search.h"

#include <string.h>

static const char *tag_text(uint32_t tag, char text[16])
{
    strcpy(text, tag ? ", tag ...." : "");
    if (tag)
        memcpy(text + strlen(", tag "), &tag, sizeof tag);
    return text;
}

static bool is_candidate(const struct block *block)
{
    return block->state == BLOCK_LIVE && block->module && !block->is_marked &&
           !block->is_reported && !(verifier_node(block->allocated)->flags & PK_NODE_BY_LOADER);
}

static bool is_made_by_runtime(const struct block *block)
{
    const struct pk_verifier_node *node = verifier_node(block->allocated);
    return !node->owner || (node->flags & (PK_NODE_BY_RUNTIME | PK_NODE_BY_LOADER));
}

/* What libc allocated during a library's call and still points to, such as stdout's buffer, is
 * libc's. */
void pool_module_unloaded(unsigned module, pk_stack stack)
{
    struct search search;
    if ((!counters_paged_use(module).blocks &&
         !verifier_module((uint16_t)module)->nonpaged.blocks) ||
        !search_begin(&search, is_made_by_runtime))
        return;
    search_runtime_data(&search);
    for (struct slot slot = {0}; slot_next(&slot);) {
        if (slot.block->module != module || !is_candidate(slot.block))
            continue;
        slot.block->is_reported = true;
        struct finding finding = finding_of_block(PK_FINDING_LEAK_AT_UNLOAD, stack, slot);
        finding.stack = slot.block->allocated;
        finding.related[1] = (struct related_stack){"unloaded", stack};
        finding.module = (uint16_t)module;
        finding.key = finding.tag;
        verifier_report(&finding, "%s was unloaded with a %zu-byte block outstanding%s",
                        verifier_module_name(module), (size_t)finding.size,
                        tag_text(finding.tag, (char[16]){0}));
    }
    search_end(&search);
}

static uint32_t number_of(pk_stack stack)
{
    return verifier_node_number(verifier_node(stack));
}

/*
 * A function that meets a failure and calls exit has leaked nothing, though the compiler may have
 * dropped its pointers. That function is the innermost one that both the block's stack and the
 * failure's pass through.
 */
static bool was_given_up(const struct block *block, pk_stack failed, pk_stack exit_stack)
{
    uint32_t shared = node_caller(number_of(block->allocated));
    while (shared && !node_descends_from(node_caller(number_of(failed)), shared))
        shared = node_caller(shared);
    return shared && node_descends_from(number_of(exit_stack), shared);
}

/* The frame of the program's that made the call. */
static uint32_t owning_frame(pk_stack stack)
{
    uint32_t at = number_of(stack);
    while (at && node_numbered(at)->module != node_numbered(at)->owner)
        at = node_caller(at);
    return at;
}

/* What libc loses within the one call that failed, the program could not have freed. */
static bool was_lost_by_runtime(const struct block *block, pk_stack failed)
{
    return is_made_by_runtime(block) && number_of(block->allocated) != number_of(failed) &&
           owning_frame(block->allocated) == owning_frame(failed);
}

/* If not, main has returned, and its stack holds only stale pointers. */
static bool is_exit_called_by_program(pk_stack exit_stack)
{
    for (uint32_t at = number_of(exit_stack); node_caller(at); at = node_caller(at)) {
        if (verifier_module(node_numbered(at)->module)->role == PK_MODULE_PROGRAM)
            return true;
    }
    return false;
}

void leaks_find_after_failure(pk_stack exit_stack)
{
    const char *name;
    pk_stack failed = injection_last(&name);
    struct search search;
    if ((!failed && !verifier.settings.is_survey) || !search_begin(&search, NULL))
        return;
    bool is_whole = search_all_memory(&search, is_exit_called_by_program(exit_stack));
    for (struct slot slot = {0}; is_whole && slot_next(&slot);) {
        if (is_candidate(slot.block))
            search_from_lost(&search, slot);
    }
    for (struct slot slot = {0}; is_whole && slot_next(&slot);) {
        if (!is_candidate(slot.block) || was_given_up(slot.block, failed, exit_stack) ||
            was_lost_by_runtime(slot.block, failed))
            continue;
        struct finding finding = finding_of_block(PK_FINDING_LEAK_ON_FAILURE, failed, slot);
        finding.stack = slot.block->allocated;
        finding.related[1] = (struct related_stack){failed ? PK_ROLE_FAILED : NULL, failed};
        verifier_report(&finding, "a %zu-byte block was lost after %s was made to fail%s",
                        (size_t)finding.size, failed ? name : "nothing",
                        tag_text(finding.tag, (char[16]){0}));
    }
    search_end(&search);
}
