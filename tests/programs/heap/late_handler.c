/* A library whose exit handler is older than those of every preloaded one, and needs libc whole. */
#include <stdio.h>
#include <stdlib.h>

static void print_variable(int status, void *name)
{
    (void)status;
    puts(getenv(name) ? getenv(name) : "gone");
}

__attribute__((constructor)) static void load(void)
{
    setenv("LATE", "still set", 1);
    on_exit(print_variable, "LATE");
}
