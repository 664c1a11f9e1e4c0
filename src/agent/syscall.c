/* Sends the calls of libc's syscall() that the interposer must see to their hooks. */
#include "agent/process/children.h"

#include "agent/patch/detour.h"
#include "agent/process/forks.h"

#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)
void pk_hook_syscall(void);
void pk_exit_by_number(long number, int status);
__attribute__((used)) void *pk_libc_syscall;
#pragma GCC visibility pop

__attribute__((used)) void pk_exit_by_number(long number, int status)
{
    (void)number;
    _exit(status);
}

#define TEXT_OF(text) #text
#define NUMBER(name) TEXT_OF(name)

/* Any other call must find the stack as its caller left it, as clone and vfork do. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl pk_hook_syscall\n"
        ".hidden pk_hook_syscall\n"
        ".type pk_hook_syscall, %function\n"
        "pk_hook_syscall:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\n"
        "cmp $" NUMBER(SYS_execve) ", %edi\n"
        "je pk_exec_by_number\n"
        "cmp $" NUMBER(SYS_execveat) ", %edi\n"
        "je pk_exec_by_number\n"
        "cmp $" NUMBER(SYS_seccomp) ", %edi\n"
        "je pk_confine_by_number\n"
        "cmp $" NUMBER(SYS_prctl) ", %edi\n"
        "je pk_confine_by_number\n"
        "cmp $" NUMBER(SYS_mlockall) ", %edi\n"
        "je pk_confine_by_number\n"
        "cmp $" NUMBER(SYS_munlockall) ", %edi\n"
        "je pk_confine_by_number\n"
        "cmp $" NUMBER(SYS_exit_group) ", %edi\n"
        "je pk_exit_by_number\n"
        "cmp $" NUMBER(SYS_fork) ", %edi\n"
        "je pk_fork_by_number\n"
        "cmp $" NUMBER(SYS_clone) ", %edi\n"
        "jne 1f\n"
        "test $" NUMBER(NOT_A_FORK) ", %esi\n"
        "jnz 1f\n"
        "test %rdx, %rdx\n" /* a new stack */
        "jz pk_fork_by_number\n"
        "1: jmp *pk_libc_syscall(%rip)\n"
#else
        "hint 34\n" /* bti c */
        "cmp w0, " NUMBER(SYS_execve) "\n"
        "b.eq 1f\n"
        "cmp w0, " NUMBER(SYS_execveat) "\n"
        "b.eq 1f\n"
        "cmp w0, " NUMBER(SYS_seccomp) "\n"
        "b.eq 2f\n"
        "cmp w0, " NUMBER(SYS_prctl) "\n"
        "b.eq 2f\n"
        "cmp w0, " NUMBER(SYS_mlockall) "\n"
        "b.eq 2f\n"
        "cmp w0, " NUMBER(SYS_munlockall) "\n"
        "b.eq 2f\n"
        "cmp w0, " NUMBER(SYS_exit_group) "\n"
        "b.eq 4f\n"
        "cmp w0, " NUMBER(SYS_clone) "\n"
        "b.ne 3f\n"
        "ldr x16, =" NUMBER(NOT_A_FORK) "\n"
        "tst x1, x16\n"
        "b.ne 3f\n"
        "cbnz x2, 3f\n" /* a new stack */
        "b pk_fork_by_number\n"
        "3: adrp x16, pk_libc_syscall\n"
        "ldr x16, [x16, :lo12:pk_libc_syscall]\n"
        "br x16\n"
        "1: b pk_exec_by_number\n"
        "2: b pk_confine_by_number\n"
        "4: b pk_exit_by_number\n"
        ".ltorg\n"
#endif
        ".cfi_endproc\n"
        ".size pk_hook_syscall, . - pk_hook_syscall\n"
        ".popsection");
/* clang-format on */

const char *pk_syscall_hook_install(void)
{
    struct pk_detour detour = {"syscall", (void *)pk_hook_syscall, &pk_libc_syscall};
    return pk_detours_install(pk_libc(), &detour, 1);
}
