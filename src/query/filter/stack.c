/* Compares a stack with a function's name. Each node of the prefix tree is judged once. */
#include "query/filter/tree.h"

#include "query/frame_match.h"

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_ABSENT,
    VERDICT_PRESENT
};

static bool has_frame(const struct node *node, const struct stack *stack, struct trial *trial)
{
    struct mention *mention = node->left->mention;
    const char *name = (const char *)node->right->constant.text.data;
    enum verdict verdict = VERDICT_ABSENT;
    const struct stack *judged = stack;
    for (; judged; judged = judged->caller) {
        if (!ARRAY_RESERVE(&mention->verdicts, (size_t)judged->id + 1)) {
            trial->out_of_memory = true;
            return false;
        }
        uint8_t *known = &mention->verdicts.items[judged->id];
        if (!*known && frame_matches(judged->frame, name, node->operation >= OP_MATCH))
            *known = VERDICT_PRESENT;
        if (*known) {
            verdict = *known;
            break;
        }
    }
    for (; stack != judged; stack = stack->caller)
        mention->verdicts.items[stack->id] = verdict;
    return verdict == VERDICT_PRESENT;
}

bool node_test_stack(const struct node *node, struct trial *trial)
{
    bool wanted = node->operation == OP_EQUAL || node->operation == OP_MATCH;
    return has_frame(node, node_stack(node->left, trial), trial) == wanted;
}
