/* Two threads write scopes and events of several layouts, whose fields follow from `n`. */
#define _GNU_SOURCE
#include <pikes/pikes.h>

#include <pthread.h>

PIKES_PROVIDER(mixed, "Test-Mixed");

static pthread_barrier_t start;

static void *write_all(void *unused)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    pthread_barrier_wait(&start);
    for (uint32_t n = 0; n < 4000; n++) {
        PIKES_SCOPE(mixed, "Step", PIKES_U32("n", n));
        uint64_t wide = n * UINT64_C(0x9e3779b97f4a7c15) >> n % 64;
        const char *text = letters + n % sizeof letters;
        PIKES_EVENT(mixed, "Numbers", PIKES_U32("n", n), PIKES_U8("byte", wide),
                    PIKES_U16("half", wide), PIKES_U64("wide", wide), PIKES_STRING("text", text));
        if (n % 3 == 0)
            PIKES_EVENT(mixed, "Texts", PIKES_STRING("text", text), PIKES_U32("n", n));
    }
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_barrier_init(&start, NULL, 2);
    pthread_create(&other, NULL, write_all, NULL);
    write_all(NULL);
    return pthread_join(other, NULL);
}
