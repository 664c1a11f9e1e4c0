/* Losses are added up by thread and cause, so that they take little memory in a long trace. */
#include "trace/pikes/facts.h"

enum {
    MOST_PROPERTIES = 1024
};

void facts_deinit(struct trace_facts *facts)
{
    arena_deinit(&facts->arena);
    ARRAY_DEINIT(&facts->properties);
    ARRAY_DEINIT(&facts->losses);
    map_deinit(&facts->loss_numbers);
    note_set_deinit(&facts->notes);
    stored_stacks_deinit(&facts->stacks);
}

struct stored_stacks *facts_stacks(struct trace_facts *facts, struct read_context *context)
{
    facts->stacks.table = &context->stacks;
    return context->without_stacks ? NULL : &facts->stacks;
}

bool facts_are_in(enum chunk_kind kind)
{
    return kind == CHUNK_SESSION || kind == CHUNK_SCHEMA || kind == CHUNK_LOSSES ||
           kind == CHUNK_STACKS || kind == CHUNK_LOST_STACKS || kind == CHUNK_NOTES;
}

static pk_error *read_property(struct trace_facts *facts, struct cursor *in)
{
    const char *key, *value;
    TRY(cursor_string(in, &key));
    TRY(cursor_string(in, &value));
    struct trace_property property = {arena_strdup(&facts->arena, key),
                                      arena_strdup(&facts->arena, value)};
    TRY_ALLOC(property.key && property.value && ARRAY_PUSH(&facts->properties, property));
    return NULL;
}

pk_error *facts_add_loss(struct trace_facts *facts, const struct trace_loss *loss,
                         struct trace_summary *summary)
{
    summary->lost += loss->count;
    uint32_t key[] = {loss->pid, loss->tid, loss->cause};
    uintptr_t number = (uintptr_t)map_get(&facts->loss_numbers, MAP_KEY(key));
    if (number) {
        loss_absorb(&facts->losses.items[number - 1], loss);
        return NULL;
    }
    TRY_ALLOC(ARRAY_PUSH(&facts->losses, *loss));
    summary->losses = facts->losses.items;
    summary->loss_count = facts->losses.count;
    TRY_ALLOC(map_put(&facts->loss_numbers, MAP_KEY(key), (void *)facts->losses.count));
    return NULL;
}

static pk_error *read_loss(struct trace_facts *facts, struct cursor *in,
                           struct trace_summary *summary)
{
    struct trace_loss loss;
    uint32_t cause;
    TRY(CURSOR_READ(in, &loss.first_time));
    TRY(CURSOR_READ(in, &loss.last_time));
    TRY(cursor_varint(in, &loss.count));
    TRY(cursor_bounded(in, UINT32_MAX, "a process id", &loss.pid));
    TRY(cursor_bounded(in, UINT32_MAX, "a thread id", &loss.tid));
    TRY(cursor_bounded(in, UINT32_MAX, "a cause", &cause));
    loss.cause = MIN(cause, LOSS_CAUSES);
    return facts_add_loss(facts, &loss, summary);
}

static pk_error *read_note(struct trace_facts *facts, struct cursor *in,
                           struct trace_summary *summary)
{
    uint8_t kind;
    struct cursor body;
    TRY(CURSOR_READ(in, &kind));
    TRY(chunk_take_part(in, &body));
    if (kind < NOTE_SOURCE || kind > NOTE_TIME_UP)
        return NULL;
    struct trace_note note = {.kind = kind};
    TRY(cursor_bounded(&body, UINT8_MAX, "a status or signal", &note.number));
    TRY(cursor_bounded(&body, UINT32_MAX, "a process id", &note.pid));
    TRY(cursor_bounded(&body, UINT32_MAX, "a count of processes", &note.processes));
    TRY(cursor_string(&body, &note.source));
    TRY(cursor_string(&body, &note.program));
    TRY(cursor_string(&body, &note.reason));
    pk_error *error = note_set_add(&facts->notes, note);
    summary->notes = facts->notes.notes.items;
    summary->note_count = facts->notes.notes.count;
    return error;
}

pk_error *facts_read(struct trace_facts *facts, const struct chunk_header *header,
                     struct bytes content, struct read_context *context,
                     struct trace_summary *summary)
{
    struct cursor in = cursor_over(content, "its content", 0);
    if (header->kind == CHUNK_SCHEMA)
        return catalog_add_schema(&context->catalog, &in);
    if (header->kind == CHUNK_LOST_STACKS) {
        uint64_t count;
        TRY(CURSOR_READ(&in, &count));
        summary->lost_stacks += count;
        return NULL;
    }
    if (header->kind == CHUNK_STACKS) {
        struct stored_stacks *stacks = facts_stacks(facts, context);
        return stacks ? stored_stacks_read(stacks, &in, header->count) : NULL;
    }

    if (header->kind == CHUNK_SESSION && (!summary->start || header->first_time < summary->start))
        summary->start = header->first_time;
    summary->end = MAX(summary->end, summary->start);
    pk_error *error = NULL;
    for (uint32_t i = 0; i < header->count && !error; i++) {
        if (header->kind == CHUNK_LOSSES)
            error = read_loss(facts, &in, summary);
        else if (header->kind == CHUNK_NOTES)
            error = read_note(facts, &in, summary);
        else if (facts->properties.count < MOST_PROPERTIES)
            error = read_property(facts, &in);
        else
            break;
    }
    summary->properties = facts->properties.items;
    summary->property_count = facts->properties.count;
    return error;
}
