/* Makes system calls whose paths, sizes and errors are known. Its argument chooses which. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())
#define SEPARATE __attribute__((noinline))

static char data[8192] = "top secret";

static void put(int fd, size_t size)
{
    CHECK(write(fd, data, size) == (ssize_t)size);
}

static void wait_for(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

SEPARATE static void save_through_stdio(void)
{
    FILE *file = fopen("stdio.txt", "w");
    CHECK(file && fwrite(data, 1, 77, file) == 77 && fclose(file) == 0);
}

/* Each write has a size of its own, by which the test knows it. */
static void files(void)
{
    CHECK(mkdir("inner", 0777) == 0);
    int first = open("first.txt", O_RDWR | O_CREAT, 0644);
    put(first, 1);
    put(dup(first), 2);
    put(fcntl(first, F_DUPFD, 40), 3);
    CHECK(chdir("inner") == 0);
    int second = open("./second.txt", O_WRONLY | O_CREAT, 0644);
    put(second, 4);
    CHECK(dup2(second, 40) == 40);
    put(40, 5);
    pid_t child = fork();
    if (!child) {
        put(first, 6);
        _exit(0);
    }
    wait_for(child);
    CHECK(close(second) == 0);
    int ends[2];
    CHECK(pipe(ends) == 0 && ends[0] == second);
    put(ends[1], 7);
    CHECK(read(ends[0], data + 100, 100) == 7);
    int folder = open("..", O_RDONLY | O_DIRECTORY);
    CHECK(openat(folder, "absent", O_RDONLY) < 0 && errno == ENOENT);
    CHECK(access("nothing\n\033[31m", R_OK) < 0);
    CHECK(syscall(SYS_openat, AT_FDCWD, 1L, 0) < 0 && errno == EFAULT);
    CHECK(write(99, data, 8) < 0 && errno == EBADF);
    CHECK(fsync(first) == 0);
    CHECK(sendfile(40, first, &(off_t){0}, 9) == 9);
    save_through_stdio();

    char name[256];
    memset(name, 'n', sizeof name - 1);
    name[sizeof name - 1] = 0;
    put(open(name, O_WRONLY | O_CREAT, 0644), 10);
}

/* The child of a spawn shares its parent's memory, but not its descriptors. */
static void spawn(char *self)
{
    int kept = open("parent.txt", O_WRONLY | O_CREAT, 0644);
    put(kept, 1);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, kept, "child.txt", O_WRONLY | O_CREAT, 0644);
    posix_spawn_file_actions_adddup2(&actions, kept, 1);
    pid_t child;
    CHECK(posix_spawn(&child, self, &actions, NULL, (char *[]){self, "greet", NULL}, environ) == 0);
    wait_for(child);
    put(kept, 2);
    CHECK(execl("/absent", "absent", NULL) < 0 && execl("parent.txt", "text", NULL) < 0);
}

static void sockets(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}, from = {0};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, any, size) && !listen(listener, 1) && !getsockname(listener, any, &size));
    CHECK(connect(client, any, size) == 0);
    int served = accept(listener, (struct sockaddr *)&from, &size);
    printf("%d %d", ntohs(address.sin_port), ntohs(from.sin_port));
    put(client, 11);
    CHECK(recv(served, data, 11, MSG_WAITALL) == 11);

    address.sin_port = 0;
    int receiver = socket(AF_INET, SOCK_DGRAM, 0), sender = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(!bind(receiver, any, size) && !getsockname(receiver, any, &size));
    printf(" %d\n", ntohs(address.sin_port));
    CHECK(sendto(sender, data, 12, 0, any, size) == 12);

    struct sockaddr_un local = {AF_UNIX, "local.sock"};
    listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!bind(listener, (struct sockaddr *)&local, sizeof local) && !listen(listener, 1));
    CHECK(connect(client, (struct sockaddr *)&local, sizeof local) == 0);
    put(client, 13);
}

static void *use_own_descriptors(void *fd)
{
    if (unshare(CLONE_FILES) == 0)
        CHECK(dup2(open("other.txt", O_WRONLY | O_CREAT, 0644), *(int *)fd) >= 0);
    return NULL;
}

/* Here the obvious name of a call is not the right one. */
static void misleading(char *self)
{
    CHECK(mkdir("old", 0777) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, "old");
    pid_t child;
    CHECK(posix_spawn(&child, self, &actions, NULL, (char *[]){self, "greet", NULL}, environ) == 0);
    wait_for(child);
    CHECK(chdir("old") == 0 && rename("../old", "../new") == 0);
    CHECK(open("absent", O_RDONLY) < 0 && open("", O_RDONLY) < 0);

    int kept = open("kept.txt", O_WRONLY | O_CREAT, 0644);
    CHECK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, kept, 0) != MAP_FAILED);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, use_own_descriptors, &kept) &&
          !pthread_join(thread, NULL));
    put(kept, 4);
}

static void *close_it(void *fd)
{
    CHECK(close(*(int *)fd) == 0);
    return NULL;
}

/* A lingering close has given its number away long before it returns. */
static void reuse(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, any, size) && !listen(listener, 1) && !getsockname(listener, any, &size));
    CHECK(connect(client, any, size) == 0);
    CHECK(
        !setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 10}, sizeof(struct linger)));
    while (send(client, data, sizeof data, MSG_DONTWAIT) > 0)
        continue;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, close_it, &client) == 0);
    while (fcntl(client, F_GETFD) >= 0)
        usleep(1000);
    int ends[2];
    CHECK(pipe(ends) == 0 && ends[0] == client);
    put(ends[1], 1);
    CHECK(read(ends[0], data, 1) == 1);
}

static int bound(struct sockaddr_un *address)
{
    int made = socket(AF_UNIX, SOCK_DGRAM, 0);
    CHECK(bind(made, (struct sockaddr *)address, sizeof *address) == 0);
    return made;
}

static void datagrams(void)
{
    struct sockaddr_un names[] = {{AF_UNIX, "sender"}, {AF_UNIX, "one"}, {AF_UNIX, "two"}};
    int sender = bound(&names[0]), one = bound(&names[1]), two = bound(&names[2]);
    struct iovec parts[] = {{data, 5}, {data, 6}};
    struct mmsghdr messages[2];
    for (int i = 0; i < 2; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_name = &names[i + 1],
                                              .msg_namelen = sizeof *names,
                                              .msg_iov = &parts[i],
                                              .msg_iovlen = 1};
    CHECK(sendmmsg(sender, messages, 2, 0) == 2);
    struct sockaddr_un from = {0, "top secret"};
    CHECK(recvfrom(one, data, 99, 0, (struct sockaddr *)&from, &(socklen_t){3}) == 5);
    CHECK(recv(two, data, 99, MSG_PEEK) == 6);
    CHECK(recvfrom(two, data, 99, 0, (struct sockaddr *)&from, &(socklen_t){sizeof from}) == 6);
}

/* An ignored signal does not end a wait, however often it comes. One with a handler does. */
static void on_alarm(int number)
{
    (void)number;
}

static void interruptions(void)
{
    struct epoll_event event;
    int set = epoll_create1(0);
    signal(SIGALRM, SIG_IGN);
    ualarm(10000, 10000);
    CHECK(epoll_wait(set, &event, 1, 100) == 0);
    signal(SIGALRM, on_alarm);
    ualarm(10000, 10000);
    CHECK(epoll_wait(set, &event, 1, -1) < 0 && errno == EINTR);
    ualarm(0, 0);
}

static void confine_and_start(char *self)
{
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_readlinkat, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0);
    CHECK(execl(self, self, "greet", NULL) == 0);
}

static void on_signal(int number)
{
    put(1, number == SIGUSR1 ? 3 : 0);
}

static void signals(void)
{
    signal(SIGUSR1, on_signal);
    for (int i = 0; i < 5; i++)
        raise(SIGUSR1);
    CHECK(prctl(PR_SET_DUMPABLE, 1) == 0);
    usleep(30000);
}

int main(int count, char **words)
{
    CHECK(count == 2);
    if (strcmp(words[1], "files") == 0)
        files();
    else if (strcmp(words[1], "spawn") == 0)
        spawn(words[0]);
    else if (strcmp(words[1], "sockets") == 0)
        sockets();
    else if (strcmp(words[1], "signals") == 0)
        signals();
    else if (strcmp(words[1], "misleading") == 0)
        misleading(words[0]);
    else if (strcmp(words[1], "reuse") == 0)
        reuse();
    else if (strcmp(words[1], "datagrams") == 0)
        datagrams();
    else if (strcmp(words[1], "interruptions") == 0)
        interruptions();
    else if (strcmp(words[1], "confined") == 0)
        confine_and_start(words[0]);
    else
        put(1, 3);
    return 0;
}
