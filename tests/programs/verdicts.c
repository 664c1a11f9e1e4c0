/* Does what each argument says, in order: plants a defect for one source, or ends in some way. */
#define _DEFAULT_SOURCE
#include <pikes/refs.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile block;
static int count;

static void lose_block(void)
{
    block = malloc(100);
    block = NULL;
}

static void close_twice(void)
{
    int fd = dup(STDIN_FILENO);
    close(fd);
    close(fd);
}

static void keep_order(void)
{
    PIKES_REF_ADDREF(&count, "Order", ++count);
}

int main(int argc, char **argv)
{
    PIKES_REF_ADDREF(&block, "Block", 1);
    PIKES_REF_RELEASE(&block, "Block", 0);
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (strcmp(*word, "heap") == 0)
            lose_block();
        else if (strcmp(*word, "verifier") == 0)
            close_twice();
        else if (strcmp(*word, "refs") == 0)
            keep_order();
        else if (strcmp(*word, "term") == 0)
            raise(SIGTERM);
        else if (strcmp(*word, "kill") == 0 && (block = malloc(1)))
            raise(SIGKILL);
        else if (strcmp(*word, "wait") == 0)
            pause();
        else
            return atoi(*word);
    }
    return 0;
}
