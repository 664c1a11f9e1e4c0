/*
 * Keeps blocks in each of the ways that its arguments name, all of which are legal, and loses one
 * of 100 bytes. It prints the size of each block that it keeps, and the way.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
    PAGE = 4096,
    BOTH = PROT_READ | PROT_WRITE,
    STACK_SIZE = 256 << 10,
    GUARD_INSTALL = 102
};

static const char *way;
static volatile uintptr_t words[16];
static volatile int ready;

static NOINLINE void *block(void)
{
    static size_t size = 1024;
    size_t taken = __atomic_add_fetch(&size, 16, __ATOMIC_RELAXED);
    printf("%zu %s\n", taken, way);
    fflush(stdout);
    return calloc(1, taken);
}

static NOINLINE void wipe_stack(void)
{
    volatile char bytes[16 << 10];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

/* Its address stays far below the stack pointer. */
static NOINLINE void lose_deep(void)
{
    void *volatile slots[4096];
    slots[0] = malloc(100);
    wipe_stack();
}

static void **map(int flags, int fd)
{
    return mmap(NULL, PAGE, BOTH, flags, fd, 0);
}

static void in_break(void)
{
    *(void **)sbrk(PAGE) = block();
    void **more = sbrk(0);
    brk(more + PAGE);
    more[9] = block();
    words[0] = (uintptr_t)malloc(120 << 10);
    words[1] = (uintptr_t)malloc(120 << 10);
}

static void in_shared(void)
{
    int file = open(".", O_TMPFILE | O_RDWR, 0600), memory = memfd_create("kept", 0);
    ftruncate(file, PAGE);
    ftruncate(memory, PAGE);
    map(MAP_SHARED, file)[0] = block();
    map(MAP_PRIVATE, file)[1] = block();
    map(MAP_SHARED, memory)[0] = block();
    void **dropped = map(MAP_SHARED | MAP_ANONYMOUS, -1);
    *dropped = block();
    madvise(dropped, PAGE, MADV_DONTNEED);
    int id = shmget(IPC_PRIVATE, PAGE, 0600);
    *(void **)shmat(id, NULL, 0) = block();
    shmctl(id, IPC_RMID, NULL);
}

static void in_protected(void)
{
    for (int rights = PROT_NONE; rights <= PROT_READ; rights++) {
        void **page = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
        *page = block();
        mprotect(page, PAGE, rights);
    }
    void **sealed = valloc(PAGE);
    *sealed = block();
    words[2] = (uintptr_t)sealed;
    mprotect(sealed, PAGE, PROT_NONE);
}

static void in_advised(void)
{
    void **page = map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    madvise(page, PAGE, MADV_DONTDUMP);
    madvise(page, PAGE, MADV_NOHUGEPAGE);
    madvise(page, PAGE, MADV_RANDOM);
    *page = block();
}

static void in_huge(void)
{
    size_t size = (size_t)16 << 40;
    void **table = mmap(NULL, size, BOTH, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table != MAP_FAILED)
        table[size / sizeof *table - 5] = block();
}

static void disguised(void)
{
    static volatile struct __attribute__((packed)) {
        char kind;
        void *pointer;
    } fixed, *last;
    fixed.pointer = block();
    last = malloc(sizeof *last);
    last->pointer = block();
    words[3] = (uintptr_t)block() | UINT64_C(0xfff9) << 48;
    words[4] = (uintptr_t)block() << 16 | 7;
    words[5] = (uintptr_t)block() | 5;
    words[6] = (uintptr_t)malloc(1) | 7;
    words[7] = (uintptr_t)malloc(64);
    words[7] += 64;
    words[8] = (uintptr_t)malloc(0);
    void **chain = block();
    *chain = block();
    words[9] = (uintptr_t)chain | UINT64_C(1) << 63;
}

static void in_kernel(void)
{
    int ends[2];
    pipe(ends);
    void *sent = block();
    write(ends[1], "x", 1);
    write(ends[1], &sent, sizeof sent);
    epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0],
              &(struct epoll_event){EPOLLIN, {.ptr = block()}});
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    sent = block();
    write(ends[1], &sent, sizeof sent);
    static timer_t timer; /* before glibc 2.34, it points to a block */
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_value.sival_ptr = block(), .sigev_signo = SIGUSR1},
                 &timer);
}

static void as_signal_stack(void)
{
    sigaltstack(&(stack_t){malloc(STACK_SIZE), 0, STACK_SIZE}, NULL);
}

static void in_aio(void)
{
    int ends[2];
    aio_context_t context = 0;
    if (pipe(ends) != 0 || syscall(SYS_io_setup, 4, &context) != 0)
        return;
    struct iocb *request = block();
    *request = (struct iocb){(uintptr_t)block(), .aio_lio_opcode = IOCB_CMD_POLL,
                             .aio_fildes = ends[0], .aio_buf = POLLIN};
    syscall(SYS_io_submit, context, 1, &request);
}

static void in_ring(void)
{
    int ends[2];
    struct io_uring_params facts = {0};
    int ring = syscall(SYS_io_uring_setup, 4, &facts);
    if (ring < 0 || pipe(ends) != 0)
        return;
    char *queue = mmap(NULL, PAGE, BOTH, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entries = mmap(NULL, PAGE, BOTH, MAP_SHARED, ring, IORING_OFF_SQES);
    *entries = (struct io_uring_sqe){IORING_OP_POLL_ADD, .fd = ends[0], .poll_events = POLLIN,
                                     .user_data = (uintptr_t)block()};
    *(volatile unsigned *)(queue + facts.sq_off.tail) = 1;
    syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0);
}

static void *give_result(void *unused)
{
    (void)unused;
    ready = gettid();
    return block();
}

static void *keep_specific(void *unused)
{
    (void)unused;
    static __thread void *volatile own;
    pthread_key_t key;
    for (int i = 0; i < 40; i++) {
        pthread_key_create(&key, NULL);
        if (i % 39 == 0)
            pthread_setspecific(key, block());
    }
    own = block();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_t *volatile mutex = block();
    pthread_mutex_init(mutex, &attributes);
    pthread_mutex_lock(mutex);
    mutex = NULL;
    wipe_stack();
    for (ready = 1;;)
        pause();
}

static void start_and_await(void *(*run)(void *), const pthread_attr_t *attributes)
{
    pthread_t thread;
    ready = 0;
    pthread_create(&thread, attributes, run, NULL);
    while (!ready)
        usleep(1000);
}

static void in_threads(void)
{
    start_and_await(give_result, NULL);
    while (syscall(SYS_tgkill, getpid(), ready, 0) == 0)
        usleep(1000);
    start_and_await(keep_specific, NULL);
}

#if defined(__x86_64__)
static NOINLINE uintptr_t inverted_block(void)
{
    return ~(uintptr_t)block();
}

static void *spin_with_vector(void *unused)
{
    uintptr_t vector = inverted_block(), below = inverted_block();
    wipe_stack();
    __asm__ volatile("not %0; movq %0, %%xmm9; not %1; mov %1, -120(%%rsp);"
                     "xor %0, %0; xor %1, %1; movl $1, %2;"
                     "1: mov $34, %%eax; syscall; jmp 1b"
                     : "+r"(vector), "+r"(below), "=m"(ready)::"rax", "rcx", "r11", "xmm9");
    return unused;
}

static void in_registers(void)
{
    static jmp_buf saved;
    start_and_await(spin_with_vector, NULL);
    uintptr_t pointer = inverted_block();
    __asm__ volatile("not %0; xchg %0, %%rbp; call _setjmp@PLT; mov %0, %%rbp"
                     : "+b"(pointer)
                     : "D"(saved)
                     : "rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory");
}
#else
static void in_registers(void)
{
}
#endif

static void leave(int signal)
{
    (void)signal;
    exit(0);
}

static NOINLINE void switch_to(char *stack)
{
    ucontext_t ours, theirs;
    void *volatile local = block();
    getcontext(&theirs);
    theirs.uc_stack = (stack_t){stack, 0, STACK_SIZE};
    makecontext(&theirs, (void (*)(void))leave, 0);
    swapcontext(&ours, &theirs);
    free(local);
}

static NOINLINE void switch_saving_elsewhere(char *stack)
{
    static ucontext_t ours, theirs;
    void *volatile local = block();
    getcontext(&theirs);
    theirs.uc_stack = (stack_t){stack, 0, STACK_SIZE};
    makecontext(&theirs, (void (*)(void))leave, 0);
    swapcontext(&ours, &theirs);
    free(local);
}

static NOINLINE void signal_on(char *stack)
{
    void *volatile local = block();
    sigaltstack(&(stack_t){stack, 0, STACK_SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    free(local);
}

static void under_stack(void (*enter)(char *stack))
{
    char stack[STACK_SIZE] = {0};
    enter(stack);
}

static void under_coroutine(void)
{
    under_stack(switch_to);
}

static void under_global_coroutine(void)
{
    under_stack(switch_saving_elsewhere);
}

static void under_handler(void)
{
    under_stack(signal_on);
}

static void *keep_and_lose(void *unused)
{
    void *volatile local = block();
    (void)local;
    lose_deep();
    for (ready = 1;;)
        pause();
    return unused;
}

/* As glibc lays them out from 2.42. Each of the three threads loses 100 bytes more. */
static void in_joined_stacks(void)
{
    char *stacks = mmap(NULL, 3 * STACK_SIZE, BOTH, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 3; i++) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        madvise(stacks + i * STACK_SIZE, PAGE, GUARD_INSTALL);
        pthread_attr_setstack(&attributes, stacks + i * STACK_SIZE + PAGE, STACK_SIZE - PAGE);
        start_and_await(keep_and_lose, &attributes);
    }
}

/* clang-format off */
#define WAY(name) {#name, name}
static const struct {
    const char *name;
    void (*keep)(void);
} ways[] = {
    WAY(in_break), WAY(in_shared), WAY(in_protected), WAY(in_advised), WAY(in_huge), WAY(disguised),
    WAY(in_kernel), WAY(as_signal_stack), WAY(in_aio), WAY(in_ring), WAY(in_threads),
    WAY(in_registers), WAY(under_coroutine), WAY(under_global_coroutine), WAY(under_handler),
    WAY(in_joined_stacks),
};
/* clang-format on */

int main(int count, char **arguments)
{
    lose_deep();
    for (int i = 1; i < count; i++) {
        for (size_t k = 0; k < sizeof ways / sizeof *ways; k++) {
            if (strcmp(arguments[i], ways[k].name) == 0) {
                way = ways[k].name;
                ways[k].keep();
                wipe_stack();
            }
        }
    }
    return 0;
}
