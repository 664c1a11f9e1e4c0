/* Builds a balance tree. Frames with the same label under the same node are one node. */
#include "sources/refs/tables/tree.h"

#include "base/cleanup.h"

void balance_tree_deinit(struct balance_tree *tree)
{
    map_deinit(&tree->labels);
    pair_map_deinit(&tree->label_of_frame);
    pair_map_deinit(&tree->children);
    arena_deinit(&tree->arena);
}

static pk_error *label_of(struct balance_tree *tree, const struct stack_frame *frame,
                          const char **out)
{
    if ((*out = (const char *)pair_map_get(&tree->label_of_frame, (uintptr_t)frame, 0)))
        return NULL;
    AUTO_BUFFER struct buffer text = {0};
    frame_append_label(&text, frame, tree->options.detail);
    TRY(buffer_check(&text));
    TRY_ALLOC(*out = map_intern(&tree->labels, buffer_bytes(&text)));
    TRY_ALLOC(pair_map_put(&tree->label_of_frame, (uintptr_t)frame, 0, (uintptr_t)*out));
    return NULL;
}

static pk_error *descend(struct balance_tree *tree, const struct stack_frame *frame,
                         struct balance_node **node)
{
    const char *label;
    TRY(label_of(tree, frame, &label));
    struct balance_node *parent = *node;
    if ((*node = (void *)pair_map_get(&tree->children, (uintptr_t)parent, (uintptr_t)label)))
        return NULL;
    TRY_ALLOC(*node = ARENA_NEW(&tree->arena, struct balance_node, 1));
    **node = (struct balance_node){label, frame, .next = parent->child};
    parent->child = *node;
    TRY_ALLOC(pair_map_put(&tree->children, (uintptr_t)parent, (uintptr_t)label, (uintptr_t)*node));
    return NULL;
}

static void count_at(struct balance_node *node, const struct ref_tally *tally)
{
    bool adds = tally->operation == REFS_ADDREF || tally->operation == REFS_DROP;
    node->balance += adds ? (int64_t)tally->count : -(int64_t)tally->count;
    node->addrefs += tally->operation == REFS_ADDREF ? tally->count : 0;
    node->releases += tally->operation == REFS_RELEASE ? tally->count : 0;
}

static pk_error *add_tally(struct balance_tree *tree, const struct ref_tally *tally)
{
    const struct stack_frame *path[STACK_MAX_DEPTH];
    size_t depth = 0;
    for (const struct stack *at = tally->stack; at && depth < STACK_MAX_DEPTH; at = at->caller)
        path[depth++] = at->frame;
    struct balance_node *node = &tree->root;
    count_at(node, tally);
    for (size_t i = 0; i < depth && i + 1 != tree->options.depth; i++) {
        TRY(descend(tree, path[tree->options.is_reversed ? i : depth - 1 - i], &node));
        count_at(node, tally);
    }
    return NULL;
}

static int compare_labels(const void *a, const void *b)
{
    return strverscmp((*(struct balance_node *const *)a)->label,
                      (*(struct balance_node *const *)b)->label);
}

/* *size is the number of lines that the node takes, where a branch that is set apart takes one. */
static pk_error *arrange(const struct balance_options *options, struct balance_node *node,
                         uint64_t *size)
{
    size_t count = 0;
    for (const struct balance_node *child = node->child; child; child = child->next)
        count++;
    AUTO_FREE struct balance_node **kept = calloc(count + 1, sizeof(struct balance_node *));
    TRY_ALLOC(kept);
    count = 0;
    for (struct balance_node *child = node->child; child; child = child->next) {
        if (child->balance || !options->ignores_balanced)
            kept[count++] = child;
    }
    qsort(kept, count, sizeof(struct balance_node *), compare_labels);
    node->child = kept[0];
    *size = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t below = 0;
        kept[i]->next = kept[i + 1];
        TRY(arrange(options, kept[i], &below));
        kept[i]->is_apart = options->subtree_size && count > 1 && below > options->subtree_size;
        *size += kept[i]->is_apart ? 1 : below;
    }
    return NULL;
}

pk_error *balance_tree_build(struct balance_tree *tree, const struct ref_object *object)
{
    for (size_t i = 0; i < object->profile->count; i++) {
        const struct ref_tally *tally = &object->profile->tallies[i];
        bool is_holder = tally->operation == REFS_TAKE || tally->operation == REFS_DROP,
             is_excluded;
        if (tally->operation == REFS_KEEP || (is_holder && !tree->options.subtracts_holders))
            continue;
        TRY(function_list_matches(tree->options.excluded, tally->stack, &is_excluded));
        if (!is_excluded)
            TRY(add_tally(tree, tally));
    }
    uint64_t size;
    tree->root.label = ".root";
    return arrange(&tree->options, &tree->root, &size);
}
