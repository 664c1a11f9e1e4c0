/*
 * A node is found by a 64-bit hash of its whole path, so a known stack takes one look-up and not
 * one for each frame. Nodes never change once they are in a bucket.
 */
#include "runtime/stack_tree.h"

#include "runtime/modules.h"
#include "runtime/region.h"
#include "wire/hash.h"

enum {
    BUCKETS = 1 << 17,
    /* The first nodes have buckets of their own, so that a short process touches few pages. */
    EARLY_NODES = 1 << 10,
    EARLY_BUCKETS = 2 * EARLY_NODES - 1,
    FIRST_NODE = PK_STACK_LOST + 1,
    /* Unwindings before a stack is worth the cache's 16 bytes a frame. */
    FREQUENT = 24,
};

struct node {
    uint64_t hash;
    uint64_t address;
    pk_stack caller;
    pk_stack next; /* in its bucket */
    uint32_t module;
    bool is_return;
    uint8_t captures;
};

static struct tree {
    uint32_t used;
    pk_stack early_buckets[EARLY_BUCKETS];
    PK_PIECES(struct node, PK_STACK_NODES, 1 << 12) nodes;
    pk_stack buckets[BUCKETS];
} * tree;

static struct node *node_of(pk_stack id)
{
    return PK_ITEM(tree->nodes, id);
}

static pk_stack search(pk_stack from, pk_stack until, uint64_t hash, const struct pk_frame *frame)
{
    for (pk_stack id = from; id != until;) {
        const struct node *node = node_of(id);
        if (node->hash == hash && node->address == frame->address)
            return id;
        id = node->next;
    }
    return PK_STACK_NONE;
}

static pk_stack add(pk_stack caller, uint64_t hash, const struct pk_frame *frame)
{
    pk_stack id, searched = PK_STACK_NONE;
    if (!pk_region_take(&tree->used, 1, PK_STACK_NODES - FIRST_NODE, &id))
        return PK_STACK_LOST;
    pk_stack *bucket = id < EARLY_NODES ? &tree->early_buckets[hash % EARLY_BUCKETS]
                                        : &tree->buckets[hash % BUCKETS];
    id += FIRST_NODE;
    struct node *node = PK_ITEM_MAP(tree->nodes, id);
    if (!node)
        return PK_STACK_LOST;
    *node = (struct node){hash, frame->address, caller, 0, frame->module, frame->is_return};
    for (;; searched = node->next) {
        node->next = LOAD_ACQUIRE(bucket);
        pk_stack rival = search(node->next, searched, hash, frame);
        /* The swap pairs with the loads of the bucket. */
        if (rival || SWAP_IF(bucket, node->next, id))
            return rival ? rival : id;
    }
}

static uint64_t extend_hash(uint64_t hash, const struct pk_frame *frame)
{
    uint64_t place = (uint64_t)frame->module << 48 ^ (uint64_t)frame->is_return << 63;
    return pk_hash_word(hash, frame->address ^ place);
}

static pk_stack find(uint64_t hash, const struct pk_frame *frame)
{
    pk_stack early = search(LOAD_ACQUIRE(&tree->early_buckets[hash % EARLY_BUCKETS]), PK_STACK_NONE,
                            hash, frame);
    return early || LOAD_RELAXED(&tree->used) <= EARLY_NODES
               ? early
               : search(LOAD_ACQUIRE(&tree->buckets[hash % BUCKETS]), PK_STACK_NONE, hash, frame);
}

pk_stack pk_stack_push(pk_stack caller, uint64_t address)
{
    if (caller == PK_STACK_LOST || !PK_REGION(tree))
        return PK_STACK_LOST;
    const struct pk_module *module = pk_module_at(address);
    struct pk_frame frame = {address, module ? module->number : 0};
    uint64_t hash = extend_hash(caller ? node_of(caller)->hash : 0, &frame);
    return find(hash, &frame) ?: add(caller, hash, &frame);
}

pk_stack pk_stack_intern(struct pk_frame *frames, size_t count, bool is_cut, uint64_t *hashes)
{
    if (!PK_REGION(tree))
        return PK_STACK_LOST;
    if (is_cut || !count)
        frames[count++] = (struct pk_frame){.is_return = true};
    uint64_t hash = 0;
    for (size_t i = count; i--;)
        hashes[i] = hash = extend_hash(hash, &frames[i]);
    pk_stack stack = PK_STACK_NONE;
    size_t unknown = 0;
    while (unknown < count && !(stack = find(hashes[unknown], &frames[unknown])))
        unknown++;
    while (unknown-- && stack != PK_STACK_LOST)
        stack = add(stack, hashes[unknown], &frames[unknown]);
    return stack;
}

bool pk_stack_is_frequent(pk_stack stack)
{
    if (stack == PK_STACK_LOST)
        return false;
    uint8_t *captures = &node_of(stack)->captures, count = LOAD_RELAXED(captures);
    if (count < FREQUENT)
        STORE_RELAXED(captures, count + 1);
    return count == FREQUENT;
}

struct pk_stack_node pk_stack_read(pk_stack stack)
{
    if (stack < FIRST_NODE)
        return (struct pk_stack_node){.is_cut = true};
    const struct node *node = PK_ITEM(LOAD_ACQUIRE(&tree)->nodes, stack);
    /* The unwinder never gives a return address of 0. */
    bool is_cut = !node->address && node->is_return;
    return (struct pk_stack_node){node->address, pk_module_numbered(node->module), node->caller,
                                  node->is_return && !is_cut, is_cut};
}
