/* Loses 100 bytes, whose address stays where only the layout of glibc's memory shows it to be
 * stale. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static sem_t done;

static void wipe_stack(void)
{
    volatile char bytes[16 << 10];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

static void *lose_on_stack(void *stays)
{
    void *volatile slots[1024];
    slots[0] = malloc(100);
    wipe_stack();
    return stays;
}

static void *lose_in_freed_block(void *stays)
{
    void **holder = malloc(500);
    holder[20] = malloc(100);
    free(holder);
    return stays;
}

static void *run(void *stays)
{
    lose_on_stack(NULL);
    sem_post(&done);
    while (stays)
        pause();
    return NULL;
}

/* As if this were a glibc that keeps the bounds in another form. */
static void hide_bounds(pthread_t thread, uintptr_t stack)
{
    uintptr_t *word = (uintptr_t *)thread;
    while (*word != stack - (uintptr_t)getpagesize())
        word++;
    *word = 0;
}

static void lose_in_thread(int stays, int is_hidden)
{
    pthread_t thread;
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, run, stays ? &done : NULL);
    sem_wait(&done);
    pthread_getattr_np(thread, &attributes);
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);
    if (!stays)
        pthread_join(thread, NULL);
    if (is_hidden)
        hide_bounds(thread, (uintptr_t)stack);
}

int main(int count, char **words)
{
    const char *way = words[count - 1];
    if (strcmp(way, "blocked_break") == 0) {
        uintptr_t page = (uintptr_t)getpagesize(), end = ((uintptr_t)sbrk(0) + page - 1) & -page;
        if (mmap((void *)end, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED)
            return 1;
        static void *kept[16];
        for (int i = 0; i < 16; i++)
            kept[i] = malloc(60 << 10);
        lose_in_freed_block(NULL);
    } else if (strcmp(way, "arena") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, lose_in_freed_block, NULL);
        pthread_join(thread, NULL);
    } else {
        lose_in_thread(strstr(way, "running") != NULL, strstr(way, "hidden") != NULL);
    }
    wipe_stack();
    return 0;
}
