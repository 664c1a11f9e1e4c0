/*
 * A child takes 1 MB and ends as the argument says, and then its parent takes 600 KB. With
 * "exiting" the parent does not wait for it, so it allocates while the child is scanned.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BLOCKS = 50000
};

void *volatile kept[BLOCKS];

__attribute__((noinline)) static void in_child(void)
{
    for (int i = 0; i < BLOCKS; i++)
        kept[i] = malloc(20);
}

__attribute__((noinline)) static void in_parent(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        if (i % 100 == 0)
            usleep(100);
        kept[i] = malloc(12);
    }
}

int main(int count, char **words)
{
    int is_killed = count > 1 && !strcmp(words[1], "killed"), ends[2];
    char byte = 0;
    if (pipe(ends) != 0)
        return 1;
    if (!fork()) {
        in_child();
        if (is_killed)
            raise(SIGKILL);
        return write(ends[1], &byte, 1) != 1;
    }
    if (is_killed ? wait(NULL) < 0 : read(ends[0], &byte, 1) != 1)
        return 1;
    in_parent();
    wait(NULL);
    return 0;
}
