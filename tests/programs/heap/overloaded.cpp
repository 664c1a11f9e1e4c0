// Leaks through two overloads of an allocation wrapper.
#include <cstdlib>

static void *volatile block;

void *xmalloc(size_t size)
{
    return malloc(size);
}

void *xmalloc(size_t count, size_t size)
{
    return calloc(count, size);
}

namespace app
{
void *xmalloc(size_t size)
{
    return malloc(size);
}
} // namespace app

int main()
{
    block = xmalloc(10);
    block = xmalloc(2, 10);
    block = app::xmalloc(30);
    block = nullptr;
}
