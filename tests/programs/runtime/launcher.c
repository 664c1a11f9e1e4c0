/*
 * launcher HOW NUMBER... -- COMMAND runs the command under a filter that kills for the calls with
 * these numbers, or if HOW has an "a", for all others. With an "i" it sets the filter by an
 * instruction of its own. With no command it is the command: it waits for a thread through a pipe.
 */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int ends[2];

static void *answer(void *unused)
{
    usleep(20 * 1000);
    if (write(ends[1], "lived\n", 6) != 6)
        abort();
    return unused;
}

static int live(void)
{
    pthread_t thread;
    char *text = malloc(6);
    if (pipe(ends) || pthread_create(&thread, NULL, answer, NULL) || read(ends[0], text, 6) != 6 ||
        pthread_join(thread, NULL) || write(STDOUT_FILENO, text, 6) != 6)
        abort();
    free(text);
    return 0;
}

static long set_by_instruction(const struct sock_fprog *filter)
{
    long result = SYS_seccomp;
#ifdef __x86_64__
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(filter)
                     : "rcx", "r11", "memory");
#else
    result = syscall(result, SECCOMP_SET_MODE_FILTER, 0, filter);
#endif
    return result;
}

int main(int count, char **words)
{
    if (count == 1)
        return live();
    static struct sock_filter steps[256] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    struct sock_fprog filter = {1, steps};
    unsigned actions[] = {SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW};
    int allows = strchr(words[1], 'a') != NULL, at = 2;
    for (; strcmp(words[at], "--") != 0; at++) {
        unsigned number = (unsigned)atoi(words[at]);
        steps[filter.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1);
        steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, actions[allows]);
    }
    steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, actions[!allows]);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (strchr(words[1], 'i') ? set_by_instruction(&filter)
                              : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return 77;
    return words[at + 1] ? execv(words[at + 1], words + at + 1) : live();
}
