/* The thread's activity id. */
#include "runtime/thread.h"
#include "wire/hash.h"

#include <pikes/provider.h>

void pikes_activity_get(struct pikes_guid *activity)
{
    *activity = pk_thread.activity;
}

void pikes_activity_set(const struct pikes_guid *activity)
{
    pk_thread.activity = activity ? *activity : (struct pikes_guid){0};
    pk_thread_update_plain();
}

void pikes_activity_create(struct pikes_guid *activity)
{
    static uint64_t created;
    bool is_ready = pk_thread_is_ready() || pk_thread_prepare();
    uint64_t token = is_ready ? pikes_thread_.token : pk_process_image() ^ pk_process_owner();
    /* The counter's address tells apart copies of the library in one process. */
    uint64_t source = pk_hash_word(token, (uintptr_t)&created);
    uint64_t words[2] = {source, pk_hash_word(source, ADD(&created, 1))};
    memcpy(activity, words, sizeof words);
    activity->data3 = (activity->data3 & 0x0fff) | 0x4000;
    activity->data4[0] = (activity->data4[0] & 0x3f) | 0x80;
}
