/* The value of a bound node for one event. The event is decoded only if a node needs it. */
#include "query/filter/tree.h"

#include "base/guid.h"
#include "base/timestamp.h"

#include <ctype.h>

static const struct operand missing = {OPERAND_MISSING};

static const struct decoded *decoded_event(struct subject *subject)
{
    pk_error *error = subject->is_decoded ? NULL : decode_event(subject->event, &subject->decoded);
    if (error) {
        error_destroy(error);
        subject->out_of_memory = true;
        return NULL;
    }
    subject->is_decoded = true;
    return &subject->decoded;
}

static struct buffer *start_text(const struct node *node)
{
    buffer_clear(&node->mention->text);
    return &node->mention->text;
}

static struct operand end_text(const struct buffer *text, struct subject *subject)
{
    subject->out_of_memory |= text->failed;
    return operand_text(buffer_bytes(text));
}

static struct operand evaluate_column(const struct node *node, struct subject *subject)
{
    const struct event *event = subject->event;
    struct buffer *text = start_text(node);
    const struct pikes_guid *guid =
        node->column == COLUMN_ACTIVITY ? event->activity : event->related_activity;
    uint32_t number = node->column == COLUMN_PID   ? event->pid
                      : node->column == COLUMN_TID ? event->tid
                                                   : event->cpu;
    const struct decoded *decoded;
    switch (node->column) {
    case COLUMN_PROCESS:
        return operand_text(bytes_of_string(event->process_name));
    case COLUMN_THREAD:
        return operand_text(bytes_of_string(event->thread_name));
    case COLUMN_TIME:
        if (!node->as_text)
            return operand_integer(event->time);
        buffer_append_string(text, timestamp_format(event->time, (char[TIMESTAMP_TEXT_SIZE]){0}));
        break;
    case COLUMN_ACTIVITY:
    case COLUMN_RELATED_ACTIVITY:
        if (!guid)
            return missing;
        buffer_append_string(text, guid_format(guid, (char[GUID_TEXT_SIZE]){0}));
        break;
    case COLUMN_RECORD_ID:
        if (!event->entry || !node->as_text)
            return event->entry ? operand_integer(event->entry->record_id) : missing;
        append_unsigned(text, event->entry->record_id);
        break;
    case COLUMN_COMPUTER:
        return event->entry ? operand_text(bytes_of_string(event->entry->computer)) : missing;
    case COLUMN_USER:
        if (event->entry && *event->entry->user)
            return operand_text(bytes_of_string(event->entry->user));
        if (!event->windows || !event->windows->user.size)
            return missing;
        value_append_text(text, &(struct value){.bytes = event->windows->user, .kind = VALUE_SID});
        break;
    case COLUMN_MESSAGE:
        if ((decoded = decoded_event(subject)))
            message_append(text, node->message, decoded);
        break;
    case COLUMN_PAYLOAD:
        if (!(decoded = decoded_event(subject)) || decoded->fits)
            return missing;
        append_hex_bytes(text, decoded->rest);
        break;
    default:
        if (!node->as_text)
            return operand_integer((int32_t)number);
        append_signed(text, (int32_t)number);
    }
    return end_text(text, subject);
}

static const struct value *find_value(const struct node *node, struct subject *subject,
                                      struct value *room)
{
    if (node->shortcut.field)
        return field_shortcut_read(&node->shortcut, subject->event, room) ? room : NULL;
    const struct decoded *decoded = decoded_event(subject);
    if (!decoded || node->steps[0].index >= decoded->field_count)
        return NULL;
    const struct value *value = &decoded->values.items[node->steps[0].index];
    for (size_t i = 1; i < node->step_count; i++) {
        if (node->steps[i].index >= value->count)
            return NULL;
        value = value_item(value, node->steps[i].index);
    }
    return value;
}

static struct operand text_of_value(const struct node *node, const struct value *value,
                                    struct subject *subject)
{
    if (value->kind == VALUE_STRING && value->width == 1 && node->operation == OP_FIELD)
        return operand_text(value->bytes);
    struct buffer *text = start_text(node);
    if (value_append_label(text, value))
        return end_text(text, subject);
    if (node->operation == OP_LABEL)
        return missing;
    const char *error_name = value_error_name(value);
    if (error_name)
        return operand_text(bytes_of_string(error_name));
    value_append_text(text, value);
    return end_text(text, subject);
}

static struct operand evaluate_field(const struct node *node, struct subject *subject)
{
    struct value room;
    const struct value *value = find_value(node, subject, &room);
    if (!value || value->kind == VALUE_NULL)
        return missing;
    if (node->as_text)
        return text_of_value(node, value, subject);
    if (value->kind == VALUE_REAL)
        return (struct operand){OPERAND_REAL, value->bytes.size == sizeof(float),
                                .real = value_real(value)};
    return operand_integer(node->form == FORM_TIME ? value_time(value) : value_number(value));
}

static struct operand evaluate_cell(const struct node *node, struct subject *subject)
{
    const struct table_column *column = node->mention->column;
    union cell cell = column_read(column, subject->row);
    if (column->type == CELL_TEXT || column->type == CELL_VALUE)
        return operand_text(
            bytes_of_string(cell.text ? cell.text + (column->type == CELL_VALUE) : ""));
    if (cell.number == NO_NUMBER)
        return missing;
    if (column->type == CELL_REAL)
        return (struct operand){OPERAND_REAL, .real = cell.real};
    if (!node->as_text)
        return operand_integer(column->type == CELL_ADDRESS ? (__int128)cell.bits : cell.number);
    struct buffer *text = start_text(node);
    if (column->type == CELL_TIME)
        buffer_append_string(text, timestamp_format(cell.number, (char[TIMESTAMP_TEXT_SIZE]){0}));
    else if (column->type == CELL_ADDRESS)
        append_hex(text, cell.bits, 1);
    else
        append_signed(text, cell.number);
    return end_text(text, subject);
}

bool text_has_part(struct bytes text, struct bytes part)
{
    for (size_t at = 0; at + part.size <= text.size; at++) {
        size_t same = 0;
        while (same < part.size && tolower(text.data[at + same]) == tolower(part.data[same]))
            same++;
        if (same == part.size)
            return true;
    }
    return false;
}

/* A field is there twice: as a list of events spells it, and without quotes and escapes. */
static struct operand evaluate_search(const struct node *node, struct subject *subject)
{
    const struct decoded *decoded = decoded_event(subject);
    if (!decoded)
        return missing;
    struct buffer *text = start_text(node);
    const char *names[] = {subject->event->process_name, subject->event->thread_name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffer_append_string(text, names[i] ? names[i] : "");
        buffer_append_byte(text, 0);
    }
    if (node->message)
        message_append(text, node->message, decoded);
    for (size_t i = 0; i < decoded->field_count; i++) {
        const struct value *value = &decoded->values.items[i];
        buffer_append_byte(text, 0);
        if (!node->message) {
            buffer_append_string(text, value->field->name);
            buffer_append_byte(text, '=');
            value_append_literal(text, value);
            buffer_append_byte(text, 0);
        }
        value_append_display(text, value);
    }
    return operand_integer(text_has_part(end_text(text, subject).text, node->constant.text));
}

struct operand node_evaluate(const struct node *node, struct subject *subject)
{
    switch (node->operation) {
    case OP_CONSTANT:
        return node->constant;
    case OP_COLUMN:
        return evaluate_column(node, subject);
    case OP_FIELD:
    case OP_LABEL:
        return evaluate_field(node, subject);
    case OP_CELL:
        return evaluate_cell(node, subject);
    case OP_STACK:
        return node_stack(node, subject) ? operand_integer(1) : missing;
    case OP_SEARCH:
        return evaluate_search(node, subject);
    case OP_NEGATE:
        return operand_calculate(OP_SUBTRACT, operand_integer(0),
                                 node_evaluate(node->left, subject));
    case OP_COMPLEMENT:
        return operand_calculate(OP_BIT_XOR, operand_integer(-1),
                                 node_evaluate(node->left, subject));
    default:
        if (node->operation < OP_BIT_OR)
            return operand_integer(node->test(node, subject));
        return operand_calculate(node->operation, node_evaluate(node->left, subject),
                                 node_evaluate(node->right, subject));
    }
}
