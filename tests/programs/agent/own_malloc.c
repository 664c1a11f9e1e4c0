/*
 * A malloc in the executable. It cuts blocks from its own mapping, or with -DWRAPS puts a header
 * before libc's. With -DTINY its free is one instruction. Its calls are counted, and the count is
 * printed at exit.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HEADER = 16,
    ROOM = 64 << 20
};

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void __libc_free(void *block);

static size_t calls;

__attribute__((noinline)) void *malloc(size_t size)
{
    if (size > ROOM)
        return NULL;
    __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
#ifdef WRAPS
    char *start = __libc_malloc(HEADER + size);
#else
    static char *arena;
    static size_t used;
    if (!arena)
        arena = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *start =
        arena + __atomic_fetch_add(&used, (2 * HEADER + size) & -HEADER, __ATOMIC_RELAXED);
#endif
    memcpy(start, &size, sizeof size);
    return start + HEADER;
}

__attribute__((noinline)) void free(void *block)
{
#ifdef WRAPS
    if (block)
        __libc_free((char *)block - HEADER);
#elif !defined(TINY)
    if (block)
        *(char *)block = 0;
#endif
    (void)block;
}

size_t malloc_usable_size(void *block);

size_t malloc_usable_size(void *block)
{
    return block ? *(size_t *)((char *)block - HEADER) : 0;
}

void *calloc(size_t count, size_t size)
{
    char *volatile block = malloc(count * size);
    return memset(block, 0, count * size);
}

void *realloc(void *block, size_t size)
{
    size_t old = malloc_usable_size(block);
    void *moved = malloc(size);
    if (block)
        memcpy(moved, block, old < size ? old : size);
    free(block);
    return moved;
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */

__attribute__((destructor)) static void print_calls(void)
{
    printf("%s\n", calls > 50 ? "many calls" : "few calls");
}
