/* Looks back for a lock prefix whose instruction ends exactly where the thread stopped. */
#include "sources/refs/agent/watch/instruction.h"

#include "base/bytes.h"
#include "runtime/stack.h"

#ifdef __x86_64__

enum {
    LOCK = 0xf0,
    SHORTEST = 3,
    LONGEST = 12,
    ZERO_FLAG = 1 << 6
};

static const int registers[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};

/* Of a ModRM byte and the address that follows it. */
static size_t operand_length(const uint8_t *at)
{
    unsigned mode = at[0] >> 6;
    bool has_index = (at[0] & 7) == 4;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (at[has_index] & 7) == 5 ? 4 : 0;
    return 1 + has_index + displacement;
}

/* An xadd overwrites its addend, but compilers load that just before. 0 if it is not 1 or -1. */
static int32_t step_loaded_before(const uint8_t *start, unsigned field)
{
    int32_t value = (int32_t)load_u32(start - 4);
    return start[-5] == (0xb8 | field) && (value == 1 || value == -1) ? value : 0;
}

static bool decode(const uint8_t *at, const uint8_t *end, const greg_t *state,
                   struct pk_atomic_write *out)
{
    const uint8_t *start = at;
    if (*at++ != LOCK)
        return false;
    uint8_t extension = (*at & 0xf0) == 0x40 ? *at++ : 0;
    unsigned opcode = *at == 0x0f ? 0x100U | *++at : *at;
    if (++at >= end || *at >= 0xc0 || at + operand_length(at) + (opcode == 0x83) != end)
        return false;
    unsigned field = *at >> 3 & 7;
    int32_t operand = (int32_t)state[registers[field | (extension & 4) << 1]];
    int32_t step = opcode == 0x1c1 ? step_loaded_before(start, field) : 0;
    out->kind = opcode == 0x1c1 && !step ? PK_WRITE_FETCH : PK_WRITE_CHANGE;
    if (step)
        out->value = step;
    else if (opcode == 0x1c1 || opcode == 0x01) /* xadd, add */
        out->value = operand;
    else if (opcode == 0x29) /* sub */
        out->value = (int32_t)(0U - (uint32_t)operand);
    else if (opcode == 0x83 && (field == 0 || field == 5)) /* add and sub of a constant */
        out->value = field ? -(int8_t)end[-1] : (int8_t)end[-1];
    else if (opcode == 0xff && field <= 1) /* inc, dec */
        out->value = field ? -1 : 1;
    else if (opcode == 0x1b1) /* cmpxchg */
        out->value = state[REG_EFL] & ZERO_FLAG
                         ? (int32_t)((uint32_t)operand - (uint32_t)state[REG_RAX])
                         : 0;
    else
        out->kind = PK_WRITE_OTHER;
    return out->kind != PK_WRITE_OTHER;
}

struct pk_atomic_write pk_atomic_write_before(const ucontext_t *context)
{
    const greg_t *state = context->uc_mcontext.gregs;
    struct pk_atomic_write write = {.pc = (uintptr_t)state[REG_RIP]};
    const uint8_t *end = (const uint8_t *)write.pc;
    const struct pk_module *module = pk_module_at(write.pc);
    for (size_t length = SHORTEST; module && length <= LONGEST; length++) {
        if (write.pc - length < module->base || decode(end - length, end, state, &write))
            break;
    }
    return write;
}

#else

struct pk_atomic_write pk_atomic_write_before(const ucontext_t *context)
{
    (void)context;
    return (struct pk_atomic_write){PK_WRITE_OTHER};
}

#endif
