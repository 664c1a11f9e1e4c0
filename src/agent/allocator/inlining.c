/*
 * Looks for signs that a small, optimized malloc or free was inlined: other code writes the
 * variables that it writes, or it writes none and no other code calls it.
 */
#include "agent/allocator/inlining.h"

#ifdef __x86_64__

#include "agent/patch/x86_length.h"
#include "base/macros.h"

#include <string.h>
#include <sys/auxv.h>

enum {
    LARGEST_INLINED = 320,
    LARGEST_HELPER = 4096,
    PROLOGUE = 24,
    LONGEST_INSTRUCTION = 32, /* that the decoder may read */
    MOST_FUNCTIONS = 48,
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    RETURN = 0xc3,
};

/* The standard functions, and what they call. */
struct allocator_code {
    size_t count;
    struct pk_function functions[MOST_FUNCTIONS];
};

static bool holds(const struct allocator_code *code, const uint8_t *address)
{
    for (size_t i = 0; i < code->count; i++) {
        if ((uintptr_t)address - (uintptr_t)code->functions[i].start < code->functions[i].size)
            return true;
    }
    return false;
}

static bool is_call(struct pk_x86_instruction instruction)
{
    return instruction.opcode == CALL || instruction.opcode == JUMP;
}

static bool writes_variable(struct pk_x86_instruction instruction)
{
    /* add, or, and, sub, xor, xchg, mov, movups, movaps, cmpxchg, xadd, movq */
    static const uint16_t stores[] = {0x01, 0x09,  0x21,  0x29,  0x31,  0x87, 0x89,
                                      0xc7, 0x111, 0x129, 0x1b1, 0x1c1, 0x1d6};
    if (!instruction.relative || instruction.is_branch)
        return false;
    unsigned variant = instruction.operand >> 3 & 7;
    bool writes = instruction.opcode == 0xff
                      ? variant <= 1                                      /* inc, dec */
                      : (instruction.opcode | 2) == 0x83 && variant != 7; /* all but cmp */
    for (size_t i = 0; i < COUNT_OF(stores); i++)
        writes |= instruction.opcode == stores[i];
    return writes;
}

/* It ends at the first return or jump that no earlier branch leads past. */
static struct pk_function function_at(const uint8_t *start)
{
    const uint8_t *at = start, *furthest = start;
    for (bool goes_on = true; goes_on && at < start + LARGEST_HELPER;) {
        struct pk_x86_instruction instruction = pk_x86_decode(at);
        if (instruction.is_branch && !is_call(instruction))
            furthest = MAX(furthest, pk_x86_target(at, instruction));
        at += instruction.length;
        bool leaves = instruction.opcode == RETURN || instruction.opcode == JUMP ||
                      instruction.opcode == SHORT_JUMP;
        goes_on = instruction.length && (!leaves || at <= furthest);
    }
    return (struct pk_function){(uint8_t *)start, (size_t)(at - start)};
}

/* It has the length 0 at the function's end. */
static struct pk_x86_instruction decode_in(struct pk_function function, const uint8_t *at)
{
    return at < function.start + function.size ? pk_x86_decode(at) : (struct pk_x86_instruction){0};
}

static bool is_in_text(struct pk_function text, const uint8_t *address)
{
    return (uintptr_t)address - (uintptr_t)text.start < text.size;
}

static void add_helpers(struct allocator_code *code, struct pk_function text)
{
    struct pk_x86_instruction instruction;
    for (size_t i = 0; i < code->count; i++) {
        for (const uint8_t *at = code->functions[i].start;
             (instruction = decode_in(code->functions[i], at)).length; at += instruction.length) {
            const uint8_t *callee = is_call(instruction) ? pk_x86_target(at, instruction) : NULL;
            if (is_in_text(text, callee) && !holds(code, callee) && code->count < MOST_FUNCTIONS)
                code->functions[code->count++] = function_at(callee);
        }
    }
}

/* Whether other code calls or writes that address. It tries every byte as an instruction. */
static bool is_used_elsewhere(const struct allocator_code *code, struct pk_function text,
                              const uint8_t *address)
{
    for (const uint8_t *at = text.start; at + LONGEST_INSTRUCTION < text.start + text.size; at++) {
        if ((at[0] | 1) != JUMP && (at[at[0] == 0x0f ? 2 : 1] & 0xc7) != 5)
            continue;
        struct pk_x86_instruction instruction = pk_x86_decode(at);
        if (instruction.length && (is_call(instruction) || writes_variable(instruction)) &&
            pk_x86_target(at, instruction) == address && !holds(code, at))
            return true;
    }
    return false;
}

static bool may_be_inlined(const struct allocator_code *code, struct pk_function text,
                           struct pk_function function)
{
    static const uint8_t stores_argument[] = {0x48, 0x89, 0x7d}; /* mov %rdi, N(%rbp), as at -O0 */
    if (function.size > LARGEST_INLINED || memmem(function.start, MIN(function.size, PROLOGUE),
                                                  stores_argument, sizeof stores_argument))
        return false;
    bool has_variables = false;
    struct pk_x86_instruction instruction;
    for (const uint8_t *at = function.start; (instruction = decode_in(function, at)).length;
         at += instruction.length) {
        if (!writes_variable(instruction))
            continue;
        if (is_used_elsewhere(code, text, pk_x86_target(at, instruction)))
            return true;
        has_variables = true;
    }
    return !has_variables && !is_used_elsewhere(code, text, function.start);
}

static struct pk_function segment_holding(const uint8_t *address)
{
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
        struct pk_function segment = {(uint8_t *)(pk_first_module()->l_addr + segments[i].p_vaddr),
                                      segments[i].p_filesz};
        if (segments[i].p_type == PT_LOAD && is_in_text(segment, address))
            return segment;
    }
    return (struct pk_function){0};
}

bool pk_may_be_inlined(const struct pk_function functions[PK_STANDARD_FUNCTIONS])
{
    static struct allocator_code code = {PK_STANDARD_FUNCTIONS};
    memcpy(code.functions, functions, PK_STANDARD_FUNCTIONS * sizeof *functions);
    struct pk_function text = segment_holding(functions[PK_FUNCTION_malloc].start);
    add_helpers(&code, text);
    return may_be_inlined(&code, text, functions[PK_FUNCTION_malloc]) ||
           may_be_inlined(&code, text, functions[PK_FUNCTION_free]);
}

#else

bool pk_may_be_inlined(const struct pk_function functions[PK_STANDARD_FUNCTIONS])
{
    (void)functions;
    return false;
}

#endif
