/* Text in the forms that Firefox and its scripts write. */
#include "sources/refs/output/refs.h"

#include <inttypes.h>

void refs_append_address(struct buffer *out, uint64_t address, struct address_style style)
{
    buffer_printf(out, style.is_upper ? "%s%0*" PRIX64 : "%s%0*" PRIx64, style.is_bare ? "" : "0x",
                  (int)style.digits, address);
}

static void append_frame_line(struct buffer *out, const struct stack_frame *frame)
{
    size_t start = out->size;
    frame_append_label(out, frame, DETAIL_CALL);
    escape_in_place(out, start, ESCAPE_TERMINAL);
    buffer_append_byte(out, '\n');
}

void refs_append_frames(struct buffer *out, const struct stack *stack)
{
    buffer_append_string(out, stack ? "" : "    (no stack)\n");
    for (; stack; stack = stack->caller) {
        buffer_append_string(out, "    ");
        append_frame_line(out, stack->frame);
    }
}

static void append_object(struct buffer *out, const struct ref_object *object)
{
    refs_append_address(out, object->address, object->style);
    terminal_printf(out, " (%" PRIu64 ") @ %s", object->serial, object->class->name);
}

static void append_leakers(struct buffer *out, const struct ref_object *const *objects,
                           size_t count)
{
    bool has_processes = false;
    for (size_t i = 1; i < count; i++)
        has_processes |= objects[i]->pid != objects[0]->pid;
    for (size_t i = 0; i < count; i++) {
        append_object(out, objects[i]);
        if (has_processes)
            buffer_printf(out, " [process %" PRIu32 "]", objects[i]->pid);
        buffer_append_byte(out, '\n');
    }
}

static void append_holders(struct buffer *out, const struct ref_holder *const *holders,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct ref_holder *holder = holders[i];
        buffer_append_string(out, i ? "\nHolder " : "Holder ");
        refs_append_address(out, holder->address, holder->object->style);
        buffer_append_string(out, " never let go of ");
        append_object(out, holder->object);
        buffer_append_byte(out, '\n');
        refs_append_frames(out, holder->stack);
    }
}

static void append_bloat_row(struct buffer *out, const struct class_totals *row, uint64_t size,
                             const char *name)
{
    if (size)
        buffer_printf(out, "%8" PRIu64, size);
    else
        buffer_printf(out, "%8s", "-");
    buffer_printf(out, " %12" PRIu64 " %12" PRIu64, row->created, row->alive);
    if (row->bytes || !row->alive)
        buffer_printf(out, " %14" PRIu64 "  ", row->bytes);
    else
        buffer_printf(out, " %14s  ", "-");
    terminal_printf(out, "%s\n", name);
}

static void append_bloat(struct buffer *out, const struct class_totals *rows, size_t count)
{
    struct class_totals total = {0};
    buffer_printf(out, "%8s %12s %12s %14s  Class\n", "Size", "Created", "Alive", "Bytes leaked");
    for (size_t i = 0; i < count; i++) {
        append_bloat_row(out, &rows[i], rows[i].class->size, rows[i].class->name);
        total.created += rows[i].created;
        total.alive += rows[i].alive;
        total.bytes += rows[i].bytes;
    }
    append_bloat_row(out, &total, 0, "TOTAL");
}

typedef ARRAY(const struct balance_node *) node_list;

static void append_node(struct buffer *out, const struct balance_node *node, int depth,
                        node_list *apart)
{
    bool is_put_off = depth && node->is_apart;
    buffer_printf(out, "%*s", 2 * depth, "");
    if (is_put_off) {
        out->failed |= !ARRAY_PUSH(apart, node);
        buffer_printf(out, "__%zu__ ", apart->count);
    }
    terminal_printf(out, "%s: bal=%" PRId64 "\n", node->label, node->balance);
    for (const struct balance_node *child = node->child; child && !is_put_off; child = child->next)
        append_node(out, child, depth + 1, apart);
}

static void append_tree(struct buffer *out, const struct ref_object *object,
                        const struct balance_node *root)
{
    (void)object;
    node_list apart = {0};
    append_node(out, root, 0, &apart);
    for (size_t i = 0; i < apart.count; i++) {
        buffer_printf(out, "\n__%zu__\n", i + 1);
        append_node(out, apart.items[i], 0, &apart);
    }
    ARRAY_DEINIT(&apart);
}

/* Firefox's scripts split a line at spaces and need five words, so it ends with its thread. */
static void append_header(struct buffer *out, const struct ref_record *record,
                          const struct ref_object *object)
{
    enum refs_operation operation = record->operation;
    bool has_holder = operation == REFS_TAKE || operation == REFS_DROP;
    buffer_append_byte(out, '<');
    size_t name_at = out->size;
    escape_terminal(out, bytes_of_string(has_holder ? "?" : object->class->name));
    for (size_t i = name_at; i < out->size; i++)
        out->data[i] = out->data[i] == ' ' ? '_' : out->data[i];
    buffer_printf(out, "> 0x%" PRIx64 " %" PRIu64 " %s", object->address, object->serial,
                  ref_header_word(operation));
    if (has_holder)
        buffer_printf(out, " %" PRId64 " 0x%" PRIx64, object->first_count + object->balance,
                      record->holder);
    else if (operation == REFS_CTOR || operation == REFS_DTOR)
        buffer_printf(out, " (%" PRId32 ")", record->value);
    else if (operation != REFS_CREATE && operation != REFS_DESTROY)
        buffer_printf(out, " %" PRId64,
                      record->value == REFS_COUNT_UNKNOWN ? object->balance : record->value);
    buffer_printf(out, " [thread 0x%" PRIx64 "]", record->thread);
}

static void append_record(struct buffer *out, const struct ref_record *record,
                          const struct ref_object *object)
{
    if (record->line.size)
        escape_terminal(out, record->line);
    else
        append_header(out, record, object);
    buffer_append_byte(out, '\n');
    unsigned number = 0;
    for (const struct stack *at = record->stack; at; at = at->caller) {
        if (!record->has_bare_frames)
            buffer_printf(out, "#%02u: ", ++number);
        append_frame_line(out, at->frame);
    }
    buffer_append_byte(out, '\n');
}

const struct refs_format refs_text = {
    .leakers = append_leakers,
    .holders = append_holders,
    .bloat = append_bloat,
    .tree = append_tree,
    .record = append_record,
    .record_marks = {"", "", ""},
};
