/* Keeps a few stacks that threads take in turn, and switches to them. */
#include "runtime/side_call.h"

#include "base/macros.h"
#include "runtime/region.h"
#include "wire/mapping.h"

#include <signal.h>
#include <sys/mman.h>

enum {
    /* Threads beyond this many at once each map a stack for the one call. */
    KEPT_STACKS = 32,
    KERNEL_SIGSET_SIZE = 8,
};

static struct kept {
    char *top; /* NULL until it is first needed */
    bool is_taken;
} kept[KEPT_STACKS];

/* Saves the callee-saved registers on this stack, and calls function(argument) on the other. */
void pk_call_on_stack(void *argument, void (*function)(void *), char *top);

/* On the other stack, the frame's address is the word at the stack pointer. */
#if defined(__x86_64__)
#define PUSH(name) "pushq %" name "\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %" name ", 0\n"
#define POP(name) "popq %" name "\n.cfi_adjust_cfa_offset -8\n.cfi_restore %" name "\n"
/* clang-format off */
#define CALL_ON_STACK                                                          \
    PUSH("rbp") PUSH("rbx") PUSH("r12") PUSH("r13") PUSH("r14") PUSH("r15")    \
    "movq %rsp, %rbx\n"                                                        \
    "leaq 56(%rsp), %rax\n"                                                    \
    "movq %rax, -16(%rdx)\n"                                                   \
    "leaq -16(%rdx), %rsp\n"                                                   \
    ".cfi_escape 0x0f, 3, 0x77, 0, 0x06\n"                                     \
    "call *%rsi\n"                                                             \
    "movq %rbx, %rsp\n"                                                        \
    ".cfi_def_cfa %rsp, 56\n"                                                  \
    POP("r15") POP("r14") POP("r13") POP("r12") POP("rbx") POP("rbp")          \
    "ret\n"
/* clang-format on */
#elif defined(__aarch64__)
#define SAVE(a, b, at)                                                                          \
    "stp " a ", " b ", [sp, " at "]\n.cfi_rel_offset " a ", " at "\n.cfi_rel_offset " b ", " at \
    "+8\n"
/* clang-format off */
#define CALL_ON_STACK                                                          \
    "sub sp, sp, 96\n"                                                         \
    ".cfi_def_cfa_offset 96\n"                                                 \
    SAVE("x29", "x30", "0") SAVE("x19", "x20", "16") SAVE("x21", "x22", "32")  \
    SAVE("x23", "x24", "48") SAVE("x25", "x26", "64") SAVE("x27", "x28", "80") \
    "mov x29, sp\n"                                                            \
    "add x3, sp, 96\n"                                                         \
    "str x3, [x2, -16]!\n"                                                     \
    "mov sp, x2\n"                                                             \
    ".cfi_escape 0x0f, 3, 0x8f, 0, 0x06\n"                                     \
    "blr x1\n"                                                                 \
    "mov sp, x29\n"                                                            \
    ".cfi_def_cfa sp, 96\n"                                                    \
    "ldp x29, x30, [sp], 96\n"                                                 \
    ".cfi_def_cfa_offset 0\n"                                                  \
    ".cfi_restore x29\n"                                                       \
    ".cfi_restore x30\n"                                                       \
    "ret\n"
/* clang-format on */
#endif

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl pk_call_on_stack\n"
        ".hidden pk_call_on_stack\n"
        ".type pk_call_on_stack, %function\n"
        "pk_call_on_stack:\n"
        ".cfi_startproc\n" CALL_ON_STACK ".cfi_endproc\n"
        ".size pk_call_on_stack, . - pk_call_on_stack\n"
        ".popsection");

static size_t mapping_size(void)
{
    return PK_SIDE_STACK_SIZE + (size_t)getpagesize();
}

/* It would take a switch to a stack nearby for a huge frame. Anywhere else this does nothing. */
static void tell_valgrind_of_stack(const char *start, const char *top)
{
#if defined(__x86_64__)
    enum {
        STACK_REGISTER = 0x1501
    };
    const uintptr_t request[6] = {STACK_REGISTER, (uintptr_t)start, (uintptr_t)top - 1};
    uintptr_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(request)
                     : "cc", "memory");
#else
    (void)start, (void)top;
#endif
}

/* Returns its top, or NULL. */
static NOINLINE char *map_stack(void)
{
    char *start = pk_region_map(mapping_size());
    if (!start)
        return NULL;
    /* A sandbox may forbid mprotect. */
    PK_SYSCALL(SYS_mmap, start, getpagesize(), PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
    pk_mark_own(start, (size_t)getpagesize());
    tell_valgrind_of_stack(start, start + mapping_size());
    return start + mapping_size();
}

static struct kept *take_kept(void)
{
    for (struct kept *stack = kept; stack < kept + KEPT_STACKS; stack++) {
        /* Pairs with the store in pk_side_call. */
        if (!LOAD_RELAXED(&stack->is_taken) && !EXCHANGE(&stack->is_taken, true))
            return stack;
    }
    return NULL;
}

/* This needs no thread-local word, for which static copies of the library have little room. */
static bool is_within(uintptr_t sp, size_t size)
{
    for (const struct kept *stack = kept; stack < kept + KEPT_STACKS; stack++) {
        char *top = LOAD_RELAXED(&stack->top);
        if (top && (uintptr_t)top - sp <= size)
            return true;
    }
    return false;
}

bool pk_is_on_side_stack(uintptr_t sp)
{
    return is_within(sp, mapping_size());
}

void pk_side_call(void (*function)(void *), void *argument)
{
    /* A fault whose signal is blocked would end the process without its handler. */
    static const uint64_t asynchronous = ~(BIT(SIGSEGV - 1) | BIT(SIGBUS - 1) | BIT(SIGILL - 1) |
                                           BIT(SIGFPE - 1) | BIT(SIGTRAP - 1) | BIT(SIGSYS - 1));
    if (is_within((uintptr_t)__builtin_dwarf_cfa(), PK_SIDE_STACK_SIZE)) {
        function(argument);
        return;
    }
    uint64_t mask = 0;
    bool is_masked =
        PK_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &asynchronous, &mask, KERNEL_SIGSET_SIZE) == 0;
    bool stays =
        pk_signal_stack_has_room && pk_signal_stack_has_room((uintptr_t)__builtin_dwarf_cfa());
    struct kept *stack = stays ? NULL : take_kept();
    char *top = stays ? NULL : stack && stack->top ? stack->top : map_stack();
    if (stack)
        STORE_RELAXED(&stack->top, top);
    if (top)
        pk_call_on_stack(argument, function, top);
    else
        function(argument);
    if (stack) {
        STORE_RELEASE(&stack->is_taken, false);
    } else if (top) {
        pk_region_unmap(top - mapping_size(), mapping_size());
    }
    if (is_masked)
        PK_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
}
