/* A figure of a report. Integers are kept apart from reals, so that they stay exact. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Its value is the sum of both. */
struct amount {
    __int128 integer;
    double real; /* 0 in an integer, and NaN if there is no value */
};

static inline struct amount amount_of_real(double value)
{
    return (struct amount){.real = value};
}

static inline double amount_value(struct amount amount)
{
    int64_t narrow = (int64_t)amount.integer;
    return (narrow == amount.integer ? (double)narrow : (double)amount.integer) + amount.real;
}

static inline struct amount amount_add(struct amount a, struct amount b)
{
    return (struct amount){.integer = a.integer + b.integer, .real = a.real + b.real};
}

static inline struct amount amount_subtract(struct amount a, struct amount b)
{
    return (struct amount){.integer = a.integer - b.integer, .real = a.real - b.real};
}

/*
 * One value in two words, which order as the values do: the nearest double, and what an integer has
 * beyond that.
 */
struct split_number {
    double nearest;
    int64_t excess;
};

/* An integer of this size counts as a real, so that no sum overflows and an excess has 16 bits. */
#define LARGEST_EXACT 0x1p67
/* In place of an excess, in a real that is too large to have a fraction. */
#define NOT_AN_INTEGER INT16_MIN

static inline struct split_number split_real(double value)
{
    return (struct split_number){.nearest = value,
                                 .excess = __builtin_fabs(value) < 0x1p53 ? 0 : NOT_AN_INTEGER};
}

static inline __int128 integer_of_real(double value)
{
    return __builtin_fabs(value) < 0x1p63 ? (int64_t)value : (__int128)value;
}

static inline struct split_number split_integer(__int128 value)
{
    double nearest = amount_value((struct amount){.integer = value});
    double size = __builtin_fabs(nearest);
    bool has_excess = size >= 0x1p53 && size < LARGEST_EXACT;
    return (struct split_number){
        .nearest = nearest, .excess = has_excess ? (int64_t)(value - integer_of_real(nearest)) : 0};
}

static inline struct amount amount_of_split(struct split_number number)
{
    if (!(__builtin_fabs(number.nearest) < LARGEST_EXACT) || number.excess == NOT_AN_INTEGER)
        return amount_of_real(number.nearest);
    __int128 integer = integer_of_real(number.nearest);
    return amount_value((struct amount){.integer = integer}) == number.nearest
               ? (struct amount){.integer = integer + number.excess}
               : amount_of_real(number.nearest);
}
