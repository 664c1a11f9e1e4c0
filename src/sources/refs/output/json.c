/* The results of `pikes refs` as JSON. Each is one object on one line. */
#include "sources/refs/output/refs.h"

void refs_put_address(struct json *out, const char *key, uint64_t address,
                      const struct ref_object *object)
{
    refs_append_address(begin_text(out, key), address, object->style);
    end_text(out);
}

void refs_open_object(struct json *out, const char *key, const struct ref_object *object)
{
    put_object(out, key);
    put_text(out, "class", object->class->name);
    put_unsigned(out, "serial", object->serial);
    refs_put_address(out, "address", object->address, object);
    if (object->pid)
        put_unsigned(out, "pid", object->pid);
}

static struct json open_list(struct buffer *buffer, const char *key)
{
    struct json out = {.buffer = buffer};
    put_object(&out, NULL);
    put_array(&out, key);
    return out;
}

static void end_list(struct json *out)
{
    end_array(out);
    end_document(out);
}

static void append_leakers(struct buffer *buffer, const struct ref_object *const *objects,
                           size_t count)
{
    struct json out = open_list(buffer, "objects");
    for (size_t i = 0; i < count; i++) {
        refs_open_object(&out, NULL, objects[i]);
        put_integer(&out, "balance", ref_object_count(objects[i]));
        put_bool(&out, "adds_up", ref_object_adds_up(objects[i]));
        end_object(&out);
    }
    end_list(&out);
}

static void append_holders(struct buffer *buffer, const struct ref_holder *const *holders,
                           size_t count)
{
    struct json out = open_list(buffer, "holders");
    for (size_t i = 0; i < count; i++) {
        const struct ref_holder *holder = holders[i];
        refs_open_object(&out, NULL, holder->object);
        refs_put_address(&out, "holder", holder->address, holder->object);
        put_stack(&out, "stack", holder->stack);
        end_object(&out);
    }
    end_list(&out);
}

static void append_bloat(struct buffer *buffer, const struct class_totals *rows, size_t count)
{
    struct json out = open_list(buffer, "classes");
    for (const struct class_totals *row = rows; row < rows + count; row++) {
        put_object(&out, NULL);
        put_text(&out, "class", row->class->name);
        put_unsigned(&out, "created", row->created);
        put_unsigned(&out, "alive", row->alive);
        put_nonzero(&out, "size", row->class->size);
        if (row->class->size)
            put_unsigned(&out, "bytes", row->bytes);
        else
            put_null(&out, "bytes");
        end_object(&out);
    }
    end_list(&out);
}

void refs_open_node(struct json *out, const char *key, const struct balance_node *node)
{
    put_object(out, key);
    put_text(out, "name", node->label);
    put_integer(out, "balance", node->balance);
    put_unsigned(out, "addrefs", node->addrefs);
    put_unsigned(out, "releases", node->releases);
}

static void put_node(struct json *out, const char *key, const struct balance_node *node)
{
    refs_open_node(out, key, node);
    put_array(out, "children");
    for (const struct balance_node *child = node->child; child; child = child->next)
        put_node(out, NULL, child);
    end_array(out);
    end_object(out);
}

static void append_tree(struct buffer *buffer, const struct ref_object *object,
                        const struct balance_node *root)
{
    struct json out = {.buffer = buffer};
    refs_open_object(&out, NULL, object);
    put_node(&out, "tree", root);
    end_document(&out);
}

static void append_record(struct buffer *buffer, const struct ref_record *record,
                          const struct ref_object *object)
{
    struct json out = {.buffer = buffer};
    enum refs_operation operation = record->operation;
    refs_open_object(&out, NULL, object);
    put_text(&out, "operation", refs_operation_name(operation));
    put_unsigned(&out, "thread", record->thread);
    if (operation == REFS_TAKE || operation == REFS_DROP)
        refs_put_address(&out, "holder", record->holder, object);
    else if (operation < REFS_ADDREF && record->value)
        put_integer(&out, "size", record->value);
    else if (operation >= REFS_ADDREF && operation != REFS_KEEP &&
             record->value != REFS_COUNT_UNKNOWN)
        put_integer(&out, "count", record->value);
    put_stack(&out, "stack", record->stack);
    end_object(&out);
}

const struct refs_format refs_json = {
    .leakers = append_leakers,
    .holders = append_holders,
    .bloat = append_bloat,
    .tree = append_tree,
    .record = append_record,
    .record_marks = {"{\"records\":[", ",", "]}\n"},
};
