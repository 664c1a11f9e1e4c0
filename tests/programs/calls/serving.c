/* Serves requests, of which every fifth is slow. With an argument it goes on until its input ends.
 */
#define _SDT_HAS_SEMAPHORES 1
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

/* A tracer raises this to say that it listens. */
__attribute__((section(".probes"))) volatile unsigned short shop_order__start_semaphore,
    shop_order__done_semaphore, shop_stock_semaphore;

static void *volatile kept;

KEPT static void spin(long nanoseconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 20000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < nanoseconds);
}

KEPT void look_up(int order)
{
    kept = malloc(100);
    if (order % 5 == 4) {
        spin(30000000);
        (void)!access("slow", F_OK);
    }
    free(kept);
}

KEPT int handle(int order, const char *item)
{
    if (shop_order__start_semaphore)
        STAP_PROBE2(shop, order__start, order, item);
    look_up(order);
    STAP_PROBE3(shop, stock, (signed char)-order, 7, order * 0.5);
    if (shop_order__done_semaphore)
        STAP_PROBE(shop, order__done);
    return order + 100;
}

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "forever") != 0) {
        int (*plugged)(int) = NULL;
        *(void **)&plugged = dlsym(dlopen(words[1], RTLD_NOW), "plugged");
        return plugged(1) + plugged(2) != 9;
    }
    for (int order = 0; count == 1 && order < 10; order++)
        handle(order, order % 2 ? "tea" : "milk");
    while (count > 1) {
        char line[16];
        if (handle(1, "tea") != 101)
            abort();
        if (poll(&(struct pollfd){0, POLLIN, 0}, 1, 1) != 1)
            continue;
        if (read(0, line, sizeof line) <= 0)
            break;
        printf("%d\n", shop_order__start_semaphore);
        fflush(stdout);
    }
    return 0;
}
