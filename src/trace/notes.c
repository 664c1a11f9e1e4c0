/* Adds up notes, so that one reason for hundreds of processes is one entry. */
#include "trace/notes.h"

#include "base/buffer.h"

enum {
    MOST_NOTES = 4096,
    LONGEST_TEXT = 4096
};

void note_set_deinit(struct note_set *set)
{
    ARRAY_DEINIT(&set->notes);
    map_deinit(&set->numbers);
    arena_deinit(&set->arena);
    *set = (struct note_set){0};
}

/* The kind, the number, and the three texts, each with its zero. */
static pk_error *make_key(const struct trace_note *note, struct buffer *key)
{
    const uint32_t numbers[] = {note->kind, note->number};
    const char *const texts[] = {note->source, note->program, note->reason};
    buffer_clear(key);
    buffer_append(key, numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i])
            buffer_append(key, texts[i], strnlen(texts[i], LONGEST_TEXT));
        buffer_append_byte(key, 0);
    }
    return buffer_check(key);
}

pk_error *note_set_add(struct note_set *set, struct trace_note note)
{
    AUTO_BUFFER struct buffer key = {0};
    TRY(make_key(&note, &key));
    uintptr_t number = (uintptr_t)map_get(&set->numbers, buffer_bytes(&key));
    if (!number && set->notes.count >= MOST_NOTES) {
        note.source = "";
        note.program = note.kind > NOTE_CHILD_KILLED ? "the command" : "other programs";
        note.reason = note.kind == NOTE_UNOBSERVED ? "there are too many to list" : "";
        TRY(make_key(&note, &key));
        number = (uintptr_t)map_get(&set->numbers, buffer_bytes(&key));
    }
    if (number) {
        struct trace_note *known = &set->notes.items[number - 1];
        if (known->pid != note.pid)
            known->processes += MIN(note.processes, UINT32_MAX - known->processes);
        return NULL;
    }
    const char *copy = arena_copy(&set->arena, key.data, key.size);
    TRY_ALLOC(copy);
    note.source = copy + 2 * sizeof(uint32_t);
    note.program = note.source + strlen(note.source) + 1;
    note.reason = note.program + strlen(note.program) + 1;
    TRY_ALLOC(ARRAY_PUSH(&set->notes, note));
    TRY_ALLOC(map_put(&set->numbers, buffer_bytes(&key), (void *)set->notes.count));
    return NULL;
}
