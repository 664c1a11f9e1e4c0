/* Copies the stacks that the checks use to where the tool reads them, and works out whose they are.
 */
#include "runtime/side_call.h"
#include "sources/verifier/agent/core.h"
#include "wire/hash.h"

#include <sys/mman.h>

enum {
    BATCH = 256
};

static struct pk_verifier_node *first_nodes[FIRST_NODES_BY_STACK];
struct table verifier_nodes_by_stack = {{(char *)first_nodes}};

void nodes_start(bool is_forked)
{
    verifier.process->node_count = 1;
    if (!is_forked)
        return;
    memset(first_nodes, 0, sizeof first_nodes);
    for (unsigned part = 1; part < PK_TABLE_PARTS; part++) {
        char *memory = verifier_nodes_by_stack.parts[part];
        size_t size = pk_table_part_size(NODES_BY_STACK, part);
        if (memory && madvise(memory, size, MADV_DONTNEED) != 0)
            memset(memory, 0, size);
    }
}

struct pk_verifier_node *node_numbered(uint32_t number)
{
    static struct pk_verifier_node none;
    struct pk_verifier_node *node = verifier_find(PK_TABLE_NODES, number % PK_VERIFIER_NODES);
    return node ? node : &none;
}

static void assign_owner(struct pk_verifier_node *node, const struct pk_verifier_node *caller)
{
    const struct pk_verifier_module *module = verifier_module(node->module);
    if (node->module && module->role == PK_MODULE_PROGRAM) {
        node->owner = node->module;
        node->flags |= module->is_verified ? PK_NODE_VERIFIED : 0;
        return;
    }
    node->owner = caller->owner;
    node->flags |= caller->flags & (PK_NODE_VERIFIED | PK_NODE_BY_RUNTIME | PK_NODE_BY_LOADER);
    if (node->module)
        node->flags |= module->role == PK_MODULE_LOADER ? PK_NODE_BY_LOADER : PK_NODE_BY_RUNTIME;
}

/* Whether the frame was interrupted, or one beyond it that is left out too. */
static bool follows_signal(pk_stack stack)
{
    while (stack) {
        struct pk_stack_node frame = pk_stack_read(stack);
        if (!frame.is_return)
            return true;
        if (!frame.caller || verifier_known_node(frame.caller) != verifier_known_node(stack))
            break;
        stack = frame.caller;
    }
    return false;
}

/* A frame that is left out, or finds no room, stands for its caller. */
static struct pk_verifier_node *make_node(pk_stack stack, struct pk_verifier_node *caller)
{
    struct pk_stack_node frame = pk_stack_read(stack);
    struct pk_verifier_node node = {
        frame.address, .caller = caller->number, .module = (uint16_t)modules_of_frame(&frame),
        .flags = (frame.is_return ? PK_NODE_RETURN : 0) | (frame.is_cut ? PK_NODE_CUT : 0)};
    const struct pk_verifier_module *module = verifier_module(node.module);
    if (module->role == PK_MODULE_AGENT)
        return caller;
    uint64_t place = node.module ? modules_identity(node.module) + node.address - module->bias : 0;
    /* Where a signal happened to arrive does not make its handler's calls others. */
    node.site = pk_hash_word(follows_signal(frame.caller) ? 0 : caller->site, place) | 1;
    assign_owner(&node, caller);
    struct pk_verifier_node *to =
        pk_region_take(&verifier.process->node_count, 1, PK_VERIFIER_NODES, &node.number)
            ? verifier_reach(PK_TABLE_NODES, node.number)
            : NULL;
    if (!to || stack == PK_STACK_LOST)
        verifier_note_gap(PK_GAP_STACKS);
    if (!to)
        return caller;
    *to = node;
    return to;
}

struct addition {
    pk_stack stack;
    struct pk_verifier_node *node;
};

/* Outermost first, a batch at a time. */
static void add_nodes(void *argument)
{
    struct addition *addition = argument;
    for (bool is_whole = false; !is_whole;) {
        pk_stack missing[BATCH], at = addition->stack;
        size_t count = 0;
        for (; at && !verifier_known_node(at); at = pk_stack_read(at).caller)
            missing[count++ % BATCH] = at;
        is_whole = count <= BATCH;
        addition->node = at ? verifier_known_node(at) : node_numbered(0);
        for (size_t left = MIN(count, BATCH); left; left--) {
            at = missing[--count % BATCH];
            struct pk_verifier_node **known =
                table_reach(&verifier_nodes_by_stack, NODES_BY_STACK, at);
            if (!known) {
                verifier_note_gap(PK_GAP_STACKS);
                return;
            }
            /* Of threads that race here, the first decides. */
            SWAP_IF(known, NULL, make_node(at, addition->node));
            addition->node = LOAD_ACQUIRE(known);
        }
    }
}

NOINLINE struct pk_verifier_node *verifier_add_nodes(pk_stack stack)
{
    struct addition addition = {stack, node_numbered(0)};
    if (stack)
        pk_side_call(add_nodes, &addition);
    return addition.node;
}

uint32_t node_caller(uint32_t node)
{
    uint32_t caller = node_numbered(node)->caller;
    return caller < node ? caller : 0;
}

bool node_descends_from(uint32_t node, uint32_t ancestor)
{
    while (node > ancestor)
        node = node_caller(node);
    return node == ancestor;
}
