/* Holds a parsed filter, and its bound copy for each event type. */
#include "query/filter.h"

#include "query/filter/tree.h"
#include "query/wide_integer.h"
#include "trace/reader.h"

#include <math.h>

struct filter {
    ARRAY(struct node *) bound; /* by type index */
    struct node *without_event;
    struct subject subject;
    struct buffer number;
    struct node *tree;
    struct mention *mentions;
    struct arena arena;
};

pk_error *filter_create_for_rows(const char *text, const struct table *table,
                                 const struct table_column *columns, struct filter **out)
{
    struct filter_scope scope = {.table = table, .columns = columns};
    struct filter *filter = calloc(1, sizeof *filter);
    TRY_ALLOC(filter);
    pk_error *error = filter_parse(text, scope, &filter->arena, &filter->mentions, &filter->tree);
    if (error)
        filter_destroy(filter);
    else
        *out = filter;
    return error;
}

pk_error *filter_create(const char *text, struct filter **out)
{
    return filter_create_for_rows(text, NULL, NULL, out);
}

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    for (struct mention *mention = filter->mentions; mention; mention = mention->next) {
        buffer_deinit(&mention->text);
        ARRAY_DEINIT(&mention->answers);
    }
    buffer_deinit(&filter->number);
    ARRAY_DEINIT(&filter->bound);
    decoded_deinit(&filter->subject.decoded);
    arena_deinit(&filter->arena);
    free(filter);
}

static NOINLINE pk_error *bind(struct filter *filter, const struct event *event, struct node **out)
{
    struct node **kept = &filter->without_event;
    if (event) {
        TRY_ALLOC(ARRAY_RESERVE(&filter->bound, (size_t)event->type->index + 1));
        kept = &filter->bound.items[event->type->index];
    }
    TRY(filter_bind(filter->tree, event ? event->type : NULL, &filter->arena, out));
    *kept = *out;
    return NULL;
}

static inline pk_error *set_subject(struct filter *filter, const union cell *row,
                                    const struct event *event, struct node **root)
{
    filter->subject.event = event;
    filter->subject.row = row;
    filter->subject.is_decoded = false;
    if (!event)
        *root = filter->without_event;
    else
        *root = event->type->index < filter->bound.capacity
                    ? filter->bound.items[event->type->index]
                    : NULL;
    return LIKELY(*root) ? NULL : bind(filter, event, root);
}

static inline pk_error *test(struct filter *filter, const union cell *row,
                             const struct event *event, bool *passes)
{
    struct node *root;
    TRY(set_subject(filter, row, event, &root));
    *passes = root->test(root, &filter->subject);
    return UNLIKELY(filter->subject.out_of_memory) ? error_no_memory() : NULL;
}

pk_error *filter_test(struct filter *filter, const struct event *event, bool *passes)
{
    return test(filter, NULL, event, passes);
}

pk_error *filter_next(struct filter *filter, struct reader *reader, const struct event **out)
{
    for (bool passes = false; !passes;) {
        TRY(reader_next_of_any(reader, out));
        if (!*out)
            break;
        TRY(UNLIKELY((*out)->type->is_background) ? reader_note_background(reader, *out)
                                                  : test(filter, NULL, *out, &passes));
    }
    return NULL;
}

pk_error *filter_test_row(struct filter *filter, const union cell *row, const struct event *event,
                          bool *passes)
{
    return test(filter, row, event, passes);
}

static void spell_number(struct buffer *out, const struct node *root, struct operand number)
{
    buffer_clear(out);
    if (number.kind == OPERAND_REAL)
        append_real(out, number.real, number.single);
    else if (root->column == COLUMN_KEYWORDS)
        append_hex(out, (uint64_t)number.integer, 1);
    else
        append_integer(out, number.integer);
}

pk_error *filter_evaluate(struct filter *filter, const union cell *row, const struct event *event,
                          bool wants_text, struct filter_value *out)
{
    struct node *root;
    TRY(set_subject(filter, row, event, &root));
    /* As in dump, a pointer, an address or a time is shown as text. */
    if (root->operation == OP_FIELD && !value_is_integer(field_kind(root->field)) &&
        field_kind(root->field) != VALUE_REAL)
        root->as_text = true;
    struct operand value = node_evaluate(root, &filter->subject);
    *out = (struct filter_value){.is_missing = !value.kind,
                                 .follows_type = root->operation == OP_CONSTANT};
    if (value.kind == OPERAND_TEXT) {
        out->text = value.text;
    } else if (value.kind) {
        out->number =
            value.kind == OPERAND_REAL ? split_real(value.real) : split_integer(value.integer);
        out->is_number = isfinite(out->number.nearest) && root->column != COLUMN_KEYWORDS;
        if (wants_text) {
            spell_number(&filter->number, root, value);
            out->text = buffer_bytes(&filter->number);
        }
    }
    return filter->subject.out_of_memory ? error_no_memory() : buffer_check(&filter->number);
}

struct filter_needs filter_needs(const struct filter *filter)
{
    struct filter_needs needs = {
        .column = filter->tree->operation == OP_CELL ? filter->tree->mention->column : NULL};
    for (const struct mention *mention = filter->mentions; mention; mention = mention->next) {
        needs.event |= !mention->column;
        needs.stack |= mention->is_stack;
        needs.content |= !mention->column && !mention->is_stack && !mention->is_of_type;
        needs.cells |= (uint64_t)mention->is_stack << ROW_STACK;
        needs.cells |= mention->column ? UINT64_C(1) << mention->column->cell : 0;
    }
    return needs;
}

static bool is_repeated(const struct mention *mention)
{
    for (const struct mention *other = mention->next; other; other = other->next) {
        if (strcmp(other->source, mention->source) == 0)
            return true;
    }
    return false;
}

void filter_warn_of_unknown_fields(const struct filter *filter, const struct warning_sink *warnings)
{
    if (!filter->bound.capacity)
        return;
    for (const struct mention *mention = filter->mentions; mention; mention = mention->next) {
        if (mention->odd_string && !mention->can_be_string)
            warning_send(warnings, "%s is a number, and none is called \"%s\"", mention->source,
                         mention->odd_string);
        if (!mention->is_field || mention->found || is_repeated(mention))
            continue;
        if (mention->has_namesake)
            warning_send(warnings,
                         "no event has %s; the table's column is written without \"fields\"",
                         mention->source);
        else if (mention->nearest.best)
            warning_send(warnings, "no event has %s (did you mean \"%s\"?)", mention->source,
                         mention->nearest.best);
        else
            warning_send(warnings, "no event has %s", mention->source);
    }
}
