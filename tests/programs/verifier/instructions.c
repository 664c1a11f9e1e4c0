/*
 * Runs x86-64's integer instructions on many values, in memory that the verifier traps, and prints
 * a sum of the results and the defined flags for each. The processor's own sums are the answer.
 */
#include "planted.h"

#include <stdint.h>

enum {
    CARRY = 1,
    ALL = 0x8d5,
    LOGICAL = ALL & ~0x10,
    SHIFT = LOGICAL & ~0x800,
    PRODUCT = 0x801,
};

static const uint64_t values[] = {
    0,
    1,
    0x7f,
    0x80,
    0xff,
    0x8000,
    0x7fffffff,
    0x80000000,
    0xffffffff,
    UINT64_MAX,
    INT64_MAX,
    1ULL << 63,
    0x123456789abcdef5,
};
enum {
    VALUES = sizeof values / sizeof *values
};

static uint64_t *cell;

/* The comparison traps, and sets the flags. The code has rax, rcx and the cell at rsi to work on.
 */
#define TRY(flags, code)                                                                        \
    do {                                                                                        \
        uint64_t sum = 0;                                                                       \
        for (unsigned i = 0; i < VALUES * VALUES; i++) {                                        \
            uint64_t a = values[i / VALUES], c = (flags) == SHIFT ? i % 8 : values[i % VALUES]; \
            uint64_t d = ~a, state;                                                             \
            *cell = values[i % VALUES];                                                         \
            __asm__ volatile("lea -128(%%rsp), %%rsp\ncmp %%rax, (%%rsi)\n" code                \
                             "\npushf\npop %3\nlea 128(%%rsp), %%rsp"                           \
                             : "+a"(a), "+c"(c), "+d"(d), "=r"(state)                           \
                             : "S"(cell)                                                        \
                             : "memory", "cc", "r8", "r12", "r13");                             \
            sum = ((((sum + a) * 31 + c) * 31 + d) * 31 + *cell) * 31 + (state & (flags));      \
            sum ^= sum >> 29;                                                                   \
        }                                                                                       \
        printf("%s %llx\n", code, (unsigned long long)sum);                                     \
    } while (0)

#define BINARY(flags, name)              \
    TRY(flags, name "b %%ah, (%%rsi)");  \
    TRY(flags, name "w (%%rsi), %%ax");  \
    TRY(flags, name "l %%ecx, %%eax");   \
    TRY(flags, name "q %%rax, (%%rsi)"); \
    TRY(flags, name "b $0x81, %%al\n" name "l $-2, (%%rsi)\n" name "w $999, %%cx")
#define UNARY(flags, name)        \
    TRY(flags, name "b (%%rsi)"); \
    TRY(flags, name "l %%eax");   \
    TRY(flags, name "q (%%rsi)")
#define SHIFTS(name)                    \
    TRY(SHIFT, name "b %%cl, (%%rsi)"); \
    TRY(SHIFT, name "l %%cl, %%eax");   \
    TRY(LOGICAL, name "w %%ax");        \
    TRY(SHIFT, name "q $37, %%rax")
#define CONDITION(name) \
    TRY(ALL, "set" name " %%ah\ncmov" name " (%%rsi), %%edx\nj" name " 1f\nnot %%rcx\n1:")

static void arithmetic(void)
{
    BINARY(ALL, "add");
    BINARY(ALL, "adc");
    BINARY(ALL, "sub");
    BINARY(ALL, "sbb");
    BINARY(ALL, "cmp");
    BINARY(LOGICAL, "and");
    BINARY(LOGICAL, "or");
    BINARY(LOGICAL, "xor");
    BINARY(LOGICAL, "test");
    UNARY(ALL, "inc");
    UNARY(ALL, "dec");
    UNARY(ALL, "neg");
    UNARY(ALL, "not");
    SHIFTS("shl");
    SHIFTS("shr");
    SHIFTS("sar");
    TRY(PRODUCT, "imul (%%rsi), %%rax");
    TRY(PRODUCT, "imul %%ecx, %%eax");
    TRY(PRODUCT, "imul $-3, (%%rsi), %%ax\nimul $70000, %%ecx, %%edx");
}

static void moves_and_branches(void)
{
    CONDITION("o");
    CONDITION("b");
    CONDITION("ne");
    CONDITION("a");
    CONDITION("s");
    CONDITION("np");
    CONDITION("l");
    CONDITION("ge");
    CONDITION("le");
    CONDITION("g");
    TRY(ALL, "movsbw 1(%%rsi), %%ax\nmovzwl (%%rsi), %%ecx\nmovslq 4(%%rsi), %%rdx");
    TRY(ALL, "movzbl %%ah, %%ecx\nmovswq %%ax, %%rdx\nmov $5, %%ah\nmovw $-7, 2(%%rsi)");
    TRY(ALL, "movabs $0x1122334455667788, %%rdx\nmov %%dl, %%r8b\nmov %%r8b, (%%rsi)\ncltq");
    TRY(ALL, "cwtl\ncltd\nmov %%rdx, %%rcx\ncbtw\ncqto\nnopw 0(%%rax,%%rax,1)\nendbr64");
    TRY(ALL, "mov %%rax, %%r12\nmov %%rcx, %%r13\nlea -9(%%r13,%%r12,4), %%rdx\n"
             "lea 7(,%%rcx,8), %%eax\nlea (%%r12), %%cx");
    TRY(ALL, "push %%rbp\nmov %%rsp, %%rbp\npush %%rax\ncall 1f\njmp 2f\n1: mov 8(%%rsp), %%rcx\n"
             "ret\n2: lea 3f(%%rip), %%r8\njmp *%%r8\nud2\n3: pop %%rdx\nleave");
}

static void repeats(void)
{
    unsigned char *block = (unsigned char *)opaque(calloc(9001, 1)), *to = block + 3, *from = block;
    size_t count = 1100, sum = 0;
    __asm__ volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(values[VALUES - 1]) : "memory");
    to = block + 7, count = 8990;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    for (size_t i = 0; i < 9001; i++)
        sum = sum * 31 + block[i];
    printf("rep %zx %td %td %zu\n", sum, to - block, from - block, count);
}

int main(void)
{
    cell = (uint64_t *)(void *)opaque(malloc(sizeof *cell));
    arithmetic();
    moves_and_branches();
    repeats();
    return 0;
}
