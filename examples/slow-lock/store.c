/* A client asks a worker through pipes. A few answers are late, because a backup holds a lock. */
#define _GNU_SOURCE
#include <pikes/pikes.h>

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

PIKES_PROVIDER(store, "Acme-Store");

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int questions[2], answers[2];

static void look_up(char *key)
{
    pthread_mutex_lock(&table_lock);
    *key ^= 1;
    pthread_mutex_unlock(&table_lock);
}

static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (char key; read(questions[0], &key, 1) == 1;) {
        look_up(&key);
        if (write(answers[1], &key, 1) != 1)
            abort();
    }
    return unused;
}

/* It stands for a slow disk or network. */
static void upload(void)
{
    usleep(200 * 1000);
}

static void *back_up(void *unused)
{
    pthread_setname_np(pthread_self(), "backup");
    usleep(20 * 1000);
    pthread_mutex_lock(&table_lock);
    upload();
    pthread_mutex_unlock(&table_lock);
    return unused;
}

static void fetch(char key)
{
    PIKES_SCOPE(store, "Fetch");
    if (write(questions[1], &key, 1) != 1 || read(answers[0], &key, 1) != 1)
        abort();
}

int main(void)
{
    pthread_t worker, backup;
    if (pipe(questions) != 0 || pipe(answers) != 0)
        abort();
    pthread_create(&worker, NULL, serve, NULL);
    pthread_create(&backup, NULL, back_up, NULL);
    while (pthread_tryjoin_np(backup, NULL) != 0) {
        fetch('a');
        usleep(1000);
    }
    close(questions[1]);
    pthread_join(worker, NULL);
    return 0;
}
