/* Checks each operator's operands against it, and constants against what they are compared with. */
#include "query/filter/mistakes.h"

#include "base/guid.h"
#include "base/timestamp.h"
#include "schema/predefined.h"

#include <strings.h>

static const char *string_of(const struct node *node)
{
    return node->constant.kind == OPERAND_TEXT ? (const char *)node->constant.text.data : NULL;
}

static bool is_column(const struct node *node)
{
    return node->operation == OP_COLUMN || node->operation == OP_CELL;
}

static bool is_number(const struct node *node)
{
    return node->constant.kind == OPERAND_INTEGER || node->constant.kind == OPERAND_REAL;
}

pk_error *check_condition(const struct scanner *in, const char *place, const struct node *operand)
{
    if (!is_number(operand) || operand->is_keyword)
        return NULL;
    return error_with_suggestion(scanner_error(
        in, place, "a number alone is no condition; compare it, as in pid == 1 || pid == 2"));
}

pk_error *check_arithmetic(const struct scanner *in, const char *place, const struct node *operand)
{
    if (!string_of(operand) || operand_parse_number(operand->constant.text).kind)
        return NULL;
    return scanner_error(in, place, "\"%s\" is not a number", string_of(operand));
}

static pk_error *check_choice(const struct scanner *in, const char *place,
                              const struct mention *mention, const char *text)
{
    const char *choices = mention->column ? mention->column->choices : NULL;
    if (!choices)
        return NULL;
    for (const char *at = choices; *at; at += *at == '|') {
        size_t size = strcspn(at, "|");
        if (bytes_equal(bytes_of(at, size), bytes_of_string(text)))
            return NULL;
        at += size;
    }
    return error_with_suggestion(scanner_error(in, place, "%s is one of %s, and never \"%s\"",
                                               mention->source, choices, text));
}

/* A provider may name levels of its own, so only a slip in a predefined name is certain. */
static pk_error *check_level(const struct scanner *in, const char *place, const char *text)
{
    struct suggestion nearest = {.typed = text};
    size_t size = strlen(text);
    for (size_t i = 0; i < predefined_levels.count; i++) {
        const char *name = predefined_levels.items[i].name, *colon = strchr(name, ':');
        const char *plain = colon ? colon + 1 : name;
        if (strcasecmp(text, name) == 0 || strcasecmp(text, plain) == 0 ||
            strcasecmp(text, "info") == 0 ||
            strcasecmp(text, describe_name(&predefined_levels.items[i])) == 0)
            return NULL;
        suggestion_offer(&nearest, plain);
        if (size >= 3 && strncasecmp(text, plain, size) == 0)
            nearest = (struct suggestion){.typed = text, .best = plain};
    }
    return nearest.best ? error_suggest(scanner_error(in, place, "unknown level \"%s\"", text),
                                        nearest.best, "")
                        : NULL;
}

static pk_error *check_string(const struct scanner *in, const char *place, enum operation operation,
                              const struct node *node, const struct node *string)
{
    const char *text = string_of(string), *wanted = NULL;
    if (node->operation >= OP_NEGATE)
        return check_arithmetic(in, place, string);
    if (!is_column(node))
        return NULL;
    if (node->operation == OP_COLUMN && node->column == COLUMN_LEVEL)
        return check_level(in, place, text);
    if (node->form == FORM_TIME && !timestamp_parse(text, &(int64_t){0}))
        wanted = "a time such as 2026-01-02T03:04:05Z";
    else if (node->form == FORM_GUID && !guid_parse(text, &(struct pikes_guid){0}))
        wanted = "a GUID";
    else if (node->form == FORM_NUMBER && !operand_parse_number(string->constant.text).kind)
        wanted = "a number";
    if (wanted)
        return scanner_error(in, place, "%s is %s, and \"%s\" is not", node->mention->source,
                             wanted, text);
    return operation <= OP_NOT_EQUAL ? check_choice(in, place, node->mention, text) : NULL;
}

static pk_error *check_number(const struct scanner *in, const char *place,
                              const struct node *column, struct operand number)
{
    /* No clock is in the first days of 1970, so that is meant as a time from the trace's start. */
    const double earliest = 1e15;
    double value = number.kind == OPERAND_REAL ? number.real : (double)number.integer;
    if (column->form == FORM_TIME && value > 0 && value < earliest)
        return error_with_suggestion(scanner_error(
            in, place, "%s counts from 1970; --from and --to take a time from the trace's start",
            column->mention->source));
    if (column->form < FORM_TEXT)
        return NULL;
    return error_with_suggestion(
        scanner_error(in, place, "%s is text, so what it is compared with needs quotes",
                      column->mention->source));
}

static pk_error *check_compared(const struct scanner *in, const char *place,
                                enum operation operation, const struct node *node,
                                const struct node *constant)
{
    if (string_of(constant))
        return check_string(in, place, operation, node, constant);
    return is_number(constant) && is_column(node)
               ? check_number(in, place, node, constant->constant)
               : NULL;
}

pk_error *check_operands(const struct scanner *in, const char *place, const struct node *node)
{
    const struct node *left = node->left, *right = node->right;
    const struct node *before =
        left->operation == OP_OR || left->operation == OP_AND ? left->right : left;
    if (node->operation == OP_OR && string_of(right) && is_comparison(before->operation) &&
        before->left->mention && string_of(before->right))
        return error_with_suggestion(
            scanner_error(in, place, "\"%s\" is compared with nothing; name %s again before it",
                          string_of(right), before->left->mention->source));
    if (!is_comparison(node->operation)) {
        __typeof__(check_condition) *check =
            node->operation <= OP_AND ? check_condition : check_arithmetic;
        TRY(check(in, place, left));
        return check(in, place, right);
    }
    bool is_match = node->operation == OP_MATCH || node->operation == OP_NOT_MATCH;
    if (is_match && right->operation == OP_CONSTANT && right->form != FORM_TEXT)
        return scanner_error(in, place, "a pattern needs quotes");
    if (string_of(left) && right->operation == OP_CONSTANT)
        return scanner_error(in, place, "\"%s\" is a string here; a column's name takes no quotes",
                             string_of(left));
    if ((left->operation == OP_CONSTANT && !left->constant.kind) ||
        (right->operation == OP_CONSTANT && !right->constant.kind))
        return scanner_error(in, place, "null takes only == and !=");
    if (is_match)
        return NULL;
    TRY(check_compared(in, place, node->operation, left, right));
    return check_compared(in, place, node->operation, right, left);
}
