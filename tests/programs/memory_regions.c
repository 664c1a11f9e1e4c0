/* A second thread maps memory inside a region, and outside it. */
#define _GNU_SOURCE
#include <pikes/pikes.h>

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

PIKES_PROVIDER(test, "Test-Memory");

static char *hold(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memset(start, 1, size);
}

static void *serve(void *unused)
{
    hold(2 << 20);
    PIKES_SCOPE(test, "Request");
    munmap(hold(8 << 20), 8 << 20);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    return pthread_join(thread, NULL);
}
