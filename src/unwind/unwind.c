/*
 * The walk. Steps forget all registers but two. The rare frame that needs another has the walk
 * start again, by rows alone.
 */
#include "unwind/unwind.h"

#include "base/macros.h"
#include "unwind/expression.h"
#include "unwind/go_table.h"

enum {
    WORD = sizeof(uint64_t),
    /* The dynamic loader's entry code has no table, and is no longer than this. */
    ENTRY_CODE_SIZE = 128,
    LOWEST_CODE = 4096,
    LARGEST_GO_FRAME = 1 << 26, /* so that it fits in a step */
};

/* The result of leaving a frame is a pk_ending, or one of these. */
enum {
    GO_ON = -1,
    START_AGAIN = -2,
    LEAVE_OUT = -3, /* go on, but the frame was not the program's */
};

struct unwinding {
    struct pk_unwinder *unwinder;
    struct pk_registers registers;
    struct pk_code code;
    const struct pk_tables *row_tables; /* of the row that is being followed */
    bool by_rows;
    bool came_by_fp;
    uint64_t first_sp;
    struct pk_clue fp_clue; /* where the frame pointer came from; it counts only once it is used */
};

static void spoil_trail(const struct unwinding *walk)
{
    if (walk->unwinder->trail)
        walk->unwinder->trail->is_whole = false;
}

static void add_clue(const struct unwinding *walk, struct pk_clue clue)
{
    if (walk->unwinder->trail)
        pk_trail_add(walk->unwinder->trail, clue);
}

static struct pk_clue clue_at(const struct unwinding *walk, uint64_t address, uint64_t word,
                              int kind)
{
    uint64_t value = (word - (kind ? walk->first_sp : 0)) & PK_ADDRESS_BITS;
    return (struct pk_clue){value, (uint32_t)(address - walk->first_sp), kind};
}

static bool read_word(const struct unwinding *walk, uint64_t address, uint64_t *out)
{
    return pk_memory_read(&walk->unwinder->memory, address, out);
}

static bool read_clue(const struct unwinding *walk, uint64_t address, int kind, uint64_t *out)
{
    if (!read_word(walk, address, out))
        return false;
    add_clue(walk, clue_at(walk, address, *out, kind));
    return true;
}

static bool is_known(const struct pk_registers *registers, unsigned number)
{
    return registers->known & PK_KNOWN(number);
}

static int take_step(struct unwinding *walk, struct pk_step step)
{
    struct pk_registers *registers = &walk->registers;
    uint64_t sp = registers->value[PK_SP], *fp = &registers->value[PK_FP];
    uint64_t cfa = (step.kind == PK_STEP_FROM_SP ? sp : *fp) + (uint64_t)step.cfa_offset;
    if (step.kind != PK_STEP_FROM_SP) {
        if (!is_known(registers, PK_FP))
            return PK_CUT_NO_RULE;
        add_clue(walk, walk->fp_clue);
    } else if (PK_HAS_LINK_REGISTER && walk->came_by_fp && step.fp_offset) {
        /* A frame record may be anywhere in its frame, so it did not give the stack pointer. */
        cfa = *fp - (uint64_t)step.fp_offset;
    }
    if (step.kind == PK_STEP_REALIGNED && !read_clue(walk, cfa, PK_CLUE_STACK_ADDRESS, &cfa))
        return PK_CUT_UNREADABLE;
    if (cfa < sp + registers->is_return)
        return PK_CUT_UNREADABLE;

    uint64_t pc = registers->value[PK_LINK];
    if (!step.return_offset && (registers->is_return || !PK_HAS_LINK_REGISTER))
        return PK_CUT_NO_RULE;
    if (step.return_offset &&
        !read_clue(walk, cfa + (uint64_t)step.return_offset, PK_CLUE_RETURN_ADDRESS, &pc))
        return PK_CUT_UNREADABLE;

    registers->known &= PK_KNOWN(PK_SP) | PK_KNOWN(PK_FP);
    uint64_t saved_at = step.kind == PK_STEP_REALIGNED ? *fp : cfa + (uint64_t)step.fp_offset;
    /* Tables go on naming a register's slot after an epilogue has popped it. */
    if ((step.fp_offset || step.kind == PK_STEP_REALIGNED) && saved_at >= sp && saved_at < cfa) {
        if (!read_word(walk, saved_at, fp))
            return PK_CUT_UNREADABLE;
        registers->known |= PK_KNOWN(PK_FP);
        walk->fp_clue = clue_at(walk, saved_at, *fp, PK_CLUE_STACK_ADDRESS);
    }
    registers->value[PK_SP] = cfa;
    registers->pc = pc & PK_ADDRESS_BITS;
    registers->is_return = true;
    walk->came_by_fp = false;
    return GO_ON;
}

/* *out starts as the register's present value, and stays so if that is still right. */
static bool recover(const struct unwinding *walk, struct pk_place place, uint64_t cfa,
                    uint64_t *out)
{
    const struct pk_registers *registers = &walk->registers;
    uint64_t value = cfa + (uint64_t)place.offset;
    if (place.kind == PK_IN_REGISTER) {
        *out = registers->value[place.number % PK_REGISTERS] + (uint64_t)place.offset;
        return is_known(registers, place.number);
    }
    if (place.kind >= PK_AT_EXPRESSION &&
        !pk_evaluate(pk_place_expression(walk->row_tables, place), registers,
                     &walk->unwinder->memory, cfa, &value))
        return false;
    if (place.kind == PK_AT_OFFSET && value < registers->value[PK_SP] && !registers->is_return)
        return true;
    if (place.kind == PK_AT_OFFSET || place.kind == PK_AT_EXPRESSION)
        return read_word(walk, value, out);
    *out = value;
    return place.kind != PK_UNDEFINED;
}

static NOINLINE int follow_row(struct unwinding *walk, uint64_t address)
{
    struct pk_registers *registers = &walk->registers;
    struct pk_row row;
    uint64_t cfa = 0;
    spoil_trail(walk);
    if (!pk_row_find(walk->code.tables, address, &row))
        return PK_CUT_NO_RULE;
    walk->row_tables = row.tables;
    if (row.is_signal_frame && pk_leave_signal_frame(registers, &walk->unwinder->memory))
        return GO_ON;
    if (!PK_HAS_LINK_REGISTER) {
        registers->value[PK_LINK] = registers->pc;
        registers->known |= PK_KNOWN(PK_LINK);
    }
    if (!recover(walk, row.places.cfa, 0, &cfa))
        return walk->by_rows ? PK_CUT_NO_REGISTER : START_AGAIN;

    struct pk_registers caller = *registers;
    caller.value[PK_SP] = cfa;
    for (unsigned i = 0; i < PK_REGISTERS; i++) {
        if (row.places.saved[i].kind == PK_UNCHANGED)
            continue;
        bool is_found = recover(walk, row.places.saved[i], cfa, &caller.value[i]);
        caller.known = is_found ? caller.known | PK_KNOWN(i) : caller.known & ~PK_KNOWN(i);
    }
    if (!is_known(&caller, row.return_column) || !is_known(&caller, PK_SP))
        return walk->by_rows ? PK_CUT_UNREADABLE : START_AGAIN;
    caller.pc = caller.value[row.return_column] & PK_ADDRESS_BITS;
    caller.is_return = !row.is_signal_frame;
    if (caller.pc == registers->pc && caller.value[PK_SP] == registers->value[PK_SP])
        return PK_CUT_NO_RULE;
    *registers = caller;
    walk->came_by_fp = false;
    return GO_ON;
}

static bool find_code(const struct unwinding *walk, uint64_t address, struct pk_code *code)
{
    if (address - code->start < code->end - code->start)
        return true;
    *code = (struct pk_code){0};
    if (walk->unwinder->find_code(walk->unwinder->context, address, code))
        return true;
    *code = (struct pk_code){0};
    return false;
}

static bool find_function(const struct unwinding *walk, uint64_t address, struct pk_bounds *out)
{
    struct pk_code code = walk->code;
    if (!find_code(walk, address, &code) || !code.tables ||
        !pk_tables_find_function(code.tables, address - code.bias, out))
        return false;
    *out = (struct pk_bounds){out->start + code.bias, out->end + code.bias};
    return true;
}

/* A thread that was interrupted in a stub, or just after a call to nowhere, has no frame yet. */
static bool seems_just_called(const struct unwinding *walk)
{
    const struct pk_registers *registers = &walk->registers;
    uint64_t pc = registers->value[PK_LINK];
    struct pk_bounds caller;
    return !registers->is_return &&
           (PK_HAS_LINK_REGISTER || read_word(walk, registers->value[PK_SP], &pc)) &&
           find_function(walk, (pc & PK_ADDRESS_BITS) - 1, &caller);
}

static bool is_entry_code(const struct unwinding *walk, uint64_t address)
{
    const struct pk_tables *tables = walk->code.tables;
    if (tables && tables->entry_point &&
        address - walk->code.bias - tables->entry_point < ENTRY_CODE_SIZE)
        return true;
    /* No call leaves the start of a function as its return address, but makecontext does. */
    struct pk_bounds next;
    return tables && walk->registers.is_return && address + 1 < walk->code.end &&
           find_function(walk, address + 1, &next) && next.start == address + 1;
}

/* Go keeps frame pointers, but not in a function that needs no stack, nor in a prologue. */
static struct pk_step find_go_step(const struct unwinding *walk, uint64_t address)
{
    const struct pk_registers *registers = &walk->registers;
    const struct pk_go_table *table = walk->code.tables ? walk->code.tables->go : NULL;
    struct pk_go_function function;
    address -= walk->code.bias;
    if (!table || !pk_go_find(table, address, &function) || function.flags & PK_GO_SWITCHES_STACKS)
        return (struct pk_step){PK_STEP_UNKNOWN};
    if (function.flags & PK_GO_OUTERMOST)
        return (struct pk_step){PK_STEP_OUTERMOST};
    int32_t size = pk_go_value(table, &function, function.frame_sizes, address);
    if (PK_HAS_LINK_REGISTER || size < 0 || size >= LARGEST_GO_FRAME)
        return (struct pk_step){size || registers->is_return ? PK_STEP_UNKNOWN : PK_STEP_FROM_SP};
    bool has_record = registers->value[PK_FP] == registers->value[PK_SP] + (uint64_t)size - WORD;
    return (struct pk_step){.kind = PK_STEP_FROM_SP,
                            .cfa_offset = size + WORD,
                            .return_offset = -WORD,
                            .fp_offset = has_record ? -2 * WORD : 0};
}

/*
 * x86-64 code that goes on with "add $N, %rsp; ret" shows where its return address is. That is all
 * there is to the trampolines that Python makes for profilers, after a call through a register.
 */
static struct pk_step find_epilogue_step(const struct unwinding *walk)
{
    const struct pk_unwinder *unwinder = walk->unwinder;
    uint8_t code[PK_CODE_WINDOW], *at = code;
    if (PK_HAS_LINK_REGISTER || !unwinder->read_code ||
        !unwinder->read_code(unwinder->context, walk->registers.pc, code))
        return (struct pk_step){PK_STEP_UNKNOWN};
    int size = 0;
    if (at[0] == 0xff && (at[1] & 0xf8) == 0xd0)
        at += 2;
    if (at[0] == 0x48 && at[1] == 0x83 && at[2] == 0xc4 && at[3] < 0x80) {
        size = at[3];
        at += 4;
    }
    return (struct pk_step){.kind = *at == 0xc3 ? PK_STEP_FROM_SP : PK_STEP_UNKNOWN,
                            .cfa_offset = size + WORD,
                            .return_offset = -WORD};
}

static NOINLINE int leave_without_table(struct unwinding *walk, uint64_t address)
{
    static const struct pk_step stub = {PK_STEP_FROM_SP, PK_HAS_LINK_REGISTER ? 0 : WORD,
                                        PK_HAS_LINK_REGISTER ? 0 : -WORD};
    static const struct pk_step frame_record = {PK_STEP_FROM_FP, 2 * WORD, -WORD, -2 * WORD};
    struct pk_registers *registers = &walk->registers;
    if (is_entry_code(walk, address))
        return PK_REACHED_ENTRY;
    spoil_trail(walk);
    if (pk_leave_signal_frame(registers, &walk->unwinder->memory))
        return GO_ON;
    struct pk_step go = find_go_step(walk, address);
    if (go.kind == PK_STEP_OUTERMOST)
        return PK_REACHED_ENTRY;
    struct pk_step known = go.kind == PK_STEP_UNKNOWN ? find_epilogue_step(walk) : go;
    if (known.kind != PK_STEP_UNKNOWN) {
        int result = take_step(walk, known);
        /* Go ends the frame pointers with 0 where it changes to a thread's own stack. */
        walk->came_by_fp = !PK_HAS_LINK_REGISTER && go.kind != PK_STEP_UNKNOWN;
        return result;
    }
    if (seems_just_called(walk))
        return take_step(walk, stub);

    uint64_t fp = registers->value[PK_FP];
    if (!fp && walk->came_by_fp)
        return PK_REACHED_ENTRY;
    if (fp % WORD || fp < registers->value[PK_SP] || take_step(walk, frame_record) != GO_ON)
        return PK_CUT_NO_RULE;
    walk->came_by_fp = true;
    return registers->pc >= LOWEST_CODE ? GO_ON : PK_CUT_NO_RULE;
}

static int leave_thunk(struct unwinding *walk, uint32_t index)
{
    struct pk_registers *registers = &walk->registers;
    const struct pk_thunk *thunks = walk->unwinder->thunks;
    uint64_t caller =
        thunks && index < PK_THUNKS ? __atomic_load_n(&thunks[index].caller, __ATOMIC_RELAXED) : 0;
    if (caller <= PK_THUNK_NO_CALLER)
        return PK_CUT_NO_RULE;
    registers->value[PK_SP] += registers->pc % PK_THUNK_SIZE >= PK_THUNK_PUSHED ? WORD : 0;
    registers->pc = caller;
    registers->is_return = true;
    return LEAVE_OUT;
}

static int leave_frame(struct unwinding *walk, uint64_t address)
{
    const struct pk_code *code = &walk->code;
    struct pk_step step = {PK_STEP_UNKNOWN};
    if (code->tables)
        step = pk_step_find(walk->unwinder->cache, code->file, code->tables, address - code->bias);
    if (step.kind == PK_STEP_UNKNOWN)
        return leave_without_table(walk, address);
    if (step.kind == PK_STEP_OUTERMOST)
        return PK_REACHED_ENTRY;
    if (step.kind == PK_STEP_THUNK)
        return leave_thunk(walk, (uint32_t)step.cfa_offset);
    if (step.kind == PK_STEP_BY_ROW || walk->by_rows)
        return follow_row(walk, address - code->bias);
    return take_step(walk, step);
}

static int walk_frames(struct unwinding *walk, struct pk_frame *frames, size_t capacity,
                       size_t *count)
{
    const struct pk_registers *registers = &walk->registers;
    walk->first_sp = registers->value[PK_SP];
    walk->fp_clue = clue_at(walk, walk->first_sp, registers->value[PK_FP], PK_CLUE_FIRST_FP);
    walk->came_by_fp = false;
    size_t steps = 0;
    for (*count = 0; registers->pc || !registers->is_return; steps++) {
        if (*count == capacity || steps > 2 * capacity)
            return PK_CUT_TOO_DEEP;
        uint64_t address = registers->pc - registers->is_return;
        find_code(walk, address, &walk->code);
        frames[(*count)++] =
            (struct pk_frame){registers->pc, walk->code.module, registers->is_return};
        int result = leave_frame(walk, address);
        if (result == LEAVE_OUT)
            --*count;
        else if (result != GO_ON)
            return result;
    }
    /* Some ways of starting a thread or a coroutine leave a return address of 0. */
    return PK_REACHED_ENTRY;
}

size_t pk_unwind(struct pk_unwinder *unwinder, const struct pk_registers *registers,
                 struct pk_frame *frames, size_t capacity, enum pk_ending *ending)
{
    struct unwinding walk = {unwinder, *registers};
    size_t count;
    int result = walk_frames(&walk, frames, capacity, &count);
    if (result == START_AGAIN) {
        walk.registers = *registers;
        walk.by_rows = true;
        result = walk_frames(&walk, frames, capacity, &count);
    }
    *ending = (enum pk_ending)result;
    return count;
}
