/*
 * In each way, a write that pikes does not follow ends wait_NAME, and one that it does comes just
 * after. The reader is a batch job on the same processor, so it seldom runs between them.
 * With an argument, the second write is the only one.
 */
#define _GNU_SOURCE
#include "spin.h"

#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define WAIT(name, call)               \
    static KEPT void wait_##name(void) \
    {                                  \
        CHECK((call) > 0);             \
        STAY();                        \
    }

static int fds[2];
static char block[64];

WAIT(part, read(fds[0], block, 8))
WAIT(all, read(fds[0], block, sizeof block))
WAIT(poll, poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1))
WAIT(peek, recv(fds[0], block, 8, MSG_PEEK))
WAIT(datagram, read(fds[0], block, sizeof block))

static void await_sleep(pid_t pid)
{
    char path[64], text[256];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    for (int seen = 0; seen < 3; usleep(2000)) {
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
        seen = strrchr(text, ')')[2] == 'S' ? seen + 1 : 0;
    }
}

static void open_datagrams(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    CHECK(bind(fds[0] = socket(AF_INET, SOCK_DGRAM, 0), (void *)&address, size) == 0);
    CHECK(getsockname(fds[0], (void *)&address, &size) == 0);
    CHECK(connect(fds[1] = socket(AF_INET, SOCK_DGRAM, 0), (void *)&address, size) == 0);
}

static void try(void (*wait_for_it)(void), bool is_alone)
{
    if (wait_for_it == wait_datagram)
        open_datagrams();
    else
        CHECK((wait_for_it == wait_peek ? socketpair(AF_UNIX, SOCK_STREAM, 0, fds) : pipe(fds)) ==
              0);
    pid_t reader = fork();
    if (!reader) {
        CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
        wait_for_it();
        _exit(0);
    }
    await_sleep(reader);
    struct iovec part = {block, 8};
    CHECK(is_alone || pwritev2(fds[1], &part, 1, -1, 0) == 8);
    CHECK(writev(fds[1], &part, 1) == 8);
    CHECK(waitpid(reader, NULL, 0) == reader);
}

int main(int count, char **words)
{
    (void)words;
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    void (*const ways[])(void) = {wait_part, wait_all, wait_poll, wait_peek, wait_datagram};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        try(ways[i], count > 1);
    return 0;
}
