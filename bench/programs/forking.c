/* forking BLOCKS CHILDREN: keeps a list of small blocks, and forks children that end at once. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static struct node {
    struct node *next;
    long value;
} *volatile list;

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (long left = atol(argv[1]); left; left--) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){list, left};
        list = node;
    }
    for (long left = atol(argv[2]); left; left--) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
    return 0;
}
