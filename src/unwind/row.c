/* Runs a function's DW_CFA_ instructions up to an address. */
#include "unwind/row.h"

#include "base/macros.h"
#include "unwind/description.h"

enum {
    /* Compilers nest one deep, and this runs on small stacks. */
    MOST_REMEMBERED = 3,
    /* These three have their first operand in the low six bits. */
    SHORT_ADVANCE = 0x40,
    SHORT_OFFSET = 0x80,
    SHORT_RESTORE = 0xc0,
};

enum action {
    REFUSE,
    IGNORE,
    ADVANCE,
    SET_LOCATION,
    SAVE,
    SAVE_IN_REGISTER,
    RESTORE,
    REMEMBER,
    RECALL,
    SET_CFA,
    SET_CFA_REGISTER,
    SET_CFA_OFFSET,
};

enum operand {
    NONE,
    U8 = 1,
    U16 = 2,
    U32 = 4,
    PLAIN,
    FACTORED,
    SIGNED_FACTORED,
    NEGATED_FACTORED,
    POINTER,
    BLOCK,
};

struct instruction {
    uint8_t action;
    bool has_register;
    uint8_t operand;
    uint8_t kind;
};

static const struct instruction instructions[SHORT_ADVANCE] = {
    [0x00] = {IGNORE},
    [0x01] = {SET_LOCATION, false, POINTER},
    [0x02] = {ADVANCE, false, U8},
    [0x03] = {ADVANCE, false, U16},
    [0x04] = {ADVANCE, false, U32},
    [0x05] = {SAVE, true, FACTORED, PK_AT_OFFSET},
    [0x06] = {RESTORE, true},
    [0x07] = {SAVE, true, NONE, PK_UNDEFINED},
    [0x08] = {SAVE, true, NONE, PK_UNCHANGED},
    [0x09] = {SAVE_IN_REGISTER, true, PLAIN},
    [0x0a] = {REMEMBER},
    [0x0b] = {RECALL},
    [0x0c] = {SET_CFA, true, PLAIN, PK_IN_REGISTER},
    [0x0d] = {SET_CFA_REGISTER, true},
    [0x0e] = {SET_CFA_OFFSET, false, PLAIN},
    [0x0f] = {SET_CFA, false, BLOCK, PK_IS_EXPRESSION},
    [0x10] = {SAVE, true, BLOCK, PK_AT_EXPRESSION},
    [0x11] = {SAVE, true, SIGNED_FACTORED, PK_AT_OFFSET},
    [0x12] = {SET_CFA, true, SIGNED_FACTORED, PK_IN_REGISTER},
    [0x13] = {SET_CFA_OFFSET, false, SIGNED_FACTORED},
    [0x14] = {SAVE, true, FACTORED, PK_IS_OFFSET},
    [0x15] = {SAVE, true, SIGNED_FACTORED, PK_IS_OFFSET},
    [0x16] = {SAVE, true, BLOCK, PK_IS_EXPRESSION},
    [0x2c] = {IGNORE}, /* these two mark signed return addresses, and all are stripped */
    [0x2d] = {IGNORE},
    [0x2e] = {IGNORE, false, PLAIN}, /* the size of pushed arguments */
    [0x2f] = {SAVE, true, NEGATED_FACTORED, PK_AT_OFFSET},
};

struct run {
    struct pk_description description;
    uint64_t location;
    struct pk_places *places;
    struct pk_places initial;
    struct pk_places remembered[MOST_REMEMBERED];
    size_t remembered_count;
    int32_t cfa_offset; /* the last one given, which outlasts an expression */
};

static uint64_t read_operand(const struct run *run, struct pk_scan *in, enum operand operand)
{
    uint64_t position = (uint64_t)(in->at - run->description.tables->frames.data);
    switch (operand) {
    case NONE:
        return 0;
    case PLAIN:
        return pk_scan_uleb(in);
    case FACTORED:
        return pk_scan_uleb(in) * run->description.data_factor;
    case SIGNED_FACTORED:
        return pk_scan_sleb(in) * run->description.data_factor;
    case NEGATED_FACTORED:
        return -pk_scan_uleb(in) * run->description.data_factor;
    case POINTER:
        return pk_scan_pointer(in, run->description.pointer_encoding);
    case BLOCK:
        pk_scan_take(in, pk_scan_uleb(in));
        return position;
    default:
        return pk_scan_unsigned(in, operand);
    }
}

/* Registers that are not followed all get the number PK_REGISTERS, which is never known. */
static uint8_t register_number(uint64_t number)
{
    return (uint8_t)MIN(number, PK_REGISTERS);
}

static bool change_places(struct run *run, struct instruction instruction, uint8_t number,
                          int32_t operand)
{
    struct pk_places *places = run->places;
    struct pk_place unused, *saved = number < PK_REGISTERS ? &places->saved[number] : &unused;
    switch (instruction.action) {
    case SAVE:
        *saved = (struct pk_place){instruction.kind, 0, operand};
        return true;
    case SAVE_IN_REGISTER:
        *saved = (struct pk_place){PK_IN_REGISTER, register_number((uint32_t)operand), 0};
        return true;
    case RESTORE:
        *saved = run->initial.saved[number % PK_REGISTERS];
        return true;
    case REMEMBER:
        if (run->remembered_count == MOST_REMEMBERED)
            return false;
        run->remembered[run->remembered_count++] = *places;
        return true;
    case RECALL:
        if (!run->remembered_count)
            return false;
        *places = run->remembered[--run->remembered_count];
        return true;
    case SET_CFA:
        places->cfa = (struct pk_place){instruction.kind, number, operand};
        return true;
    case SET_CFA_REGISTER:
        places->cfa = (struct pk_place){PK_IN_REGISTER, number, run->cfa_offset};
        return true;
    case SET_CFA_OFFSET:
        if (places->cfa.kind == PK_IN_REGISTER)
            places->cfa.offset = operand;
        run->cfa_offset = operand;
        return true;
    default:
        return instruction.action == IGNORE;
    }
}

static bool run_instruction(struct run *run, struct pk_scan *in)
{
    unsigned code = *in->at++, low = code % SHORT_ADVANCE, high = code - low;
    if (high == SHORT_ADVANCE) {
        run->location += low * run->description.code_factor;
        return true;
    }
    struct instruction instruction = instructions[high == SHORT_OFFSET    ? 0x05
                                                  : high == SHORT_RESTORE ? 0x06
                                                                          : low];
    uint64_t number = high || !instruction.has_register ? low : pk_scan_uleb(in);
    uint64_t operand = read_operand(run, in, instruction.operand);
    if (instruction.action == ADVANCE)
        run->location += operand * run->description.code_factor;
    else if (instruction.action == SET_LOCATION)
        run->location = operand;
    else if ((int64_t)operand != (int32_t)operand ||
             !change_places(run, instruction, register_number(number), (int32_t)operand))
        return false;
    if (run->places->cfa.kind == PK_IN_REGISTER)
        run->cfa_offset = run->places->cfa.offset;
    return true;
}

static bool run_program(struct run *run, struct pk_scan in, uint64_t address)
{
    while (pk_scan_has_more(&in) && run->location <= address) {
        if (!run_instruction(run, &in))
            return false;
    }
    return !in.failed;
}

bool pk_row_find(const struct pk_tables *tables, uint64_t address, struct pk_row *out)
{
    struct run run = {.places = &out->places};
    struct pk_description *description = &run.description;
    if (!pk_description_find(tables, address, description) ||
        description->return_column >= PK_REGISTERS)
        return false;
    *out = (struct pk_row){.tables = description->tables,
                           .return_column = (uint8_t)description->return_column,
                           .is_signal_frame = description->is_signal_frame};
    run.location = description->bounds.start;
    if (!run_program(&run, description->common_program, address))
        return false;
    run.initial = out->places;
    return run_program(&run, description->program, address) && out->places.cfa.kind;
}
