/* Calls faster than a small buffer is emptied. */
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) int echo(int number)
{
    sink = number;
    return sink;
}

int main(void)
{
    for (int number = 0; number < 400000; number++) {
        echo(number);
        if (number % 20000 == 0)
            usleep(5000);
    }
}
