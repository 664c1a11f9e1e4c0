/* A correct program with its own small malloc and free, which an optimizer copies into main. */
#include <stdlib.h>
#include <string.h>

enum {
    SIZE = 4096
};

static _Alignas(16) char arena[256][SIZE];
static size_t used;
static void *freed;
static void *volatile sink;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size)
{
    void *block = freed;
    if (size > SIZE)
        return NULL;
    if (!block)
        return arena[used++];
    freed = *(void **)block;
    return block;
}

void free(void *block)
{
    if (block) {
        *(void **)block = freed;
        freed = block;
    }
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int main(void)
{
    for (int i = 0; i < 100; i++)
        free(sink = strdup("text"));
    sink = NULL;
    return 0;
}
