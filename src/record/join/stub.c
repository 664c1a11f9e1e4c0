/* The stub's instructions, and the search for a place for them. */
#include "record/join/stub.h"

#include <stddef.h>

#ifdef __x86_64__

#include <cpuid.h>

_Static_assert(offsetof(struct stub_frame, steps) == 48 && sizeof(struct stub_step) == 80 &&
                   offsetof(struct stub_frame, r15) == 1648 && STUB_COPY == 4095 &&
                   STUB_END == 4094 && RED_ZONE == 128,
               "the code below has these numbers");

#pragma GCC visibility push(hidden)
extern const uint8_t join_stub[], join_stub_transferred[], join_stub_end[];
#pragma GCC visibility pop

/*
 * rbx is the frame, r12 the step, and r13 the mapped stack, or 0. The top page of that stack takes
 * the vector registers, up to those of AVX-512. Nothing here uses a signal frame or a timed wait,
 * since either would make the kernel forget the deadline of the call that the thread was in.
 */
__asm__(".pushsection .rodata\n"
        ".globl join_stub, join_stub_transferred, join_stub_end\n"
        ".hidden join_stub, join_stub_transferred, join_stub_end\n"
        "join_stub:\n"
        "    cld\n"
        "    mov %rsp, %rbx\n"
        "    lea -32(%rbx), %r12\n"
        "    xor %r13d, %r13d\n"
        "    mov (%rbx), %rsi\n"
        "    test %rsi, %rsi\n"
        "    jz 2f\n"
        "    xor %edi, %edi\n"
        "    push $3; pop %rdx\n"    /* PROT_READ | PROT_WRITE */
        "    push $0x22; pop %r10\n" /* MAP_PRIVATE | MAP_ANONYMOUS */
        "    or $-1, %r8\n"
        "    xor %r9d, %r9d\n"
        "    push $9; pop %rax\n" /* mmap */
        "    syscall\n"
        "    test %rax, %rax\n"
        "    js 7f\n"
        "    mov %rax, %r13\n"
        "    lea -4096(%rax,%rsi), %rsp\n"
        "    mov $0xff, %eax\n"
        "    cltd\n"
        "    xsave64 (%rsp)\n"
        "    fninit\n"
        "2:  add $80, %r12\n"
        "    mov (%r12), %rax\n"
        "    cmp $4094, %rax\n"
        "    je 6f\n"
        "    mov 56(%r12), %rcx\n"
        "    jrcxz 3f\n"
        "    cmpl $0, (%rcx)\n"
        "    jne 2b\n"
        "3:  mov 8(%r12), %rdi\n"
        "    mov 16(%r12), %rsi\n"
        "    mov 24(%r12), %rdx\n"
        "    mov 32(%r12), %r10\n"
        "    mov 40(%r12), %r8\n"
        "    mov 48(%r12), %r9\n"
        "    cmp $4095, %rax\n"
        "    ja 4f\n"
        "    je 1f\n"
        "    syscall\n"
        "    jmp 5f\n"
        "1:  mov %rdx, %rcx\n"
        "    rep movsb\n"
        "    jmp 2b\n"
        "4:  mov %r10, %rcx\n"
        "    call *%rax\n"
        "5:  mov %rax, 72(%r12)\n"
        "    mov 64(%r12), %rcx\n"
        "    jrcxz 2b\n"
        "    mov %rax, (%rcx)\n"
        "    jmp 2b\n"
        "6:  test %r13, %r13\n"
        "    jz 7f\n"
        "    mov $0xff, %eax\n"
        "    cltd\n"
        "    xrstor64 (%rsp)\n"
        "    mov %rbx, %rsp\n"
        "    mov %r13, %rdi\n"
        "    mov (%rbx), %rsi\n"
        "    push $11; pop %rax\n" /* munmap */
        "    syscall\n"
        "7:  xor %r12d, %r12d\n"
        "    mov 16(%rbx), %rax\n"
        "    mov 24(%rbx), %rdi\n"
        "    mov 32(%rbx), %rsi\n"
        "    mov 40(%rbx), %rdx\n"
        "    syscall\n"
        "    push $2; pop %rdi\n" /* SIG_SETMASK */
        "    lea 8(%rbx), %rsi\n"
        "    xor %edx, %edx\n"
        "    push $8; pop %r10\n"
        "    push $14; pop %rax\n" /* rt_sigprocmask */
        "    syscall\n"
        "    lea 1648(%rbx), %rsp\n"
        ".irp name, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax\n"
        "    pop %\\name\n"
        ".endr\n"
        "    popfq\n"
        "    ret $128\n"

        "    syscall\n"
        "join_stub_transferred:\n"
        "    test %rax, %rax\n"
        "    jns 1f\n"
        "    xor %eax, %eax\n"
        "1:  add (%rsp), %rax\n"
        "    mov 8(%rsp), %rsi\n"
        "    mov 16(%rsp), %rdx\n"
        "    mov 24(%rsp), %rcx\n" /* as `syscall` leaves it */
        "    mov 32(%rsp), %rsp\n"
        "    jmp *%rcx\n"
        "join_stub_end:\n"
        ".popsection");

/* At the very end, so that every run of pikes finds the same place. */
static bool try_module(const struct process_image *image, const struct remote_module *module,
                       struct stub *out)
{
    uint8_t *present = out->replaced;
    size_t size = (size_t)(join_stub_end - join_stub);
    uint64_t start = module->spare_code.end - size;
    if (module->spare_code.end - module->spare_code.start < size ||
        !image_read(image, start, present, size))
        return false;
    /* The stub of another version ends alike, and may be in use. */
    bool is_there = memcmp(present, join_stub, size) == 0;
    if (!is_there && memcmp(present + size - 4, join_stub + size - 4, 4) == 0)
        return false;
    out->run = start;
    out->transferred = start + (uint64_t)(join_stub_transferred - join_stub);
    out->end = start + size;
    out->is_there = out->must_stay = is_there;
    return true;
}

bool stub_place(const struct process_image *image, struct stub *stub)
{
    stub->is_there =
        stub->is_there || image_write(image, stub->run, join_stub, stub->end - stub->run);
    return stub->is_there;
}

void stub_remove(const struct process_image *image, const struct stub *stub)
{
    if (stub->is_there && !stub->must_stay)
        image_write(image, stub->run, stub->replaced, stub->end - stub->run);
}

pk_error *stub_init(const struct process_image *image, struct stub *out)
{
    unsigned eax, ebx, ecx = 0, edx;
    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    if (!(ecx & bit_OSXSAVE))
        return error_new("the processor is too old to have XSAVE");
    /* These are never unloaded. The executable has the lowest address. */
    const struct remote_module *hosts[] = {image->loader, image->libc, image->modules.items};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        if (hosts[i] && try_module(image, hosts[i], out))
            return NULL;
    }
    return error_new("its code leaves no room for the few instructions that pikes needs");
}

#endif
