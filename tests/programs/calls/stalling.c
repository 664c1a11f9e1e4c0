/* Serves requests for ever. The one whose number is its argument is slow, or else the
 * first after a file "stall" appears. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) long handle(long number, long slow)
{
    free(kept = malloc(64));
    if (number == slow || (slow < 0 && number % 100 == 0 && unlink("stall") == 0)) {
        usleep(1500000);
        close(open("/absent/planted", O_RDONLY));
    }
    return number;
}

int main(int count, char **words)
{
    long slow = count > 1 ? atol(words[1]) : -1;
    puts("ready");
    fflush(stdout);
    for (long number = 0;; number++) {
        handle(number, slow);
        if (number % (slow < 0 ? 10 : 100) == 0)
            usleep(200);
    }
}
