/* Spends its time starting children, in both ways. */
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    for (volatile int i = 0; i < 1000; i++) {
        pid_t child = i % 2 ? vfork() : fork(); /* NOLINT(clang-analyzer-unix.Vfork) */
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
    return 0;
}
