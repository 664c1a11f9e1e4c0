/*
 * Makes room for a jump at an x86-64 instruction that is shorter than one. The jump replaces an
 * instruction of five bytes or more that leads straight to it, and the stub repeats all from there
 * on. What follows the jump stays as it was, so a thread that is there, or a branch that we do not
 * know of, comes to no harm. Only where there is no such instruction does the jump cover several.
 */
#pragma once

#include "agent/patch/detour_machine.h"

#pragma GCC visibility push(hidden)

enum {
    PK_X86_JUMP_SIZE = 5,
    PK_X86_LONGEST_FUNCTION = 4 << 20,
};

/* What is known of each byte of a function. */
enum {
    PK_X86_IS_START = 1,
    PK_X86_IS_ENTRY = 2, /* it is reached in some other way than from the instruction before */
};

struct pk_x86_function {
    uint8_t *start;
    uint8_t *end;
    uint8_t *marks; /* the caller's room for one more than its size */
    bool has_computed_jump;
};

/* Moves its end past the padding that follows it. */
void pk_x86_function_take_padding(struct pk_x86_function *function);
/* Fills in the marks. False if it has bytes that are no instructions. */
bool pk_x86_function_read(struct pk_x86_function *function);

static inline uint8_t *pk_x86_mark(const struct pk_x86_function *function, const uint8_t *at)
{
    return &function->marks[at - function->start];
}

uint8_t *pk_x86_previous(const struct pk_x86_function *function, uint8_t *at);

/* The instructions that a stub takes over. */
struct pk_x86_run {
    uint8_t *start;
    uint8_t *site;
    uint8_t *after_site;
    uint8_t *end;
};

/*
 * Given the site, chooses a run that starts at `floor` or later and ends by `ceiling`. With
 * `may_cover_several`, the function must have no entries but those that are marked.
 */
bool pk_x86_run_choose(const struct pk_x86_function *function, const uint8_t *floor,
                       const uint8_t *ceiling, bool may_cover_several, struct pk_x86_run *run);
/* Whether the run's instructions can be moved to the stub, and leave it `room` more bytes. */
bool pk_x86_run_fits(const struct pk_x86_run *run, struct pk_code_buffer stub, size_t room);
void pk_x86_put_moved(struct pk_code_buffer *stub, const uint8_t *start, const uint8_t *end);
/* The jump from the run's start. */
struct pk_code_buffer pk_x86_run_jump(const struct pk_x86_run *run, const uint8_t *target);

#pragma GCC visibility pop
