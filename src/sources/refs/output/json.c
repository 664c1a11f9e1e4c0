/* Each result is one JSON object on one line. */
#include "sources/refs/output/common.h"

#include "output/dump/format.h"

#include <inttypes.h>

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

static void append_stack(struct buffer *out, const char *key, const struct stack *stack)
{
    buffer_printf(out, ",\"%s\":", key);
    json_append_stack(out, &(struct event){.stack = stack});
}

static void append_address_key(struct buffer *out, const char *key, uint64_t address,
                               struct address_style style)
{
    buffer_printf(out, ",\"%s\":\"", key);
    refs_append_address(out, address, style);
    buffer_append_byte(out, '"');
}

/* Leaves the object open for more keys. */
static void open_object(struct buffer *out, const struct ref_object *object, bool is_first)
{
    buffer_append_string(out, is_first ? "{\"class\":" : ",{\"class\":");
    escape_json_string(out, object->class->name);
    buffer_printf(out, ",\"serial\":%" PRIu64, object->serial);
    append_address_key(out, "address", object->address, object->style);
    if (object->pid)
        buffer_printf(out, ",\"pid\":%" PRIu32, object->pid);
}

static void append_leakers(struct buffer *out, struct object_list objects)
{
    buffer_append_string(out, "{\"objects\":[");
    for (size_t i = 0; i < objects.count; i++) {
        const struct ref_object *object = objects.items[i];
        open_object(out, object, !i);
        buffer_printf(out, ",\"balance\":%" PRId64 ",\"adds_up\":%s}", ref_object_count(object),
                      boolean(ref_object_adds_up(object)));
    }
    buffer_append_string(out, "]}\n");
}

static void append_holders(struct buffer *out, struct holder_list holders)
{
    buffer_append_string(out, "{\"holders\":[");
    for (size_t i = 0; i < holders.count; i++) {
        const struct ref_holder *holder = holders.items[i];
        open_object(out, holder->object, !i);
        append_address_key(out, "holder", holder->address, holder->object->style);
        append_stack(out, "stack", holder->stack);
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "]}\n");
}

static void append_bloat(struct buffer *out, const struct class_census *rows, size_t count)
{
    buffer_append_string(out, "{\"classes\":[");
    for (size_t i = 0; i < count; i++) {
        const struct class_census *row = &rows[i];
        buffer_append_string(out, i ? ",{\"class\":" : "{\"class\":");
        escape_json_string(out, row->class->name);
        buffer_printf(out, ",\"created\":%" PRIu64 ",\"alive\":%" PRIu64, row->created, row->alive);
        if (row->class->size)
            buffer_printf(out, ",\"size\":%" PRIu64 ",\"bytes\":%" PRIu64 "}", row->class->size,
                          row->bytes);
        else
            buffer_append_string(out, ",\"size\":null,\"bytes\":null}");
    }
    buffer_append_string(out, "]}\n");
}

static void append_node(struct buffer *out, const struct balance_node *node)
{
    buffer_append_string(out, "{\"name\":");
    escape_json_string(out, node->label);
    buffer_printf(out,
                  ",\"balance\":%" PRId64 ",\"addrefs\":%" PRIu64 ",\"releases\":%" PRIu64
                  ",\"children\":[",
                  node->balance, node->addrefs, node->releases);
    for (const struct balance_node *child = node->child; child; child = child->next) {
        buffer_append(out, ",", child != node->child);
        append_node(out, child);
    }
    buffer_append_string(out, "]}");
}

static void append_tree(struct buffer *out, const struct ref_object *object,
                        const struct balance_node *root)
{
    open_object(out, object, true);
    buffer_append_string(out, ",\"tree\":");
    append_node(out, root);
    buffer_append_string(out, "}\n");
}

static void append_suspect(struct buffer *out, const struct fault *fault,
                           const struct suspect *suspect)
{
    buffer_printf(out, "{\"balance\":%" PRId64 ",\"reason\":\"%s\",\"message\":\"",
                  suspect->balance, suspect_reason_name(suspect->reason));
    refs_append_reason(out, fault, suspect, ESCAPE_JSON);
    buffer_printf(out, "\",\"site\":%zu", stack_depth(suspect->stack) - stack_depth(suspect->site));
    append_stack(out, "stack", suspect->stack);
    if (suspect->partner)
        append_stack(out, "partner", suspect->partner);
    if (suspect->reason == REASON_HOLDER)
        append_address_key(out, "holder", suspect->holder, fault->object->style);
    if (suspect->owner) {
        buffer_append_string(out, ",\"owner\":");
        open_object(out, suspect->owner, true);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, '}');
}

static void append_blame(struct buffer *out, const struct blame *blame)
{
    buffer_append_string(out, "{\"objects\":[");
    for (size_t i = 0; i < blame->faults.count; i++) {
        const struct fault *fault = &blame->faults.items[i];
        open_object(out, fault->object, !i);
        buffer_printf(out,
                      ",\"balance\":%" PRId64 ",\"kind\":\"%s\",\"group\":%zu,\"certain\":%s,"
                      "\"adds_up\":%s,\"suspects\":[",
                      fault->balance, fault_kind_name(fault->kind), fault->group,
                      boolean(fault->is_certain), boolean(fault->adds_up));
        for (size_t j = 0; j < fault->suspect_count; j++) {
            buffer_append(out, ",", j != 0);
            append_suspect(out, fault, &fault->suspects[j]);
        }
        buffer_append_string(out, "]}");
    }
    buffer_printf(out,
                  "],\"total\":%" PRIu64 ",\"kept\":%" PRIu64 ",\"older\":%" PRIu64
                  ",\"gaps\":%" PRIu64 "}\n",
                  blame->object_count, blame->kept_count, blame->older_count, blame->gap_count);
}

static void append_record(struct buffer *out, const struct ref_record *record,
                          const struct ref_object *object)
{
    enum refs_operation operation = record->operation;
    open_object(out, object, true);
    buffer_printf(out, ",\"operation\":\"%s\",\"thread\":%" PRIu64, refs_operation_name(operation),
                  record->thread);
    if (operation == REFS_TAKE || operation == REFS_DROP)
        append_address_key(out, "holder", record->holder, object->style);
    else if (operation < REFS_ADDREF && record->value)
        buffer_printf(out, ",\"size\":%" PRId32, record->value);
    else if (operation >= REFS_ADDREF && operation != REFS_KEEP &&
             record->value != REFS_COUNT_UNKNOWN)
        buffer_printf(out, ",\"count\":%" PRId32, record->value);
    append_stack(out, "stack", record->stack);
    buffer_append_byte(out, '}');
}

const struct refs_format refs_json = {append_leakers,
                                      append_holders,
                                      append_bloat,
                                      append_tree,
                                      append_blame,
                                      append_record,
                                      {"{\"records\":[", ",", "]}\n"}};
