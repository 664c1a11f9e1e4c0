/*
 * Does what each line of standard input says, and answers with a line:
 * "write N", "scopes N", "large SIZE", "enabled", "pid", "close", "stall" (stop in the middle of a
 * write), "forever FILE" (write until killed, keeping the number of writes that returned in FILE),
 * "die" (be killed inside a scope), "aside" (write an event from a new thread) and "scribble SEED"
 * (write random bytes over the pool).
 */
#define _GNU_SOURCE
#include <pikes/pikes.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

PIKES_PROVIDER(obey, "Test-Obey");

static uint64_t next;

static void write_one(void)
{
    errno = EXDEV;
    PIKES_EVENT(obey, "Count", PIKES_U64("n", next));
    next++;
    if (errno != EXDEV)
        abort();
}

static void *write_aside(void *unused)
{
    write_one();
    return unused;
}

static void forever(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, sizeof next) != 0)
        abort();
    volatile uint64_t *returned = mmap(NULL, sizeof next, PROT_WRITE, MAP_SHARED, fd, 0);
    for (;; *returned = next)
        write_one();
}

static void stall(void)
{
    static struct pikes_event event = {0, 0, {0, 0, 0, 4, 0, 0, 0}, "\0Stalled", 9, 0};
    struct pikes_write write;
    for (unsigned char *to = pikes_write_begin(&write, &obey, &event, 0); to;
         to = pikes_write_next(&write)) {
        puts("stalled");
        while (getchar() > '\n')
            continue;
    }
}

static void scribble(unsigned seed)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    void *start, *end;
    while (fgets(line, sizeof line, maps)) {
        if (!strstr(line, "SYSV") || sscanf(line, "%p-%p", &start, &end) != 2)
            continue;
        /* The header and the first chunks' heads, the definitions, and the first chunks' data. */
        const size_t places[][2] = {{0, 4096}, {512 << 10, 8192}, {18 << 20, 256 << 10}};
        for (int i = 0; i < 300; i++) {
            const size_t *place = places[rand_r(&seed) % 3];
            ((char *)start)[place[0] + (size_t)rand_r(&seed) % place[1]] = (char)rand_r(&seed);
        }
    }
    fclose(maps);
}

int main(void)
{
    static char large[70000];
    char line[512], word[16], argument[256];
    setvbuf(stdout, NULL, _IOLBF, 0);
    while (fgets(line, sizeof line, stdin)) {
        long number = sscanf(line, "%15s %255s", word, argument) == 2 ? atol(argument) : 0;
        if (strcmp(word, "write") == 0) {
            for (long i = 0; i < number; i++)
                write_one();
        } else if (strcmp(word, "scopes") == 0) {
            for (long i = 0; i < number; i++) {
                PIKES_SCOPE(obey, "Scope");
            }
        } else if (strcmp(word, "large") == 0) {
            PIKES_EVENT(obey, "Large", PIKES_BYTES("data", large, number));
        } else if (strcmp(word, "enabled") == 0) {
            number = pikes_gate_open(&obey, PIKES_INFO, 0);
        } else if (strcmp(word, "pid") == 0) {
            number = getpid();
        } else if (strcmp(word, "close") == 0) {
            closefrom(3);
        } else if (strcmp(word, "stall") == 0) {
            stall();
        } else if (strcmp(word, "die") == 0) {
            PIKES_SCOPE(obey, "Dying");
            raise(SIGKILL);
        } else if (strcmp(word, "aside") == 0) {
            pthread_t thread;
            pthread_create(&thread, NULL, write_aside, NULL);
            pthread_join(thread, NULL);
        } else if (strcmp(word, "forever") == 0) {
            forever(argument);
        } else if (strcmp(word, "scribble") == 0) {
            scribble((unsigned)number);
        }
        printf("%ld\n", number);
    }
    return 0;
}
