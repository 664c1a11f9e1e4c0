/* A small library that loses a block each time that it greets. */
#include <stdio.h>
#include <string.h>

void greet(const char *name);

void greet(const char *name)
{
    char *copy = strdup(name);
    printf("Hello, %s\n", copy);
}
