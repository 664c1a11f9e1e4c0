/*
 * A filter's expression tree. The parser builds it once. For each event type, binding makes a copy
 * in which names are resolved and whatever the type alone decides is a constant.
 */
#pragma once

#include "base/text.h"
#include "query/frame_match.h"
#include "query/table/table.h"
#include "schema/describe.h"
#include "schema/message.h"

enum {
    FILTER_MAX_NESTING = 100,
    FILTER_MAX_HEIGHT = 5000 /* operators in one chain, such as a long list joined by || */
};

enum operation {
    OP_CONSTANT,
    OP_COLUMN,
    OP_FIELD,
    OP_LABEL,
    OP_CELL,   /* a table's column */
    OP_STACK,  /* a table's, or else the event's */
    OP_SEARCH, /* whether the event shows the text in `constant` */
    /* One operand. */
    OP_NEGATE,
    OP_COMPLEMENT,
    OP_NOT,
    OP_EXISTS,
    /* Two. */
    OP_OR,
    OP_AND,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_MATCH,
    OP_NOT_MATCH,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
};

static inline bool is_comparison(enum operation operation)
{
    return operation >= OP_EQUAL && operation <= OP_NOT_MATCH;
}

enum column {
    /* The type decides these. */
    COLUMN_PROVIDER,
    COLUMN_PROVIDER_GUID,
    COLUMN_EVENT,
    COLUMN_ID,
    COLUMN_VERSION,
    COLUMN_CHANNEL,
    COLUMN_LEVEL,
    COLUMN_OPCODE,
    COLUMN_TASK,
    COLUMN_KEYWORDS,
    /* The event decides these. */
    COLUMN_TIME,
    COLUMN_PID,
    COLUMN_TID,
    COLUMN_CPU,
    COLUMN_PROCESS,
    COLUMN_THREAD,
    COLUMN_ACTIVITY,
    COLUMN_RELATED_ACTIVITY,
    COLUMN_MESSAGE,
    COLUMN_PAYLOAD,
    COLUMN_RECORD_ID, /* these three are an event log's */
    COLUMN_COMPUTER,
    COLUMN_USER,
    COLUMN_COUNT
};

/* What a node gives, which decides how a string that it is compared with is read. */
enum form {
    FORM_NUMBER,
    FORM_NAMED_NUMBER, /* also has a text: a label, or the name of an error code or a level */
    FORM_TIME,
    FORM_TEXT,
    FORM_GUID,
    FORM_HEX_BYTES,
};

struct operand {
    enum {
        OPERAND_MISSING,
        OPERAND_INTEGER,
        OPERAND_REAL,
        OPERAND_TEXT
    } kind;
    bool single; /* a real that was stored in 32 bits */
    union {
        __int128 integer;
        double real;
        struct bytes text; /* a constant's is followed by a NUL */
    };
};

/* One part of fields.name[3].member */
struct step {
    const char *name; /* NULL for an array index */
    size_t index;     /* binding sets it for a name too */
};

/* What all the bound copies of one field or column share. */
struct mention {
    const char *source;                /* as the user wrote it */
    const struct table_column *column; /* NULL for something of the event */
    bool is_of_type; /* such as provider or level, which all events of a type share */
    bool is_stack;
    stack_answers answers; /* of comparing it, if it is a stack */
    bool is_field;
    bool found;             /* in some event type */
    bool has_namesake;      /* a field with the name of one of the table's columns */
    const char *odd_string; /* one that it is compared with, and that stands for no number */
    bool can_be_string;     /* in some event type it can equal that string all the same */
    struct suggestion nearest;
    struct buffer text; /* holds its value while that is text */
    struct mention *next;
};

/* One event under test. */
struct subject {
    const struct event *event;
    const union cell *row;
    bool is_decoded;
    bool out_of_memory;
    struct decoded decoded;
};

struct node {
    /* Whether a bound node is true. */
    bool (*test)(const struct node *node, struct subject *subject);
    struct node *left;
    struct node *right;
    /* For the quick tests: the bits at `offset` are within `low` to `low + span`, or are not. */
    struct {
        size_t offset;
        uint64_t low;
        uint64_t span;
        bool outside;
    } range;

    enum operation operation;
    enum form form;
    bool as_text;    /* a field or column gives its text, not its number */
    bool is_keyword; /* a constant that was written as true or false */
    unsigned height;
    struct operand constant;
    const char *name; /* of a constant that stands for a named number */
    enum column column;
    struct mention *mention;
    struct step *steps;
    size_t step_count;
    const struct schema_field *field;
    struct field_shortcut shortcut; /* its `field` is NULL if there is none */
    const struct message *message;
};

/* What a text may name. */
struct filter_scope {
    const struct table *table; /* this and its columns are NULL in a filter of events */
    const struct table_column *columns;
};

/* Adds to the list at *mentions, also when it fails. */
pk_error *filter_parse(const char *text, struct filter_scope scope, struct arena *arena,
                       struct mention **mentions, struct node **out);
/* `type` is NULL for rows that have no event. */
pk_error *filter_bind(const struct node *tree, const struct event_type *type, struct arena *arena,
                      struct node **out);

/* Sets the `test` of a node whose operands are bound. */
void node_choose_test(struct node *node);
struct operand node_evaluate(const struct node *node, struct subject *subject);

static inline const struct stack *node_stack(const struct node *node, const struct subject *subject)
{
    const struct table_column *column = node->mention->column;
    return column ? subject->row[column->cell].stack : subject->event->stack;
}

static inline struct operand operand_integer(__int128 value)
{
    return (struct operand){OPERAND_INTEGER, .integer = value};
}

static inline struct operand operand_text(struct bytes text)
{
    return (struct operand){OPERAND_TEXT, .text = text};
}

/* The whole text as a decimal, hex or real number with an optional sign; else a missing operand. */
struct operand operand_parse_number(struct bytes text);
/* Whatever the case of its ASCII letters. */
bool text_has_part(struct bytes text, struct bytes part);
bool operand_is_true(struct operand operand);
bool operand_compare(enum operation operation, struct operand left, struct operand right);
struct operand operand_calculate(enum operation operation, struct operand left,
                                 struct operand right);
