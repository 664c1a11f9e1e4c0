/*
 * Groups a table's rows for SQLite. Rows are told apart by the raw bits that their values come
 * from. Only the first of each kind is made into values, in the usual way, and stored under its
 * number in a real table. Its partials join it at the end. A minimum or maximum goes under the
 * number of the row that had it, and the last row is kept too, because SQLite takes a query's other
 * columns from those rows.
 */
#include "query/sql/groups.h"

#include "query/sql/rewrite.h"
#include "query/sql/types.h"
#include "query/sql/wide.h"
#include "schema/decode.h"

/* Beyond these it gives up, since SQLite's sorter can use the disk. */
enum {
    MOST_GROUPS = 1 << 17,
    MOST_TEXT_BYTES = 64 << 20
};

#define EXACT_IN_DOUBLE (UINT64_C(1) << 53)

/* How one type of event has a picked field. */
struct field_reader {
    enum {
        FIELD_UNKNOWN,
        FIELD_ABSENT,
        FIELD_DIRECT,
        FIELD_BURIED /* only decoding finds it */
    } access;
    struct field_shortcut shortcut;
};

/* In an entry of the groups, these follow the key. */
struct group_totals {
    uint64_t last_row;
    struct partial_total {
        int64_t value;
        uint64_t row; /* the one that last changed it, or 0 */
    } partials[];
};

struct grouping {
    struct row_consumer consumer;
    sqlite3 *connection;
    struct rewritten_query query;
    uint64_t columns; /* a bit for each that the query reads, and the same for its fields */
    uint64_t fields;
    uint64_t fields_column; /* the bit of the column `fields`, if one of those is wanted */
    bool reads_type;
    bool has_given_up;

    struct scan scan;
    struct relation_reader reader;
    ARRAY(struct field_reader) field_readers; /* by type, and then by field */
    struct tuples groups;                     /* an entry starts with its first row's number */
    union cell key[RELATION_MAX_COLUMNS + MOST_PICKED_FIELDS + 1];
    struct text_pool raw_values;
    uint64_t row_count;
    uint64_t magnitudes[MOST_PARTIALS];
    size_t text_bytes;
    sqlite3_stmt *insert;
    struct buffer text;
};

static void grouping_destroy(struct grouping **address)
{
    struct grouping *grouping = *address;
    if (!grouping)
        return;
    sqlite3_finalize(grouping->insert);
    scan_deinit(&grouping->scan);
    relation_reader_deinit(&grouping->reader);
    rewritten_query_deinit(&grouping->query);
    ARRAY_DEINIT(&grouping->field_readers);
    tuples_deinit(&grouping->groups);
    text_pool_deinit(&grouping->raw_values);
    buffer_deinit(&grouping->text);
    free(grouping);
}

static NOINLINE pk_error *learn_fields(struct grouping *grouping, const struct event_type *type)
{
    size_t count = grouping->query.field_count;
    TRY_ALLOC(ARRAY_RESERVE(&grouping->field_readers, ((size_t)type->index + 1) * count));
    AUTO_ARENA struct arena arena = {0};
    struct schema_fields fields = event_type_fields(type);
    const struct field_key *keys = describe_fields(fields, &arena);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < count; i++) {
        struct field_reader *reader = &grouping->field_readers.items[type->index * count + i];
        size_t at = 0;
        while (at < fields.count &&
               !bytes_equal(bytes_of_string(keys[at].name), grouping->query.fields[i].name))
            at++;
        reader->access = at == fields.count                                 ? FIELD_ABSENT
                         : field_shortcut_init(&reader->shortcut, type, at) ? FIELD_DIRECT
                                                                            : FIELD_BURIED;
    }
    return NULL;
}

/* Gives one for each picked field. */
static pk_error *find_field_readers(struct grouping *grouping, const struct event *event,
                                    const struct field_reader **out)
{
    static const struct field_reader none[MOST_PICKED_FIELDS] = {0};
    size_t count = grouping->query.field_count, first = event ? event->type->index * count : 0;
    *out = none;
    if (!event || !count)
        return NULL;
    if (first + count > grouping->field_readers.capacity ||
        !grouping->field_readers.items[first].access)
        TRY(learn_fields(grouping, event->type));
    *out = &grouping->field_readers.items[first];
    return NULL;
}

static pk_error *intern(struct grouping *grouping, struct bytes bytes, union cell *out)
{
    TRY_ALLOC(out->text = text_pool_add(&grouping->raw_values, bytes));
    return NULL;
}

/* With the type of the event, that word decides the column's value. */
static pk_error *word_of_event(struct grouping *grouping, enum relation_source source,
                               const struct event *event, union cell *out)
{
    *out = (union cell){0};
    if (!event || source < FROM_ACTIVITY)
        return NULL;
    if (source >= FROM_MESSAGE)
        return intern(grouping, event->payload, out);
    const struct pikes_guid *id =
        source == FROM_ACTIVITY ? event->activity : event->related_activity;
    return id ? intern(grouping, bytes_of(id, sizeof *id), out) : NULL;
}

static pk_error *make_key(struct grouping *grouping, const union cell *row,
                          const struct event *event, const struct field_reader *fields,
                          union cell *key)
{
    const struct relation *relation = &grouping->query.relation;
    for (uint64_t left = grouping->columns; left; left &= left - 1, key++) {
        size_t i = (size_t)__builtin_ctzll(left);
        if (relation->cells[i])
            *key = column_read(relation->cells[i], row);
        else
            TRY(word_of_event(grouping, relation->sources[i], event, key));
    }
    uint64_t present = 0;
    for (uint64_t left = grouping->fields; left; left &= left - 1, key++) {
        const struct field_reader *field = &fields[__builtin_ctzll(left)];
        struct value value;
        *key = (union cell){0};
        if (field->access == FIELD_BURIED) {
            TRY(intern(grouping, event->payload, key));
        } else if (field->access == FIELD_DIRECT &&
                   field_shortcut_read(&field->shortcut, event, &value)) {
            present |= left & -left;
            if (value_is_integer(value.kind))
                key->bits = value_bits(&value);
            else
                TRY(intern(grouping, value.bytes, key));
        }
    }
    if (grouping->reads_type)
        key->bits = event ? ((uint64_t)event->type->index + 1) << MOST_PICKED_FIELDS | present : 0;
    return NULL;
}

static NOINLINE pk_error *store_first_row(struct grouping *grouping, const union cell *row,
                                          const struct event *event)
{
    const struct relation *relation = &grouping->query.relation;
    struct datum values[1 + RELATION_MAX_COLUMNS] = {
        {DATUM_INTEGER, .number = (int64_t)grouping->row_count}};
    TRY(relation_read(&grouping->reader, relation, row, event,
                      grouping->columns | grouping->fields_column, values + 1));
    for (size_t i = 0; i < relation->count; i++) {
        struct datum *value = &values[1 + i];
        if (value->type != DATUM_TEXT)
            continue;
        if (relation->sources[i] == FROM_FIELDS)
            value->text = wide_quote_fields(value->text, &grouping->text);
        grouping->text_bytes += value->text.size;
    }
    TRY(buffer_check(&grouping->text));
    grouping->has_given_up |=
        grouping->groups.count > MOST_GROUPS || grouping->text_bytes > MOST_TEXT_BYTES;
    return sql_insert(grouping->insert, "SQLite", values);
}

/* False if it is null. Anything but an integer that SQLite can hold makes the grouping give up. */
static bool read_operand(struct grouping *grouping, size_t operand, const union cell *row,
                         const struct event *event, const struct field_reader *fields, int64_t *out)
{
    const struct relation *relation = &grouping->query.relation;
    if (operand < relation->count)
        return (*out = column_read(relation->cells[operand], row).number) != NO_NUMBER;
    const struct field_reader *field = &fields[operand - relation->count];
    struct value value;
    grouping->has_given_up |= field->access == FIELD_BURIED;
    if (field->access != FIELD_DIRECT || !field_shortcut_read(&field->shortcut, event, &value))
        return false;
    bool is_integer = value_is_integer(value.kind) && value_number(&value) <= INT64_MAX;
    grouping->has_given_up |= !is_integer;
    *out = is_integer ? (int64_t)value_number(&value) : 0;
    return true;
}

static void add_to_partial(struct grouping *grouping, size_t index, int64_t value,
                           struct partial_total *total)
{
    enum partial_kind kind = grouping->query.partials[index].kind;
    if (kind >= PARTIAL_MIN) {
        if (!total->row || (kind == PARTIAL_MIN ? value < total->value : value > total->value))
            *total = (struct partial_total){value, grouping->row_count};
        return;
    }
    total->row = grouping->row_count;
    grouping->has_given_up |=
        __builtin_add_overflow(total->value, kind < PARTIAL_SUM ? 1 : value, &total->value);
    if (kind == PARTIAL_SMALL_SUM) {
        grouping->magnitudes[index] += value < 0 ? -(uint64_t)value : (uint64_t)value;
        grouping->has_given_up |= grouping->magnitudes[index] >= EXACT_IN_DOUBLE;
    }
}

static struct group_totals *totals_of(const struct grouping *grouping, union cell *entry)
{
    return (struct group_totals *)(entry + 1 + grouping->groups.key_words);
}

static pk_error *take(struct row_consumer *consumer, const union cell *row,
                      const struct event *event)
{
    struct grouping *grouping = CONTAINER_OF(consumer, struct grouping, consumer);
    if (UNLIKELY(grouping->has_given_up)) {
        grouping->scan.wants_pause = true;
        return NULL;
    }
    const struct field_reader *fields;
    union cell *key = grouping->key;
    TRY(find_field_readers(grouping, event, &fields));
    TRY(make_key(grouping, row, event, fields, key));
    union cell *entry = tuples_get(&grouping->groups, key);
    TRY_ALLOC(entry);
    struct group_totals *totals = totals_of(grouping, entry);
    totals->last_row = ++grouping->row_count;
    if (UNLIKELY(!entry->bits)) {
        entry->bits = grouping->row_count;
        TRY(store_first_row(grouping, row, event));
    }
    for (size_t i = 0; i < grouping->query.partial_count; i++) {
        const struct partial *partial = &grouping->query.partials[i];
        int64_t value = 0;
        if (partial->kind == PARTIAL_ROWS ||
            read_operand(grouping, partial->operand, row, event, fields, &value))
            add_to_partial(grouping, i, value, &totals->partials[i]);
    }
    return NULL;
}

/* Replaces *statement with one for the grouping's text. */
static pk_error *prepare_text(struct grouping *grouping, sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
    *statement = NULL;
    const char *text = buffer_string(&grouping->text);
    TRY(buffer_check(&grouping->text));
    return sqlite3_prepare_v2(grouping->connection, text, -1, statement, NULL) == SQLITE_OK
               ? NULL
               : sql_error(grouping->connection, "SQLite");
}

/* Each with a comma before it. */
static void append_key_columns(const struct grouping *grouping, struct buffer *out)
{
    for (uint64_t left = grouping->columns; left; left &= left - 1)
        buffer_printf(out, ", \"%s\"",
                      grouping->query.relation.columns[__builtin_ctzll(left)].name);
    for (uint64_t left = grouping->fields; left; left &= left - 1)
        buffer_printf(out, ", \"#f%d\"", __builtin_ctzll(left));
}

/* Its parameters are the row's number, and then all the relation's columns. */
static pk_error *prepare_first_rows(struct grouping *grouping)
{
    struct buffer *text = &grouping->text;
    buffer_clear(text);
    buffer_append_string(text, "INSERT INTO " GROUPS_TABLE " (\"#row\"");
    append_key_columns(grouping, text);
    buffer_append_string(text, ") VALUES (?1");
    for (uint64_t left = grouping->columns; left; left &= left - 1)
        buffer_printf(text, ", ?%d", 2 + __builtin_ctzll(left));
    for (uint64_t left = grouping->fields; left; left &= left - 1) {
        struct bytes path = grouping->query.fields[__builtin_ctzll(left)].path;
        buffer_printf(text, ", ?%d ->> %.*s", 2 + __builtin_ctzll(grouping->fields_column),
                      (int)path.size, path.data);
    }
    buffer_append_string(text, ")");
    return prepare_text(grouping, &grouping->insert);
}

/* It sets a partial in row ?1, which it makes if need be as a copy of the key in row ?2. */
static pk_error *prepare_partial(struct grouping *grouping, size_t index)
{
    struct buffer *text = &grouping->text;
    buffer_clear(text);
    buffer_printf(text, "INSERT INTO " GROUPS_TABLE " (\"#row\", \"#p%zu\"", index);
    append_key_columns(grouping, text);
    buffer_append_string(text, ") SELECT ?1, ?3");
    append_key_columns(grouping, text);
    buffer_printf(text,
                  " FROM " GROUPS_TABLE " WHERE \"#row\" = ?2 "
                  "ON CONFLICT DO UPDATE SET \"#p%zu\" = ?3",
                  index);
    return prepare_text(grouping, &grouping->insert);
}

/* The index after the last partial's stands for the groups' last rows. */
static pk_error *store_partial(struct grouping *grouping, size_t index)
{
    const struct relation *relation = &grouping->query.relation;
    const struct partial *partial =
        index < grouping->query.partial_count ? &grouping->query.partials[index] : NULL;
    bool is_extreme = partial && partial->kind >= PARTIAL_MIN;
    enum datum_type type = is_extreme && partial->operand < relation->count
                               ? relation->columns[partial->operand].type
                               : DATUM_INTEGER;
    TRY(prepare_partial(grouping, index));
    for (size_t i = 0; i < grouping->groups.capacity; i++) {
        union cell *entry = tuples_at(&grouping->groups, i);
        const struct group_totals *totals = totals_of(grouping, entry);
        struct partial_total total =
            partial ? totals->partials[index] : (struct partial_total){.row = totals->last_row};
        if (!total.row)
            continue;
        int64_t row = partial && !is_extreme ? entry->number : (int64_t)total.row;
        TRY(sql_insert(grouping->insert, "SQLite",
                       (struct datum[]){{DATUM_INTEGER, .number = row},
                                        {DATUM_INTEGER, .number = entry->number},
                                        {type, .number = total.value}}));
    }
    return NULL;
}

/* SQLite calls it for each column that a statement reads, while it prepares that. */
static int note_column(void *context, int action, const char *table, const char *column,
                       const char *database, const char *view)
{
    (void)database, (void)view;
    struct grouping *grouping = context;
    const struct relation *relation = &grouping->query.relation;
    if (action != SQLITE_READ || !*column || strncmp(column, "#p", 2) == 0)
        return SQLITE_OK;
    if (strcmp(table, "#groups") != 0)
        return SQLITE_DENY;
    if (strncmp(column, "#f", 2) == 0) {
        grouping->fields |= UINT64_C(1) << strtoul(column + 2, NULL, 10);
        return SQLITE_OK;
    }
    for (size_t i = 0; i < relation->count; i++) {
        /* Hardly two rows have the same time, and the virtual table can seek by it. */
        if (strcmp(relation->columns[i].name, column) == 0 && !relation->columns[i].ascends) {
            grouping->columns |= UINT64_C(1) << i;
            return SQLITE_OK;
        }
    }
    return SQLITE_DENY;
}

/* Leaves the statement NULL if SQLite will not have the table or the query. */
static pk_error *prepare(struct grouping *grouping, struct grouped_statement *out)
{
    const struct rewritten_query *query = &grouping->query;
    struct buffer *text = &grouping->text;
    buffer_append_string(text, "CREATE TABLE " GROUPS_TABLE " (\"#row\" INTEGER PRIMARY KEY, ");
    sql_append_columns(text, query->relation.columns, query->relation.count);
    for (size_t i = 0; i < query->field_count; i++)
        buffer_printf(text, ", \"#f%zu\"", i);
    for (size_t i = 0; i <= query->partial_count; i++)
        buffer_printf(text, ", \"#p%zu\"", i);
    buffer_append_string(text, ")");
    const char *creation = buffer_string(text), *selection = buffer_string(&grouping->query.text);
    TRY(error_first(buffer_check(text), buffer_check(&query->text)));
    int result = sqlite3_exec(grouping->connection, creation, NULL, NULL, NULL);
    if (result == SQLITE_OK) {
        out->owner = grouping->connection;
        sqlite3_set_authorizer(out->owner, note_column, grouping);
        result = sqlite3_prepare_v2(out->owner, selection, -1, &out->statement, NULL);
        sqlite3_set_authorizer(out->owner, NULL, NULL);
    }
    return result == SQLITE_NOMEM ? error_no_memory() : NULL;
}

static void lay_out(struct grouping *grouping)
{
    const struct relation *relation = &grouping->query.relation;
    grouping->reads_type = grouping->fields;
    for (size_t i = 0; i < relation->count; i++) {
        grouping->reads_type |= (grouping->columns >> i & 1) && !relation->cells[i];
        if (grouping->fields && relation->sources[i] == FROM_FIELDS)
            grouping->fields_column = UINT64_C(1) << i;
    }
    struct tuples *groups = &grouping->groups;
    groups->key_words = (size_t)__builtin_popcountll(grouping->columns) +
                        (size_t)__builtin_popcountll(grouping->fields) + grouping->reads_type;
    groups->entry_words = 1 + groups->key_words + 1 + 2 * grouping->query.partial_count;
}

static pk_error *read_rows(struct grouping *grouping, struct sql_traces *traces)
{
    const struct relation *relation = &grouping->query.relation;
    uint64_t read = grouping->columns;
    for (size_t i = 0; i < grouping->query.partial_count; i++) {
        const struct partial *partial = &grouping->query.partials[i];
        if (partial->kind != PARTIAL_ROWS && partial->operand < relation->count)
            read |= UINT64_C(1) << partial->operand;
    }
    struct reader *reader;
    TRY(sql_traces_reader(traces, relation, read, &reader));
    grouping->consumer.cells = relation_cells(relation, read);
    TRY(scan_add_consumer(&grouping->scan, relation->table, &traces->selection,
                          &grouping->consumer));
    TRY(scan_run(&grouping->scan, reader, traces->selection.range));
    /* Only the first reader tells of damage, so it must see all. */
    for (bool has_more = !grouping->scan.has_ended && reader == traces->reader; has_more;) {
        const struct event *event;
        TRY(reader_next(reader, &event));
        has_more = event;
    }
    return NULL;
}

static pk_error *fill_table(struct grouping *grouping, struct sql_traces *traces)
{
    lay_out(grouping);
    TRY(prepare_first_rows(grouping));
    TRY(read_rows(grouping, traces));
    size_t count = grouping->query.partial_count + grouping->query.has_extremes;
    for (size_t i = 0; i < count && !grouping->has_given_up; i++)
        TRY(store_partial(grouping, i));
    return NULL;
}

pk_error *grouped_statement_init(struct grouped_statement *grouped, sqlite3_stmt *original,
                                 struct sql_traces *traces)
{
    /* Giving up takes a second pass. */
    if (!traces->can_open_again)
        return NULL;
    CLEANUP(grouping_destroy) struct grouping *grouping = calloc(1, sizeof *grouping);
    TRY_ALLOC(grouping);
    grouping->consumer.take = take;
    grouping->connection = sqlite3_db_handle(original);
    bool is_possible;
    TRY(rewrite_query(grouping->connection, sqlite3_sql(original), &grouping->query, &is_possible));
    if (is_possible)
        TRY(prepare(grouping, grouped));
    if (grouped->statement)
        TRY(fill_table(grouping, traces));
    if (!grouped->statement || grouping->has_given_up)
        grouped_statement_deinit(grouped);
    return NULL;
}

void grouped_statement_deinit(struct grouped_statement *grouped)
{
    sqlite3_finalize(grouped->statement);
    if (grouped->owner)
        sqlite3_exec(grouped->owner, "DROP TABLE " GROUPS_TABLE, NULL, NULL, NULL);
    *grouped = (struct grouped_statement){0};
}
