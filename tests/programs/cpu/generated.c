/* Spends its time in code that it generates or moves, in the way that its argument names. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096
};

/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
static const uint8_t trampoline[] = {0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3};
static volatile long sink;

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

__attribute__((noinline, aligned(PAGE), section("movable"))) void count_down(long count)
{
    while (count--)
        sink++;
}

/* For 60 ms of processor time. A trampoline calls its fourth argument. */
__attribute__((noinline)) void enter(uintptr_t code)
{
    typedef void function(long, long, long, void (*)(long));
    for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 60000000;
         now(CLOCK_THREAD_CPUTIME_ID) < end;)
        ((function *)code)(1000000, 0, 0, count_down);
}

static uintptr_t generate(const uint8_t *code, size_t size, int fd)
{
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    return (uintptr_t)memcpy(mmap(0, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0), code,
                             size);
}

static void run_listed(const char *name, uintptr_t code, size_t size)
{
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx %s\n", code, size, name);
    fclose(map);
    enter(code);
}

static void put_record(FILE *dump, uint64_t type, const uint64_t *words, size_t count,
                       const char *name, size_t code_size)
{
    size_t name_size = name ? strlen(name) + 1 : 0, size = 16 + 8 * count + name_size + code_size;
    fwrite((uint64_t[]){size << 32 | type, now(CLOCK_MONOTONIC)}, 8, 2, dump);
    fwrite(words, 8, count, dump);
    fwrite(name ? name : "", 1, name_size, dump);
    fwrite(loop, 1, code_size, dump);
    fflush(dump);
}

/* "first" is replaced by "second" at its address, which then moves. */
static void run_dumped(void)
{
    char path[64];
    sprintf(path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    fwrite((uint32_t[10]){0x4a695444, 1, 40, 62, 0, getpid()}, 4, 10, dump);
    (void)mmap(0, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    uint64_t at = generate(loop, sizeof loop, -1), moved = generate(loop, sizeof loop, -1);
    put_record(dump, 2, (uint64_t[]){at, 1, at, 42}, 4, "script.js", 0);
    put_record(dump, 0, (uint64_t[]){0, at, at, sizeof loop, 1}, 5, "first", sizeof loop);
    enter(at);
    put_record(dump, 0, (uint64_t[]){0, at, at, sizeof loop, 2}, 5, "second", sizeof loop);
    enter(at);
    put_record(dump, 1, (uint64_t[]){0, moved, at, moved, sizeof loop, 2}, 6, NULL, 0);
    enter(moved);
}

static void run_copied(void)
{
    static uint8_t copy[PAGE];
    void *page = (void *)(uintptr_t)count_down;
    memcpy(copy, page, PAGE);
    (void)mmap(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    enter((uintptr_t)memcpy(page, copy, PAGE));
}

int main(int count, char **words)
{
    const char *way = words[count - 1];
    int fd = memfd_create("jit", 0);
    if (!strcmp(way, "memfd") && !ftruncate(fd, PAGE))
        run_listed("in_memfd", generate(loop, sizeof loop, fd), sizeof loop);
    if (!strcmp(way, "trampoline"))
        run_listed("py::f:a.py", generate(trampoline, sizeof trampoline, -1), sizeof trampoline);
    if (!strcmp(way, "dump"))
        run_dumped();
    if (!strcmp(way, "copy"))
        run_copied();
    return printf("%d\n", getpid()) < 0;
}
