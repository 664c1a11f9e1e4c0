/*
 * A service to be joined. Each request loses a block, and a member of a struct that it frees. It
 * also grows a list, and replaces a block that only an older block points to.
 *
 * "service [WORKERS]" prints "ready", and serves one batch of requests for each line of its input,
 * in itself and in each worker. "fork" starts one more worker, and "exec" one that is a new
 * program.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

enum {
    BATCH = 100,
    MOST_WORKERS = 64
};

struct node {
    struct node *next;
    char padding[24];
    char *member;
};

static void **old_table;
static struct node *history;
static void *volatile sink;
static int workers[MOST_WORKERS], worker_count, answers[2];

static KEEP void lose_block(void)
{
    sink = malloc(111);
    sink = NULL;
}

static KEEP void lose_members(void)
{
    struct node *nodes[BATCH];
    for (int i = 0; i < BATCH; i++) {
        sink = nodes[i] = malloc(sizeof **nodes + 200);
        nodes[i]->member = malloc(55);
        sink = nodes[i]->member;
    }
    for (int i = 0; i < BATCH; i++) {
        __asm__ volatile("" ::"r"(nodes[i]) : "memory");
        free(nodes[i]);
    }
    sink = NULL;
}

static KEEP void grow_history(void)
{
    struct node *node = calloc(1, sizeof *node);
    node->next = history;
    history = node;
}

static KEEP void replace_entry(int i)
{
    free(old_table[i]);
    old_table[i] = malloc(77);
}

static KEEP void wipe_stack(void)
{
    char frames[16384];
    explicit_bzero(frames, sizeof frames);
}

static void serve(void)
{
    for (int i = 0; i < BATCH; i++) {
        lose_block();
        grow_history();
        replace_entry(i);
    }
    lose_members();
    wipe_stack();
}

static _Noreturn void work(int requests, int answer)
{
    for (char byte = 0; write(answer, &byte, 1) == 1 && read(requests, &byte, 1) == 1;)
        serve();
    exit(0);
}

static void await_worker(void)
{
    char byte;
    if (read(answers[0], &byte, 1) != 1)
        exit(1);
}

static void add_worker(char *program)
{
    int requests[2];
    if (pipe(requests))
        exit(1);
    if (!fork()) {
        close(requests[1]);
        while (worker_count)
            close(workers[--worker_count]);
        dup2(requests[0], 0);
        dup2(answers[1], 1);
        if (program)
            execl(program, program, "worker", NULL);
        work(0, 1);
    }
    close(requests[0]);
    workers[worker_count++] = requests[1];
    await_worker();
}

int main(int count, char **words)
{
    old_table = calloc(BATCH, sizeof *old_table);
    serve();
    if (count > 1 && strcmp(words[1], "worker") == 0)
        work(0, 1);
    if (pipe(answers))
        return 1;
    for (int i = count > 1 ? atoi(words[1]) : 0; i > 0; i--)
        add_worker(NULL);
    setvbuf(stdin, NULL, _IONBF, 0);
    for (char line[32]; puts("ready"), fflush(stdout), fgets(line, sizeof line, stdin);) {
        if (*line == 'f' || *line == 'e') {
            add_worker(*line == 'e' ? words[0] : NULL);
            continue;
        }
        serve();
        for (int i = 0; i < worker_count && write(workers[i], "", 1) == 1; i++)
            await_worker();
    }
    while (worker_count)
        close(workers[--worker_count]);
    for (int status; waitpid(-1, &status, __WALL) > 0;) {
        if (status)
            return 1;
    }
    return 0;
}
