/* Programs that are hard on a checker: crowds, forks, tight limits, small stacks and sandboxes. */
#define _GNU_SOURCE
#include "planted.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), _exit(1)))

static APART void free_twice(void)
{
    char *block = opaque(malloc(24));
    free(opaque(block));
    free(block);
}

static void collect_children(void)
{
    for (int status; wait(&status) > 0;)
        EXPECT(status == 0);
}

/* Makes 2^depth different stacks. */
static APART void on_each_path(int depth, void (*function)(void))
{
    if (!depth) {
        function();
    } else {
        on_each_path(depth - 1, function);
        opaque(NULL);
        on_each_path(depth - 1, function);
    }
    opaque(NULL);
}

static APART void allocate(void)
{
    free(opaque(malloc(40)));
}

/* All of them are alive before any has its fault. */
static int crowd(void)
{
    int gate[2];
    EXPECT(pipe(gate) == 0);
    for (long i = 0; i < numbers[0]; i++) {
        pid_t child = fork();
        EXPECT(child >= 0);
        if (child)
            continue;
        close(gate[1]);
        EXPECT(read(gate[0], &(char){0}, 1) == 0);
        free_twice();
        _exit(0);
    }
    close(gate[1]);
    collect_children();
    return 0;
}

/* As a server's worker does. Its tables must then grow. */
static int changed_user(void)
{
    EXPECT(chroot(".") == 0 && setuid(65534) == 0);
    if (fork() == 0) {
        on_each_path(12, allocate);
        return crowd();
    }
    collect_children();
    return 0;
}

/* The first checked call after the fork is made by a child that only borrows the memory. */
static int vfork_first(void)
{
    if (fork() == 0) {
        if (vfork() == 0)
            _exit(close(STDIN_FILENO)); /* NOLINT(clang-analyzer-unix.Vfork) */
        collect_children();
        usleep(200 * 1000);
        free_twice();
        _exit(0);
    }
    collect_children();
    return 0;
}

static int retitled(void)
{
    prctl(PR_SET_NAME, "worker 1");
    return crowd();
}

/* ---- Forks ---- */

static atomic_bool is_over;

static void churn(unsigned *state, int steps)
{
    char *blocks[16] = {0};
    size_t sizes[16] = {0};
    for (int step = 0; step < steps + 16; step++) {
        int i = step < steps ? rand_r(state) % 16 : step - steps;
        EXPECT(!blocks[i] || (blocks[i][0] == i && blocks[i][sizes[i] - 1] == i));
        sizes[i] = 1 + (size_t)rand_r(state) % (1u << rand_r(state) % (step % 64 ? 9 : 24));
        if (step >= steps || step % 3) {
            free(blocks[i]);
            blocks[i] = NULL;
        }
        if (step < steps) {
            EXPECT(blocks[i] = opaque(realloc(blocks[i], sizes[i])));
            blocks[i][0] = blocks[i][sizes[i] - 1] = (char)i;
        }
    }
}

static void *keep_allocating(void *unused)
{
    for (unsigned state = 1; !is_over;)
        churn(&state, 500);
    return unused;
}

static void *keep_reading(void *unused)
{
    while (!is_over) {
        FILE *file = fopen("/proc/self/stat", "r");
        char *line = NULL;
        EXPECT(file && getline(&line, &(size_t){0}, file) > 0);
        free(line);
        fclose(file);
    }
    return unused;
}

static void *keep_flushing(void *unused)
{
    while (!is_over)
        fflush(NULL);
    return unused;
}

static void take_two_locks(void)
{
    pthread_mutex_t *locks = calloc(2, sizeof *locks);
    pthread_mutex_lock(&locks[0]);
    pthread_mutex_lock(&locks[1]);
    pthread_mutex_unlock(&locks[1]);
    pthread_mutex_unlock(&locks[0]);
    free(locks);
}

static void *keep_locking(void *unused)
{
    while (!is_over)
        take_two_locks();
    return unused;
}

/* Only after fork may a child use libc's own allocator, so only that is run without the verifier.
 */
static int forks(void)
{
    void *(*const works[])(void *) = {keep_allocating, keep_reading, keep_flushing, keep_locking};
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        EXPECT(pthread_create(&threads[i], NULL, works[i], NULL) == 0);
    for (unsigned i = 0; i < numbers[0]; i++) {
        unsigned way = is_fixed ? 0 : i % 3;
        if ((way == 0   ? fork()
             : way == 1 ? _Fork()
                        : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) == 0) {
            churn(&i, 100);
            take_two_locks();
            (way ? _exit : exit)(0);
        }
        if (i % 8 == 7)
            collect_children();
    }
    collect_children();
    is_over = 1;
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

static pthread_barrier_t meeting;

static int wait_in_loader(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return 1;
}

static void *hold_loader(void *unused)
{
    dl_iterate_phdr(wait_in_loader, NULL);
    return unused;
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* A new thread makes the loader allocate. */
static void work_beside_loader(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
    pthread_join(thread, NULL);
    allocate();
}

static int loader_held(void)
{
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    EXPECT(pthread_create(&thread, NULL, hold_loader, NULL) == 0);
    pthread_barrier_wait(&meeting);
    work_beside_loader();
    if (fork() == 0) {
        work_beside_loader();
        exit(0);
    }
    collect_children();
    pthread_barrier_wait(&meeting);
    return pthread_join(thread, NULL);
}

/* ---- Handlers ---- */

static sigjmp_buf back;
static volatile sig_atomic_t forked;

static void jump_back(int number)
{
    siglongjmp(back, number);
}

/* A worker that lives within its parent's handler, and has one of its own that jumps. */
static APART void serve(void)
{
    unsigned state = 1;
    signal(SIGUSR2, jump_back);
    if (!sigsetjmp(back, 1))
        raise(SIGUSR2);
    churn(&state, 100);
    usleep(1);
    fflush(stdout);
    free_twice();
    exit(0);
}

static void start_worker(int number)
{
    (void)number;
    if (forked++ < numbers[0] && fork() == 0)
        serve();
}

/* The signal mostly arrives within malloc or free. */
static int fork_in_handler(void)
{
    signal(SIGALRM, start_worker);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, NULL);
    while (forked < numbers[0])
        allocate();
    signal(SIGALRM, SIG_IGN);
    collect_children();
    return 0;
}

static void careless_handler(int number)
{
    allocate();
    printf("signal %d\n", number);
    fflush(stdout);
}

static int careless_handlers(void)
{
    signal(SIGUSR1, careless_handler);
    signal(SIGUSR2, careless_handler);
    raise(SIGUSR1);
    if (fork() == 0)
        _exit(kill(getpid(), SIGUSR2));
    collect_children();
    return 0;
}

static int flood_then_crash(void)
{
    char *block = opaque(malloc(32));
    free(opaque(block));
    on_each_path(11, free_twice);
    return *opaque(block);
}

/* The graph is renewed many times between the two orders. */
static int locks_come_and_go(void)
{
    static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    for (int first = 0; first < 2; first++) {
        pthread_mutex_lock(&locks[first]);
        pthread_mutex_lock(&locks[!first]);
        pthread_mutex_unlock(&locks[0]);
        pthread_mutex_unlock(&locks[1]);
        for (long i = 0; !first && i < numbers[0]; i++)
            take_two_locks();
    }
    return 0;
}

/* Both orders lie within one lock, which in one of them follows so many others. */
static int deep_gate(void)
{
    static pthread_mutex_t outer[16], gate, locks[2];
    for (int first = 0; first < 2; first++) {
        for (long i = 0; first && i < numbers[0]; i++)
            pthread_mutex_lock(&outer[i]);
        pthread_mutex_lock(&gate);
        pthread_mutex_lock(&locks[first]);
        pthread_mutex_lock(&locks[!first]);
        pthread_mutex_unlock(&locks[0]);
        pthread_mutex_unlock(&locks[1]);
        pthread_mutex_unlock(&gate);
    }
    return 0;
}

static int many_locks_held(void)
{
    static pthread_mutex_t locks[5000];
    for (long i = 0; i < numbers[0]; i++)
        pthread_mutex_lock(&locks[i]);
    for (long i = 0; i < numbers[0]; i++)
        pthread_mutex_unlock(&locks[i]);
    pthread_mutex_lock(&locks[numbers[0] - 1]);
    pthread_mutex_lock(&locks[numbers[0] - 2]);
    return 0;
}

/* As jemalloc does: it takes all its locks for a fork, and the child makes them anew. */
static int all_locks_for_fork(void)
{
    static pthread_mutex_t locks[600];
    for (int i = 0; i < 599; i++)
        EXPECT(pthread_mutex_trylock(&locks[i]) == 0);
    pthread_mutex_lock(&locks[599]);
    int is_child = fork() == 0;
    for (int i = 0; i < 600; i++)
        EXPECT((is_child ? pthread_mutex_init(&locks[i], NULL) : pthread_mutex_unlock(&locks[i])) ==
               0);
    take_two_locks();
    collect_children();
    return 0;
}

/* ---- Memory ---- */

/* Prints one of the kernel's figures, in KB. */
static int print_status(const char *name)
{
    char text[4096] = "";
    EXPECT(read(open("/proc/self/status", O_RDONLY), text, sizeof text - 1) > 0);
    printf("%ld\n", strtol(strstr(text, name) + strlen(name), NULL, 10));
    return 0;
}

static int small(void)
{
    allocate();
    take_two_locks();
    return print_status("VmSize:");
}

static int barely_touched(void)
{
    size_t size = (size_t)200 << 20;
    char *block = opaque(malloc(size));
    block[0] = block[size - 1] = 1;
    for (int i = 0; i < 20; i++, size += 1000001) {
        block = opaque(realloc(block, size + 1000001));
        EXPECT(block[0] == 1 && block[size - 1] == 1);
        block[size + 1000000] = 1;
    }
    for (int i = 0; i < 100; i++) {
        free(opaque(malloc(3 << 20)));
        char *zeros = opaque(calloc(1, 2 << 20));
        zeros[1 << 20] = 1;
        zeros = opaque(realloc(zeros, 3 << 20));
        EXPECT(zeros[0] == 0 && zeros[1 << 20] == 1);
    }
    if (!is_fixed)
        block[size] = 1;
    free(block);
    return print_status("VmHWM:");
}

/* Fills the heap with blocks of one size after another, and ends with one that grows. */
static int phases(void)
{
    const size_t total = (size_t)numbers[0] << 20, sizes[] = {1000, 7000, 1 << 20};
    for (size_t phase = 0; phase < 3; phase++) {
        void **last = NULL;
        for (size_t used = 0; used < total; used += sizes[phase]) {
            void **block = (void **)opaque(malloc(sizes[phase]));
            EXPECT(block);
            *block = last;
            last = block;
        }
        for (void **next; last; last = next) {
            next = *last;
            free(last);
        }
    }
    char *block = NULL;
    for (size_t size = 1 << 20; size <= total; size += 1 << 20)
        EXPECT(block = opaque(realloc(block, size)));
    free(block);
    return print_status("VmHWM:");
}

static int asks_usage(void)
{
    size_t before = mallinfo2().uordblks;
    char *block = opaque(malloc(50000));
    EXPECT(mallinfo2().uordblks >= before + 50000);
    free(block);
    EXPECT(mallinfo2().uordblks < before + 50000);
    malloc_trim(0);
    return 0;
}

/* Only the pattern after the block shows it. */
static int ends_abruptly(void)
{
    opaque(malloc(13))[13] = 1;
    if (numbers[0])
        raise((int)numbers[0]);
    _exit(0);
}

/* ---- Small stacks and sandboxes ---- */

/* Takes each slow path: new stacks, growing tables, large blocks, lock orders and findings. */
static void exercise(void)
{
    static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    on_each_path(numbers[1] ? (int)numbers[1] : 2, allocate);
    for (size_t size = 1; size < 64 << 20; size *= 3)
        free(opaque(realloc(opaque(malloc(size)), 2 * size)));
    for (int first = 0; first < 2; first++) {
        pthread_mutex_lock(&locks[first]);
        pthread_mutex_lock(&locks[!first]);
        pthread_mutex_unlock(&locks[0]);
        pthread_mutex_unlock(&locks[1]);
    }
    int file = openat(AT_FDCWD, "/dev/zero", O_RDONLY);
    static char byte;
    if (read(file, &byte, 1) == 1 && close(file) == 0)
        close(file);
    free_twice();
}

static int small_stack(void)
{
    static ucontext_t caller, coroutine;
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(mprotect(memory, page, PROT_NONE) == 0 && getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + page, .ss_size = (size_t)numbers[0]};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, exercise, 0);
    return swapcontext(&caller, &coroutine);
}

#define ALLOW(name) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

/* What the manual lists, and what the program itself needs. */
static int sandboxed(void)
{
    /* clang-format off */
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        ALLOW(shmctl), ALLOW(shmat), ALLOW(mmap), ALLOW(munmap), ALLOW(madvise), ALLOW(futex),
        ALLOW(gettid), ALLOW(getpid), ALLOW(tgkill), ALLOW(prctl), ALLOW(msync),
        ALLOW(rt_sigprocmask), ALLOW(openat), ALLOW(read), ALLOW(fstat), ALLOW(close),
#ifdef SYS_stat
        ALLOW(stat),
#else
        ALLOW(newfstatat),
#endif
        ALLOW(clone), ALLOW(set_robust_list), ALLOW(wait4), ALLOW(exit_group),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
    };
    /* clang-format on */
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    allocate();
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT((numbers[0] ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)
                       : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) == 0);
    fork();
    exercise();
    collect_children();
    return 0;
}

int main(int count, char **words)
{
    static const struct planted cases[] = {
        {"crowd", "double-free", crowd},
        {"changed-user", "double-free", changed_user},
        {"vfork-first", "double-free", vfork_first},
        {"retitled", "double-free", retitled},
        {"forks", "", forks},
        {"loader-held", "", loader_held},
        {"fork-in-handler", "double-free", fork_in_handler},
        {"careless-handlers", "unsafe-in-signal", careless_handlers},
        {"flood-then-crash", "use-after-free", flood_then_crash},
        {"locks-come-and-go", "lock-order", locks_come_and_go},
        {"many-locks-held", "lock-order", many_locks_held},
        {"all-locks-for-fork", "", all_locks_for_fork},
        {"small", "", small},
        {"barely-touched", "overrun", barely_touched},
        {"phases", "", phases},
        {"asks-usage", "", asks_usage},
        {"ends-abruptly", "overrun", ends_abruptly},
        {"deep-gate", "", deep_gate},
        {"small-stack", "", small_stack},
        {"sandboxed", "", sandboxed},
        {NULL, NULL, NULL},
    };
    return run_planted(cases, count, words);
}
