/* Loses a block beside terabytes of which one page is touched, and says when it is about to exit.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void *volatile lost;

int main(void)
{
    for (int i = 0; i < 32; i++) {
        /* Each has rights that differ from its neighbour's, so that they stay apart. */
        char *table = mmap(NULL, (size_t)1 << 39, PROT_READ | PROT_WRITE | (i % 2 ? PROT_EXEC : 0),
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (table == MAP_FAILED)
            return 77;
        table[0] = 1;
    }
    lost = malloc(100);
    lost = NULL;
    return write(1, "done\n", 5) != 5;
}
