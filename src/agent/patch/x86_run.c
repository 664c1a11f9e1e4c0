/* Decodes a function once, and notes where its instructions start and where its branches lead. */
#include "agent/patch/x86_run.h"

#ifdef __x86_64__

#include "agent/patch/x86_length.h"
#include "base/bytes.h"

enum {
    LONGEST_RUN = 32, /* before the site, in bytes */
    ALIGNMENT = 16,
};

/* Calls, jumps, returns, traps and landing pads, which a stub cannot repeat or pass. */
static bool ends_run(struct pk_x86_instruction instruction)
{
    unsigned opcode = instruction.opcode, kind = instruction.operand >> 3 & 7;
    return (opcode & ~0xfu) == 0xe0 || (opcode == 0xff && kind >= 2 && kind <= 5) ||
           opcode == 0xc2 || opcode == 0xc3 || opcode == 0xcc || opcode == 0xf4 ||
           opcode == 0x10b || opcode == 0x11e;
}

static bool is_long_nop(struct pk_x86_instruction instruction)
{
    return instruction.opcode == 0x11f || (instruction.opcode == 0x90 && instruction.length > 1);
}

void pk_x86_function_take_padding(struct pk_x86_function *function)
{
    for (struct pk_x86_instruction next;
         (uintptr_t)function->end % ALIGNMENT && is_long_nop(next = pk_x86_decode(function->end));)
        function->end += next.length;
}

bool pk_x86_function_read(struct pk_x86_function *function)
{
    memset(function->marks, 0, (size_t)(function->end - function->start) + 1);
    *function->marks = PK_X86_IS_ENTRY;
    *pk_x86_mark(function, function->end) = PK_X86_IS_START | PK_X86_IS_ENTRY;
    function->has_computed_jump = false;
    bool follows_end = false, never_falls_here = false;
    struct pk_x86_instruction instruction;
    for (uint8_t *at = function->start; at < function->end; at += instruction.length) {
        instruction = pk_x86_decode(at);
        if (!instruction.length || instruction.length > function->end - at)
            return false;
        /* A jump may spill into the padding that follows a jump or a return. */
        bool is_padding = never_falls_here && is_long_nop(instruction);
        *pk_x86_mark(function, at) |=
            PK_X86_IS_START | (follows_end && !is_padding ? PK_X86_IS_ENTRY : 0);
        follows_end = is_padding || ends_run(instruction);
        never_falls_here = is_padding || instruction.opcode == 0xc3 || instruction.opcode == 0xe9 ||
                           instruction.opcode == 0xeb;
        function->has_computed_jump |=
            instruction.opcode == 0xff && (instruction.operand >> 3 & 7) == 4;
        const uint8_t *target = instruction.is_branch ? pk_x86_target(at, instruction) : NULL;
        if (target >= function->start && target < function->end)
            *pk_x86_mark(function, target) |= PK_X86_IS_ENTRY;
    }
    return true;
}

uint8_t *pk_x86_previous(const struct pk_x86_function *function, uint8_t *at)
{
    while (!(*pk_x86_mark(function, --at) & PK_X86_IS_START)) {
    }
    return at;
}

/* Takes in what follows the site until the jump fits. */
static bool extend(const struct pk_x86_function *function, const uint8_t *ceiling,
                   struct pk_x86_run *run)
{
    while (run->end - run->start < PK_X86_JUMP_SIZE) {
        if (run->end >= ceiling || *pk_x86_mark(function, run->end) & PK_X86_IS_ENTRY)
            return false;
        run->end += pk_x86_decode(run->end).length;
    }
    return true;
}

bool pk_x86_run_choose(const struct pk_x86_function *function, const uint8_t *floor,
                       const uint8_t *ceiling, bool may_cover_several, struct pk_x86_run *run)
{
    run->start = run->site;
    run->end = run->after_site = run->site + pk_x86_decode(run->site).length;
    while (run->start > floor && !(*pk_x86_mark(function, run->start) & PK_X86_IS_ENTRY)) {
        uint8_t *earlier = pk_x86_previous(function, run->start);
        if (run->site - earlier > LONGEST_RUN)
            break;
        bool holds_jump = run->start - earlier >= PK_X86_JUMP_SIZE;
        run->start = earlier;
        if (holds_jump)
            return true;
    }
    /* Nothing else leads to the test of a system call's result, a `cmp` with rax. */
    struct pk_x86_run with_test = {run->site, run->site, run->end, run->end};
    if (function->end - run->end >= 6 && load_u16(run->end) == 0x3d48 &&
        extend(function, ceiling, &with_test))
        *run = with_test;
    return may_cover_several && extend(function, ceiling, run);
}

static bool move(struct pk_code_buffer *stub, const uint8_t *at, const uint8_t *end, size_t room)
{
    for (; at < end; at += pk_x86_decode(at).length) {
        if (!pk_code_put_moved(stub, at) || stub->size + room > sizeof stub->bytes)
            return false;
    }
    return true;
}

bool pk_x86_run_fits(const struct pk_x86_run *run, struct pk_code_buffer stub, size_t room)
{
    return move(&stub, run->start, run->site, room) && move(&stub, run->after_site, run->end, room);
}

void pk_x86_put_moved(struct pk_code_buffer *stub, const uint8_t *start, const uint8_t *end)
{
    move(stub, start, end, 0);
}

struct pk_code_buffer pk_x86_run_jump(const struct pk_x86_run *run, const uint8_t *target)
{
    struct pk_code_buffer jump = {.address = run->start};
    pk_code_put_near_jump(&jump, target);
    pk_code_pad_jump(&jump);
    return jump;
}

#endif
