/* Saves a site's registers, and looks to an unwinder like a function that the site has called. */
#include "agent/syscalls/entry_x86_64.h"

#ifdef __x86_64__

#include "agent/patch/x86_vectors.h"
#include "agent/syscalls/sites.h"

#pragma GCC visibility push(hidden)
void pk_site_enter(void);
void pk_site_returned(void);
void pk_site_enter_wide(void);
void pk_site_returned_wide(void);
#pragma GCC visibility pop

/*
 * Below the red zone lie the flags, r11, the frame pointer, a pk_system_call and the vector
 * registers.
 */
__asm__(".macro site_entry name, function, is_wide\n"
        ".globl \\name\n"
        ".hidden \\name\n"
        ".type \\name, @function\n"
        ".balign 16\n"
        "\\name:\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa_offset 0\n"
        ".cfi_register %rip, %rcx\n"
        "    endbr64\n"
        "    lea -128(%rsp), %rsp\n"
        ".cfi_def_cfa_offset 128\n"
        "    pushfq\n"
        ".cfi_def_cfa_offset 136\n"
        "    push %r11\n"
        ".cfi_def_cfa_offset 144\n"
        "    push %rbp\n"
        ".cfi_def_cfa_offset 152\n"
        ".cfi_offset %rbp, -152\n"
        "    mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "    push $0\n"
        "    push (%rbp)\n"
        "    lea 152(%rbp), %r11\n"
        "    push %r11\n"
        "    push %rcx\n"
        ".cfi_offset %rip, -184\n"
        ".irp register, rax, r9, r8, r10, rdx, rsi, rdi, rax\n"
        "    push %\\register\n"
        ".endr\n"
        ".cfi_offset %rdi, -240\n" /* vfork has its return address there */
        "    cld\n"
        "    mov %rsp, %rdi\n"
        ".if \\is_wide\n"
        "    lea \\function(%rip), %rsi\n"
        "    call pk_call_keeping_vectors\n"
        ".else\n"
        "    sub $256, %rsp\n"
        "    and $-16, %rsp\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps %xmm\\n, 16 * \\n(%rsp)\n"
        ".endr\n"
        "    call \\function\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps 16 * \\n(%rsp), %xmm\\n\n"
        ".endr\n"
        ".endif\n"
        "    test %al, %al\n"
        "    jnz 1f\n"
        "    addq $5, 8(%rbp)\n"
        "1:\n"
        "    lea -88(%rbp), %rsp\n"
        "    pop %rdi\n"
        ".cfi_restore %rdi\n"
        ".irp register, rsi, rdx, r10, r8, r9, rax, rcx\n"
        "    pop %\\register\n"
        ".endr\n"
        ".cfi_register %rip, %rcx\n"
        "    leave\n"
        ".cfi_def_cfa %rsp, 144\n"
        ".cfi_restore %rbp\n"
        "    pop %r11\n"
        ".cfi_def_cfa_offset 136\n"
        "    popfq\n"
        ".cfi_def_cfa_offset 128\n"
        "    lea 128(%rsp), %rsp\n"
        ".cfi_def_cfa_offset 0\n"
        "    notrack jmp *%r11\n"
        ".cfi_endproc\n"
        ".size \\name, . - \\name\n"
        ".endm\n"
        ".pushsection .text\n"
        "site_entry pk_site_enter, pk_syscall_enter, 0\n"
        "site_entry pk_site_returned, pk_syscall_return, 0\n"
        "site_entry pk_site_enter_wide, pk_syscall_enter, 1\n"
        "site_entry pk_site_returned_wide, pk_syscall_return, 1\n"
        ".popsection\n");

const struct pk_entries *pk_entries_for(bool is_baseline)
{
    static const struct pk_entries narrow = {pk_site_enter, pk_site_returned};
    static const struct pk_entries wide = {pk_site_enter_wide, pk_site_returned_wide};
    if (!is_baseline)
        pk_vectors_measure();
    return is_baseline ? &narrow : &wide;
}

#endif
