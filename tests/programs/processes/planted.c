/* planted WORD...: "use=MB", "spin=MS", "sleep=MS", "exit=N" and "kill=N" do so, in order. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void touch_pages(size_t size)
{
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    munmap((void *)memory, size);
}

int main(int count, char **words)
{
    for (int i = 1, amount; i < count; i++) {
        if (sscanf(words[i], "use=%d", &amount) == 1)
            touch_pages((size_t)amount << 20);
        if (sscanf(words[i], "spin=%d", &amount) == 1)
            while (clock() < amount * (CLOCKS_PER_SEC / 1000))
                continue;
        if (sscanf(words[i], "sleep=%d", &amount) == 1)
            usleep((useconds_t)amount * 1000);
        if (sscanf(words[i], "kill=%d", &amount) == 1)
            raise(amount);
        if (sscanf(words[i], "exit=%d", &amount) == 1)
            return amount;
    }
    return 0;
}
