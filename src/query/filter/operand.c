/* Comparison and arithmetic. Integers have 128 bits, so signed and unsigned fields mix exactly. */
#include "query/filter/tree.h"

#include "base/glob.h"

#include <locale.h>
#include <math.h>

static const struct operand missing = {OPERAND_MISSING};

static struct operand operand_real(double value)
{
    return (struct operand){OPERAND_REAL, .real = value};
}

static struct operand parse_real(const char *text)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return missing;
    char *end;
    double value = strtod_l(text, &end, plain);
    freelocale(plain);
    return *end ? missing : operand_real(value);
}

struct operand operand_parse_number(struct bytes text)
{
    char copy[128];
    if (!text.size || text.size >= sizeof copy || memchr(text.data, 0, text.size))
        return missing;
    *(char *)mempcpy(copy, text.data, text.size) = 0;
    const char *digits = copy + (*copy == '-');
    uint64_t value;
    if (parse_unsigned(digits, &value))
        return operand_integer(*copy == '-' ? -(__int128)value : value);
    bool is_real =
        (*digits && !digits[strspn(digits, "0123456789.eE+-")]) || strcmp(digits, "Infinity") == 0;
    return is_real ? parse_real(copy) : missing;
}

bool operand_is_true(struct operand operand)
{
    if (operand.kind == OPERAND_INTEGER)
        return operand.integer != 0;
    if (operand.kind == OPERAND_REAL)
        return operand.real != 0;
    return operand.kind == OPERAND_TEXT && operand.text.size;
}

enum order {
    ORDER_LESS = 1,
    ORDER_SAME = 2,
    ORDER_GREATER = 4,
    ORDER_NONE = 8
};

#define ORDER_OF(a, b) \
    ((a) < (b) ? ORDER_LESS : (a) > (b) ? ORDER_GREATER : (a) == (b) ? ORDER_SAME : ORDER_NONE)

static enum order order_text(struct bytes left, struct bytes right)
{
    size_t common = MIN(left.size, right.size);
    int difference = common ? memcmp(left.data, right.data, common) : 0;
    return difference ? ORDER_OF(difference, 0) : ORDER_OF(left.size, right.size);
}

/* A long double holds any 64-bit integer. Beside a float, 0.1 means the float nearest to it. */
static long double widen(struct operand operand, struct operand other)
{
    if (operand.kind == OPERAND_INTEGER)
        return (long double)operand.integer;
    return other.single ? (float)operand.real : operand.real;
}

static enum order order_operands(struct operand left, struct operand right)
{
    if (left.kind == OPERAND_TEXT && right.kind == OPERAND_TEXT)
        return order_text(left.text, right.text);
    if (left.kind == OPERAND_TEXT)
        left = operand_parse_number(left.text);
    if (right.kind == OPERAND_TEXT)
        right = operand_parse_number(right.text);
    if (!left.kind || !right.kind)
        return ORDER_NONE;
    if (left.kind == OPERAND_INTEGER && right.kind == OPERAND_INTEGER)
        return ORDER_OF(left.integer, right.integer);
    return ORDER_OF(widen(left, right), widen(right, left));
}

bool operand_compare(enum operation operation, struct operand left, struct operand right)
{
    static const uint8_t true_for[] = {
        [OP_EQUAL] = ORDER_SAME,      [OP_NOT_EQUAL] = ORDER_LESS | ORDER_GREATER | ORDER_NONE,
        [OP_LESS] = ORDER_LESS,       [OP_LESS_EQUAL] = ORDER_LESS | ORDER_SAME,
        [OP_GREATER] = ORDER_GREATER, [OP_GREATER_EQUAL] = ORDER_GREATER | ORDER_SAME,
    };
    if (!left.kind || !right.kind)
        return false;
    if (operation != OP_MATCH && operation != OP_NOT_MATCH)
        return true_for[operation] & order_operands(left, right);
    bool matches = left.kind == OPERAND_TEXT && right.kind == OPERAND_TEXT &&
                   glob_matches(right.text, left.text);
    return matches == (operation == OP_MATCH);
}

static struct operand calculate_reals(enum operation operation, double a, double b)
{
    switch (operation) {
    case OP_ADD:
        return operand_real(a + b);
    case OP_SUBTRACT:
        return operand_real(a - b);
    case OP_MULTIPLY:
        return operand_real(a * b);
    case OP_DIVIDE:
        return b == 0 ? missing : operand_real(a / b);
    case OP_REMAINDER:
        return b == 0 ? missing : operand_real(fmod(a, b));
    default:
        return missing;
    }
}

static struct operand calculate_integers(enum operation operation, __int128 a, __int128 b)
{
    __int128 result;
    bool overflows;
    switch (operation) {
    case OP_BIT_OR:
        return operand_integer(a | b);
    case OP_BIT_XOR:
        return operand_integer(a ^ b);
    case OP_BIT_AND:
        return operand_integer(a & b);
    case OP_SHIFT_LEFT:
        return b < 0 || b > 64 ? missing : calculate_integers(OP_MULTIPLY, a, (__int128)1 << b);
    case OP_SHIFT_RIGHT:
        return b < 0 || b > 64 ? missing : operand_integer(a >> b);
    case OP_DIVIDE:
        if (b == -1)
            return calculate_integers(OP_SUBTRACT, 0, a);
        return b ? operand_integer(a / b) : missing;
    case OP_REMAINDER:
        return b ? operand_integer(b == -1 ? 0 : a % b) : missing;
    case OP_ADD:
        overflows = __builtin_add_overflow(a, b, &result);
        break;
    case OP_SUBTRACT:
        overflows = __builtin_sub_overflow(a, b, &result);
        break;
    default:
        overflows = __builtin_mul_overflow(a, b, &result);
    }
    return overflows ? calculate_reals(operation, (double)a, (double)b) : operand_integer(result);
}

static double as_real(struct operand operand)
{
    return operand.kind == OPERAND_REAL ? operand.real : (double)operand.integer;
}

struct operand operand_calculate(enum operation operation, struct operand left,
                                 struct operand right)
{
    if (left.kind == OPERAND_TEXT)
        left = operand_parse_number(left.text);
    if (right.kind == OPERAND_TEXT)
        right = operand_parse_number(right.text);
    if (!left.kind || !right.kind)
        return missing;
    if (left.kind == OPERAND_INTEGER && right.kind == OPERAND_INTEGER)
        return calculate_integers(operation, left.integer, right.integer);
    return calculate_reals(operation, as_real(left), as_real(right));
}
