/* children CASE COUNT: a process with many blocks, and children that come one after another. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BLOCKS = 40000
};

static void *volatile kept[BLOCKS];
static void *volatile added[100];

/* Child N loses N inherited blocks of 16 bytes and one of its own, frees one and keeps a new one.
 */
static void change(int number)
{
    for (int i = 0; i < number; i++)
        kept[BLOCKS - 1 - 1000 * (i + number)] = NULL;
    free(kept[number * 700]);
    kept[number * 700] = malloc(100);
    kept[number * 700] = malloc(40);
}

int main(int argc, char **argv)
{
    (void)argc;
    int is_leaking = strcmp(argv[1], "leaking") == 0,
        is_changing = strcmp(argv[1], "changing") == 0;
    for (int i = 0; i < (is_leaking ? BLOCKS / 4 : BLOCKS); i++)
        kept[is_leaking ? 0 : i] = malloc(16);
    for (int number = 0; number < atoi(argv[2]); number++) {
        if (fork() == 0) {
            if (is_changing)
                change(number);
            _exit(0);
        }
        wait(NULL);
        if (is_changing)
            added[number] = malloc(8);
    }
    return 0;
}
