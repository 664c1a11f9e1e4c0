/*
 * Rewrites a query to read groups in place of rows. It works on tokens, and refuses all that it
 * does not know to be safe: joins, subqueries, windows, and any function that is not deterministic
 * or that could tell how often a row came.
 */
#include "query/sql/rewrite.h"

#include "base/array.h"
#include "query/sql/tokens.h"
#include "query/sql/types.h"

#include <ctype.h>
#include <strings.h>

struct rewriting {
    sqlite3 *connection;
    struct rewritten_query *out;
    ARRAY(struct bytes) tokens; /* without spaces and comments */
    size_t table;               /* the token that names it */
    bool has_alias;
    bool is_grouped;
    bool is_refused;
};

static const struct aggregate_form {
    const char *name;
    enum partial_kind kind;
    const char *before, *after; /* round the partial's column */
} aggregate_forms[] = {
    {"count", PARTIAL_COUNT, "coalesce(sum(", "), 0)"},
    {"sum", PARTIAL_SUM, "sum(", ")"},
    {"total", PARTIAL_SMALL_SUM, "total(", ")"},
    {"avg", PARTIAL_SMALL_SUM, "(total(", ")"},
    {"min", PARTIAL_MIN, "min(", ")"},
    {"max", PARTIAL_MAX, "max(", ")"},
};

void rewritten_query_deinit(struct rewritten_query *query)
{
    buffer_deinit(&query->text);
    arena_deinit(&query->arena);
}

static void rewriting_deinit(struct rewriting *rewriting)
{
    ARRAY_DEINIT(&rewriting->tokens);
}

static pk_error *split(struct rewriting *rewriting, const char *statement)
{
    for (struct bytes rest = bytes_of_string(statement); rest.size && *rest.data != ';';) {
        struct bytes token = bytes_of(rest.data, token_size(rest, false));
        bool is_comment = token.size > 1 && (*token.data == '-' || *token.data == '/');
        TRY_ALLOC(is_comment || isspace(*token.data) || ARRAY_PUSH(&rewriting->tokens, token));
        rest = bytes_of(rest.data + token.size, rest.size - token.size);
    }
    return NULL;
}

/* Empty before the first and after the last. */
static struct bytes token_at(const struct rewriting *rewriting, size_t at)
{
    return at < rewriting->tokens.count ? rewriting->tokens.items[at] : bytes_of_string("");
}

/* `words` has one space between each two. */
static bool is_among(struct bytes token, const char *words)
{
    for (size_t size; *words; words += size + (words[size] == ' ')) {
        size = strcspn(words, " ");
        if (size == token.size && !strncasecmp((const char *)token.data, words, size))
            return true;
    }
    return false;
}

static bool is_at(const struct rewriting *rewriting, size_t at, const char *words)
{
    return is_among(token_at(rewriting, at), words);
}

static bool is_keyword(struct bytes token)
{
    return sqlite3_keyword_check((const char *)token.data, (int)token.size);
}

static bool ends_operand(struct bytes token)
{
    return token.size && (*token.data == ')' || token.size > 1 || isalnum(*token.data)) &&
           !is_keyword(token);
}

/* Runs a query that has one parameter, and gives one integer. */
static pk_error *ask(sqlite3 *connection, const char *query, struct bytes name, bool *answer)
{
    CLEANUP(sql_finalize) sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(connection, query, -1, &statement, NULL) != SQLITE_OK ||
        sqlite3_bind_text(statement, 1, (const char *)name.data, (int)name.size, SQLITE_STATIC) ||
        sqlite3_step(statement) != SQLITE_ROW) {
        *answer = false;
        return sqlite3_errcode(connection) == SQLITE_NOMEM ? error_no_memory() : NULL;
    }
    *answer = sqlite3_column_int(statement, 0);
    return NULL;
}

/* Leaves the relation without a table unless the query is of just one of ours. */
static pk_error *find_table(struct rewriting *rewriting)
{
    static const char clauses[] = "where group having order limit";
    size_t at = 1;
    while (at < rewriting->tokens.count &&
           (!is_at(rewriting, at, "from") || is_at(rewriting, at - 1, "distinct")))
        at++;
    struct bytes name = token_at(rewriting, rewriting->table = ++at);
    at += 1 + is_at(rewriting, at + 1, "as");
    rewriting->has_alias = at < rewriting->tokens.count && !is_at(rewriting, at, clauses);
    at += rewriting->has_alias;
    if (at < rewriting->tokens.count &&
        (!is_at(rewriting, at, clauses) || is_at(rewriting, at - 1, ",")))
        return NULL;
    struct relation *relation = &rewriting->out->relation;
    for (const struct table *const *table = all_tables; *table; table++) {
        TRY(relation_init(relation, *table, true, &rewriting->out->arena));
        bool is_ours = false;
        if (is_among(name, relation->name))
            TRY(ask(rewriting->connection,
                    "select not count(*) from pragma_table_list where name = ? collate nocase",
                    name, &is_ours));
        if (is_ours)
            return NULL;
    }
    relation->table = NULL;
    return NULL;
}

/* SIZE_MAX if the token names none. */
static size_t column_at(const struct rewriting *rewriting, size_t at)
{
    const struct relation *relation = &rewriting->out->relation;
    struct bytes name = token_at(rewriting, at);
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    if (dot)
        name = bytes_of(dot + 1, name.size - (size_t)(dot + 1 - name.data));
    for (size_t i = 0; i < relation->count; i++) {
        if (is_among(name, relation->columns[i].name))
            return i;
    }
    return SIZE_MAX;
}

/* The name in 'name' or '$.name'. It is empty for any other path. */
static struct bytes name_in_path(struct bytes path)
{
    if (path.size < 3 || *path.data != '\'')
        return (struct bytes){0};
    size_t start = memcmp(path.data, "'$.", 3) == 0 ? 3 : 1;
    struct bytes name = bytes_of(path.data + start, path.size - start - 1);
    for (size_t i = 0; i < name.size; i++) {
        if (!isalpha(name.data[i]) && name.data[i] != '_' && !(i && isdigit(name.data[i])))
            return (struct bytes){0};
    }
    return name;
}

/* Whether what comes before or after `fields ->> 'name'` takes a part of it as its own operand. */
static bool is_split_up(const struct rewriting *rewriting, size_t at)
{
    struct bytes path = token_at(rewriting, at + 4);
    return is_at(rewriting, at - 1, "| ~ .") ||
           (is_at(rewriting, at - 1, ">") && is_at(rewriting, at - 2, "- >")) ||
           (is_at(rewriting, at - 1, "+ -") && !ends_operand(token_at(rewriting, at - 2))) ||
           is_at(rewriting, at + 5, "collate") || path.data[path.size] == '\'';
}

/* Reads `fields ->> 'name'` or `json_extract(fields, '$.name')`. Returns its tokens, or 0. */
static size_t read_field(struct rewriting *rewriting, size_t at, size_t *index)
{
    struct rewritten_query *out = rewriting->out;
    bool is_call = is_at(rewriting, at, "json_extract") && is_at(rewriting, at + 1, "(") &&
                   is_at(rewriting, at + 3, ",") && is_at(rewriting, at + 5, ")");
    bool is_arrow = is_at(rewriting, at + 1, "-") && is_at(rewriting, at + 2, ">") &&
                    is_at(rewriting, at + 3, ">") && !is_split_up(rewriting, at);
    size_t column = is_call || is_arrow ? column_at(rewriting, is_call ? at + 2 : at) : SIZE_MAX;
    struct bytes path = token_at(rewriting, at + 4), name = name_in_path(path);
    if (column == SIZE_MAX || out->relation.sources[column] != FROM_FIELDS || !name.size ||
        (is_call && path.data[1] != '$'))
        return 0;
    for (*index = 0; *index < out->field_count && !bytes_equal(out->fields[*index].path, path);)
        ++*index;
    if (*index == MOST_PICKED_FIELDS)
        return 0;
    if (*index == out->field_count)
        out->fields[out->field_count++] = (struct picked_field){.name = name, .path = path};
    return is_call ? 6 : 5;
}

/* Reads a field, or a column that has integers in the table's cells. Returns its tokens, or 0. */
static size_t read_operand(struct rewriting *rewriting, size_t at, enum partial_kind kind,
                           size_t *operand)
{
    const struct relation *relation = &rewriting->out->relation;
    size_t count = read_field(rewriting, at, operand);
    if (count) {
        *operand += relation->count;
        return count;
    }
    if ((*operand = column_at(rewriting, at)) == SIZE_MAX)
        return 0;
    if (relation->sources[*operand] == FROM_TIME)
        return kind != PARTIAL_SUM && kind != PARTIAL_SMALL_SUM;
    return relation->sources[*operand] == FROM_CELL &&
           relation->columns[*operand].type == DATUM_INTEGER;
}

static void append_partial(struct rewriting *rewriting, const char *before, struct partial partial,
                           const char *after)
{
    struct rewritten_query *out = rewriting->out;
    size_t index = 0;
    while (index < out->partial_count && (out->partials[index].kind != partial.kind ||
                                          out->partials[index].operand != partial.operand))
        index++;
    if (index == MOST_PARTIALS)
        rewriting->is_refused = true;
    else if (index == out->partial_count)
        out->partials[out->partial_count++] = partial;
    buffer_printf(&out->text, " %s\"#p%zu\"%s ", before, index, after);
    rewriting->is_grouped = true;
}

/* Returns how many tokens it has replaced. */
static size_t replace_aggregate(struct rewriting *rewriting, size_t at,
                                const struct aggregate_form *form)
{
    struct partial partial = {form->kind};
    rewriting->out->has_extremes |= form->kind >= PARTIAL_MIN;
    size_t count = is_at(rewriting, at + 2, "*");
    if (count || is_at(rewriting, at + 2, ")"))
        partial.kind = PARTIAL_ROWS;
    else
        count = read_operand(rewriting, at + 2, form->kind, &partial.operand);
    if (!is_at(rewriting, at + 2 + count, ")")) {
        /* These do not mind how often a value comes, so they can stay. */
        bool is_distinct = is_at(rewriting, at + 2, "distinct");
        rewriting->is_refused |= !is_distinct && form->kind < PARTIAL_MIN;
        rewriting->is_grouped |= is_distinct;
        return 0;
    }
    append_partial(rewriting, form->before, partial, form->after);
    if (is_at(rewriting, at, "avg"))
        append_partial(rewriting, "/ sum(", (struct partial){PARTIAL_COUNT, partial.operand}, "))");
    return 3 + count;
}

/* For a token before a parenthesis. */
static pk_error *rewrite_call(struct rewriting *rewriting, size_t at, size_t *replaced)
{
    struct bytes name = token_at(rewriting, at);
    for (size_t i = 0; i < COUNT_OF(aggregate_forms); i++) {
        if (is_among(name, aggregate_forms[i].name)) {
            *replaced = replace_aggregate(rewriting, at, &aggregate_forms[i]);
            return NULL;
        }
    }
    if (!ends_operand(name))
        return NULL;
    /* JSON functions can tell what json_extract gave from the same text in a column. */
    bool is_plain;
    TRY(ask(rewriting->connection,
            "select min(type = 's' and flags & 0x800 and name not like 'json%') "
            "from pragma_function_list where name = lower(?)",
            name, &is_plain));
    rewriting->is_refused |= !is_plain;
    return NULL;
}

static pk_error *rewrite_token(struct rewriting *rewriting, size_t at, size_t *replaced)
{
    struct buffer *text = &rewriting->out->text;
    size_t field;
    if (at == rewriting->table) {
        buffer_printf(text, GROUPS_TABLE " %s ",
                      rewriting->has_alias ? "" : rewriting->out->relation.name);
        *replaced = 1;
    } else if ((*replaced = read_field(rewriting, at, &field))) {
        /* The plus takes away the column's affinity. */
        buffer_printf(text, " (+\"#f%zu\") ", field);
    } else if (at && is_at(rewriting, at, "select values over filter window")) {
        rewriting->is_refused = true;
    } else if (is_at(rewriting, at + 1, "(")) {
        TRY(rewrite_call(rewriting, at, replaced));
    }
    return NULL;
}

pk_error *rewrite_query(sqlite3 *connection, const char *statement, struct rewritten_query *out,
                        bool *is_possible)
{
    CLEANUP(rewriting_deinit) struct rewriting rewriting = {.connection = connection, .out = out};
    *is_possible = false;
    TRY(split(&rewriting, statement));
    if (is_at(&rewriting, 0, "select"))
        TRY(find_table(&rewriting));
    if (!out->relation.table)
        return NULL;
    bool has_limit = false;
    const uint8_t *copied = (const uint8_t *)statement;
    for (size_t at = 0, replaced; at < rewriting.tokens.count; at += MAX(replaced, 1)) {
        struct bytes token = token_at(&rewriting, at);
        rewriting.is_grouped |= is_among(token, "group");
        has_limit |= is_among(token, "limit");
        buffer_append(&out->text, copied, (size_t)(token.data - copied));
        TRY(rewrite_token(&rewriting, at, &replaced));
        if (replaced)
            token = token_at(&rewriting, at + replaced - 1);
        else
            buffer_append(&out->text, token.data, token.size);
        copied = token.data + token.size;
    }
    /* With a limit, SQLite may have its distinct rows long before the trace ends. */
    rewriting.is_grouped |= is_at(&rewriting, 1, "distinct") && !has_limit;
    *is_possible = rewriting.is_grouped && !rewriting.is_refused;
    return buffer_check(&out->text);
}
