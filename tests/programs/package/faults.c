/* One planted answer for each of report, leaks and verifier. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static __attribute__((noinline)) void spin(void)
{
    /* Under an emulator, starting takes long too. */
    for (clock_t end = 4 * clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    }
}

static __attribute__((noinline)) void lose(void)
{
    char *volatile block = malloc(123); /* NOLINT(clang-analyzer-deadcode.DeadStores) */
    block = NULL;
}

static __attribute__((noinline)) void use_after_free(void)
{
    volatile char *volatile block = malloc(40);
    free((void *)block);
    block[3] = 1;
}

static void print_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;)
        putchar(byte);
    fclose(maps);
}

int main(int count, char **words)
{
    const char *what = count > 1 ? words[1] : "";
    if (strcmp(what, "spin") == 0)
        spin();
    else if (strcmp(what, "leak") == 0)
        lose();
    else if (strcmp(what, "use_after_free") == 0)
        use_after_free();
    else
        print_mappings();
    return 0;
}
