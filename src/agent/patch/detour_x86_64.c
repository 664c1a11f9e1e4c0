/* Jumps, moved instructions and the entry of a call hook, for x86-64. */
#include "agent/patch/detour_machine.h"

#ifdef __x86_64__

#include "agent/patch/x86_length.h"
#include "base/bytes.h"

enum {
    JUMP_SIZE = 5,
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
};

/* Half of what a distance can hold, which leaves the rest for the module's own data. */
const uintptr_t pk_jump_reach = 1 << 30;

static const uint8_t landing_pad[] = {0xf3, 0x0f, 0x1e, 0xfa}; /* endbr64 */

#define PUT(code, ...) \
    pk_code_put(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_distance(struct pk_code_buffer *code, const void *target)
{
    uint32_t distance = (uint32_t)((uintptr_t)target - (uintptr_t)(code->address + code->size + 4));
    pk_code_put(code, &distance, sizeof distance);
}

void pk_code_put_near_jump(struct pk_code_buffer *code, const void *target)
{
    PUT(code, JUMP);
    put_distance(code, target);
}

void pk_code_pad_jump(struct pk_code_buffer *jump)
{
    size_t size = 0;
    while (size < jump->size)
        size += pk_x86_decode(jump->address + size).length ?: 1;
    while (jump->size < size)
        PUT(jump, 0xcc);
}

void pk_code_put_far_jump(struct pk_code_buffer *code, const void *target)
{
    PUT(code, 0xff, 0x25, 0, 0, 0, 0); /* jmp *0(%rip) */
    pk_code_put(code, &target, sizeof target);
}

/* Pushes a word, and jumps, without using a register. */
static void put_push_and_jump(struct pk_code_buffer *code, const void *word, const void *target)
{
    PUT(code, 0xff, 0x35, 14, 0, 0, 0); /* push 14(%rip) */
    pk_code_put_far_jump(code, target);
    pk_code_put(code, &word, sizeof word);
}

static bool is_padding(struct pk_x86_instruction instruction)
{
    return instruction.opcode == 0x90 || instruction.opcode == 0x11f || instruction.opcode == 0xcc;
}

struct pk_function pk_code_patch_site(struct pk_function function)
{
    size_t skip =
        function.size > sizeof landing_pad && load_u32(function.start) == load_u32(landing_pad)
            ? sizeof landing_pad
            : 0;
    struct pk_function site = {function.start + skip, function.size - skip};
    /* A function that is shorter than the jump may be followed by padding. */
    for (size_t at = site.size; at < JUMP_SIZE;) {
        struct pk_x86_instruction next = pk_x86_decode(site.start + at);
        if (!site.size || (uintptr_t)(site.start + at) % 16 == 0 || !is_padding(next))
            return (struct pk_function){0};
        at += next.length;
    }
    return site;
}

/* A loop back to the very start would come to the hook as a call, which is no better. */
static bool has_branch_into_start(struct pk_function site)
{
    struct pk_x86_instruction instruction;
    for (const uint8_t *at = site.start; at < site.start + site.size; at += instruction.length) {
        if (!(instruction = pk_x86_decode(at)).length)
            return true;
        if (instruction.is_branch && instruction.opcode != CALL &&
            (size_t)(pk_x86_target(at, instruction) - site.start) < JUMP_SIZE)
            return true;
    }
    return false;
}

static bool move_branch(struct pk_code_buffer *code, const uint8_t *at,
                        struct pk_x86_instruction instruction)
{
    const uint8_t *target = pk_x86_target(at, instruction);
    if (instruction.opcode == CALL) {
        /* It returns into the function itself, which has the rules for unwinding. */
        put_push_and_jump(code, at + instruction.length, target);
    } else if (instruction.opcode == JUMP || instruction.opcode == SHORT_JUMP) {
        pk_code_put_near_jump(code, target);
    } else if ((instruction.opcode & 0xf0) == 0xe0) { /* loop and jrcxz have no long form */
        return false;
    } else {
        PUT(code, 0x0f, 0x80 | (instruction.opcode & 0x0f));
        put_distance(code, target);
    }
    return true;
}

static bool is_indirect_call(struct pk_x86_instruction instruction)
{
    return instruction.opcode == 0xff && (instruction.operand >> 3 & 7) == 2;
}

static bool copy_instruction(struct pk_code_buffer *code, const uint8_t *at,
                             struct pk_x86_instruction instruction)
{
    uint8_t *copy = code->bytes + code->size;
    pk_code_put(code, at, instruction.length);
    if (!instruction.relative)
        return true;
    int64_t distance = pk_x86_target(at, instruction) - (code->address + code->size);
    store_u32(copy + instruction.relative, (uint32_t)distance);
    return distance == (int32_t)distance;
}

/* It too becomes a push and a jump, since no exception could pass a return address in the stub. */
static bool move_indirect_call(struct pk_code_buffer *code, const uint8_t *at,
                               struct pk_x86_instruction instruction)
{
    size_t operand = 1;
    while (at[operand - 1] != 0xff)
        operand++;
    /* The push would move what an operand that is based on rsp names. */
    if (at[operand] >> 6 != 3 && (at[operand] & 7) == 4 && (at[operand + 1] & 7) == 4)
        return false;
    const uint8_t *back = at + instruction.length;
    PUT(code, 0xff, 0x35, instruction.length, 0, 0, 0); /* push the word after the jump */
    uint8_t *copy = code->bytes + code->size;
    bool is_in_reach = copy_instruction(code, at, instruction);
    copy[operand] += (4 - 2) << 3;
    pk_code_put(code, &back, sizeof back);
    return is_in_reach;
}

bool pk_code_put_moved(struct pk_code_buffer *code, const uint8_t *at)
{
    struct pk_x86_instruction instruction = pk_x86_decode(at);
    if (instruction.is_branch)
        return move_branch(code, at, instruction);
    if (is_indirect_call(instruction))
        return move_indirect_call(code, at, instruction);
    /* A debugger's breakpoint must stay where the debugger put it. */
    return instruction.opcode != 0xcc && copy_instruction(code, at, instruction);
}

bool pk_code_put_moved_start(struct pk_code_buffer *code, struct pk_function site)
{
    if (has_branch_into_start(site))
        return false;
    pk_code_put(code, landing_pad, sizeof landing_pad);
    const uint8_t *at = site.start;
    while (at < site.start + JUMP_SIZE && at < site.start + site.size) {
        struct pk_x86_instruction instruction = pk_x86_decode(at);
        if (!pk_code_put_moved(code, at))
            return false;
        at += instruction.length;
        /* It would return into the jump. */
        if (is_indirect_call(instruction) && at < site.start + JUMP_SIZE)
            return false;
    }
    pk_code_put_near_jump(code, at);
    return true;
}

bool pk_is_direct_call(uintptr_t return_address, const uint8_t *function)
{
    const uint8_t *next = (const uint8_t *)return_address;
    return next[-JUMP_SIZE] == CALL && next + (int32_t)load_u32(next - 4) == function;
}

void pk_call_hook_entry(void) __attribute__((visibility("hidden")));

void pk_code_put_hook_entry(struct pk_code_buffer *code, struct pk_call_hook *hook)
{
    put_push_and_jump(code, hook, (const void *)pk_call_hook_entry);
}

_Static_assert(sizeof(struct pk_hooked_call) == 80 && offsetof(struct pk_call_hook, original) == 8,
               "the entry below has these offsets");

/*
 * The hook lies above the return address, and the frame pointer takes its place. Below that come
 * the hook, r10, r11 and the vector registers, and a pk_hooked_call at the aligned bottom.
 */
__asm__(".text\n"
        ".globl pk_call_hook_entry\n"
        ".hidden pk_call_hook_entry\n"
        ".type pk_call_hook_entry, @function\n"
        "pk_call_hook_entry:\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa_offset 16\n"
        "    endbr64\n"
        "    push (%rsp)\n"
        ".cfi_def_cfa_offset 24\n"
        "    mov %rbp, 8(%rsp)\n"
        ".cfi_offset %rbp, -16\n"
        "    lea 8(%rsp), %rbp\n"
        ".cfi_def_cfa %rbp, 16\n"
        "    push %r10\n"
        "    push %r11\n"
        "    sub $336, %rsp\n"
        "    and $-16, %rsp\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps %xmm\\n, 80 + 16 * \\n(%rsp)\n"
        ".endr\n"
        "    mov %rdi, 0(%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    mov %rdx, 16(%rsp)\n"
        "    mov %rcx, 24(%rsp)\n"
        "    mov %r8, 32(%rsp)\n"
        "    mov %r9, 40(%rsp)\n"
        "    mov %rax, 48(%rsp)\n"
        "    mov 8(%rbp), %rax\n"
        "    mov %rax, 56(%rsp)\n"
        "    lea 16(%rbp), %rax\n"
        "    mov %rax, 64(%rsp)\n"
        "    mov (%rbp), %rax\n"
        "    mov %rax, 72(%rsp)\n"
        "    mov -8(%rbp), %rdi\n"
        "    mov %rsp, %rsi\n"
        "    call *(%rdi)\n"
        "    test %al, %al\n"
        "    mov -8(%rbp), %rax\n"
        "    mov 8(%rax), %rax\n"
        "    mov %rax, -8(%rbp)\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps 80 + 16 * \\n(%rsp), %xmm\\n\n"
        ".endr\n"
        "    mov 0(%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    mov 16(%rsp), %rdx\n"
        "    mov 24(%rsp), %rcx\n"
        "    mov 32(%rsp), %r8\n"
        "    mov 40(%rsp), %r9\n"
        "    mov 48(%rsp), %rax\n"
        "    mov -16(%rbp), %r10\n"
        "    mov -24(%rbp), %r11\n"
        "    leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        ".cfi_restore %rbp\n"
        "    jz 1f\n"
        "    ret\n"
        "1:  jmp *-16(%rsp)\n"
        ".cfi_endproc\n"
        ".size pk_call_hook_entry, . - pk_call_hook_entry\n");

#endif
