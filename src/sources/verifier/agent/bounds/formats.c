/* The strings that a format of printf prints, and the functions that format to or from memory. */
#include "sources/verifier/agent/bounds/bounds.h"

#include <string.h>
#include <wchar.h>

struct conversion {
    size_t precision;
    bool is_long, is_long_double;
    char letter;
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool is_among(char character, const char *set)
{
    while (*set && *set != character)
        set++;
    return *set;
}

/*
 * A width or a precision, or UNBOUNDED for a negative one. With a position, as in "*2$", it stops
 * at a character that is no conversion.
 */
static size_t read_number(const char **at, va_list *list)
{
    if (**at == '*') {
        int number = is_digit(*++*at) ? 0 : va_arg(*list, int);
        return number < 0 ? UNBOUNDED : (size_t)number;
    }
    size_t number = 0;
    while (is_digit(**at))
        number = number * 10 + (size_t)(*(*at)++ - '0');
    return number;
}

/* From just after the percent sign. It takes the arguments that stars stand for. */
static struct conversion read_conversion(const char **at, va_list *list)
{
    struct conversion conversion = {.precision = UNBOUNDED};
    while (**at < '1' && is_among(**at, "-+ #0'"))
        ++*at;
    read_number(at, list);
    if (**at == '.') {
        ++*at;
        conversion.precision = read_number(at, list);
    }
    for (; is_among(**at, "lhzjtLq"); ++*at) {
        /* glibc takes "ll" and "q" for "L". */
        conversion.is_long_double |=
            **at == 'L' || **at == 'q' || (**at == 'l' && conversion.is_long);
        conversion.is_long |= **at != 'h';
    }
    conversion.letter = *(*at)++;
    return conversion;
}

/* False for what it does not know: after that, nothing is known of the arguments. */
static bool check_argument(const char *function, struct conversion conversion, va_list *list)
{
    /* NOLINTBEGIN(bugprone-branch-clone): the types differ */
    switch (conversion.letter) {
    case 's':
        /* The precision of a wide string counts bytes of output. */
        if (!conversion.is_long)
            bounds_check_string(function, va_arg(*list, const char *), conversion.precision);
        else
            bounds_check_wide(function, va_arg(*list, const wchar_t *),
                              conversion.precision == UNBOUNDED ? UNBOUNDED : 0);
        return true;
    case 'd':
    case 'i':
    case 'u':
    case 'o':
    case 'x':
    case 'X':
    case 'c':
        if (conversion.is_long && conversion.letter != 'c')
            (void)va_arg(*list, long);
        else
            (void)va_arg(*list, int);
        return true;
    case 'p':
    case 'n':
        (void)va_arg(*list, void *);
        return true;
    default:
        if (!is_among(conversion.letter, "fgeFGEaA"))
            return conversion.letter == '%' || conversion.letter == 'm';
        if (conversion.is_long_double)
            (void)va_arg(*list, long double);
        else
            (void)va_arg(*list, double);
        return true;
    }
    /* NOLINTEND(bugprone-branch-clone) */
}

void bounds_check_format(const char *function, const char *format, va_list list)
{
    if (!span_map_highest || !format || verifier_thread.is_busy)
        return;
    va_list copy;
    va_copy(copy, list);
    /* The hook of strchr must not be the one to find a format with no end. */
    size_t room = bounds_room(format);
    if (room != UNBOUNDED && strnlen(format, room) == room) {
        bounds_report(function, format, false);
    } else {
        for (const char *at = format; (at = strchr(at, '%'));) {
            at++;
            if (!check_argument(function, read_conversion(&at, &copy), &copy))
                break;
        }
    }
    va_end(copy);
}

/* Only what was written counts: the size that the program gave may be more than it has. */
static int check_output(const char *function, const char *to, size_t most, int length)
{
    if (length >= 0)
        bounds_check_write(function, to, MIN((size_t)length + 1, most));
    return length;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists */
#define WITH(...) __VA_ARGS__

/* A function that takes a va_list, and the one that takes the arguments themselves. */
#define PAIR(name, list_name, parameters, arguments, before, after)                   \
    BOUNDS_HOOK(int, list_name, (WITH parameters, const char *format, va_list list))  \
    {                                                                                 \
        before;                                                                       \
        int result = LIBC(list_name)(WITH arguments, format, list);                   \
        return after;                                                                 \
    }                                                                                 \
    PK_HOOK int hook_##name(WITH parameters, const char *format, ...) __asm__(#name); \
    PK_HOOK int hook_##name(WITH parameters, const char *format, ...)                 \
    {                                                                                 \
        va_list list;                                                                 \
        va_start(list, format);                                                       \
        int result = hook_##list_name(WITH arguments, format, list);                  \
        va_end(list);                                                                 \
        return result;                                                                \
    }

#define PRINT(name, list_name, label, parameters, arguments) \
    PAIR(name, list_name, parameters, arguments, bounds_check_format(label, format, list), result)
#define PRINT_TO(name, list_name, label, parameters, arguments, most)                      \
    PAIR(name, list_name, parameters, arguments, bounds_check_format(label, format, list), \
         check_output(label, to, most, result))
/* glibc measures the whole string first. */
#define SCAN(name, list_name)                         \
    PAIR(name, list_name, (const char *text), (text), \
         bounds_check_string("sscanf", text, UNBOUNDED), result)
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
PRINT_TO(sprintf, vsprintf, "sprintf", (char *to), (to), UNBOUNDED)
PRINT_TO(snprintf, vsnprintf, "snprintf", (char *to, size_t most), (to, most), most)
PRINT_TO(__sprintf_chk, __vsprintf_chk, "sprintf", (char *to, int flag, size_t room),
         (to, flag, room), UNBOUNDED)
PRINT_TO(__snprintf_chk, __vsnprintf_chk, "snprintf", (char *to, size_t most, int flag, size_t room),
         (to, most, flag, room), most)
PRINT(asprintf, vasprintf, "asprintf", (char **out), (out))
PRINT(__asprintf_chk, __vasprintf_chk, "asprintf", (char **out, int flag), (out, flag))
PRINT(dprintf, vdprintf, "dprintf", (int descriptor), (descriptor))
PRINT(__dprintf_chk, __vdprintf_chk, "dprintf", (int descriptor, int flag), (descriptor, flag))
SCAN(sscanf, vsscanf)
SCAN(__isoc99_sscanf, __isoc99_vsscanf)
/* What programs call since glibc 2.38. */
SCAN(__isoc23_sscanf, __isoc23_vsscanf)
/* clang-format on */
