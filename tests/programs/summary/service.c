/* Serves for ever beside a thread that naps. With an argument, each request runs a command. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) static void await_next_report(void)
{
    usleep(150000);
    sink++;
}

static void *write_reports(void *unused)
{
    for (;;)
        await_next_report();
    return unused;
}

__attribute__((noinline)) static void make_thumbnail(void)
{
    sink += system("sleep 0.1");
}

int main(int count, char **words)
{
    (void)words;
    pthread_create(&(pthread_t){0}, NULL, write_reports, NULL);
    puts("ready");
    fflush(stdout);
    for (;;) {
        if (count > 1)
            make_thumbnail();
        else
            poll(NULL, 0, 50);
    }
}
