/* Derives the columns from those of the table, so that a new table needs nothing here. */
#include "output/relation.h"

#include "base/guid.h"
#include "base/utf8.h"
#include "query/table/columns.h"

static const struct datum_column event_columns[] = {
    [FROM_PROVIDER] = {"provider", DATUM_TEXT},
    [FROM_PROVIDER_GUID] = {"provider_guid", DATUM_TEXT},
    [FROM_EVENT] = {"event", DATUM_TEXT},
    [FROM_ID] = {"id", DATUM_INTEGER},
    [FROM_VERSION] = {"version", DATUM_INTEGER},
    [FROM_LEVEL] = {"level", DATUM_INTEGER},
    [FROM_OPCODE] = {"opcode", DATUM_INTEGER},
    [FROM_TASK] = {"task", DATUM_INTEGER},
    [FROM_KEYWORDS] = {"keywords", DATUM_INTEGER},
    [FROM_ACTIVITY] = {"activity_id", DATUM_TEXT},
    [FROM_RELATED_ACTIVITY] = {"related_activity_id", DATUM_TEXT},
    [FROM_MESSAGE] = {"message", DATUM_TEXT},
    [FROM_FIELDS] = {"fields", DATUM_TEXT},
};

const struct datum_column frame_columns[FRAME_COLUMNS] = {
    {"stack_id", DATUM_INTEGER}, {"depth", DATUM_INTEGER},
    {"module", DATUM_TEXT},      {"function", DATUM_TEXT},
    {"file", DATUM_TEXT},        {"line", DATUM_INTEGER},
    {"inlined", DATUM_INTEGER},  {"module_offset", DATUM_INTEGER},
};

static pk_error *add(struct relation *relation, struct datum_column column,
                     enum relation_source source, const struct table_column *cell)
{
    TRY_ALLOC(column.name);
    if (relation->count == RELATION_MAX_COLUMNS)
        return error_new("the table %s has too many columns", relation->table->name);
    relation->sources[relation->count] = source;
    relation->cells[relation->count] = cell;
    relation->columns[relation->count++] = column;
    return NULL;
}

static pk_error *add_own(struct relation *relation, const struct table_column *own,
                         bool is_for_queries, struct arena *arena)
{
    struct datum_column plain = {own->name, DATUM_INTEGER};
    switch (own->type) {
    case CELL_TIME:
        TRY(add(relation, (struct datum_column){own->name, DATUM_TIME, true}, FROM_TIME, own));
        plain = (struct datum_column){arena_printf(arena, "%s_ns", own->name), DATUM_INTEGER, true};
        break;
    case CELL_DURATION:
        if (is_for_queries)
            TRY(add(relation,
                    (struct datum_column){arena_printf(arena, "%s_ms", own->name), DATUM_REAL},
                    FROM_MILLISECONDS, own));
        plain.name = arena_printf(arena, "%s_ns", own->name);
        break;
    case CELL_STACK:
        if (is_for_queries)
            TRY(add(relation, (struct datum_column){own->name, DATUM_TEXT}, FROM_STACK_TEXT, own));
        plain.name = arena_printf(arena, "%s_id", own->name);
        return add(relation, plain, FROM_STACK_KEY, own);
    case CELL_REAL:
        plain.type = DATUM_REAL;
        break;
    case CELL_TEXT:
    case CELL_VALUE:
        plain.type = DATUM_TEXT;
        break;
    default:
        break;
    }
    return add(relation, plain, FROM_CELL, own);
}

pk_error *relation_init(struct relation *relation, const struct table *table, bool is_for_queries,
                        struct arena *arena)
{
    char *name = arena_strdup(arena, table->name);
    TRY_ALLOC(name);
    for (char *hyphen; (hyphen = strchr(name, '-'));)
        *hyphen = '_';
    *relation = (struct relation){table, name};
    const struct table_column *all = table_all_columns(table, arena);
    TRY_ALLOC(all);
    const struct table_column *time = columns_find(all, "time");
    TRY(add_own(relation, time, is_for_queries, arena));
    for (unsigned source = FROM_PROVIDER; table->shows_events && source <= FROM_FIELDS; source++) {
        if (!columns_find(all, event_columns[source].name))
            TRY(add(relation, event_columns[source], source, NULL));
    }
    for (const struct table_column *own = all; own->name; own++) {
        /* What is stored has a command once, in the table that owns the column. */
        bool is_repeated = own->cell == ROW_COMMAND && !columns_find(table->columns, own->name);
        if (own != time && !own->is_each_frame && (is_for_queries || !is_repeated))
            TRY(add_own(relation, own, is_for_queries, arena));
    }
    return NULL;
}

uint64_t relation_cells(const struct relation *relation, uint64_t columns)
{
    uint64_t cells = 0;
    for (size_t i = 0; i < relation->count; i++) {
        if (columns >> i & 1 && relation->cells[i])
            cells |= UINT64_C(1) << relation->cells[i]->cell;
    }
    return cells;
}

void relation_reader_deinit(struct relation_reader *reader)
{
    stack_keys_deinit(&reader->keys);
    event_text_deinit(&reader->text);
    for (size_t i = 0; i < RELATION_MAX_COLUMNS; i++)
        buffer_deinit(&reader->texts[i]);
}

static struct datum integer(int64_t number)
{
    return (struct datum){DATUM_INTEGER, .number = number};
}

/* Null if the data is NULL. */
static struct datum copy_text(struct buffer *room, struct bytes text)
{
    if (!text.data)
        return (struct datum){DATUM_NULL};
    utf8_append_valid(room, text);
    return (struct datum){DATUM_TEXT, .text = bytes_of(buffer_string(room), room->size)};
}

static struct datum copy_string(struct buffer *room, const char *text)
{
    return copy_text(room, text ? bytes_of_string(text) : (struct bytes){0});
}

static pk_error *read_stack(struct relation_reader *reader, enum relation_source source,
                            const struct stack *stack, struct buffer *room, struct datum *out)
{
    if (source == FROM_STACK_KEY) {
        out->type = DATUM_INTEGER;
        return stack_key(&reader->keys, stack, &out->number);
    }
    TRY(append_folded_stack(&reader->keys, stack, room));
    TRY(buffer_check(room));
    *out = (struct datum){DATUM_TEXT, .text = bytes_of(room->data + 1, room->size - 1)};
    return NULL;
}

/* *out starts null. It is set member by member, since copying a fresh one stalls the processor. */
static inline void read_cell(enum relation_source source, enum cell_type type, union cell cell,
                             struct buffer *room, struct datum *out)
{
    if (type == CELL_TEXT || type == CELL_VALUE) {
        *out = copy_string(room, cell.text && *cell.text ? cell.text + (type == CELL_VALUE) : NULL);
    } else if (cell.number == NO_NUMBER) {
        return;
    } else if (type == CELL_REAL || source == FROM_MILLISECONDS) {
        out->type = DATUM_REAL;
        out->real = type == CELL_REAL ? cell.real : (double)cell.number / 1e6;
    } else {
        out->type = source == FROM_TIME ? DATUM_TIME : DATUM_INTEGER;
        out->number = cell.number;
    }
}

static pk_error *read_event(struct relation_reader *reader, enum relation_source source,
                            const struct event *event, struct buffer *room, struct datum *out)
{
    const struct pikes_descriptor *descriptor = &event->type->descriptor;
    if (source <= FROM_EVENT) {
        const struct type_names *names;
        TRY(event_text_names(&reader->text, event, &names));
        const char *texts[] = {names->provider, names->provider_guid, names->event};
        *out = copy_string(room, texts[source - FROM_PROVIDER]);
    } else if (source <= FROM_KEYWORDS) {
        const uint64_t numbers[] = {descriptor->id,     descriptor->version, descriptor->level,
                                    descriptor->opcode, descriptor->task,    descriptor->keywords};
        *out = integer((int64_t)numbers[source - FROM_ID]);
    } else if (source <= FROM_RELATED_ACTIVITY) {
        const struct pikes_guid *id =
            source == FROM_ACTIVITY ? event->activity : event->related_activity;
        *out = copy_string(room, id ? guid_format(id, (char[GUID_TEXT_SIZE]){0}) : NULL);
    } else if (source == FROM_MESSAGE) {
        struct bytes text;
        TRY(event_text_message(&reader->text, event, &text));
        if (text.data)
            *out = copy_text(room, text);
    } else {
        /* It needs no copy, since it is the last column that is made from the event. */
        out->type = DATUM_TEXT;
        TRY(event_text_fields(&reader->text, event, &out->text));
    }
    return NULL;
}

static ALWAYS_INLINE pk_error *read_columns(struct relation_reader *reader, struct buffer *texts,
                                            const struct relation *relation, const union cell *row,
                                            const struct event *event, uint64_t wanted,
                                            struct datum *out)
{
    for (; wanted; wanted &= wanted - 1) {
        size_t i = (size_t)__builtin_ctzll(wanted);
        const struct table_column *own = relation->cells[i];
        struct buffer *room = &texts[i];
        union cell cell = own ? column_read(own, row) : (union cell){0};
        buffer_clear(room);
        out[i] = (struct datum){DATUM_NULL};
        if (own && own->type != CELL_STACK)
            read_cell(relation->sources[i], own->type, cell, room, &out[i]);
        else if (own && cell.stack)
            TRY(read_stack(reader, relation->sources[i], cell.stack, room, &out[i]));
        else if (!own && event)
            TRY(read_event(reader, relation->sources[i], event, room, &out[i]));
        TRY(buffer_check(room));
    }
    return NULL;
}

static uint64_t all_columns(const struct relation *relation)
{
    return (UINT64_C(1) << relation->count) - 1;
}

pk_error *relation_read(struct relation_reader *reader, const struct relation *relation,
                        const union cell *row, const struct event *event, uint64_t wanted,
                        struct datum *out)
{
    return read_columns(reader, reader->texts, relation, row, event, wanted & all_columns(relation),
                        out);
}

void relation_row_deinit(struct relation_row *row)
{
    for (size_t i = 0; i < RELATION_MAX_COLUMNS; i++)
        buffer_deinit(&row->texts[i]);
}

static void sort_columns(struct relation_row *latest, const struct relation *relation)
{
    for (size_t i = 0; i < relation->count; i++) {
        enum relation_source source = relation->sources[i];
        *(relation->cells[i]       ? &latest->of_cell[relation->cells[i]->cell]
          : source < FROM_ACTIVITY ? &latest->of_type
          : source < FROM_MESSAGE  ? &latest->of_activities
                                   : &latest->of_payload) |= UINT64_C(1) << i;
    }
}

pk_error *relation_row_update(struct relation_row *latest, struct relation_reader *reader,
                              const struct relation *relation, const union cell *row,
                              const struct event *event)
{
    uint64_t changed = latest->of_payload;
    if (UNLIKELY(!latest->of_cell[ROW_TIME])) {
        sort_columns(latest, relation);
        changed = all_columns(relation);
    }
    for (size_t i = 0, count = relation->table->cell_count; i < count; i++) {
        if (row[i].bits != latest->cells[i].bits) {
            changed |= latest->of_cell[i];
            latest->cells[i] = row[i];
        }
    }
    const struct event_type *type = event ? event->type : NULL;
    bool has_activity = event && (event->activity || event->related_activity);
    changed |= type != latest->type ? latest->of_type : 0;
    changed |= has_activity || latest->had_activity ? latest->of_activities : 0;
    latest->type = type;
    latest->had_activity = has_activity;
    latest->changed = changed;
    return read_columns(reader, latest->texts, relation, row, event, changed, latest->values);
}

pk_error *relation_read_frame(struct relation_reader *reader, int64_t key, size_t depth,
                              const struct stack_frame *frame, struct datum out[FRAME_COLUMNS])
{
    const char *texts[] = {frame->module ? frame->module->name : NULL, frame->function,
                           frame->file};
    out[0] = integer(key);
    out[1] = integer((int64_t)depth);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_clear(&reader->texts[i]);
        out[2 + i] = copy_string(&reader->texts[i], texts[i]);
        TRY(buffer_check(&reader->texts[i]));
    }
    out[5] = frame->line ? integer(frame->line) : (struct datum){DATUM_NULL};
    out[6] = integer((frame->flags & FRAME_INLINED) != 0);
    out[7] = frame->function ? (struct datum){DATUM_NULL} : integer((int64_t)frame_offset(frame));
    return NULL;
}
