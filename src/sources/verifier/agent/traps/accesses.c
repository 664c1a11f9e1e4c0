/*
 * Checks an access to a trapped page, and has it made with that page open. The interpreter makes it
 * if it can, and goes on for as long as more such accesses follow. Otherwise the processor steps.
 */
#include "sources/verifier/agent/traps/traps.h"

#ifdef __x86_64__

#include <gnu/libc-version.h>
#include <link.h>

enum {
    PAGE = 4096,
    TRAP_FLAG = 1 << 8,
    DIRECTION_FLAG = 1 << 10,
    FAULT_BY_WRITE = 1 << 1,
    FAULT_BY_FETCH = 1 << 4,
    MOST_OPEN_PAGES = 8,
    PAGE_HEADER = 64,
    /* Interpreting this many costs about as much as the next fault would. */
    IDLE_INSTRUCTIONS = 200,
    MOST_INSTRUCTIONS = 20000, /* for which signals wait */
    DECODED_BYTES = 24,        /* that the interpreter may load from an instruction's start */
    CODE_PAGES = 256,
};

struct open_pages {
    unsigned count;
    struct open_page {
        struct trapped_block *block;
        uintptr_t number; /* and no address, like the block's own record */
    } items[MOST_OPEN_PAGES];
};

struct trapped_run {
    ucontext_t *context;
    struct open_pages open;
    struct trapped_block *touched; /* by the current instruction */
};

static struct step {
    struct open_pages open; /* none unless an instruction is being stepped */
    uintptr_t pc;
    uint64_t mask;
    struct access_kind kind;
} step;

/* Their string functions read ahead, even byte by byte. */
static struct pk_extent libc, loader, agent;
/* A hash table of pages on which the processor has run code. The interpreter stays on them. */
static uintptr_t code_pages[CODE_PAGES];

void accesses_start(void)
{
    libc = pk_extent_of(gnu_get_libc_version());
    loader = pk_extent_of((const void *)_r_debug.r_brk);
    agent = pk_extent_of(&step);
}

/* ---- Bounds ---- */

static bool is_libc_code(const void *pc)
{
    return pk_extent_holds(&libc, pc) || pk_extent_holds(&loader, pc) ||
           pk_extent_holds(&agent, pc);
}

/*
 * A load of an aligned word that is partly in the block is allowed. It cannot fault, so compilers
 * and word-at-a-time loops make such loads on purpose.
 */
static bool is_stray(const struct trapped_block *block, uintptr_t address, unsigned width,
                     bool is_write)
{
    uintptr_t start = start_of(block), end = start + block->slot.block->size;
    if (address >= start && address + width <= end)
        return false;
    bool is_partial_word = address % width == 0 && address < end && address + width > start;
    /* Some allocators tell their own blocks from malloc's by what the page starts with. */
    bool is_page_header =
        address % verifier.page_size < PAGE_HEADER && address + PAGE_HEADER < start;
    return is_write || !(is_partial_word || is_page_header);
}

static void check(struct trapped_block *block, uintptr_t address, unsigned width, bool is_write,
                  ucontext_t *context)
{
    if (!is_stray(block, address, width, is_write) ||
        is_libc_code((const void *)context->uc_mcontext.gregs[REG_RIP]) ||
        !verifier_enter(PK_CHECK_SPECIAL_POOL))
        return;
    /* Making a finding may trap in its turn. */
    struct step outer = step;
    step.open.count = 0;
    uintptr_t first = address < start_of(block)
                          ? address
                          : MAX(address, start_of(block) + block->slot.block->size);
    report_stray_access(pk_stack_capture_context(context), block->slot, first, is_write, "");
    step = outer;
    traps.spent += COST_OF_SIGNAL;
    verifier_leave();
}

/* ---- Open pages ---- */

/* False if too many are open. */
static bool open_page(struct open_pages *open, struct trapped_block *block, uintptr_t address)
{
    uintptr_t number = address / PAGE;
    for (unsigned i = 0; i < open->count; i++) {
        if (open->items[i].number == number)
            return true;
    }
    if (open->count == MOST_OPEN_PAGES)
        return false;
    open->items[open->count++] = (struct open_page){block, number};
    pages_open(block, address);
    return true;
}

static void close_pages(struct open_pages *open)
{
    for (unsigned i = 0; i < open->count; i++)
        pages_close(open->items[i].block, open->items[i].number * PAGE);
    open->count = 0;
}

/* The kernel could not put a signal's frame on a stack that is trapped. */
static void spare_stack(struct trapped_block *block, const ucontext_t *context)
{
    uintptr_t top = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
    if (top - start_of(block) <= block->slot.block->size)
        pages_give_up(block, PK_TRAPS_SIGNAL);
}

/* ---- By the interpreter ---- */

/* One access of that width. A fault in them resumes at access_failed, and they return false. */
bool try_read(uintptr_t address, unsigned width, uint64_t *value);
bool try_write(uintptr_t address, unsigned width, const uint64_t *value);
extern const char access_failed[] __attribute__((visibility("hidden")));

#define IF_WIDTH(width, instruction) "cmpl $" width ", %esi\njne 1f\n" instruction "\n1:\n"
/* clang-format off */
__asm__(".pushsection .text\n"
        ".cfi_startproc\n"
        ASM_LABEL("try_read")
        IF_WIDTH("1", "movzbl (%rdi), %eax") IF_WIDTH("2", "movzwl (%rdi), %eax")
        IF_WIDTH("4", "movl (%rdi), %eax") IF_WIDTH("8", "movq (%rdi), %rax")
        "movq %rax, (%rdx)\nmovl $1, %eax\nret\n"
        ASM_LABEL("try_write")
        "movq (%rdx), %rax\n"
        IF_WIDTH("1", "movb %al, (%rdi)") IF_WIDTH("2", "movw %ax, (%rdi)")
        IF_WIDTH("4", "movl %eax, (%rdi)") IF_WIDTH("8", "movq %rax, (%rdi)")
        "movl $1, %eax\nret\n"
        ASM_LABEL("access_failed")
        "xorl %eax, %eax\nret\n"
        ".cfi_endproc\n"
        ".popsection");
/* clang-format on */

bool accesses_recover(const siginfo_t *info, ucontext_t *context)
{
    greg_t *pc = &context->uc_mcontext.gregs[REG_RIP];
    if (info->si_code <= 0 || *pc < (greg_t)try_read || *pc >= (greg_t)access_failed)
        return false;
    *pc = (greg_t)access_failed;
    return true;
}

bool accesses_make(struct trapped_run *run, enum access how, uintptr_t address, unsigned width,
                   uint64_t *value)
{
    struct trapped_block *block = pages_find(address);
    if (block && (block->is_lent || !pages_cover(block, address)))
        block = NULL;
    if (block && !open_page(&run->open, block, address))
        return false;
    if (!(how == ACCESS_WRITE ? try_write(address, width, value) : try_read(address, width, value)))
        return false;
    if (block && how != ACCESS_READ_TO_WRITE) {
        run->touched = block;
        check(block, address, width, how == ACCESS_WRITE, run->context);
    }
    return true;
}

static uintptr_t *code_page_slot(uintptr_t address)
{
    return &code_pages[address / PAGE % CODE_PAGES];
}

static bool is_known_code(uintptr_t address)
{
    return address >= PAGE && *code_page_slot(address) == address / PAGE;
}

void accesses_forget_code(void)
{
    for (size_t i = 0; i < CODE_PAGES; i++)
        code_pages[i] = 0;
}

/* False if it could not do even the first instruction. */
static bool interpret(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    uintptr_t pc = (uintptr_t)registers[REG_RIP];
    /* The verifier's own code may be about to change what is trapped. */
    if (pk_extent_holds(&agent, (const void *)pc))
        return false;
    *code_page_slot(pc) = pc / PAGE;
    struct trapped_run run = {context};
    unsigned done = 0, idle = 0;
    for (; done < MOST_INSTRUCTIONS && idle < IDLE_INSTRUCTIONS && traps.is_on; done++) {
        pc = (uintptr_t)registers[REG_RIP];
        if (!is_known_code(pc) || !is_known_code(pc + DECODED_BYTES) ||
            !interpreter_step(&run, registers))
            break;
        idle++;
        if (run.touched) {
            spare_stack(run.touched, context);
            pages_charge(run.touched, idle * COST_OF_INSTRUCTION);
            idle = 0;
            run.touched = NULL;
        }
    }
    traps.spent += idle * COST_OF_INSTRUCTION;
    close_pages(&run.open);
    return done;
}

/* ---- By the processor ---- */

static void begin_step(struct trapped_block *block, uintptr_t address, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    struct access_kind kind = instruction_access((const uint8_t *)registers[REG_RIP]);
    /* Its width is not known, and its first byte may be that of a word that reaches the block. */
    if (!kind.is_vector &&
        (address >= start_of(block) || address < (start_of(block) & -(uintptr_t)8)))
        check(block, address, 1, registers[REG_ERR] & FAULT_BY_WRITE, context);
    pages_charge(block, COST_OF_STEP);
    if (!block->is_trapped)
        return;
    if (!step.open.count) {
        step.pc = (uintptr_t)registers[REG_RIP];
        step.kind = kind;
        step.mask = *mask_of(context);
        *mask_of(context) |= ASYNCHRONOUS_SIGNALS;
        registers[REG_EFL] |= TRAP_FLAG;
    }
    if (!open_page(&step.open, block, address))
        pages_give_up(block, PK_TRAPS_BUDGET);
}

bool accesses_on_fault(const siginfo_t *info, ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    uintptr_t address = (uintptr_t)info->si_addr;
    struct trapped_block *block = info->si_code == SEGV_ACCERR ? pages_find(address) : NULL;
    if (!block || !pages_cover(block, address) || registers[REG_ERR] & FAULT_BY_FETCH ||
        (!step.open.count && registers[REG_EFL] & TRAP_FLAG))
        return false;
    if (step.open.count || !interpret(context))
        begin_step(block, address, context);
    spare_stack(block, context);
    pages_charge(block, COST_OF_SIGNAL);
    return true;
}

/* How many bytes from the address on are in its block, and on the page of the byte before. */
static size_t room_on_page(uintptr_t address)
{
    size_t room = -address & (verifier.page_size - 1);
    const struct trapped_block *block = pages_find(address);
    if (!block)
        return room;
    size_t offset = address - start_of(block), size = block->slot.block->size;
    return offset < size ? MIN(room, size - offset) : 0;
}

/* A step does one element of `rep movs` or `rep stos`. That has shown the pages to be usable. */
static void repeat_on_page(greg_t *registers)
{
    size_t size = step.kind.repeated;
    volatile uint8_t *to = (uint8_t *)registers[REG_RDI];
    const uint8_t *from = (const uint8_t *)registers[step.kind.is_copy ? REG_RSI : REG_RDI];
    size_t room = MIN(room_on_page((uintptr_t)to), room_on_page((uintptr_t)from));
    size_t count = MIN(room / size, (size_t)registers[REG_RCX]);
    for (size_t i = 0; i < count * size; i++)
        to[i] =
            step.kind.is_copy ? from[i] : ((const uint8_t *)&registers[REG_RAX])[i & (size - 1)];
    registers[REG_RCX] -= (greg_t)count;
    registers[REG_RDI] += (greg_t)(count * size);
    registers[REG_RSI] += step.kind.is_copy ? (greg_t)(count * size) : 0;
}

void accesses_end_step(ucontext_t *context)
{
    if (!step.open.count)
        return;
    context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    *mask_of(context) = step.mask;
    close_pages(&step.open);
}

bool accesses_on_step(const siginfo_t *info, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (!step.open.count || info->si_code != TRAP_TRACE)
        return false;
    if (step.kind.repeated && (uintptr_t)registers[REG_RIP] == step.pc &&
        !(registers[REG_EFL] & DIRECTION_FLAG))
        repeat_on_page(registers);
    accesses_end_step(context);
    return true;
}

#endif
