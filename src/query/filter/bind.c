/* Specializes a filter for one event type. */
#include "query/filter/tree.h"

#include "base/guid.h"
#include "base/timestamp.h"
#include "schema/predefined.h"

#include <ctype.h>
#include <strings.h>

struct binder {
    const struct event_type *type;
    struct type_names names;
    const struct field_key *keys;
    struct arena *arena;
};

static void become_constant(struct node *node, struct operand constant)
{
    node->operation = OP_CONSTANT;
    node->constant = constant;
    node->left = node->right = NULL;
}

static void become_text(struct node *node, const char *text)
{
    become_constant(node, operand_text(bytes_of_string(text)));
}

static pk_error *bind_column(const struct binder *binder, struct node *node)
{
    const struct pikes_descriptor *descriptor = &binder->type->descriptor;
    const struct type_names *names = &binder->names;
    const struct {
        const char *text;
        uint64_t number;
    } known[COLUMN_TIME] = {
        [COLUMN_PROVIDER] = {names->provider},
        [COLUMN_PROVIDER_GUID] = {names->provider_guid},
        [COLUMN_EVENT] = {names->event},
        [COLUMN_ID] = {NULL, descriptor->id},
        [COLUMN_VERSION] = {NULL, descriptor->version},
        [COLUMN_CHANNEL] = {names->channel, descriptor->channel},
        [COLUMN_LEVEL] = {names->level, descriptor->level},
        [COLUMN_OPCODE] = {names->opcode, descriptor->opcode},
        [COLUMN_TASK] = {names->task, descriptor->task},
        [COLUMN_KEYWORDS] = {NULL, descriptor->keywords},
    };
    if (node->column == COLUMN_MESSAGE) {
        TRY(message_of_type(binder->type, binder->arena, &node->message));
        if (!node->message)
            become_constant(node, (struct operand){OPERAND_MISSING});
    } else if (node->column < COLUMN_TIME && node->form >= FORM_TEXT) {
        become_text(node, known[node->column].text);
    } else if (node->column < COLUMN_TIME) {
        uint64_t number = known[node->column].number;
        become_constant(node, operand_integer(number));
        node->name = known[node->column].text;
        if (!node->name)
            TRY_ALLOC(node->name = arena_printf(binder->arena,
                                                node->column == COLUMN_KEYWORDS ? "0x%llx" : "%llu",
                                                (unsigned long long)number));
    }
    return NULL;
}

static bool find_name(struct schema_fields fields, const struct field_key *keys, struct step *step,
                      struct suggestion *nearest)
{
    for (step->index = 0; step->index < fields.count; step->index++) {
        if (strcmp(keys[step->index].name, step->name) == 0)
            return true;
    }
    nearest->typed = step->name;
    for (size_t i = 0; i < fields.count; i++)
        suggestion_offer(nearest, keys[i].name);
    return false;
}

/* Sets node->field. False if the type has nothing at this path. */
static bool follow_steps(const struct binder *binder, struct node *node, bool *is_array)
{
    struct schema_fields fields = event_type_fields(binder->type);
    const struct field_key *keys = binder->keys;
    *is_array = false;
    for (struct step *step = node->steps; step < node->steps + node->step_count; step++) {
        if (*is_array != !step->name)
            return false;
        *is_array = false;
        if (!step->name)
            continue;
        if (!fields.count || !find_name(fields, keys, step, &node->mention->nearest))
            return false;
        node->field = &fields.items[step->index];
        *is_array = node->field->count.kind != EXTENT_NONE;
        fields = node->field->in == IN_STRUCT ? node->field->members : (struct schema_fields){0};
        keys = keys[step->index].members;
    }
    return true;
}

static enum form form_of_field(const struct schema_field *field)
{
    enum value_kind kind = field_kind(field);
    if (value_has_number(kind) || kind == VALUE_REAL)
        return FORM_NAMED_NUMBER;
    if (kind == VALUE_FILETIME || kind == VALUE_SYSTEMTIME)
        return FORM_TIME;
    return kind == VALUE_GUID ? FORM_GUID : kind == VALUE_BINARY ? FORM_HEX_BYTES : FORM_TEXT;
}

static pk_error *bind_field(const struct binder *binder, struct node *node)
{
    TRY_ALLOC(node->steps =
                  arena_copy(binder->arena, node->steps, node->step_count * sizeof *node->steps));
    bool is_array;
    if (!follow_steps(binder, node, &is_array) || !node->field ||
        (node->operation == OP_LABEL && !node->field->map)) {
        become_constant(node, (struct operand){OPERAND_MISSING});
        return NULL;
    }
    node->mention->found = true;
    node->form = is_array || node->operation == OP_LABEL ? FORM_TEXT : form_of_field(node->field);
    node->as_text = node->form >= FORM_TEXT;
    if (!field_shortcut_init(&node->shortcut, binder->type, node->steps[0].index))
        node->shortcut.field = NULL;
    return NULL;
}

static void ask_for_text(struct node *node)
{
    node->as_text = true;
    if (node->operation == OP_CONSTANT && node->name)
        become_text(node, node->name);
}

static bool is_named(const struct schema_name *name, const char *text)
{
    const char *colon = name->name ? strchr(name->name, ':') : NULL;
    return strcasecmp(describe_name(name), text) == 0 ||
           (name->name && strcasecmp(name->name, text) == 0) ||
           (colon && strcasecmp(colon + 1, text) == 0);
}

static const struct schema_name *find_named(struct schema_names names, const char *text)
{
    for (size_t i = 0; i < names.count; i++) {
        if (is_named(&names.items[i], text))
            return &names.items[i];
    }
    return NULL;
}

/* The number that `text` stands for beside this node, so that level <= "Warning" orders by number.
 */
static struct operand number_meant(const struct binder *binder, const struct node *node,
                                   struct bytes string)
{
    const char *text = (const char *)string.data;
    const struct schema_name *name = NULL;
    int64_t time;
    if (node->form == FORM_TIME && timestamp_parse(text, &time) && time > INT64_MIN &&
        time < INT64_MAX)
        return operand_integer(time);
    if (!binder->type)
        return operand_parse_number(string);
    const struct schema_provider *provider = binder->type->provider;
    if (node->column == COLUMN_LEVEL) {
        name = provider ? find_named(provider->levels, text) : NULL;
        if (!name)
            name = find_named(predefined_levels, strcasecmp(text, "info") ? text : "Informational");
    } else if (node->column == COLUMN_OPCODE || node->column == COLUMN_TASK) {
        const struct pikes_descriptor *own = &binder->type->descriptor;
        name = node->column == COLUMN_TASK ? schema_find_task(provider, own->task)
                                           : schema_find_opcode(provider, own->task, own->opcode);
        name = name && is_named(name, text) ? name : NULL;
    }
    if (name)
        return operand_integer(name->value);
    bool is_own_text =
        node->field && (field_kind(node->field) == VALUE_CHARACTER ||
                        (node->field->map && find_named(node->field->map->entries, text)));
    return is_own_text ? (struct operand){OPERAND_MISSING} : operand_parse_number(string);
}

/* Spells a string as the output spells GUIDs or binary data. */
static pk_error *respell(struct node *string, enum form form, struct arena *arena)
{
    const char *text = (const char *)string->constant.text.data;
    struct pikes_guid guid;
    char spelled[GUID_TEXT_SIZE];
    if (form == FORM_GUID && guid_parse(text, &guid))
        text = guid_format(&guid, spelled);
    else if (form == FORM_HEX_BYTES && strncasecmp(text, "0x", 2) == 0)
        text += 2;
    char *lower = arena_strdup(arena, text);
    TRY_ALLOC(lower);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    become_text(string, lower);
    return NULL;
}

/* Lets a signed field equal the number that its bits are shown as: status == 0x80070005. */
static void wrap_to_field(const struct node *node, struct operand *number)
{
    if (node->operation != OP_FIELD || number->kind != OPERAND_INTEGER ||
        !field_is_signed(node->field) || field_kind(node->field) == VALUE_DECIMAL ||
        !value_is_integer(field_kind(node->field)) || field_kind(node->field) == VALUE_PORT)
        return;
    size_t bits = 8 * in_type_size(node->field->in, 0);
    if (number->integer >> (bits - 1) == 1)
        number->integer -= (__int128)1 << bits;
}

/* Only the trace tells whether a provider has a level of that name, or a field is just a number. */
static void note_string(const struct binder *binder, const struct node *node, struct bytes string)
{
    if (node->operation == OP_CONSTANT && !node->constant.kind)
        return;
    bool is_plain_number = node->form < FORM_TEXT && node->field && !node->field->map &&
                           field_kind(node->field) == VALUE_DECIMAL;
    if ((is_plain_number || node->column == COLUMN_LEVEL) &&
        !number_meant(binder, node, string).kind)
        node->mention->odd_string = (const char *)string.data;
    else
        node->mention->can_be_string = true;
}

/* Reads `other` in the terms of `node`. */
static pk_error *reconcile(const struct binder *binder, enum operation operation, struct node *node,
                           struct node *other)
{
    bool is_string = other->operation == OP_CONSTANT && other->constant.kind == OPERAND_TEXT;
    if (is_string && node->mention && operation < OP_MATCH)
        note_string(binder, node, other->constant.text);
    if (is_string && node->form > FORM_TEXT)
        return respell(other, node->form, binder->arena);
    if (operation == OP_MATCH || operation == OP_NOT_MATCH) {
        ask_for_text(node);
        return NULL;
    }
    if (is_string && node->form < FORM_TEXT) {
        struct operand number = number_meant(binder, node, other->constant.text);
        if (!number.kind) {
            ask_for_text(node);
            return NULL;
        }
        other->constant = number;
        other->form = FORM_NUMBER;
    }
    if (other->operation == OP_CONSTANT && (operation == OP_EQUAL || operation == OP_NOT_EQUAL))
        wrap_to_field(node, &other->constant);
    return NULL;
}

static bool is_constant(const struct node *node)
{
    return !node || node->operation == OP_CONSTANT;
}

/* Whether this operand alone settles the operation. */
static bool settles(enum operation operation, const struct node *operand)
{
    if (!operand || !is_constant(operand))
        return false;
    if (operation == OP_AND || operation == OP_OR)
        return operand_is_true(operand->constant) == (operation == OP_OR);
    return !operand->constant.kind;
}

static void fold(struct node *node)
{
    if (settles(node->operation, node->left) && node->right)
        node->right = node->left;
    else if (settles(node->operation, node->right))
        node->left = node->right;
    if (is_constant(node->left) && is_constant(node->right)) {
        node_choose_test(node);
        become_constant(node, node_evaluate(node, NULL));
    }
}

static pk_error *bind_search(const struct binder *binder, struct node *node)
{
    const char *names[] = {binder->names.provider, binder->names.event};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_has_part(bytes_of_string(names[i]), node->constant.text)) {
            become_constant(node, operand_integer(1));
            return NULL;
        }
    }
    return message_of_type(binder->type, binder->arena, &node->message);
}

static pk_error *bind_to_event(const struct binder *binder, struct node *node)
{
    if (!binder->type)
        become_constant(node, (struct operand){OPERAND_MISSING});
    else if (node->operation == OP_COLUMN)
        TRY(bind_column(binder, node));
    else if (node->operation == OP_FIELD || node->operation == OP_LABEL)
        TRY(bind_field(binder, node));
    else if (node->operation == OP_SEARCH)
        TRY(bind_search(binder, node));
    return NULL;
}

static pk_error *bind_node(const struct binder *binder, const struct node *tree, struct node **out)
{
    struct node *node = *out = arena_copy(binder->arena, tree, sizeof *tree);
    TRY_ALLOC(node);
    if (node->mention && !node->mention->column)
        TRY(bind_to_event(binder, node));
    if (tree->left) {
        TRY(bind_node(binder, tree->left, &node->left));
        if (tree->right)
            TRY(bind_node(binder, tree->right, &node->right));
        if (tree->right && is_comparison(node->operation)) {
            TRY(reconcile(binder, node->operation, node->left, node->right));
            TRY(reconcile(binder, node->operation, node->right, node->left));
        }
        fold(node);
    }
    node_choose_test(node);
    return NULL;
}

pk_error *filter_bind(const struct node *tree, const struct event_type *type, struct arena *arena,
                      struct node **out)
{
    struct binder binder = {.type = type, .arena = arena};
    if (type) {
        TRY_ALLOC(describe_type(type, arena, &binder.names));
        TRY_ALLOC(binder.keys = describe_fields(event_type_fields(type), arena));
    }
    return bind_node(&binder, tree, out);
}
