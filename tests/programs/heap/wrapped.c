/* Leaks through wrappers, and from a function that is only named like one. */
#include <stdlib.h>
#include <string.h>

static void *volatile sink;

static char *xstrdup(const char *text)
{
    return strdup(text);
}

static void *ztrycalloc_usable(size_t size)
{
    return calloc(1, size);
}

static void *zcalloc(size_t size)
{
    return ztrycalloc_usable(size);
}

static void test_malloc(void)
{
    sink = malloc(30);
}

void *pool_malloc(size_t size);

static void asker(const char *name)
{
    sink = xstrdup(name);
    sink = zcalloc(20);
    sink = pool_malloc(40);
    test_malloc();
    sink = NULL;
}

int main(void)
{
    asker("123456789");
    return 0;
}

#line 1 "pool.c"
void *pool_malloc(size_t size)
{
    return malloc(size);
}
