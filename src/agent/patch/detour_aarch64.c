/* Jumps, a moved instruction and the entry of a call hook, for AArch64. */
#include "agent/patch/detour_machine.h"

#ifdef __aarch64__

#include "base/bytes.h"

enum {
    WORD = 4,
    /* Any call may change these two. */
    X16 = 16,
    X17 = 17,
};

#define BRANCH 0x14000000u
#define CALL 0x94000000u
#define LOAD_LITERAL 0x58000000u
#define BRANCH_TO_X16 0xd61f0200u
#define LANDING_PAD 0xd503245fu /* bti c */

const uintptr_t pk_jump_reach = 1 << 26;

static void put(struct pk_code_buffer *code, uint32_t instruction)
{
    pk_code_put(code, &instruction, sizeof instruction);
}

static void put_constant(struct pk_code_buffer *code, unsigned reg, const void *value)
{
    put(code, LOAD_LITERAL | 2 << 5 | reg);
    put(code, BRANCH | 3);
    pk_code_put(code, &value, sizeof value);
}

void pk_code_put_near_jump(struct pk_code_buffer *code, const void *target)
{
    uintptr_t distance = (uintptr_t)target - (uintptr_t)(code->address + code->size);
    put(code, BRANCH | (distance / WORD & 0x3ffffff));
}

void pk_code_pad_jump(struct pk_code_buffer *jump)
{
    (void)jump;
}

void pk_code_put_far_jump(struct pk_code_buffer *code, const void *target)
{
    put_constant(code, X16, target);
    put(code, BRANCH_TO_X16);
}

struct pk_function pk_code_patch_site(struct pk_function function)
{
    size_t skip = function.size > WORD && load_u32(function.start) == LANDING_PAD ? WORD : 0;
    return (struct pk_function){function.size ? function.start + skip : NULL, function.size - skip};
}

static int64_t field_of(uint32_t instruction, unsigned first, unsigned bits)
{
    return (int32_t)(instruction << (32 - first - bits)) >> (32 - bits);
}

/* The width of the distance in a conditional branch; 0 for any other instruction. */
static unsigned conditional_bits(uint32_t instruction)
{
    if ((instruction & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        return 14;
    return (instruction & 0x7e000000) == 0x34000000 || (instruction & 0xff000000) == 0x54000000 ? 19
                                                                                                : 0;
}

static const uint8_t *branch_target(const uint8_t *at)
{
    uint32_t instruction = load_u32(at);
    unsigned bits = conditional_bits(instruction);
    if ((instruction & 0xfc000000) == BRANCH)
        return at + field_of(instruction, 0, 26) * WORD;
    return bits ? at + field_of(instruction, 5, bits) * WORD : NULL;
}

bool pk_code_put_moved_start(struct pk_code_buffer *code, struct pk_function site)
{
    for (size_t at = 0; at < site.size; at += WORD) {
        if (branch_target(site.start + at) == site.start)
            return false;
    }
    uint32_t instruction = load_u32(site.start);
    unsigned bits = conditional_bits(instruction);
    if (bits) {
        put(code, (instruction & ~(((1u << bits) - 1) << 5)) | 2 << 5);
        pk_code_put_near_jump(code, site.start + WORD);
    }
    if (branch_target(site.start)) {
        pk_code_put_far_jump(code, branch_target(site.start));
        return true;
    }
    if ((instruction & 0x9f000000) == 0x90000000) { /* adrp */
        int64_t pages = field_of(instruction, 5, 19) * 4 + (instruction >> 29 & 3);
        put_constant(code, instruction & 31,
                     (const void *)(((uintptr_t)site.start & -(uintptr_t)4096) + pages * 4096));
    } else if ((instruction & 0x9f000000) == 0x10000000 /* adr */ ||
               (instruction & 0x3b000000) == 0x18000000 /* a literal */ ||
               (instruction & 0xfc000000) == CALL ||
               (instruction & 0xffe0001f) == 0xd4200000 /* a debugger's breakpoint */) {
        return false;
    } else {
        put(code, instruction);
    }
    pk_code_put_near_jump(code, site.start + WORD);
    return true;
}

bool pk_is_direct_call(uintptr_t return_address, const uint8_t *function)
{
    const uint8_t *call = (const uint8_t *)(return_address << 16 >> 16) - WORD;
    return (load_u32(call) & 0xfc000000) == CALL &&
           call + field_of(load_u32(call), 0, 26) * WORD == function;
}

void pk_call_hook_entry(void) __attribute__((visibility("hidden")));

void pk_code_put_hook_entry(struct pk_code_buffer *code, struct pk_call_hook *hook)
{
    put_constant(code, X17, hook);
    pk_code_put_far_jump(code, (const void *)pk_call_hook_entry);
}

_Static_assert(sizeof(struct pk_hooked_call) == 80 && offsetof(struct pk_call_hook, original) == 8,
               "the entry below has these offsets");

/* Above the frame record lie a pk_hooked_call, x6 to x15, the hook, x18 and the vector registers.
 */
__asm__(".text\n"
        ".globl pk_call_hook_entry\n"
        ".hidden pk_call_hook_entry\n"
        ".type pk_call_hook_entry, %function\n"
        "pk_call_hook_entry:\n"
        ".cfi_startproc\n"
        "    hint 34\n"
        "    mov x16, sp\n"
        "    sub sp, sp, 704\n"
        ".cfi_def_cfa_offset 704\n"
        "    stp x29, x30, [sp]\n"
        ".cfi_offset x29, -704\n"
        ".cfi_offset x30, -696\n"
        "    stp x0, x30, [sp, 64]\n"
        "    stp x16, x29, [sp, 80]\n"
        "    mov x29, sp\n"
        ".irp n, 0, 1, 2, 3, 4, 5\n"
        "    str x\\n, [sp, 16 + 8 * \\n]\n"
        ".endr\n"
        ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    str x\\n, [sp, 48 + 8 * \\n]\n"
        ".endr\n"
        "    stp x17, x18, [sp, 176]\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    str q\\n, [sp, 192 + 16 * \\n]\n"
        ".endr\n"
        "    mov x0, x17\n"
        "    add x1, sp, 16\n"
        "    ldr x16, [x0]\n"
        "    blr x16\n"
        "    tst w0, 255\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    ldr q\\n, [sp, 192 + 16 * \\n]\n"
        ".endr\n"
        "    ldr x0, [sp, 64]\n"
        ".irp n, 1, 2, 3, 4, 5\n"
        "    ldr x\\n, [sp, 16 + 8 * \\n]\n"
        ".endr\n"
        ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    ldr x\\n, [sp, 48 + 8 * \\n]\n"
        ".endr\n"
        "    ldp x17, x18, [sp, 176]\n"
        "    ldp x29, x30, [sp]\n"
        "    add sp, sp, 704\n"
        ".cfi_def_cfa_offset 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
        "    b.eq 1f\n"
        "    ret\n"
        "1:  ldr x16, [x17, 8]\n"
        "    br x16\n"
        ".cfi_endproc\n"
        ".size pk_call_hook_entry, . - pk_call_hook_entry\n");

#endif
