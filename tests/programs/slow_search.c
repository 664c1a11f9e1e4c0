/* Serves 40 requests. The two for "/search" also rebuild an index. */
#include <pikes/pikes.h>
#include <time.h>

PIKES_PROVIDER(shop, "Shop");

static void spin(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * CLOCKS_PER_SEC / 1000; clock() < end;)
        for (volatile int i = 0; i < 100000; i++) {
        }
}

static void render(void)
{
    spin(5);
}
static void rebuild_index(void)
{
    spin(80);
}

static void handle(const char *path)
{
    PIKES_SCOPE(shop, "Request", PIKES_STRING("path", path));
    if (path[1] == 's')
        rebuild_index();
    render();
}

int main(void)
{
    for (int i = 1; i <= 40; i++)
        handle(i % 20 ? "/home" : "/search");
}
