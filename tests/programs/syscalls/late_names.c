/* Uses one descriptor's number for several files in quick turns, and then stays until told to go.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char data[4096] __attribute__((aligned(4096)));

/* Each file is known by the size of its writes. */
static __attribute__((noinline)) void write_file(const char *path, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    if (write(fd, data, size) != (ssize_t)size || close(fd) != 0)
        exit(1);
}

int main(void)
{
    for (int i = 0; i < 60; i++) {
        char on_stack[16];
        snprintf(on_stack, sizeof on_stack, "f%d", 101 + i % 3);
        write_file(on_stack, 101 + i % 3);
        write_file("f200", 200);
    }
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int server = socket(AF_INET, SOCK_DGRAM, 0), client = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(server, (void *)&address, sizeof address) != 0 ||
        getsockname(server, (void *)&address, &(socklen_t){sizeof address}) != 0 ||
        connect(client, (void *)&address, sizeof address) != 0 || write(client, data, 300) != 300)
        return 1;
    close(client);
    int kept = open("f400", O_WRONLY | O_CREAT | O_DIRECT, 0600);
    if (kept >= 0 && (write(kept, data, sizeof data) < 0 || fsync(kept) != 0))
        return 1;
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return getchar() != EOF;
}
