/* The balance tree: an object's calls as a call tree, with AddRefs less Releases at each node. */
#pragma once

#include "sources/refs/tables/names.h"
#include "sources/refs/tables/tracker.h"

struct balance_options {
    struct function_list *excluded; /* stacks through these are left out; or NULL */
    enum frame_detail detail;
    bool subtracts_holders;
    bool ignores_balanced;
    bool is_reversed;
    uint64_t depth;        /* levels to keep, the root's included; 0 for all */
    uint64_t subtree_size; /* a branch of more nodes is set apart; 0 for never */
};

struct balance_node {
    const char *label;
    const struct stack_frame *frame; /* the first with this label; NULL at the root */
    int64_t balance;
    uint64_t addrefs; /* at it and below */
    uint64_t releases;
    struct balance_node *child; /* the first, by label */
    struct balance_node *next;
    bool is_apart;
};

/* Zeroed and given its options, it is ready to use. */
struct balance_tree {
    struct balance_options options;
    struct balance_node root;

    struct arena arena;
    struct map labels;
    struct pair_map label_of_frame, children;
};

void balance_tree_deinit(struct balance_tree *tree);
/* Call it once. The object's tracker must be finished. */
pk_error *balance_tree_build(struct balance_tree *tree, const struct ref_object *object);
