/*
 * A program of planted faults. "NAME" runs one, "NAME fixed" its corrected twin, and no argument
 * lists each that has a finding, with that. Numbers that follow are the case's own.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

struct planted {
    const char *name;
    const char *kind;
    int (*run)(void);
};

static int is_fixed;
static long numbers[4];

/* Hides a pointer's origin from the compiler, which would otherwise warn or optimize the fault
 * away. */
static inline char *opaque(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return (char *)pointer;
}

static inline int run_planted(const struct planted *cases, int count, char **words)
{
    is_fixed = count > 2 && strcmp(words[2], "fixed") == 0;
    for (int i = 2 + is_fixed, n = 0; i < count && n < 4; i++)
        numbers[n++] = strtol(words[i], NULL, 0);
    for (; cases->name; cases++) {
        if (count == 1 && *cases->kind)
            printf("%s %s\n", cases->name, cases->kind);
        else if (count > 1 && strcmp(words[1], cases->name) == 0)
            return cases->run();
    }
    return count > 1 ? 2 : 0;
}
