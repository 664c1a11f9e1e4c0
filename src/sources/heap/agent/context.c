/* Leaves out what holds only the leftovers of earlier calls, which would keep lost blocks alive. */
#include "sources/heap/agent/context.h"

#include "runtime/modules.h"
#include "sources/heap/agent/agent.h"
#include "unwind/row.h"
#include "wire/syscall.h"

#include <errno.h>

enum {
    MOST_LIBC_FRAMES = 8,
    LARGEST_LIBC_FRAME = 4096,
};

static bool is_in_libc(uint64_t address)
{
    return pk_extent_holds(&pk_heap.libc, (const void *)address) ||
           pk_extent_holds(&pk_heap.libpthread, (const void *)address);
}

static void add_words(struct pk_heap_context *out, const void *words, size_t size)
{
    size_t count = MIN(size / sizeof *out->words, COUNT_OF(out->words) - out->thread.count);
    memcpy(out->words + out->thread.count, words, count * sizeof *out->words);
    out->thread.count += count;
}

#if defined(__x86_64__)

#define CALLEE_SAVED (PK_KNOWN(3) | PK_KNOWN(6) | UINT64_C(0xf000))

enum {
    RED_ZONE = 128,
    /* In what the kernel saves of the vector registers. */
    EXTENSION_MARK_OFFSET = 464,
    EXTENSION_MARK = 0x46505853,
    EXTENDED_SIZE_OFFSET = 480,
    EXTENSION_OFFSET = 576,
};

/* A function that calls others does not use its red zone, which then has their leftovers. */
static bool has_made_call(uint64_t pc, uint64_t sp)
{
    const struct pk_loaded *loaded = pk_loaded_at(pc);
    struct pk_bounds function;
    /* The stack may have overflowed. A futex call tells whether a word can be read. */
    if (!loaded || !pk_tables_find_function(&loaded->tables, pc - loaded->module.bias, &function) ||
        sp % sizeof sp ||
        PK_SYSCALL(SYS_futex, sp - sizeof sp, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){0}) ==
            -EFAULT)
        return false;
    uint64_t below = pk_stack_word(sp - sizeof sp) - loaded->module.bias;
    return below > function.start && below <= function.end;
}

static void read_machine(struct pk_heap_context *out, const ucontext_t *context, bool *is_kill)
{
    const greg_t *words = context->uc_mcontext.gregs;
    uint64_t pc = (uint64_t)words[REG_RIP], sp = (uint64_t)words[REG_RSP];
    /* The instruction for a system call leaves its own end in rcx, and is 2 bytes long. */
    bool is_in_call = (uint64_t)words[REG_RCX] - pc <= 2;
    out->call_has_failed = is_in_call && words[REG_RAX] == -EINTR;
    *is_kill = is_in_call && words[REG_RAX] == 0 && words[REG_RDI] == pk_heap.pid;
    out->thread.stack = sp;
    add_words(out, words, REG_RIP * sizeof *words);
    if (is_in_call && is_in_libc(pc))
        return;
    out->thread.stack -= has_made_call(pc, sp) ? 0 : RED_ZONE;
    const uint8_t *vectors = (const uint8_t *)context->uc_mcontext.fpregs;
    if (!vectors)
        return;
    add_words(out, context->uc_mcontext.fpregs->_xmm, sizeof context->uc_mcontext.fpregs->_xmm);
    uint32_t size = load_u32(vectors + EXTENDED_SIZE_OFFSET);
    if (load_u32(vectors + EXTENSION_MARK_OFFSET) == EXTENSION_MARK && size > EXTENSION_OFFSET)
        add_words(out, vectors + EXTENSION_OFFSET, size - EXTENSION_OFFSET);
}

#else

#define CALLEE_SAVED UINT64_C(0x3ff80000)

enum {
    /* The first record after the general registers has a header, and then the vector ones. */
    VECTORS_OFFSET = 16,
    VECTORS_SIZE = 32 * 16,
};

static void read_machine(struct pk_heap_context *out, const ucontext_t *context, bool *is_kill)
{
    const mcontext_t *machine = &context->uc_mcontext;
    out->call_has_failed = (int64_t)machine->regs[0] == -EINTR;
    *is_kill = machine->regs[0] == 0 && machine->regs[8] == SYS_tgkill;
    out->thread.stack = machine->sp;
    add_words(out, machine->regs, sizeof machine->regs);
    add_words(out, machine->__reserved + VECTORS_OFFSET, VECTORS_SIZE);
}

#endif

/* Only for the plain frames that libc's way to a signal has. */
static bool leave_frame(struct pk_registers *registers)
{
    uint64_t address = registers->pc - registers->is_return;
    const struct pk_loaded *loaded = pk_loaded_at(address);
    struct pk_row row;
    if (!loaded || !pk_row_find(&loaded->tables, address - loaded->module.bias, &row) ||
        row.is_signal_frame || row.places.cfa.kind != PK_IN_REGISTER ||
        row.places.cfa.number >= PK_REGISTERS)
        return false;
    struct pk_registers caller = *registers;
    uint64_t sp = registers->value[PK_SP];
    uint64_t cfa = registers->value[row.places.cfa.number] + (uint64_t)row.places.cfa.offset;
    if (cfa - sp > LARGEST_LIBC_FRAME)
        return false;
    for (size_t i = 0; i < PK_REGISTERS; i++) {
        const struct pk_place *place = &row.places.saved[i];
        if (place->kind == PK_AT_OFFSET)
            caller.value[i] = pk_stack_word(cfa + (uint64_t)place->offset);
        else if (place->kind != PK_UNCHANGED)
            return false;
    }
    caller.value[PK_SP] = cfa;
    caller.pc = caller.value[PK_LINK] & PK_ADDRESS_BITS;
    caller.is_return = true;
    *registers = caller;
    return true;
}

/* The frames of abort and raise lie where malloc's have been, and set few of their words. */
static void start_at_caller_of_libc(struct pk_heap_context *out, const ucontext_t *context)
{
    struct pk_registers registers;
    pk_registers_from_context(&registers, context);
    int left = 0;
    while (left < MOST_LIBC_FRAMES && is_in_libc(registers.pc) && leave_frame(&registers))
        left++;
    if (!left)
        return;
    out->thread.stack = registers.value[PK_SP];
    out->thread.count = 0;
    for (size_t i = 0; i < PK_REGISTERS; i++) {
        if (CALLEE_SAVED & PK_KNOWN(i))
            add_words(out, &registers.value[i], sizeof registers.value[i]);
    }
}

void pk_heap_read_context(struct pk_heap_context *out, const ucontext_t *context, int signal)
{
    out->thread = (struct pk_heap_held){.registers = (uintptr_t)out->words};
    bool is_kill;
    read_machine(out, context, &is_kill);
    /* Before glibc 2.34, raise has the signal blocked while it sends it. */
    if (signal && (is_kill || (signal == SIGABRT && !out->call_has_failed)))
        start_at_caller_of_libc(out, context);
}
