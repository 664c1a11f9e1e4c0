/* A condition is two characters: its column, from '0', and one of = < >. Bounds are inclusive. */
#include "query/sql/conditions.h"

#include "base/timestamp.h"

#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

enum {
    MOST_CONDITIONS = 16,
    GUESSED_ROWS = 1000000
};

static char operator_of(sqlite3_index_info *plan, int index)
{
    const struct sqlite3_index_constraint *constraint = &plan->aConstraint[index];
    /* Each value of an IN would be a pass of its own. */
    if (!constraint->usable || constraint->iColumn < 0 || sqlite3_vtab_in(plan, index, -1) ||
        strcasecmp(sqlite3_vtab_collation(plan, index), "BINARY") != 0)
        return 0;
    switch (constraint->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return '=';
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
        return '<';
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return '>';
    default:
        return 0;
    }
}

int conditions_choose(sqlite3_index_info *plan)
{
    char list[2 * MOST_CONDITIONS + 1] = {0};
    size_t count = 0;
    plan->estimatedCost = GUESSED_ROWS;
    for (int i = 0; i < plan->nConstraint && count < MOST_CONDITIONS; i++) {
        sqlite3_value *constant;
        if (!(list[2 * count + 1] = operator_of(plan, i)))
            continue;
        list[2 * count] = (char)('0' + plan->aConstraint[i].iColumn);
        plan->aConstraintUsage[i].argvIndex = (int)++count;
        /* A constant saves little, and must not make a pass for each side of an OR look cheap. */
        plan->estimatedCost *=
            sqlite3_vtab_rhs_value(plan, i, &constant) == SQLITE_OK ? 0.98 : 0.02;
    }
    plan->estimatedRows = (sqlite3_int64)plan->estimatedCost + 1;
    plan->idxStr = sqlite3_mprintf("%s", list);
    plan->needToFreeIdxStr = true;
    return plan->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

int64_t datum_key(struct datum value)
{
    return value.type == DATUM_TEXT ? (int64_t)XXH3_64bits(value.text.data, value.text.size)
                                    : value.number;
}

/* Times compare as text, so only a whole second is certain, and only in the form that they have. */
static bool read_time(sqlite3_value *value, int64_t *from, int64_t *to)
{
    const char *text = (const char *)sqlite3_value_text(value);
    char second[sizeof "2026-01-02T03:04:05"], whole[TIMESTAMP_TEXT_SIZE];
    snprintf(second, sizeof second, "%s", text ? text : "");
    return timestamp_parse(second, from) && !__builtin_add_overflow(*from, NS_PER_SECOND, to) &&
           strncmp(timestamp_format(*from, whole), second, strlen(second)) == 0;
}

/* False if the value says nothing of keys. */
static bool read_bounds(enum datum_type type, char test, sqlite3_value *value, int64_t *from,
                        int64_t *to)
{
    int given = sqlite3_value_type(value);
    if (type == DATUM_TIME && given == SQLITE_TEXT)
        return read_time(value, from, to);
    if (type == DATUM_INTEGER && given == SQLITE_INTEGER) {
        *from = *to = sqlite3_value_int64(value);
        return true;
    }
    if (type == DATUM_INTEGER && given == SQLITE_FLOAT) {
        *from = MAX(sqlite3_value_int64(value), INT64_MIN + 1) - 1;
        *to = MIN(sqlite3_value_int64(value), INT64_MAX - 1) + 1;
        return true;
    }
    if (type != DATUM_TEXT || given != SQLITE_TEXT || test != '=')
        return false;
    const uint8_t *text = sqlite3_value_text(value);
    *from = *to =
        datum_key((struct datum){DATUM_TEXT, .text = {text, (size_t)sqlite3_value_bytes(value)}});
    return text;
}

/* Returns how many of its two ends the conditions set. */
static int narrow(const struct conditions *conditions, enum datum_type type,
                  struct key_range *range)
{
    bool has_from = false, has_to = false;
    for (size_t i = 0; i < conditions->count; i++) {
        char test = conditions->list[2 * i + 1];
        int64_t from, to;
        if ((unsigned)(conditions->list[2 * i] - '0') != range->column ||
            !read_bounds(type, test, conditions->values[i], &from, &to))
            continue;
        has_from |= test != '<';
        has_to |= test != '>';
        range->from = test == '<' ? range->from : MAX(range->from, from);
        range->to = test == '>' ? range->to : MIN(range->to, to);
    }
    return has_from + has_to;
}

struct row_limits conditions_limits(const struct conditions *conditions,
                                    const struct relation *relation)
{
    struct key_range times = {0, INT64_MIN, INT64_MAX};
    for (; times.column < relation->count; times.column++) {
        const struct table_column *cell = relation->cells[times.column];
        if (cell && cell->cell == ROW_TIME && !cell->derive)
            narrow(conditions, relation->columns[times.column].type, &times);
    }
    struct row_limits limits = {{times.from, times.to}};
    for (size_t i = 0; i < conditions->count; i++) {
        if (relation->sources[conditions->list[2 * i] - '0'] == FROM_PROVIDER &&
            conditions->list[2 * i + 1] == '=' &&
            sqlite3_value_type(conditions->values[i]) == SQLITE_TEXT)
            limits.provider = (const char *)sqlite3_value_text(conditions->values[i]);
    }
    return limits;
}

bool conditions_key_range(const struct conditions *conditions, const struct relation *relation,
                          struct key_range *out)
{
    int best = 0;
    for (size_t i = 0; i < conditions->count; i++) {
        struct key_range range = {(unsigned)(conditions->list[2 * i] - '0'), INT64_MIN, INT64_MAX};
        const struct datum_column *column = &relation->columns[range.column];
        /* A stretch of time, or a stack, holds fewer rows than one thread or one name. */
        bool is_telling = column->ascends || relation->sources[range.column] == FROM_STACK_KEY;
        int ends = narrow(conditions, column->type, &range);
        if (ends && 2 * ends + is_telling > best) {
            best = 2 * ends + is_telling;
            *out = range;
        }
    }
    return best;
}
