/* The mask 0xe6 chooses those registers for xsave. A processor without AVX uses fxsave. */
#include "agent/patch/x86_vectors.h"

#ifdef __x86_64__

#include <cpuid.h>

enum {
    SSE_STATE_SIZE = 512
};

__attribute__((used, visibility("hidden"))) uint64_t pk_vector_state_size;

__asm__(".pushsection .text\n"
        ".globl pk_call_keeping_vectors\n"
        ".hidden pk_call_keeping_vectors\n"
        ".type pk_call_keeping_vectors, @function\n"
        "pk_call_keeping_vectors:\n"
        ".cfi_startproc\n"
        "    push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "    sub pk_vector_state_size(%rip), %rsp\n"
        "    and $-64, %rsp\n"
        "    cmpq $512, pk_vector_state_size(%rip)\n"
        "    je 1f\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    movq $0, 512 + 8 * \\n(%rsp)\n"
        ".endr\n"
        "    mov $0xe6, %eax\n"
        "    xor %edx, %edx\n"
        "    xsave (%rsp)\n"
        "    call *%rsi\n"
        "    mov %rax, %rsi\n"
        "    mov $0xe6, %eax\n"
        "    xor %edx, %edx\n"
        "    xrstor (%rsp)\n"
        "    mov %rsi, %rax\n"
        "    jmp 2f\n"
        "1:  fxsave (%rsp)\n"
        "    call *%rsi\n"
        "    fxrstor (%rsp)\n"
        "2:  leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size pk_call_keeping_vectors, . - pk_call_keeping_vectors\n"
        ".popsection\n");

/* What is saved ends with the part for ymm, or with that for zmm16 to zmm31. */
static uint64_t measure(void)
{
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE) || !(ecx & bit_AVX))
        return SSE_STATE_SIZE;
    __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    unsigned last_part = eax & 0x80 ? 7 : 2;
    __cpuid_count(0xd, last_part, eax, ebx, ecx, edx);
    return ebx + eax;
}

void pk_vectors_measure(void)
{
    if (!pk_vector_state_size)
        pk_vector_state_size = measure();
}

#endif
