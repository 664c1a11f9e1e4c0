/* Reads the events of Pikes-Refs. */
#include "trace/refs/record.h"

#define NAME_OF(operation, id, name, FIELDS) [operation] = (name),
static const char *const names[REFS_OPERATION_END] = {REFS_EVENTS(NAME_OF)};

const char *refs_operation_name(enum refs_operation operation)
{
    return names[operation];
}

enum refs_operation refs_operation_of(const struct event_type *type)
{
    if (!type->schema || strcmp(type->provider_name, REFS_PROVIDER_NAME) != 0)
        return 0;
    for (enum refs_operation operation = REFS_CREATE; operation < REFS_OPERATION_END; operation++) {
        if (strcmp(type->schema->name, names[operation]) == 0)
            return operation;
    }
    return 0;
}

/* A module's range includes its global variables. */
static bool is_in_module(uint64_t address, const struct stack *stack)
{
    for (; stack; stack = stack->caller) {
        const struct code_module *module = stack->frame->module;
        if (module && module->kind == MODULE_ELF && address - module->base < module->size)
            return true;
    }
    return false;
}

bool ref_event_read(struct ref_event_reader *reader, const struct event *event,
                    struct ref_record *out)
{
    size_t slot = event->type->index % COUNT_OF(reader->types);
    if (reader->types[slot] != event->type) {
        reader->types[slot] = event->type;
        reader->operations[slot] = refs_operation_of(event->type);
    }
    enum refs_operation operation = reader->operations[slot];
    struct refs_payload fixed;
    bool has_holder = operation == REFS_TAKE || operation == REFS_DROP;
    size_t name_at = sizeof fixed + (has_holder ? sizeof out->holder : 0);
    if (!operation || event->payload.size <= name_at)
        return false;
    memcpy(&fixed, event->payload.data, sizeof fixed);
    const char *name = (const char *)event->payload.data + name_at;
    *out = (struct ref_record){
        .operation = operation,
        .class_name = bytes_of(name, strnlen(name, event->payload.size - name_at)),
        .address = fixed.object,
        .serial = fixed.serial,
        .value = fixed.value,
        .holder = has_holder ? load_u64(event->payload.data + sizeof fixed) : 0,
        .pid = event->pid,
        .thread = event->tid,
        .time = event->time,
        .stack = event->stack,
    };
    if (operation == REFS_TAKE && is_in_module(out->holder, out->stack))
        out->value = REFS_PLACE_STATIC;
    return true;
}
