/* Serves for ever beside a thread that naps. An argument says what each request does. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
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

__attribute__((noinline)) static void check_config(void)
{
    for (int i = 0; i < 500; i++)
        sink += stat("/usr/bin", &(struct stat){0});
}

__attribute__((noinline)) static void back_off(const char *how)
{
    sink +=
        *how == 'p' ? poll(NULL, 0, 30) : select(0, NULL, NULL, NULL, &(struct timeval){0, 30000});
}

int main(int count, char **words)
{
    pthread_create(&(pthread_t){0}, NULL, write_reports, NULL);
    puts("ready");
    fflush(stdout);
    for (;;) {
        if (count > 1 && strcmp(words[1], "files") == 0)
            check_config();
        else if (count > 1 && strcmp(words[1], "busy") != 0)
            back_off(words[1]);
        else if (count > 1)
            make_thumbnail();
        else
            poll(NULL, 0, 50);
    }
}
