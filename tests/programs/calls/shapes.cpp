// Leaves its functions in every way, and passes values in every place. It checks its own results.
#include <atomic>
#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <execinfo.h>
#include <pthread.h>
#include <stdexcept>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (std::puts(#condition), std::exit(1)))
#define KEPT extern "C" __attribute__((noinline))

static volatile long sink;
static volatile int one = 1;

KEPT int t_handle(int id, const char *path)
{
    sink = id;
    return id * 2 + static_cast<int>(std::strlen(path));
}

KEPT double t_mix(char small, double real, unsigned short b, float single, long c, void *d, int e,
                  int f, int on_stack, long far)
{
    sink = reinterpret_cast<long>(d);
    return small + real + b + single + static_cast<double>(c + e + f + on_stack + far);
}

KEPT long t_sum(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    long sum = 0;
    while (count--)
        sum += va_arg(rest, long);
    va_end(rest);
    return sum;
}

struct large {
    long words[40];
};

KEPT large t_copy(large given, int extra)
{
    given.words[39] += extra;
    return given;
}

KEPT long double t_wide(long double value)
{
    sink = 1;
    return value * 2;
}

KEPT int t_recurse(int depth)
{
    int below = depth ? t_recurse(depth - 1) : 0;
    sink = below;
    return below + 1;
}

KEPT int t_last(int value)
{
    usleep(20000);
    return value + 1;
}

KEPT int t_tail(int value)
{
    sink = value;
    return t_last(value * 10);
}

static int destroyed;

struct guard {
    ~guard()
    {
        destroyed++;
    }
};

KEPT void t_throw(int depth)
{
    guard held;
    if (!depth)
        throw std::runtime_error("planted");
    t_throw(depth - 1);
}

KEPT int t_catch(int depth)
{
    try {
        t_throw(depth);
    } catch (const std::runtime_error &) {
        usleep(200000);
        return 7;
    }
    return 0;
}

static std::jmp_buf escape;

KEPT void t_jump(int depth)
{
    if (!depth && one)
        std::longjmp(escape, 1);
    if (depth)
        t_jump(depth - 1);
    sink = depth;
}

static std::atomic<bool> is_waiting;

KEPT void t_block()
{
    is_waiting = true;
    pause();
    sink = 0;
}

static void *run_blocked(void *)
{
    guard held;
    t_block();
    return nullptr;
}

KEPT void *t_outermost()
{
    void *frames[64];
    return frames[backtrace(frames, 64) - 1];
}

static ucontext_t first_fiber, second_fiber;

KEPT int t_switch(int number)
{
    swapcontext(number == 1 ? &first_fiber : &second_fiber,
                number == 1 ? &second_fiber : &first_fiber);
    return number;
}

static void run_fiber()
{
    CHECK(t_switch(2) == 2);
}

// The caller knows which registers this leaves alone, and keeps its own values in them.
static __attribute__((noinline)) long t_local(long value)
{
    sink = value;
    return value ^ 0x12345;
}

KEPT double keep_registers(long a, long b, long c, double x, double y)
{
    long total = 0;
    for (long i = 0; i < 1000 * one; i++) {
        total += (t_local(i) ^ 0x12345) + a + b * c;
        x += y;
    }
    return static_cast<double>(total) + x;
}

namespace shop
{
struct cart {
    __attribute__((noinline)) bool t_add(unsigned item)
    {
        sink = total += item;
        return total > 5;
    }
    long total = 0;
};
} // namespace shop

static inline __attribute__((always_inline)) void t_vanished()
{
    sink = 5;
}

static void pass_values()
{
    for (int id = -1; id < 2; id++)
        CHECK(t_handle(id * one, id ? "/tea" : "") == id * 2 + (id ? 4 : 0));
    CHECK(t_mix(static_cast<char>(-3 * one), 0.5, 60000, 0.25F, 4, &escape, 5, 6, -7, 1L << 40) ==
          60005.75 + static_cast<double>(1L << 40));
    CHECK(t_sum(9, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L) == 45);
    large given = {};
    given.words[39] = one;
    CHECK(t_copy(given, 2).words[39] == 3);
    CHECK(t_wide(1.5L * one) == 3);
    CHECK(keep_registers(one, 2, 3, 0.5, 0.25) == 499500 + 7000 + 250.5);
    shop::cart cart;
    CHECK(cart.t_add(6U * static_cast<unsigned>(one)));
    t_vanished();
}

static void leave_in_every_way()
{
    CHECK(t_recurse(50 * one) == 51);
    CHECK(t_tail(4 * one) == 41);
    CHECK(t_catch(3 * one) == 7 && destroyed == 4);
    if (!setjmp(escape))
        t_jump(2 * one);

    pthread_t thread;
    pthread_create(&thread, nullptr, run_blocked, nullptr);
    while (!is_waiting)
        usleep(1000);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    CHECK(destroyed == 5);

    static char stack[64 << 10];
    getcontext(&second_fiber);
    second_fiber.uc_stack = {stack, 0, sizeof stack};
    second_fiber.uc_link = &first_fiber;
    makecontext(&second_fiber, run_fiber, 0);
    CHECK(t_switch(1) == 1);
    swapcontext(&first_fiber, &second_fiber);

    void *frames[64];
    CHECK(t_outermost() == frames[backtrace(frames, 64) - 1]);
}

int main()
{
    pass_values();
    leave_in_every_way();
    std::puts("right");
}
