/*
 * The way into a hook, and the thunks. A function's entry has its thunk call the function, in place
 * of the real caller. So the stack is no deeper, calls and returns still pair up for the processor,
 * and nothing needs undoing if the call never returns.
 */
#include "sources/calls/agent/hook.h"

#ifdef __x86_64__

__attribute__((used)) struct pk_thunk pikes_hook_thunks_1[PK_THUNKS];
/* The thunks must reach it directly. */
extern struct pk_thunk pk_thunk_table[PK_THUNKS]
    __attribute__((alias("pikes_hook_thunks_1"), visibility("hidden")));

_Static_assert(sizeof(struct pk_own_thunk) == 32 && sizeof(struct pk_thunk) == 32 &&
                   offsetof(struct pk_own_thunk, back) == 24 &&
                   offsetof(struct pk_hook_frame, thunk) == 200 && PK_THUNKS == 8192,
               "the code below has these numbers");

/* clang-format off */
__asm__(/* A caller in the same file may count on any register that the function leaves alone. */
        ".macro each_scratch_register action\n"
        "    \\action rax, 0; \\action rdx, 1; \\action rcx, 2; \\action rsi, 4; \\action rdi, 5\n"
        "    \\action r8, 8; \\action r9, 9; \\action r10, 10; \\action r11, 11\n"
        ".endm\n"
        ".macro save register, number\n"
        "    mov %\\register, 8 * \\number(%rsp)\n"
        ".endm\n"
        ".macro restore register, number\n"
        "    mov 8 * \\number(%rsp), %\\register\n"
        ".endm\n"
        ".macro begin name\n"
        ".globl \\name\n"
        ".hidden \\name\n"
        ".type \\name, @function\n"
        ".balign 16\n"
        "\\name:\n"
        ".cfi_startproc\n"
        ".endm\n"
        ".macro end name\n"
        ".cfi_endproc\n"
        ".size \\name, . - \\name\n"
        ".endm\n"
        ".pushsection .text\n"

        "begin pk_hook_enter\n"
        ".cfi_def_cfa_offset 16\n"
        "    endbr64\n"
        "    sub $208, %rsp\n"
        ".cfi_def_cfa_offset 224\n"
        "    each_scratch_register save\n"
        "    mov %rsp, %rdi\n"
        "    call pk_hook_entered\n"
        "    cmpq $0, 200(%rsp)\n"
        "    each_scratch_register restore\n"
        "    jz 1f\n"
        "    add $224, %rsp\n"
        ".cfi_def_cfa_offset 0\n"
        "    notrack jmp *-24(%rsp)\n"
        ".cfi_def_cfa_offset 224\n"
        "1:  add $216, %rsp\n"
        ".cfi_def_cfa_offset 8\n"
        "    jmp *-8(%rsp)\n"
        "end pk_hook_enter\n"

        /* The thunk has pushed itself where the return address was. */
        "begin pk_hook_return\n"
        "    sub $216, %rsp\n"
        ".cfi_def_cfa_offset 224\n"
        "    save rax, 0\n"
        "    mov 216(%rsp), %rax\n"
        "    mov %rax, 200(%rsp)\n"
        "    mov 24(%rax), %rax\n"
        "    mov %rax, 216(%rsp)\n"
        "    restore rax, 0\n"
        "    each_scratch_register save\n"
        "    mov %rsp, %rdi\n"
        "    call pk_hook_returned\n"
        "    each_scratch_register restore\n"
        "    add $216, %rsp\n"
        ".cfi_def_cfa_offset 8\n"
        "    ret\n"
        "end pk_hook_return\n"

        /* To an unwinder it seems that the site has called this. */
        "begin pk_hook_probe\n"
        ".cfi_def_cfa_offset 152\n"
        ".cfi_offset %rip, -136\n"
        "    endbr64\n"
        "    pushfq\n"
        ".cfi_def_cfa_offset 160\n"
        "    sub $192, %rsp\n"
        ".cfi_def_cfa_offset 352\n"
        "    each_scratch_register save\n"
        "    save rbx, 3; save rbp, 6; save r12, 12; save r13, 13; save r14, 14; save r15, 15\n"
        "    mov 192(%rsp), %rbx\n"
        ".cfi_offset %rbx, -328\n"
        "    cld\n"
        "    mov %rsp, %rdi\n"
        "    call pk_hook_reached\n"
        "    mov %rbx, 192(%rsp)\n"
        "    restore rbx, 3\n"
        ".cfi_restore %rbx\n"
        "    each_scratch_register restore\n"
        "    add $192, %rsp\n"
        ".cfi_def_cfa_offset 160\n"
        "    popfq\n"
        ".cfi_def_cfa_offset 152\n"
        "    ret\n"
        "end pk_hook_probe\n"

        /*
         * A thunk has no frame. libgcc tells frames apart by their CFA, so this one's is 4 more than
         * the caller's stack pointer: rsp + 4 + ((rip & 15) >= 10) * 8. The return address is in
         * the table, which the distance in the thunk's `push` leads to.
         */
        "begin pk_thunk_code\n"
        ".cfi_escape 0x0f, 11, 0x77, 4, 0x80, 0, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22\n"
        ".cfi_escape 0x16, 7, 2, 0x34, 0x1c\n"
        ".cfi_escape 0x10, 16, 19, 0x0c, 0x70, 0x6b, 0x74, 0x68, 0x13, "
                    "0x80, 0, 0x09, 0xf0, 0x1a, 0x12, 0x23, 6, 0x94, 4, 0x22, 0x23, 2\n"
        ".set .Lindex, 0\n"
        ".rept 8192\n"
        "    call *-16(%rsp)\n"
        "    push pk_thunk_table + 32 * .Lindex + 8(%rip)\n"
        "    .byte 0xe9\n"
        "    .long pk_hook_return - . - 4\n"
        "    int3\n"
        ".set .Lindex, .Lindex + 1\n"
        ".endr\n"
        "end pk_thunk_code\n"
        ".popsection\n");
/* clang-format on */

#endif
