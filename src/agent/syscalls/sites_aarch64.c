/* Patches `svc 0` on AArch64, where a branch has the same size. */
#include "agent/syscalls/sites.h"

#ifdef __aarch64__

#include <sys/syscall.h>

enum {
    WORD = 4
};

#define SUPERVISOR_CALL 0xd4000001u
#define RETURN 0xd65f03c0u

#pragma GCC visibility push(hidden)
void pk_site_enter(void);
void pk_site_returned(void);
#pragma GCC visibility pop

/*
 * A stub pushes x16, x17 and x30, puts the address after the site's call in x17, and calls one of
 * these. They keep all other registers and the flags, and give the function's answer in x16.
 */
__asm__(".macro site_entry name, function\n"
        ".globl \\name\n"
        ".hidden \\name\n"
        ".type \\name, %function\n"
        "\\name:\n"
        ".cfi_startproc\n"
        ".cfi_return_column x17\n"
        ".cfi_def_cfa_offset 32\n"
        ".cfi_offset x30, -16\n"
        "    hint 34\n"
        "    sub sp, sp, 736\n"
        ".cfi_def_cfa_offset 768\n"
        "    stp x29, x30, [sp]\n"
        "    add x16, sp, 768\n"
        "    stp x17, x16, [sp, 80]\n"
        ".cfi_offset x29, -768\n"
        ".cfi_offset x17, -688\n"
        "    stp x29, xzr, [sp, 96]\n"
        "    str x8, [sp, 16]\n"
        "    str x0, [sp, 72]\n"
        ".irp n, 0, 1, 2, 3, 4, 5\n"
        "    str x\\n, [sp, 24 + 8 * \\n]\n"
        ".endr\n"
        ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    str x\\n, [sp, 64 + 8 * \\n]\n"
        ".endr\n"
        "    mrs x16, nzcv\n"
        "    stp x16, x18, [sp, 192]\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    str q\\n, [sp, 224 + 16 * \\n]\n"
        ".endr\n"
        "    add x0, sp, 16\n"
        "    bl \\function\n"
        "    and x16, x0, 255\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    ldr q\\n, [sp, 224 + 16 * \\n]\n"
        ".endr\n"
        "    ldp x0, x18, [sp, 192]\n"
        "    msr nzcv, x0\n"
        "    ldr x0, [sp, 72]\n"
        ".irp n, 1, 2, 3, 4, 5\n"
        "    ldr x\\n, [sp, 24 + 8 * \\n]\n"
        ".endr\n"
        ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    ldr x\\n, [sp, 64 + 8 * \\n]\n"
        ".endr\n"
        "    ldr x17, [sp, 80]\n"
        "    ldp x29, x30, [sp]\n"
        "    add sp, sp, 736\n"
        ".cfi_def_cfa_offset 32\n"
        ".cfi_restore x17\n"
        ".cfi_restore x29\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size \\name, . - \\name\n"
        ".endm\n"
        ".pushsection .text\n"
        "site_entry pk_site_enter, pk_syscall_enter\n"
        "site_entry pk_site_returned, pk_syscall_return\n"
        ".popsection\n");

uint8_t *pk_sites_next(uint8_t *at, uint8_t *end)
{
    for (at += -(uintptr_t)at % WORD; end - at >= WORD; at += WORD) {
        if (load_u32(at) == SUPERVISOR_CALL)
            return at;
    }
    return end;
}

#define PUT(code, ...) \
    pk_code_put(code, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

#define PUSH 0xa9be47f0, 0xf9000bfe /* stp x16, x17, [sp, -32]!; str x30, [sp, 16] */
#define POP 0xf9400bfe, 0xa8c247f0  /* ldr x30, [sp, 16]; ldp x16, x17, [sp], 32 */

/* It is 10 words long. */
static void put_entry(struct pk_code_buffer *stub, const uint8_t *after, void (*entry)(void))
{
    /* ldr x17 and x16 from the two constants; blr x16; b past the constants */
    PUT(stub, PUSH, 0x58000091, 0x580000b0, 0xd63f0200, 0x14000005);
    pk_code_put(stub, &after, sizeof after);
    pk_code_put(stub, &entry, sizeof entry);
}

bool pk_site_plan(const struct pk_segment *segment, struct pk_site site, struct pk_batch *batch)
{
    uint8_t *call = segment->start + site.offset;
    struct pk_code_buffer stub = pk_batch_next_stub(batch), jump = {.address = call};
    put_entry(&stub, call + WORD, pk_site_enter);
    /* cbnz x16 to the last POP; POP; svc 0; cbz x0 past the last POP */
    PUT(&stub, 0xb5000010 | 15 << 5, POP, SUPERVISOR_CALL, 0xb4000000 | 13 << 5);
    put_entry(&stub, call + WORD, pk_site_returned);
    PUT(&stub, POP);
    pk_code_put_near_jump(&stub, call + WORD);
    pk_code_put_near_jump(&jump, stub.address);
    pk_batch_add(batch, &stub, &jump);
    return true;
}

/* -1 unless the instruction before the call is `mov x8, N`. */
static long fixed_number(const uint8_t *call)
{
    uint32_t before = load_u32(call - WORD);
    return (before & 0x7fe0001f) == 0x52800008 ? (long)(before >> 5 & 0xffff) : -1;
}

void pk_sites_find(const struct pk_segment *segment, struct pk_site_list *out)
{
    for (uint8_t *at = segment->start + WORD; (at = pk_sites_next(at, segment->end)) < segment->end;
         at += WORD) {
        struct pk_bounds function;
        long number = fixed_number(at);
        bool is_known =
            pk_tables_find_function(segment->tables, (uintptr_t)at - segment->bias - 1, &function);
        /* Unwinders know a signal's return by its two instructions. */
        if (number == SYS_rt_sigreturn || (!is_known && number < 0))
            continue;
        out->counts.found++;
        /* From 2.41, glibc cancels a blocked thread only inside such a function. */
        bool is_cancel_bridge = is_known && number < 0 && load_u32(at + WORD) == RETURN &&
                                load_u32(at - WORD) == 0xaa0703e5 /* mov x5, x7 */;
        if (!is_known || is_cancel_bridge)
            out->counts.missed++;
        else if (number < 0 || pk_syscall_is_wanted(number))
            out->items[out->count++] =
                (struct pk_site){.offset = (uint32_t)(at - segment->start), .after = WORD};
    }
}

#endif
