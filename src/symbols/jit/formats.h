/* The two kinds of file in which runtimes list their code. Both grow while they are read. */
#pragma once

#include "base/map.h"
#include "symbols/jit/functions.h"

/* A zeroed one is ready to use. */
struct jit_listing {
    struct jit_functions functions;
    bool is_over; /* it is damaged from here on */

    /* For a jitdump file. */
    bool has_header, has_times;
    uint64_t line_shift;  /* what its writer adds to the addresses of lines */
    struct map by_number; /* a function's position, from 1 */
    struct map files;
    struct jit_function next; /* its start and its lines, which come before it */
};

static inline void jit_listing_deinit(struct jit_listing *listing)
{
    jit_functions_deinit(&listing->functions);
    map_deinit(&listing->by_number);
    map_deinit(&listing->files);
}

/* Takes the whole lines or records at the start of *text, and leaves the rest in it. */
typedef pk_error *jit_parser(struct jit_listing *listing, struct bytes *text);

jit_parser jit_parse_map, jit_parse_dump;
