// Functions whose first instructions, arguments or ways of ending are easy to get wrong.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (std::puts(#condition), std::exit(1)))
#define KEPT extern "C" __attribute__((noinline))

static volatile int sink, one = 1;

extern "C" void t_call_back(void (*)()), t_returns_early(void (*)());
extern "C" int t_entered(int), enter_late(int);

asm(".macro function name\n"
    "    .pushsection .text; .balign 16; .type \\name, @function; \\name: .cfi_startproc\n"
    ".endm\n"
    ".macro end name\n"
    "    .cfi_endproc; .size \\name, . - \\name; .popsection\n"
    ".endm\n"
    "function t_call_back\n"
    "    sub $8, %rsp; .cfi_def_cfa_offset 16\n"
    "    call *%rdi\n"
    "    add $8, %rsp; .cfi_def_cfa_offset 8\n"
    "    ret\n"
    "end t_call_back\n"
    "function t_returns_early\n"
    "    push %rax; .cfi_def_cfa_offset 16\n"
    "    call *%rdi\n"
    "    pop %rax; .cfi_def_cfa_offset 8\n"
    "    ret\n"
    "end t_returns_early\n"
    "function t_entered\n"
    "    inc %edi\n"
    "1:  lea 1(%rdi), %eax\n"
    "    ret\n"
    "end t_entered\n"
    "function enter_late\n"
    "    .byte 0xe9; .long 1b - . - 4\n"
    "end enter_late\n");

KEPT int t_assign(int a, int b)
{
    a = b;
    sink = a;
    sink = b + 1;
    return a;
}

KEPT int t_ignore([[maybe_unused]] int a, int b)
{
    sink = b;
    return b;
}

static __attribute__((noinline)) int t_trimmed([[maybe_unused]] int a, int b)
{
    sink = b;
    return 7;
}

KEPT int t_negate(int value)
{
    sink = value;
    return -value;
}

KEPT void *t_load(const char *name)
{
    return dlopen(name, RTLD_NOW);
}

KEPT void t_clean_up()
{
    sink = 2;
}

struct guard {
    ~guard()
    {
        t_clean_up();
    }
};

KEPT void t_throw(int depth)
{
    if (!depth && one)
        throw 1;
    if (depth)
        t_throw(depth - 1);
    sink = depth;
}

static void throw_past_guard()
{
    guard held;
    t_throw(2 * one);
}

static void throw_plainly()
{
    throw 1;
}

static bool throws(void (*through)(void (*)()), void (*thrower)())
{
    try {
        through(thrower);
    } catch (int) {
        return true;
    }
    return false;
}

static ucontext_t low_fiber, high_fiber, outside;

KEPT void t_yield()
{
    swapcontext(&low_fiber, &high_fiber);
    sink = 3;
}

// Its exception must not end the call that waits on the stack below.
static void run_high_fiber()
{
    CHECK(throws(t_returns_early, throw_plainly));
    usleep(20000);
}

static void run_fibers()
{
    static char stacks[2][64 << 10];
    getcontext(&low_fiber);
    getcontext(&high_fiber);
    low_fiber.uc_stack = {stacks[0], 0, sizeof *stacks};
    high_fiber.uc_stack = {stacks[1], 0, sizeof *stacks};
    low_fiber.uc_link = &outside;
    high_fiber.uc_link = &low_fiber;
    makecontext(&low_fiber, t_yield, 0);
    makecontext(&high_fiber, run_high_fiber, 0);
    swapcontext(&outside, &low_fiber);
}

static void *escape[5];

KEPT void t_escape()
{
    __builtin_longjmp(escape, 1);
}

// No hook sees this jump, so the thread's end must not be taken for the call's.
static void *run_escaping(void *)
{
    if (!__builtin_setjmp(escape))
        t_escape();
    return nullptr;
}

int main(int, char **arguments)
{
    CHECK(t_assign(10 + one, 20 + one) == 21);
    CHECK(t_ignore(10 + one, 20 + one) == 21);
    CHECK(t_trimmed(10 + one, 20 + one) == 7);
    CHECK(t_negate(-5 * one) == 5);
    CHECK(t_entered(one) == 3 && enter_late(one) == 2);
    CHECK(t_load(arguments[1]));
    CHECK(throws(t_call_back, throw_past_guard));
    run_fibers();
    pthread_t thread;
    pthread_create(&thread, nullptr, run_escaping, nullptr);
    pthread_join(thread, nullptr);
    std::puts("right");
}
