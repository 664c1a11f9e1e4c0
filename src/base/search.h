/* Binary search with the comparison written in place. */
#pragma once

#include <stddef.h>

/*
 * How many of `count` items come first and satisfy `condition`, an expression of the index
 * `i`. All that satisfy it must come before all that do not.
 */
#define COUNT_LEADING(i, count, condition)            \
    __extension__({                                   \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t(i) = low_ + (high_ - low_) / 2;    \
            if (condition)                            \
                low_ = (i) + 1;                       \
            else                                      \
                high_ = (i);                          \
        }                                             \
        low_;                                         \
    })
