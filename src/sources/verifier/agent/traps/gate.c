/* The instructions through which system calls reach the kernel while all others trap. */
#include "sources/verifier/agent/traps/traps.h"

#ifdef __x86_64__

/* As if the program's own system call had been a call of this code. */
#define BEGIN_UNDER_RED_ZONE ".cfi_startproc\n.cfi_def_cfa_offset 136\n.cfi_offset %rip, -136\n"
/* It keeps the flags, and leaves in rcx what a system call does. */
#define RESUME                                                       \
    "popq %rcx\n.cfi_def_cfa_offset 128\n.cfi_register %rip, %rcx\n" \
    "leaq 128(%rsp), %rsp\n.cfi_def_cfa_offset 0\n"                  \
    "jmp *%rcx\n.cfi_endproc\n"

/* clang-format off */
__asm__(".pushsection .text\n"
        ASM_LABEL("gate_start")
        ASM_LABEL("gate_syscall")
        ".cfi_startproc\n"
        "movq %rdi, %rax\nmovq %rsi, %rdi\nmovq %rdx, %rsi\nmovq %rcx, %rdx\n"
        "movq %r8, %r10\nmovq %r9, %r8\nmovq 8(%rsp), %r9\n"
        "syscall\n"
        "ret\n"
        ".cfi_endproc\n"

        /* Unwinders know a signal frame by these very bytes, if no table covers the one before. */
        "nop\n"
        ASM_LABEL("gate_return")
        "movq $15, %rax\n" /* rt_sigreturn */
        "syscall\n"

        ASM_LABEL("gate_call")
        BEGIN_UNDER_RED_ZONE
        "syscall\n"
        RESUME

        ASM_LABEL("gate_call_and_trap")
        BEGIN_UNDER_RED_ZONE
        "syscall\n"
        "pushq %rax\n.cfi_def_cfa_offset 144\n"
        ASM_LABEL("gate_end")
        "movl $39, %eax\n" /* getpid, which does no harm if the traps have stopped meanwhile */
        "syscall\n"
        ASM_LABEL("gate_after_call")
        "popq %rax\n.cfi_def_cfa_offset 136\n"
        RESUME
        ".popsection");
/* clang-format on */

#else

long gate_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return pk_syscall(number, a, b, c, d, e, f);
}

#endif
