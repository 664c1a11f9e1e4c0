/* What the template itself had as text, such as the computer's name, stays unknown. */
#include "trace/evtx/usual_header.h"

static const struct part {
    struct bytes name;
    enum node_kind kind;
    int value; /* its index, or -1 */
    enum in_type type;
} parts[] = {
    {WIDE_NAME("Provider"), NODE_ELEMENT, -1},
    {WIDE_NAME("Name"), NODE_ATTRIBUTE, 14, IN_WIDE_STRING},
    {WIDE_NAME("Guid"), NODE_ATTRIBUTE, 15, IN_GUID},
    {WIDE_NAME("EventID"), NODE_ELEMENT, 3, IN_UINT16},
    {WIDE_NAME("Version"), NODE_ELEMENT, 11, IN_UINT8},
    {WIDE_NAME("Level"), NODE_ELEMENT, 0, IN_UINT8},
    {WIDE_NAME("Task"), NODE_ELEMENT, 2, IN_UINT16},
    {WIDE_NAME("Opcode"), NODE_ELEMENT, 1, IN_UINT8},
    {WIDE_NAME("Keywords"), NODE_ELEMENT, 5, IN_HEX64},
    {WIDE_NAME("TimeCreated"), NODE_ELEMENT, -1},
    {WIDE_NAME("SystemTime"), NODE_ATTRIBUTE, 6, IN_FILETIME},
    {WIDE_NAME("EventRecordID"), NODE_ELEMENT, 10, IN_UINT64},
    {WIDE_NAME("Correlation"), NODE_ELEMENT, -1},
    {WIDE_NAME("ActivityID"), NODE_ATTRIBUTE, 7, IN_GUID},
    {WIDE_NAME("Execution"), NODE_ELEMENT, -1},
    {WIDE_NAME("ProcessID"), NODE_ATTRIBUTE, 8, IN_UINT32},
    {WIDE_NAME("ThreadID"), NODE_ATTRIBUTE, 9, IN_UINT32},
    {WIDE_NAME("Channel"), NODE_ELEMENT, 16, IN_WIDE_STRING},
    {WIDE_NAME("Security"), NODE_ELEMENT, -1},
    {WIDE_NAME("UserID"), NODE_ATTRIBUTE, 12, IN_SID},
};

bool has_usual_header(const struct node *values, size_t count)
{
    if (count < USUAL_HEADER_VALUES || !values[3].type || !values[6].type)
        return false;
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++) {
        if (part->value >= 0 && values[part->value].type && values[part->value].type != part->type)
            return false;
    }
    return true;
}

pk_error *add_usual_header(struct document *document, const struct node *values)
{
    size_t system = document->nodes.count, element = system;
    TRY_ALLOC(ARRAY_RESERVE(&document->nodes, system + 1 + 2 * COUNT_OF(parts)));
    struct node *nodes = document->nodes.items;
    size_t count = system;
    nodes[count++] = (struct node){WIDE_NAME("System"), .kind = NODE_ELEMENT};
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++) {
        element = part->kind == NODE_ELEMENT ? count : element;
        nodes[count++] = (struct node){part->name, 2, .kind = part->kind};
        if (part->value >= 0) {
            nodes[count] = values[part->value];
            nodes[count].size = 1;
            nodes[count++].is_optional = true;
        }
        nodes[element].size = (uint32_t)(count - element);
    }
    nodes[system].size = (uint32_t)(count - system);
    document->nodes.count = count;
    return NULL;
}
