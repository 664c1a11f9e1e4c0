/* Holds resident memory in a known way, chosen by its argument, and prints the kernel's figure. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MB (1 << 20)

#define MAP(size) mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

static void print_resident(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    fscanf(file, "%*ld %ld", &pages);
    fclose(file);
    printf("%ld\n", pages * getpagesize());
    fflush(stdout);
}

/* The kernel joins these two into one mapping. */
static void touch_all(void)
{
    for (int i = 0; i < 16; i++)
        memset(MAP(MB), 1, MB);
}

static void touch_quarter(void)
{
    for (int i = 0; i < 16; i++)
        memset(MAP(MB), 1, MB / 4);
}

static void *pins[2000], *spacers[2000], *untouched;

static void make_pin(int i)
{
    pins[i] = malloc(24);
}

static void fragment(void)
{
    for (int i = 0; i < 2000; i++) {
        spacers[i] = memset(malloc(6000), 1, 6000);
        make_pin(i);
    }
    for (int i = 0; i < 2000; i++)
        free(spacers[i]);
    untouched = calloc(64, MB);
}

static void read_own_file(void)
{
    int fd = open("data", O_RDWR | O_CREAT, 0600);
    ftruncate(fd, 2 * MB);
    memset(mmap(NULL, 2 * MB, PROT_WRITE, MAP_SHARED, fd, 0), 1, 2 * MB);
}

static pthread_barrier_t filled;

static void *fill_stack(void *unused)
{
    char local[3 * MB];
    memset(local, 1, sizeof local);
    pthread_barrier_wait(&filled);
    pause();
    return unused;
}

static void hold_all(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 * MB);
    pthread_barrier_init(&filled, NULL, 2);
    pthread_create(&thread, &attributes, fill_stack, NULL);
    pthread_barrier_wait(&filled);
    read_own_file();
    touch_all();
    touch_quarter();
    fragment();
}

static char *move(char *start)
{
    return mremap(start, MB, 6 * MB, MREMAP_MAYMOVE);
}

static void reshape(void)
{
    char *start = memset(MAP(4 * MB), 1, 4 * MB);
    munmap(start + MB, 2 * MB);
    memset(move(start), 1, 6 * MB);
}

static void spike(void)
{
    munmap(memset(MAP(24 * MB), 1, 24 * MB), 24 * MB);
}

static int serve(void)
{
    char line[8];
    for (; puts("ready"), fflush(stdout), fgets(line, sizeof line, stdin);)
        touch_all();
    return 0;
}

int main(int count, char **words)
{
    const char *way = count > 1 ? words[1] : "";
    if (strcmp(way, "serve") == 0)
        return serve();
    if (strcmp(way, "spike") == 0)
        spike();
    else if (strcmp(way, "reshape") == 0)
        reshape();
    else
        hold_all();
    print_resident();
    if (strcmp(way, "fork") == 0 && fork() > 0)
        wait(NULL);
    if (strcmp(way, "crash") == 0)
        raise(SIGTERM);
    if (strcmp(way, "wait") == 0)
        getchar();
    return 0;
}
