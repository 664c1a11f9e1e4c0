/* Events as they happen, from providers, a channel or a running session, kept in an event cache. */
#pragma once

#include "record/channels/channel.h"
#include "record/control.h"
#include "schema/manifest_set.h"
#include "trace/log/stream.h"
#include "viewer/routes/event_list.h"

/* Exactly one of the first three is set. */
struct capture_request {
    const char *session;
    const char *channel;
    const char *const *providers; /* each NAME[:KEYWORDS[:LEVEL]] */
    size_t provider_count;
    bool has_stacks;
    const char *const *manifests; /* paths, beside those that are installed */
    size_t manifest_count;
    bool prefers_manifests;
};

struct capture {
    struct event_list list;
    const char *title;
    struct control control;
    int tether; /* while this is open, a session of the capture's own is running; else -1 */
    struct log_request log;
    struct manifest_set manifests;
    struct arena arena;
};

/* A channel that is off has no log to follow. A session hears its events, and leaves it off. */
static inline bool capture_reads_log(const struct channel *channel)
{
    return channel_is_on(channel) || !channel->provider;
}

pk_error *capture_create(const struct capture_request *request, struct capture **out);
/* Keeps the events. Another's session goes on. */
void capture_stop(struct capture *capture);
void capture_destroy(struct capture **address);

/* Writes the events so far as a new .pikes file. It fails if anything has that name. */
pk_error *capture_save(struct capture *capture, const char *path, uint64_t *count);
