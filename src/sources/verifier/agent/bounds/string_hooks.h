/*
 * The hooks that exist for both narrow and wide strings. A file includes this once, after defining:
 *
 *     CHARACTER             char or wchar_t
 *     NAME(narrow, wide)    the one of the two that it wants
 *     CHECK_STRING          the name of its function in bounds.h
 *
 * A function that can stop early is held only to what it had to read for its result.
 */
#pragma once

#include "sources/verifier/agent/bounds/bounds.h"

#include <inttypes.h>

/* These let NAME expand first. */
#define HOOK(type, name, parameters) BOUNDS_HOOK(type, name, parameters)
#define NEXT(name) LIBC(name)
#define QUOTED(name) #name
#define LABEL(name) QUOTED(name)
#define BASIC(narrow, wide) NAME(LIBC_OR_EARLY(narrow, early_##narrow), LIBC(wide))

typedef CHARACTER character;

/* In characters. */
static ALWAYS_INLINE size_t room_at(const character *text)
{
    size_t room = bounds_room(text);
    return room == UNBOUNDED ? room : room / sizeof(character);
}

static ALWAYS_INLINE void check_read(const char *function, const character *text, size_t count)
{
    if (UNLIKELY(count > room_at(text)))
        bounds_report(function, text, false);
}

static ALWAYS_INLINE void check_write(const char *function, const character *text, size_t count)
{
    if (UNLIKELY(count > room_at(text)))
        bounds_report(function, text, true);
}

/* ---- Lengths ---- */

HOOK(size_t, NAME(strnlen, wcsnlen), (const character *text, size_t most))
{
    size_t room = room_at(text);
    if (room < most) {
        size_t length = BASIC(strnlen, wcsnlen)(text, room);
        if (LIKELY(length < room))
            return length;
        bounds_report(LABEL(NAME(strnlen, wcsnlen)), text, false);
    }
    return BASIC(strnlen, wcsnlen)(text, most);
}

static ALWAYS_INLINE size_t length_within(const character *text, size_t most)
{
    return BASIC(strnlen, wcsnlen)(text, most);
}

HOOK(size_t, NAME(strlen, wcslen), (const character *text))
{
    size_t room = room_at(text);
    if (room != UNBOUNDED) {
        size_t length = length_within(text, room);
        if (LIKELY(length < room))
            return length;
        bounds_report(LABEL(NAME(strlen, wcslen)), text, false);
    }
    return BASIC(strlen, wcslen)(text);
}

static ALWAYS_INLINE size_t length_of(const character *text)
{
    return BASIC(strlen, wcslen)(text);
}

void CHECK_STRING(const char *function, const character *text, size_t most)
{
    size_t room = room_at(text);
    if (room < most && UNLIKELY(length_within(text, room) == room))
        bounds_report(function, text, false);
}

/* ---- Copies ---- */

/* Of up to `most` characters and a terminator, to the end of what is there if it `appends`. */
static void check_copy(const char *function, const character *to, const character *from,
                       size_t most, bool appends)
{
    size_t from_room = room_at(from), room = room_at(to);
    if (from_room < most && length_within(from, from_room) == from_room) {
        bounds_report(function, from, false);
        return;
    }
    if (room == UNBOUNDED)
        return;
    size_t used = appends ? length_within(to, room) : 0;
    if (appends && used == room)
        bounds_report(function, to, false);
    else if (length_within(from, MIN(most, room - used)) == room - used)
        bounds_report(function, to, true);
}

/* It fills the rest with zeros. */
static void check_padded_copy(const char *function, const character *to, const character *from,
                              size_t count)
{
    CHECK_STRING(function, from, count);
    check_write(function, to, count);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define WITH(...) __VA_ARGS__
/* With the form that _FORTIFY_SOURCE calls. */
#define COPY_NAMED(name, parameters, arguments, check, ...)                  \
    BOUNDS_HOOK(character *, name, (WITH parameters))                        \
    {                                                                        \
        check(#name, to, from, __VA_ARGS__);                                 \
        return LIBC(name) arguments;                                         \
    }                                                                        \
    BOUNDS_HOOK(character *, __##name##_chk, (WITH parameters, size_t room)) \
    {                                                                        \
        check(#name, to, from, __VA_ARGS__);                                 \
        return LIBC(__##name##_chk)(WITH arguments, room);                   \
    }
#define COPY(name, ...) \
    COPY_NAMED(name, (character * to, const character *from), (to, from), __VA_ARGS__)
#define COUNTED_COPY(name, ...)                                                                \
    COPY_NAMED(name, (character * to, const character *from, size_t count), (to, from, count), \
               __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

COPY(NAME(strcpy, wcscpy), check_copy, UNBOUNDED, false)
COPY(NAME(stpcpy, wcpcpy), check_copy, UNBOUNDED, false)
COPY(NAME(strcat, wcscat), check_copy, UNBOUNDED, true)
COUNTED_COPY(NAME(strncat, wcsncat), check_copy, count, true)
COUNTED_COPY(NAME(strncpy, wcsncpy), check_padded_copy, count)
COUNTED_COPY(NAME(stpncpy, wcpncpy), check_padded_copy, count)

HOOK(character *, NAME(strdup, wcsdup), (const character *text))
{
    CHECK_STRING(LABEL(NAME(strdup, wcsdup)), text, UNBOUNDED);
    return NEXT(NAME(strdup, wcsdup))(text);
}

/* ---- Comparisons ---- */

typedef int counted_comparison(const character *left, const character *right, size_t most);

/* For a comparison of more characters than one of the strings has room for. */
static NOINLINE int compare_within(const character *left, const character *right, size_t most,
                                   size_t room, counted_comparison *compare, const char *function)
{
    int result = compare(left, right, room);
    if (LIKELY(result || length_within(left, room) < room))
        return result;
    bounds_report(function, room == room_at(left) ? left : right, false);
    return compare(left, right, most);
}

static ALWAYS_INLINE size_t room_of_both(const character *left, const character *right)
{
    size_t left_room = room_at(left), right_room = room_at(right);
    return MIN(left_room, right_room);
}

#define COMPARISONS(name, function, counted_name, counted_function)                            \
    HOOK(int, counted_name, (const character *left, const character *right, size_t most))      \
    {                                                                                          \
        size_t room = room_of_both(left, right);                                               \
        if (room >= most)                                                                      \
            return counted_function(left, right, most);                                        \
        return compare_within(left, right, most, room, counted_function, LABEL(counted_name)); \
    }                                                                                          \
    HOOK(int, name, (const character *left, const character *right))                           \
    {                                                                                          \
        size_t room = room_of_both(left, right);                                               \
        if (room == UNBOUNDED)                                                                 \
            return function(left, right);                                                      \
        return compare_within(left, right, UNBOUNDED, room, counted_function, LABEL(name));    \
    }

COMPARISONS(NAME(strcmp, wcscmp), BASIC(strcmp, wcscmp), NAME(strncmp, wcsncmp),
            BASIC(strncmp, wcsncmp))
COMPARISONS(NAME(strcasecmp, wcscasecmp), NEXT(NAME(strcasecmp, wcscasecmp)),
            NAME(strncasecmp, wcsncasecmp), NEXT(NAME(strncasecmp, wcsncasecmp)))

HOOK(int, NAME(strcoll, wcscoll), (const character *left, const character *right))
{
    CHECK_STRING(LABEL(NAME(strcoll, wcscoll)), left, UNBOUNDED);
    CHECK_STRING(LABEL(NAME(strcoll, wcscoll)), right, UNBOUNDED);
    return NEXT(NAME(strcoll, wcscoll))(left, right);
}

HOOK(size_t, NAME(strxfrm, wcsxfrm), (character * to, const character *from, size_t most))
{
    CHECK_STRING(LABEL(NAME(strxfrm, wcsxfrm)), from, UNBOUNDED);
    size_t length = NEXT(NAME(strxfrm, wcsxfrm))(to, from, most);
    check_write(LABEL(NAME(strxfrm, wcsxfrm)), to, length < most ? length + 1 : 0);
    return length;
}

/* ---- Searches ---- */

/* A search has read its match, or else the whole string. */
static ALWAYS_INLINE character *check_match(const char *function, const character *text,
                                            character *match, size_t length)
{
    if (match)
        check_read(function, text, (size_t)(match - text) + length);
    else
        CHECK_STRING(function, text, UNBOUNDED);
    return match;
}

#define CHARACTER_SEARCH(name, function)                                  \
    HOOK(character *, name, (const character *text, int wanted))          \
    {                                                                     \
        return check_match(LABEL(name), text, function(text, wanted), 1); \
    }

#define LAST_SEARCH(name)                                        \
    HOOK(character *, name, (const character *text, int wanted)) \
    {                                                            \
        CHECK_STRING(LABEL(name), text, UNBOUNDED);              \
        return NEXT(name)(text, wanted);                         \
    }

#define PART_SEARCH(name, function)                                                \
    HOOK(character *, name, (const character *text, const character *part))        \
    {                                                                              \
        CHECK_STRING(LABEL(name), part, UNBOUNDED);                                \
        character *match = function(text, part);                                   \
        return check_match(LABEL(name), text, match, match ? length_of(part) : 0); \
    }

#define SPAN(name)                                                    \
    HOOK(size_t, name, (const character *text, const character *set)) \
    {                                                                 \
        CHECK_STRING(LABEL(name), set, UNBOUNDED);                    \
        size_t length = NEXT(name)(text, set);                        \
        check_read(LABEL(name), text, length + (length || *set));     \
        return length;                                                \
    }

CHARACTER_SEARCH(NAME(strchr, wcschr), BASIC(strchr, wcschr))
CHARACTER_SEARCH(NAME(strchrnul, wcschrnul), NEXT(NAME(strchrnul, wcschrnul)))
LAST_SEARCH(NAME(strrchr, wcsrchr))
PART_SEARCH(NAME(strstr, wcsstr), BASIC(strstr, wcsstr))
SPAN(NAME(strspn, wcsspn))
SPAN(NAME(strcspn, wcscspn))

HOOK(character *, NAME(strpbrk, wcspbrk), (const character *text, const character *set))
{
    CHECK_STRING(LABEL(NAME(strpbrk, wcspbrk)), set, UNBOUNDED);
    return check_match(LABEL(NAME(strpbrk, wcspbrk)), text, NEXT(NAME(strpbrk, wcspbrk))(text, set),
                       1);
}

/* Of a token, which now ends in a terminator. */
static character *check_token(const char *function, character *token)
{
    if (token)
        CHECK_STRING(function, token, UNBOUNDED);
    return token;
}

HOOK(character *, NAME(strtok_r, wcstok),
     (character * text, const character *set, character **rest))
{
    return check_token(LABEL(NAME(strtok_r, wcstok)),
                       NEXT(NAME(strtok_r, wcstok))(text, set, rest));
}

/* ---- Numbers ---- */

/* Only the next character can show that digits have ended. That is not so of "infinity". */
static void check_number(const char *function, const character *text, character *end,
                         character **out)
{
    if (!end) /* the base is invalid */
        return;
    if (out)
        *out = end;
    size_t length = (size_t)(end - text);
    bool is_complete = length && ((end[-1] | 0x20) == 'y' || end[-1] == ')');
    check_read(function, text, length + !is_complete);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define INTEGER(type, name)                                              \
    HOOK(type, name, (const character *text, character **out, int base)) \
    {                                                                    \
        character *end = NULL;                                           \
        type number = NEXT(name)(text, &end, base);                      \
        check_number(LABEL(name), text, end, out);                       \
        return number;                                                   \
    }

#define REAL(type, name)                                       \
    HOOK(type, name, (const character *text, character **out)) \
    {                                                          \
        character *end = NULL;                                 \
        type number = NEXT(name)(text, &end);                  \
        check_number(LABEL(name), text, end, out);             \
        return number;                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

INTEGER(long, NAME(strtol, wcstol))
INTEGER(long long, NAME(strtoll, wcstoll))
INTEGER(unsigned long, NAME(strtoul, wcstoul))
INTEGER(unsigned long long, NAME(strtoull, wcstoull))
INTEGER(intmax_t, NAME(strtoimax, wcstoimax))
INTEGER(uintmax_t, NAME(strtoumax, wcstoumax))
REAL(float, NAME(strtof, wcstof))
REAL(double, NAME(strtod, wcstod))
REAL(long double, NAME(strtold, wcstold))
/* What programs call since glibc 2.38. */
INTEGER(long, NAME(__isoc23_strtol, __isoc23_wcstol))
INTEGER(long long, NAME(__isoc23_strtoll, __isoc23_wcstoll))
INTEGER(unsigned long, NAME(__isoc23_strtoul, __isoc23_wcstoul))
INTEGER(unsigned long long, NAME(__isoc23_strtoull, __isoc23_wcstoull))
INTEGER(intmax_t, NAME(__isoc23_strtoimax, __isoc23_wcstoimax))
INTEGER(uintmax_t, NAME(__isoc23_strtoumax, __isoc23_wcstoumax))
