/* The functions that take memory and its size: mem*, wmem* and their older and checked forms. */
#include "sources/verifier/agent/bounds/bounds.h"

#include <string.h>
#include <wchar.h>

#define WIDE(count) bounds_product(count, sizeof(wchar_t))

static ALWAYS_INLINE void check_copy(const char *function, const void *to, const void *from,
                                     size_t size)
{
    bounds_check_read(function, from, size);
    bounds_check_write(function, to, size);
}

/* Both sides may be read to the end, wherever they first differ. */
static ALWAYS_INLINE void check_both(const char *function, const void *left, const void *right,
                                     size_t size)
{
    bounds_check_read(function, left, size);
    bounds_check_read(function, right, size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
/* A hook that finds nothing only jumps on, and so needs no frame. */
#define CHECKED(type, name, parameters, arguments, is_sound, check, function)   \
    static NOINLINE __attribute__((cold)) type name##_astray parameters;        \
    BOUNDS_HOOK(type, name, parameters)                                         \
    {                                                                           \
        return LIKELY(is_sound) ? function arguments : name##_astray arguments; \
    }                                                                           \
    static type name##_astray parameters                                        \
    {                                                                           \
        check;                                                                  \
        return function arguments;                                              \
    }

#define FITS(address, bytes) ((bytes) <= bounds_room(address))

/* With the form that _FORTIFY_SOURCE calls. */
#define COPY(name, bytes, function)                                                             \
    CHECKED(void *, name, (void *to, const void *from, size_t count), (to, from, count),        \
            FITS(from, bytes) && FITS(to, bytes), check_copy(#name, to, from, bytes), function) \
    CHECKED(void *, __##name##_chk, (void *to, const void *from, size_t count, size_t room),    \
            (to, from, count, room), FITS(from, bytes) && FITS(to, bytes),                      \
            check_copy(#name, to, from, bytes), LIBC(__##name##_chk))

#define FILL(name, bytes, function)                                                          \
    CHECKED(void *, name, (void *to, int value, size_t count), (to, value, count),           \
            FITS(to, bytes), bounds_check_write(#name, to, bytes), function)                 \
    CHECKED(void *, __##name##_chk, (void *to, int value, size_t count, size_t room),        \
            (to, value, count, room), FITS(to, bytes), bounds_check_write(#name, to, bytes), \
            LIBC(__##name##_chk))

#define COMPARISON(name, label, bytes, function)                                                  \
    CHECKED(int, name, (const void *left, const void *right, size_t count), (left, right, count), \
            FITS(left, bytes) && FITS(right, bytes), check_both(label, left, right, bytes),       \
            function)

/* It stops at the first match, so the count may be more than there is. */
#define SEARCH(name, unit)                                                  \
    BOUNDS_HOOK(void *, name, (const void *start, int value, size_t count)) \
    {                                                                       \
        size_t room = bounds_room(start);                                   \
        if (UNLIKELY(room != UNBOUNDED && count > room / (unit))) {         \
            void *found = LIBC(name)(start, value, room / (unit));          \
            if (found)                                                      \
                return found;                                               \
            bounds_report(#name, start, false);                             \
        }                                                                   \
        return LIBC(name)(start, value, count);                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

COPY(memcpy, count, LIBC_OR_EARLY(memcpy, early_memmove))
COPY(memmove, count, LIBC_OR_EARLY(memmove, early_memmove))
COPY(mempcpy, count, LIBC(mempcpy))
COPY(wmemcpy, WIDE(count), LIBC(wmemcpy))
COPY(wmemmove, WIDE(count), LIBC(wmemmove))
COPY(wmempcpy, WIDE(count), LIBC(wmempcpy))
FILL(memset, count, LIBC_OR_EARLY(memset, early_memset))
FILL(wmemset, WIDE(count), LIBC(wmemset))
COMPARISON(memcmp, "memcmp", count, LIBC_OR_EARLY(memcmp, early_memcmp))
COMPARISON(bcmp, "memcmp", count, LIBC_OR_EARLY(bcmp, early_memcmp))
COMPARISON(wmemcmp, "wmemcmp", WIDE(count), LIBC(wmemcmp))
SEARCH(memchr, 1)
SEARCH(wmemchr, sizeof(wchar_t))

BOUNDS_HOOK(void, bcopy, (const void *from, void *to, size_t size))
{
    check_copy("bcopy", to, from, size);
    LIBC(bcopy)(from, to, size);
}

BOUNDS_HOOK(void, bzero, (void *to, size_t size))
{
    bounds_check_write("bzero", to, size);
    LIBC(bzero)(to, size);
}

BOUNDS_HOOK(void, explicit_bzero, (void *to, size_t size))
{
    bounds_check_write("explicit_bzero", to, size);
    LIBC(explicit_bzero)(to, size);
}

BOUNDS_HOOK(void, __explicit_bzero_chk, (void *to, size_t size, size_t room))
{
    bounds_check_write("explicit_bzero", to, size);
    LIBC(__explicit_bzero_chk)(to, size, room);
}

/* It goes backwards, and stops at the first match. */
BOUNDS_HOOK(void *, memrchr, (const void *start, int byte, size_t size))
{
    const char *found = LIBC(memrchr)(start, byte, size), *first = found ? found : start;
    bounds_check_read("memrchr", first, size - (size_t)(first - (const char *)start));
    return (void *)found;
}

BOUNDS_HOOK(void *, rawmemchr, (const void *start, int byte))
{
    const char *found = LIBC(rawmemchr)(start, byte);
    bounds_check_read("rawmemchr", start, (size_t)(found - (const char *)start) + 1);
    return (void *)found;
}

BOUNDS_HOOK(void *, memccpy, (void *to, const void *from, int byte, size_t most))
{
    const char *end = LIBC(memccpy)(to, from, byte, most);
    check_copy("memccpy", to, from, end ? (size_t)(end - (const char *)to) : most);
    return (void *)end;
}

BOUNDS_HOOK(void *, memmem, (const void *start, size_t size, const void *part, size_t part_size))
{
    if (part_size && part_size <= size) {
        bounds_check_read("memmem", start, size);
        bounds_check_read("memmem", part, part_size);
    }
    return LIBC(memmem)(start, size, part, part_size);
}
