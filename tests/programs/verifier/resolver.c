/* A library whose IFUNC resolver calls string functions. It runs while the loader relocates. */
#include <string.h>

static int chosen(void)
{
    return 0;
}

static int (*choose(void))(void)
{
    char name[8];
    memcpy(memset(name, 0, sizeof name), "plain", 5);
    return strlen(name) == 5 && !strcmp(name, "plain") && strstr(name, "ai") ? chosen : NULL;
}

__attribute__((ifunc("choose"))) static int resolved(void);

__attribute__((constructor)) static void use(void)
{
    resolved();
}
