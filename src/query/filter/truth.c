/* Whether a bound node is true. The commonest comparisons read the event directly. */
#include "query/filter/tree.h"

static bool test_value(const struct node *node, struct subject *subject)
{
    return operand_is_true(node_evaluate(node, subject));
}

static bool test_constant(const struct node *node, struct subject *subject)
{
    (void)subject;
    return node->range.outside;
}

static bool test_not(const struct node *node, struct subject *subject)
{
    return !node->left->test(node->left, subject);
}

static bool test_exists(const struct node *node, struct subject *subject)
{
    return node_evaluate(node->left, subject).kind != OPERAND_MISSING;
}

static bool test_or(const struct node *node, struct subject *subject)
{
    return node->left->test(node->left, subject) || node->right->test(node->right, subject);
}

static bool test_and(const struct node *node, struct subject *subject)
{
    return node->left->test(node->left, subject) && node->right->test(node->right, subject);
}

static bool test_comparison(const struct node *node, struct subject *subject)
{
    return operand_compare(node->operation, node_evaluate(node->left, subject),
                           node_evaluate(node->right, subject));
}

static inline bool in_range(const struct node *node, uint64_t bits)
{
    return (bits - node->range.low <= node->range.span) != node->range.outside;
}

static bool test_header_range(const struct node *node, struct subject *subject)
{
    return in_range(node, (uint64_t)load_u32((const uint8_t *)subject->event + node->range.offset)
                              << 32);
}

static bool test_fixed_range(const struct node *node, struct subject *subject)
{
    struct bytes payload = subject->event->payload;
    const struct field_shortcut *shortcut = &node->left->shortcut;
    if (payload.size < shortcut->offset + shortcut->size)
        return false;
    struct value value = {.bytes = {payload.data + shortcut->offset, shortcut->size}};
    /* Shifted to the top, bits of any size wrap as 64 do. */
    return in_range(node, value_bits(&value) << (64 - 8 * shortcut->size));
}

static bool test_moving_range(const struct node *node, struct subject *subject)
{
    struct value value;
    return field_shortcut_read(&node->left->shortcut, subject->event, &value) &&
           in_range(node, value_bits(&value) << (64 - 8 * value.bytes.size));
}

/* The constant is the whole string or its start, so the first byte settles most events. */
static bool test_fixed_string(const struct node *node, struct subject *subject)
{
    struct bytes payload = subject->event->payload;
    struct bytes wanted = node->right->constant.text;
    size_t offset = node->left->shortcut.offset;
    size_t known = node->range.span;
    if (payload.size < offset + known || payload.data[offset] != wanted.data[0] ||
        payload.data[offset + known - 1] != wanted.data[known - 1])
        return false;
    return test_comparison(node, subject);
}

/* Turns "x OP constant" into a range, for an integer x of `size` bytes. False if x cannot hold it.
 */
static bool find_range(struct node *node, size_t size, bool is_signed, unsigned shift)
{
    __int128 least = is_signed ? -((__int128)1 << (8 * size - 1)) : 0;
    __int128 most = least + ((__int128)1 << 8 * size) - 1;
    __int128 constant = node->right->constant.integer;
    if (constant < least || constant > most)
        return false;
    enum operation operation = node->operation;
    bool from_least = operation == OP_LESS_EQUAL || operation == OP_GREATER;
    bool to_most = operation == OP_GREATER_EQUAL || operation == OP_LESS;
    __int128 low = from_least ? least : constant;
    node->range.low = (uint64_t)low << shift;
    node->range.span = (uint64_t)((to_most ? most : constant) - low) << shift;
    node->range.outside =
        operation == OP_NOT_EQUAL || operation == OP_GREATER || operation == OP_LESS;
    return true;
}

static void choose_integer_test(struct node *node)
{
    static const size_t header_offsets[COLUMN_COUNT] = {
        [COLUMN_PID] = offsetof(struct event, pid),
        [COLUMN_TID] = offsetof(struct event, tid),
        [COLUMN_CPU] = offsetof(struct event, cpu),
    };
    const struct node *left = node->left;
    const struct field_shortcut *shortcut = &left->shortcut;
    if (left->operation == OP_COLUMN && header_offsets[left->column]) {
        node->range.offset = header_offsets[left->column];
        if (find_range(node, sizeof(uint32_t), true, 32))
            node->test = test_header_range;
    } else if (left->operation == OP_FIELD && shortcut->field && value_has_number(shortcut->kind) &&
               shortcut->kind != VALUE_PORT && shortcut->kind != VALUE_BOOLEAN &&
               find_range(node, shortcut->size, field_is_signed(shortcut->field),
                          64 - 8 * (unsigned)shortcut->size)) {
        node->test = shortcut->from == shortcut->field ? test_fixed_range : test_moving_range;
    }
}

static void choose_string_test(struct node *node)
{
    const struct field_shortcut *shortcut = &node->left->shortcut;
    const char *wanted = (const char *)node->right->constant.text.data;
    node->range.span = strcspn(wanted, node->operation == OP_MATCH ? "*?[" : "");
    if (node->left->operation == OP_FIELD && shortcut->field && shortcut->from == shortcut->field &&
        shortcut->field->in == IN_STRING && node->range.span)
        node->test = test_fixed_string;
}

/* For "stack OP string". == and ~ hold if any frame matches, != and !~ if none does. */
static bool test_stack(const struct node *node, struct subject *subject)
{
    bool wanted = node->operation == OP_EQUAL || node->operation == OP_MATCH;
    return wanted == stack_has_frame(node_stack(node->left, subject),
                                     (const char *)node->right->constant.text.data,
                                     node->operation >= OP_MATCH ? MATCH_GLOB : MATCH_NAME,
                                     &node->left->mention->answers);
}

void node_choose_test(struct node *node)
{
    enum operation operation = node->operation;
    node->test = operation == OP_CONSTANT   ? test_constant
                 : operation == OP_NOT      ? test_not
                 : operation == OP_EXISTS   ? test_exists
                 : operation == OP_OR       ? test_or
                 : operation == OP_AND      ? test_and
                 : is_comparison(operation) ? test_comparison
                                            : test_value;
    if (operation == OP_CONSTANT)
        node->range.outside = operand_is_true(node->constant);
    if (!is_comparison(operation) || node->right->operation != OP_CONSTANT)
        return;
    if (node->left->operation == OP_STACK)
        node->test = test_stack;
    else if (node->right->constant.kind == OPERAND_INTEGER && operation < OP_MATCH)
        choose_integer_test(node);
    else if (node->right->constant.kind == OPERAND_TEXT &&
             (operation == OP_EQUAL || operation == OP_MATCH))
        choose_string_test(node);
}
