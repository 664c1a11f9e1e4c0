/*
 * With -DPLUGIN, a library whose `run` frees what libc gave it, and loses 77 bytes or frees twice
 * if told to. Without, the program that opens it with RTLD_DEEPBIND, or in a namespace of its own.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#ifdef PLUGIN

static void *volatile sink;

void run(const char *mode);

void run(const char *mode)
{
    for (int i = 0; i < 20; i++)
        free(sink = strdup(mode));
    if (strcmp(mode, "lose") == 0)
        sink = malloc(77);
    if (strcmp(mode, "twice") == 0)
        free(sink); /* NOLINT(clang-analyzer-unix.Malloc) */
    sink = NULL;
}

#else

int main(int count, char **words)
{
    void *plugin = count > 3 ? dlmopen(LM_ID_NEWLM, words[1], RTLD_NOW)
                             : dlopen(words[1], RTLD_NOW | RTLD_DEEPBIND);
    ((void (*)(const char *))dlsym(plugin, "run"))(words[2]);
}

#endif
