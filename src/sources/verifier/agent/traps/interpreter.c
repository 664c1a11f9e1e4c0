/*
 * Runs x86-64's common integer instructions on a signal's context. A step by the processor costs a
 * thousand times as much. An instruction changes nothing until all its accesses have succeeded, so
 * whatever is not done here is left for the processor to do, or to fault on.
 */
#include "sources/verifier/agent/traps/traps.h"

#ifdef __x86_64__

#include "base/bytes.h"

enum flag {
    CARRY = 1 << 0,
    PARITY = 1 << 2,
    HALF_CARRY = 1 << 4,
    ZERO = 1 << 6,
    SIGN = 1 << 7,
    OVERFLOW = 1 << 11,
    RESULT_FLAGS = CARRY | PARITY | HALF_CARRY | ZERO | SIGN | OVERFLOW,
};

enum rex {
    REX_BASE = 1,
    REX_INDEX = 2,
    REX_REGISTER = 4,
    REX_WIDE = 8,
};

/* The first eight are numbered as in their opcodes. */
enum operation {
    OP_ADD,
    OP_OR,
    OP_ADC,
    OP_SBB,
    OP_AND,
    OP_SUB,
    OP_XOR,
    OP_CMP,
    OP_TEST,
    OP_INC,
    OP_DEC,
    OP_NOT,
    OP_NEG,
    OP_SHL,
    OP_SHR,
    OP_SAR,
};

struct operand {
    bool is_memory;
    uint64_t at; /* an address, or a register's number */
};

struct instruction {
    struct trapped_run *run;
    greg_t *registers;
    const uint8_t *next; /* byte to decode; in the end, the instruction to go on with */
    uint8_t rex;
    bool is_short;
    uint64_t segment;
    unsigned width; /* in bytes */
    unsigned field; /* ModRM's middle, where it is part of the opcode */
    struct operand reg, rm;
    uint64_t immediate;
};

static const uint8_t register_slots[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                         REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                         REG_R12, REG_R13, REG_R14, REG_R15};
static const struct operand accumulator = {.at = 0}, data_register = {.at = 2};

static uint64_t cut(uint64_t value, unsigned width)
{
    return value & UINT64_MAX >> (64 - 8 * width);
}

static uint64_t extend(uint64_t value, unsigned width)
{
    return (uint64_t)((int64_t)(value << (64 - 8 * width)) >> (64 - 8 * width));
}

static bool sign_of(uint64_t value, unsigned width)
{
    return value >> (8 * width - 1) & 1;
}

/* ---- Decoding ---- */

static uint64_t take_signed(struct instruction *in, unsigned size)
{
    const uint8_t *at = in->next;
    in->next += size;
    return size ? extend(load_u64(at), size) : 0;
}

static unsigned register_number(const struct instruction *in, unsigned bits, enum rex extension)
{
    return (bits & 7) | (in->rex & extension ? 8 : 0);
}

static uint64_t whole_register(const struct instruction *in, uint64_t number)
{
    return (uint64_t)in->registers[register_slots[number]];
}

/* The ModRM byte, the address that follows it, and an immediate of that size. */
static void take_operands(struct instruction *in, unsigned immediate_size)
{
    unsigned byte = *in->next++, mode = byte >> 6, base = byte & 7;
    in->field = byte >> 3 & 7;
    in->reg = (struct operand){.at = register_number(in, in->field, REX_REGISTER)};
    in->rm = (struct operand){.at = register_number(in, base, REX_BASE)};
    bool is_relative = mode == 0 && base == 5;
    if (mode != 3) {
        uint64_t address = in->segment;
        if (base == 4) {
            unsigned scaled = *in->next++, index = register_number(in, scaled >> 3, REX_INDEX);
            address += index == 4 ? 0 : whole_register(in, index) << (scaled >> 6);
            base = scaled & 7;
        }
        bool has_base = mode || base != 5;
        address += has_base ? whole_register(in, register_number(in, base, REX_BASE)) : 0;
        address += take_signed(in, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
        in->rm = (struct operand){.is_memory = true, .at = address};
    }
    in->immediate = take_signed(in, immediate_size);
    in->rm.at += is_relative ? (uintptr_t)in->next : 0;
}

/* Many opcodes have their low bit clear for bytes. */
static void take_width(struct instruction *in, unsigned opcode)
{
    in->width = opcode & 1 ? in->width : 1;
}

static unsigned immediate_size(const struct instruction *in)
{
    return MIN(in->width, 4);
}

/* ---- Operands ---- */

/* ah, ch, dh or bh */
static bool is_high_byte(const struct instruction *in, struct operand operand, unsigned width)
{
    return width == 1 && !in->rex && operand.at >= 4;
}

static bool get(struct instruction *in, struct operand from, unsigned width, enum access how,
                uint64_t *value)
{
    if (from.is_memory)
        return accesses_make(in->run, how, from.at, width, value);
    bool is_high = is_high_byte(in, from, width);
    *value =
        cut(is_high ? whole_register(in, from.at - 4) >> 8 : whole_register(in, from.at), width);
    return true;
}

static bool put(struct instruction *in, struct operand to, unsigned width, uint64_t value)
{
    if (to.is_memory)
        return accesses_make(in->run, ACCESS_WRITE, to.at, width, &value);
    unsigned shift = is_high_byte(in, to, width) ? 8 : 0;
    greg_t *slot = &in->registers[register_slots[shift ? to.at - 4 : to.at]];
    uint64_t kept = width >= 4 ? 0 : (uint64_t)*slot & ~(cut(UINT64_MAX, width) << shift);
    *slot = (greg_t)(kept | cut(value, width) << shift);
    return true;
}

static bool move(struct instruction *in, struct operand to, struct operand from,
                 unsigned from_width, bool is_signed)
{
    uint64_t value;
    return get(in, from, from_width, ACCESS_READ, &value) &&
           put(in, to, in->width, is_signed ? extend(value, from_width) : value);
}

/* ---- Arithmetic ---- */

struct result {
    uint64_t value;
    unsigned flags, changed;
};

static unsigned flags_of(uint64_t value, unsigned width)
{
    return (cut(value, width) ? 0 : ZERO) | (sign_of(value, width) ? SIGN : 0) |
           (__builtin_parity((uint8_t)value) ? 0 : PARITY);
}

static struct result logical(uint64_t value, unsigned width)
{
    return (struct result){value, flags_of(value, width), RESULT_FLAGS};
}

/* A subtraction adds the complement, and its carries are the opposite of its borrows. */
static struct result sum(uint64_t left, uint64_t right, bool carry, bool subtracts, unsigned width)
{
    uint64_t addend = subtracts ? ~right : right, value = left + addend + (carry != subtracts);
    uint64_t carries = (left & addend) | ((left | addend) & ~value);
    struct result result = logical(value, width);
    result.flags |= (sign_of(carries, width) != subtracts ? CARRY : 0) |
                    (sign_of((left ^ value) & (addend ^ value), width) ? OVERFLOW : 0) |
                    ((left ^ right ^ value) & HALF_CARRY);
    return result;
}

static struct result shifted(enum operation operation, uint64_t left, uint64_t count,
                             unsigned width)
{
    count &= width == 8 ? 63 : 31;
    if (!count)
        return (struct result){left};
    uint64_t nearly = operation == OP_SHL ? left << (count - 1)
                      : operation == OP_SHR
                          ? left >> (count - 1)
                          : (uint64_t)((int64_t)extend(left, width) >> (count - 1));
    uint64_t value = operation == OP_SHL   ? nearly << 1
                     : operation == OP_SHR ? nearly >> 1
                                           : (uint64_t)((int64_t)nearly >> 1);
    bool carry = operation == OP_SHL ? sign_of(nearly, width) : nearly & 1;
    struct result result = logical(value, width);
    result.flags |= (carry ? CARRY : 0) | (sign_of(nearly ^ value, width) ? OVERFLOW : 0);
    return result;
}

static struct result compute(enum operation operation, uint64_t left, uint64_t right, bool carry,
                             unsigned width)
{
    struct result result;
    switch (operation) {
    case OP_ADD:
    case OP_ADC:
        return sum(left, right, carry && operation == OP_ADC, false, width);
    case OP_SUB:
    case OP_CMP:
    case OP_SBB:
        return sum(left, right, carry && operation == OP_SBB, true, width);
    case OP_NEG:
        return sum(0, left, false, true, width);
    case OP_INC:
    case OP_DEC:
        result = sum(left, 1, false, operation == OP_DEC, width);
        result.changed &= ~(unsigned)CARRY;
        return result;
    case OP_OR:
        return logical(left | right, width);
    case OP_XOR:
        return logical(left ^ right, width);
    case OP_AND:
    case OP_TEST:
        return logical(left & right, width);
    case OP_NOT:
        return (struct result){~left};
    default:
        return shifted(operation, left, right, width);
    }
}

static void set_flags(struct instruction *in, unsigned flags, unsigned changed)
{
    in->registers[REG_EFL] = (in->registers[REG_EFL] & ~(greg_t)changed) | (flags & changed);
}

static bool operate(struct instruction *in, enum operation operation, struct operand to,
                    uint64_t right)
{
    bool writes = operation != OP_CMP && operation != OP_TEST;
    uint64_t left;
    if (!get(in, to, in->width, writes ? ACCESS_READ_TO_WRITE : ACCESS_READ, &left))
        return false;
    struct result result =
        compute(operation, left, right, in->registers[REG_EFL] & CARRY, in->width);
    if (writes && !put(in, to, in->width, result.value))
        return false;
    set_flags(in, result.flags, result.changed);
    return true;
}

static bool operate_with(struct instruction *in, enum operation operation, struct operand to,
                         struct operand from)
{
    uint64_t right;
    return get(in, from, in->width, ACCESS_READ, &right) && operate(in, operation, to, right);
}

static bool multiply(struct instruction *in, uint64_t factor)
{
    uint64_t value;
    int64_t product;
    if (!get(in, in->rm, in->width, ACCESS_READ, &value))
        return false;
    bool overflows = __builtin_mul_overflow((int64_t)extend(value, in->width),
                                            (int64_t)extend(factor, in->width), &product);
    overflows |= extend((uint64_t)product, in->width) != (uint64_t)product;
    set_flags(in, overflows ? CARRY | OVERFLOW : 0, CARRY | OVERFLOW);
    return put(in, in->reg, in->width, (uint64_t)product);
}

/* The condition in an opcode's low four bits. */
static bool holds(const struct instruction *in, unsigned opcode)
{
    static const uint16_t any_of[] = {OVERFLOW, CARRY, ZERO, CARRY | ZERO, SIGN, PARITY, 0, ZERO};
    greg_t flags = in->registers[REG_EFL];
    unsigned test = opcode >> 1 & 7;
    bool is_less = !(flags & SIGN) != !(flags & OVERFLOW);
    return (flags & any_of[test] || (test >= 6 && is_less)) != (opcode & 1);
}

/* ---- The stack and branches ---- */

static bool push(struct instruction *in, uint64_t value)
{
    uint64_t top = (uint64_t)in->registers[REG_RSP] - sizeof value;
    if (!accesses_make(in->run, ACCESS_WRITE, top, sizeof value, &value))
        return false;
    in->registers[REG_RSP] = (greg_t)top;
    return true;
}

static bool pop_from(struct instruction *in, greg_t top, struct operand to)
{
    uint64_t value;
    if (!accesses_make(in->run, ACCESS_READ, (uint64_t)top, sizeof value, &value))
        return false;
    in->registers[REG_RSP] = top + (greg_t)sizeof value;
    return put(in, to, sizeof value, value);
}

/* Only the processor can keep it in step with calls and returns. */
static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); /* rdsspq, or a no-op */
    return pointer;
}

/* A branch to an impossible address faults at the branch. */
static bool go_to(struct instruction *in, uint64_t target, bool is_call)
{
    if (target >> 47 || in->is_short ||
        (is_call && (has_shadow_stack() || !push(in, (uintptr_t)in->next))))
        return false;
    in->next = (const uint8_t *)target;
    return true;
}

static bool branch(struct instruction *in, unsigned size, bool is_taken, bool is_call)
{
    uint64_t distance = take_signed(in, size);
    return go_to(in, (uintptr_t)in->next + (is_taken ? distance : 0), is_call);
}

static bool return_to_caller(struct instruction *in)
{
    uint64_t target, top = (uint64_t)in->registers[REG_RSP];
    if (has_shadow_stack() || !accesses_make(in->run, ACCESS_READ, top, sizeof target, &target) ||
        !go_to(in, target, false))
        return false;
    in->registers[REG_RSP] += sizeof target;
    return true;
}

/* ---- Opcodes ---- */

static bool run_two_bytes(struct instruction *in, unsigned opcode)
{
    if ((opcode & 0xf0) == 0x80) /* jcc */
        return branch(in, 4, holds(in, opcode), false);
    take_operands(in, 0);
    uint64_t value;
    switch (opcode) {
    case 0x1f: /* nop */
        return true;
    case 0x40 ... 0x4f: /* cmov */
        return get(in, in->rm, in->width, ACCESS_READ, &value) &&
               put(in, in->reg, in->width,
                   holds(in, opcode) ? value : whole_register(in, in->reg.at));
    case 0x90 ... 0x9f: /* setcc */
        return put(in, in->rm, 1, holds(in, opcode));
    case 0xaf:
        return multiply(in, whole_register(in, in->reg.at));
    case 0xb6: /* movzx */
    case 0xb7:
    case 0xbe: /* movsx */
    case 0xbf:
        return move(in, in->reg, in->rm, 1 + (opcode & 1), opcode & 8);
    default:
        return false;
    }
}

/* 0x00 to 0x3f */
static bool run_arithmetic(struct instruction *in, unsigned opcode)
{
    enum operation operation = opcode >> 3;
    if ((opcode & 7) >= 6)
        return false;
    take_width(in, opcode);
    if (opcode & 4)
        return operate(in, operation, accumulator, take_signed(in, immediate_size(in)));
    take_operands(in, 0);
    return opcode & 2 ? operate_with(in, operation, in->reg, in->rm)
                      : operate_with(in, operation, in->rm, in->reg);
}

static bool run_shift(struct instruction *in, unsigned opcode)
{
    take_width(in, opcode);
    take_operands(in, opcode < 0xd0);
    uint64_t count = opcode < 0xd0 ? in->immediate : opcode < 0xd2 ? 1 : whole_register(in, 1);
    enum operation operation = in->field == 4 ? OP_SHL : in->field == 5 ? OP_SHR : OP_SAR;
    return in->field >= 4 && in->field != 6 && operate(in, operation, in->rm, count);
}

/* 0xf6 and 0xf7 */
static bool run_unary(struct instruction *in, unsigned opcode)
{
    take_width(in, opcode);
    bool is_test = !(*in->next & 0x38);
    take_operands(in, is_test ? immediate_size(in) : 0);
    if (is_test)
        return operate(in, OP_TEST, in->rm, in->immediate);
    return (in->field == 2 || in->field == 3) &&
           operate(in, in->field == 2 ? OP_NOT : OP_NEG, in->rm, 0);
}

/* 0xfe and 0xff */
static bool run_step_or_branch(struct instruction *in, unsigned opcode)
{
    take_width(in, opcode);
    take_operands(in, 0);
    if (in->field <= 1)
        return operate(in, in->field ? OP_DEC : OP_INC, in->rm, 0);
    uint64_t target;
    return opcode == 0xff && (in->field == 2 || in->field == 4) &&
           get(in, in->rm, sizeof target, ACCESS_READ, &target) &&
           go_to(in, target, in->field == 2);
}

static bool run_opcode(struct instruction *in, unsigned opcode)
{
    struct operand named = {.at = register_number(in, opcode, REX_BASE)};
    switch (opcode) {
    case 0x00 ... 0x0e:
    case 0x10 ... 0x3f:
        return run_arithmetic(in, opcode);
    case 0x0f:
        return run_two_bytes(in, *in->next++);
    case 0x50 ... 0x57:
        return !in->is_short && push(in, whole_register(in, named.at));
    case 0x58 ... 0x5f:
        return !in->is_short && pop_from(in, in->registers[REG_RSP], named);
    case 0x63: /* movsxd */
        take_operands(in, 0);
        return in->width == 8 && move(in, in->reg, in->rm, 4, true);
    case 0x69:
    case 0x6b:
        take_operands(in, opcode == 0x6b ? 1 : immediate_size(in));
        return multiply(in, in->immediate);
    case 0x70 ... 0x7f:
        return branch(in, 1, holds(in, opcode), false);
    case 0x80:
    case 0x81:
    case 0x83:
        take_width(in, opcode);
        take_operands(in, opcode == 0x81 ? immediate_size(in) : 1);
        return operate(in, in->field, in->rm, in->immediate);
    case 0x84:
    case 0x85:
        take_width(in, opcode);
        take_operands(in, 0);
        return operate_with(in, OP_TEST, in->rm, in->reg);
    case 0x88 ... 0x8b: /* mov */
        take_width(in, opcode);
        take_operands(in, 0);
        return opcode & 2 ? move(in, in->reg, in->rm, in->width, false)
                          : move(in, in->rm, in->reg, in->width, false);
    case 0x8d: /* lea */
        take_operands(in, 0);
        return in->rm.is_memory && put(in, in->reg, in->width, in->rm.at - in->segment);
    case 0x90: /* nop */
        return !named.at;
    case 0x98: /* cltq and its kin */
        return move(in, accumulator, accumulator, in->width / 2, true);
    case 0x99: /* cqto and its kin */
        return put(in, data_register, in->width,
                   -(uint64_t)sign_of(whole_register(in, 0), in->width));
    case 0xa8:
    case 0xa9:
        take_width(in, opcode);
        return operate(in, OP_TEST, accumulator, take_signed(in, immediate_size(in)));
    case 0xb0 ... 0xbf: /* mov of a constant */
        take_width(in, opcode >> 3);
        return put(in, named, in->width, take_signed(in, in->width));
    case 0xc0:
    case 0xc1:
    case 0xd0 ... 0xd3:
        return run_shift(in, opcode);
    case 0xc3:
        return return_to_caller(in);
    case 0xc6:
    case 0xc7:
        take_width(in, opcode);
        take_operands(in, immediate_size(in));
        return !in->field && put(in, in->rm, in->width, in->immediate);
    case 0xc9: /* leave */
        return !in->is_short && pop_from(in, in->registers[REG_RBP], (struct operand){.at = 5});
    case 0xe8:
    case 0xe9:
    case 0xeb:
        return branch(in, opcode == 0xeb ? 1 : 4, true, opcode == 0xe8);
    case 0xf3: /* only endbr64 */
        return take_signed(in, 3) == extend(0xfa1e0f, 3);
    case 0xf6:
    case 0xf7:
        return run_unary(in, opcode);
    case 0xfe:
    case 0xff:
        return run_step_or_branch(in, opcode);
    default:
        return false;
    }
}

bool interpreter_step(struct trapped_run *run, greg_t *registers)
{
    enum {
        MOST_PREFIXES = 4
    };
    struct instruction in = {run, registers, (const uint8_t *)registers[REG_RIP]};
    for (int prefixes = 0; prefixes < MOST_PREFIXES; prefixes++, in.next++) {
        if (*in.next == 0x66)
            in.is_short = true;
        else if (*in.next == 0x64) /* the thread's segment starts with its own address */
            __asm__("movq %%fs:0, %0" : "=r"(in.segment));
        else if (*in.next != 0x2e && *in.next != 0x3e)
            break;
    }
    in.rex = (*in.next & 0xf0) == 0x40 ? *in.next++ : 0;
    in.width = in.rex & REX_WIDE ? 8 : in.is_short ? 2 : 4;
    if (!run_opcode(&in, *in.next++))
        return false;
    registers[REG_RIP] = (greg_t)in.next;
    return true;
}

#endif
