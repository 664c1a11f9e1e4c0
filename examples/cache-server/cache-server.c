/* A service that never ends. It loses a reply now and then, and its cache is never trimmed. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct entry {
    struct entry *next;
    char key[56];
};

static struct entry *cache;

static void remember(unsigned request)
{
    struct entry *entry = malloc(sizeof *entry);
    snprintf(entry->key, sizeof entry->key, "user-%u", request);
    entry->next = cache;
    cache = entry;
}

static void answer(unsigned request)
{
    char *reply = malloc(200);
    snprintf(reply, 200, "hello, user %u", request);
    if (request % 10 == 0)
        return; /* the client has gone */
    free(reply);
}

int main(void)
{
    for (unsigned request = 1;; request++) {
        remember(request);
        answer(request);
        usleep(10000);
    }
}
