/* Runs a command in each of two regions, on a thread that is not the main one. */
#include <pikes/pikes.h>

#include <pthread.h>
#include <stdlib.h>

PIKES_PROVIDER(shop, "Shop");

static void *serve(void *failed)
{
    {
        PIKES_SCOPE(shop, "Slow");
        *(int *)failed |= system("sleep 0.1; :");
    }
    PIKES_SCOPE(shop, "Quick");
    *(int *)failed |= system("cat /dev/null; :");
    return NULL;
}

int main(void)
{
    int failed = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, serve, &failed);
    pthread_join(thread, NULL);
    return failed;
}
