/* Replaces a function of libc that the agent calls whenever it writes an event out of line. */
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) int *find_errno(void)
{
    static __thread int value;
    sink = 1;
    return &value;
}

int *__errno_location(void)
{
    int *found = find_errno();
    sink = 2;
    return found;
}

int main(void)
{
    for (int i = 0; i < 50; i++)
        sink = access("/", F_OK);
}
