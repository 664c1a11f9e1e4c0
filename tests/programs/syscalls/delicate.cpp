// Relies on all that a system call keeps: registers, the red zone, unwinding and cancellation.
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (std::puts(#condition), std::exit(1)))

static int ends[2];
static std::atomic<int> destroyed, handled;

static void *block(void *)
{
    struct guard {
        ~guard()
        {
            destroyed++;
        }
    } held;
    char byte;
    return read(ends[0], &byte, 1) ? &destroyed : nullptr;
}

static void cancel_blocked_threads()
{
    CHECK(pipe(ends) == 0);
    for (int round = 0; round < 10; round++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, nullptr, block, nullptr);
        usleep(5000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED && destroyed == round + 1);
    }
}

static sigjmp_buf escape;
static void *outermost;

static void *outermost_frame()
{
    void *frames[64];
    return frames[backtrace(frames, 64) - 1];
}

static void jump_out(int)
{
    CHECK(outermost_frame() == outermost);
    siglongjmp(escape, 1);
}

static void leave_by_a_jump()
{
    outermost = outermost_frame();
    std::signal(SIGALRM, jump_out);
    if (!sigsetjmp(escape, 1)) {
        ualarm(20000, 0);
        block(nullptr);
    }
}

static void call_in_handler(int)
{
    handled += getppid() > 0;
}

// Handlers interrupt the agent itself at every point.
static void call_under_a_timer()
{
    std::signal(SIGALRM, call_in_handler);
    ualarm(50, 50);
    int null = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 20000; i++)
        CHECK(write(null, "x", 1) == 1);
    ualarm(0, 0);
}

#ifdef __x86_64__
// The call has a short instruction on either side, and a branch to it.
static void keep_registers()
{
    unsigned char in[32], out[32];
    for (unsigned i = 0; i < sizeof in; i++)
        in[i] = static_cast<unsigned char>(i + 1);
    long kept = 0, carry = 0;
    if (!__builtin_cpu_supports("avx"))
        return;
    __asm__ volatile("vmovdqu %[in], %%ymm5; mov $1234, %%r8d; mov %%r8, -120(%%rsp);"
                     "xor %%eax, %%eax; mov %[number], %%al; stc; jc 1f; nop;"
                     "1: syscall; setc %b[carry];"
                     "vmovdqu %%ymm5, %[out]; add -120(%%rsp), %%r8; mov %%r8, %[kept]"
                     : [out] "=m"(out), [kept] "=m"(kept), [carry] "+d"(carry)
                     : [in] "m"(in), [number] "i"(SYS_getpgrp)
                     : "rax", "rcx", "r8", "r11", "xmm5", "memory");
    CHECK(std::memcmp(in, out, sizeof in) == 0 && kept == 2468 && carry == 1);
}
#else
static void keep_registers()
{
}
#endif

int main()
{
    cancel_blocked_threads();
    leave_by_a_jump();
    call_under_a_timer();
    keep_registers();
    timespec used;
    CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0);
    std::printf("%d\n", handled.load());
}
