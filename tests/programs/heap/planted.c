/* Leaves blocks behind in the way that its argument names. tests/heap/ has the right answers. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
    struct node *next;
    struct node *other;
    char padding[16];
};

void *volatile roots[8];
static __thread void *volatile thread_root;
static sem_t ready;

/* Keeps the compiler from taking an allocation away, and the pointer from staying anywhere. */
static void lose(void *block)
{
    roots[7] = block;
    roots[7] = NULL;
}

static struct node *make_list(int count)
{
    struct node *head = NULL;
    while (count--) {
        struct node *node = calloc(1, sizeof *node);
        node->next = head;
        head = node;
    }
    return head;
}

static void simple(void)
{
    lose(malloc(100)); /* the planted line */
    roots[0] = malloc(7);
    free(malloc(9));
}

static void clean(void)
{
    free(strdup("text"));
    puts("clean");
}

static void lists(void)
{
    lose(make_list(10));
    roots[0] = make_list(5);
}

static void cycles(void)
{
    struct node *ring = make_list(3), *self = make_list(1), *pair = make_list(2);
    ring->next->next->next = ring;
    ring->other = make_list(2);
    self->next = self;
    pair->next->next = pair;
    make_list(1)->other = pair;
}

static void make_owner(struct node *list)
{
    struct node *owner = calloc(1, sizeof *owner);
    owner->next = list;
}

static void owned(void)
{
    make_owner(make_list(3));
}

static void interior(void)
{
    char *inside = calloc(1, 100);
    roots[0] = inside + 10;
    roots[1] = &make_list(3)->other + 1;
    uint64_t *counted = calloc(1, 8 + 40);
    *counted = 40;
    roots[2] = counted + 1;
    uint64_t *string = calloc(1, 24 + 20 + 1);
    string[0] = 5;
    string[1] = 20;
    roots[3] = string + 3;
    roots[5] = malloc(0);
    /* libc's own pointer to the free space after it points into its last word. */
    lose(calloc(1, 24));
}

static void family(void)
{
    void *block;
    volatile size_t too_much = SIZE_MAX / 2 - 4096;
    lose(calloc(3, 11));
    lose(realloc(malloc(5), 5000));
    lose(reallocarray(NULL, 7, 3));
    lose(memalign(64, 70));
    lose(aligned_alloc(128, 256));
    lose(valloc(300));
    lose(posix_memalign(&block, 32, 19) ? NULL : block);
    lose(strdup("12345"));
    lose(strndup("12345", 3));
    lose(malloc(1 << 20));
    lose(realloc(malloc(3), 0));
    free(NULL);
    block = malloc(13);
    errno = 0;
    if (malloc(too_much) || realloc(block, too_much) || errno != ENOMEM)
        abort();
}

static void mapped(void)
{
    /* Far more than is ever touched. */
    size_t size = (size_t)256 << 20;
    int rights = PROT_READ | PROT_WRITE;
    void **private = mmap(NULL, size, rights, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    void **shared = mmap(NULL, 4096, rights, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    void **gone = mmap(NULL, 4096, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void **large = calloc(1, 1 << 20), **freed = calloc(1, 64);
    private[size / 16] = malloc(11);
    shared[3] = malloc(22);
    gone[0] = malloc(33);
    large[1000] = malloc(44);
    freed[5] = malloc(55);
    munmap(gone, 4096);
    free(freed);
}

static void *lose_and_end(void *unused)
{
    void *volatile local = calloc(1, 50);
    (void)local;
    return unused;
}

static void *hold_for_ever(void *unused)
{
    void *volatile local = calloc(1, 60);
    (void)local;
    thread_root = calloc(1, 70);
    sem_post(&ready);
    for (;;)
        pause();
    return unused;
}

static void ended_thread(void)
{
    pthread_t thread;
    thread_root = malloc(80);
    pthread_create(&thread, NULL, lose_and_end, NULL);
    pthread_join(thread, NULL);
}

static void running_thread(void)
{
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, hold_for_ever, NULL);
    sem_wait(&ready);
    ended_thread();
}

static void exit_inside(void)
{
    void *volatile local = malloc(40);
    (void)local;
    simple();
    exit(0);
}

static void exit_at_once(void)
{
    void *volatile local = malloc(40);
    (void)local;
    simple();
    _exit(0);
}

static void exit_quickly(void)
{
    simple();
    quick_exit(0);
}

static void free_root(void)
{
    free(roots[1]);
}

__attribute__((destructor)) static void free_in_destructor(void)
{
    free(roots[6]);
}

static void handlers(void)
{
    roots[1] = malloc(1);
    roots[6] = malloc(2);
    atexit(free_root);
}

static void killed(void)
{
    simple();
    raise(SIGKILL);
}

static void forked(void)
{
    lose(malloc(100));
    roots[0] = malloc(200);
    roots[1] = malloc(400);
    if (fork() == 0) {
        free(roots[0]);
        lose(malloc(50));
        return;
    }
    wait(NULL);
    free(roots[1]);
}

static void forked_from_large(void)
{
    struct node *list = roots[0] = make_list(5000);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            list->next = i ? list->next : list->next->next;
            _exit(0);
        }
        wait(NULL);
    }
}

static void in_background(void)
{
    if (daemon(1, 1) == 0)
        simple();
}

static void forked_from_threads(void)
{
    running_thread();
    if (fork() == 0) {
        lose(malloc(5));
        return;
    }
    wait(NULL);
}

static void *lose_last(void *unused)
{
    simple();
    return unused;
}

static void main_ends_first(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lose_last, NULL);
    pthread_exit(NULL);
}

static void loader_error(void)
{
    dlopen("/no/such/library", RTLD_NOW);
    char *message = dlerror(), *copy = strdup(message);
    puts(message);
    free(copy);
}

static void replaced(void)
{
    lose(malloc(1000));
    execl("/no/such/program", "none", NULL);
    execl("/proc/self/exe", "planted", "simple", NULL);
}

static void plugin(void)
{
    void *library = dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL);
    void (*work)(void);
    *(void **)&work = dlsym(library, "work");
    work();
    dlclose(library);
}

static void private(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    simple();
}

static void other_user(void)
{
    if (setgid(65534) != 0 || setuid(65534) != 0)
        exit(77);
    prctl(PR_SET_DUMPABLE, 1);
    running_thread();
}

static void fill_and_free(size_t count)
{
    void *volatile *table = malloc(count * sizeof *table);
    roots[2] = malloc(2000); /* so that the table is not at the heap's end */
    table[count - 1] = malloc(100);
    free((void *)table);
}

/* The only pointer to a block is left over in memory that was freed and given out again. */
static void reused_small(void)
{
    fill_and_free(8);
    roots[0] = malloc(64);
}

static void reused_large(void)
{
    fill_and_free(2000);
    roots[0] = malloc(16000);
}

static void reused_by_realloc(void)
{
    fill_and_free(2000);
    roots[0] = realloc(malloc(1500), 16000);
}

/* clang-format off */
#define CASE(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(simple), CASE(clean), CASE(lists), CASE(cycles), CASE(interior), CASE(family), CASE(mapped),
    CASE(ended_thread), CASE(running_thread), CASE(exit_inside), CASE(exit_at_once),
    CASE(exit_quickly), CASE(handlers), CASE(killed), CASE(forked), CASE(replaced), CASE(plugin),
    CASE(owned), CASE(forked_from_threads), CASE(main_ends_first), CASE(loader_error),
    CASE(reused_small), CASE(reused_large), CASE(reused_by_realloc), CASE(private),
    CASE(forked_from_large), CASE(in_background), CASE(other_user),
};
/* clang-format on */

int main(int count, char **words)
{
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof cases[0]; i++) {
        if (strcmp(words[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
