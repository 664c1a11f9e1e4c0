/* Starts and stops a capture. A session of its own ends when this process does. */
#include "viewer/live/capture.h"

#include "base/cleanup.h"
#include "base/guid.h"
#include "base/timestamp.h"
#include "record/channels/channel.h"
#include "record/rule.h"
#include "symbols/symbolizer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <strings.h>

#define SIZE_LIMIT (UINT64_C(1) << 30)
#define LAST_EVENTS_PATIENCE (3 * NS_PER_SECOND)

enum {
    FOLLOW_INTERVAL_MS = 50
};

struct rules {
    struct pk_rule items[PK_RULES];
    size_t count;
};

static pk_error *start_session(struct capture *capture)
{
    struct control_start request = {.settings = {.is_realtime = true},
                                    .executable = "/proc/self/exe"};
    snprintf(request.settings.name, sizeof request.settings.name, "view-%d", getpid());
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot start a session");
    AUTO_CLOSE int theirs = ends[0];
    AUTO_CLOSE int ours = ends[1];
    request.tether = &theirs;
    TRY(control_start(&request, &capture->control));
    capture->tether = take_descriptor(&ours);
    return NULL;
}

static pk_error *add_rule(struct rules *rules, const char *text)
{
    if (rules->count == PK_RULES)
        return error_usage("a session has at most %d providers; use a glob, such as Acme-*",
                           PK_RULES);
    return rule_parse(text, &rules->items[rules->count++]);
}

static pk_error *choose_providers(struct capture *capture, const struct capture_request *request,
                                  struct rules *rules)
{
    AUTO_BUFFER struct buffer title = {0};
    if (!request->provider_count)
        return error_usage("choose a provider, a channel or a session");
    for (size_t i = 0; i < request->provider_count; i++) {
        TRY(add_rule(rules, request->providers[i]));
        buffer_printf(&title, "%s%s", i ? ", " : "", request->providers[i]);
    }
    TRY_ALLOC(capture->title = arena_strdup(&capture->arena, buffer_string(&title)));
    return NULL;
}

static pk_error *wait_for_entries(void *context, bool *stop)
{
    struct event_cache *cache = context;
    TRY(event_cache_publish(cache));
    if (!(*stop = cache->is_cancelled))
        poll(NULL, 0, FOLLOW_INTERVAL_MS);
    return NULL;
}

static pk_error *choose_channel(struct capture *capture, const char *name, struct rules *rules)
{
    CLEANUP(channel_list_deinit) struct channel_list list = {0};
    const struct channel *channel;
    TRY(channel_list_init(&list, NULL));
    TRY(channel_find(&list, name, &channel));
    TRY_ALLOC(capture->title = arena_strdup(&capture->arena, channel->name));
    if (capture_reads_log(channel)) {
        capture->log = (struct log_request){
            capture->title, arena_strdup(&capture->arena, channel->folder), LOG_ANY_USER,
            .wait = wait_for_entries, .context = &capture->list.cache};
        TRY_ALLOC(capture->log.folder);
        return NULL;
    }
    capture->list.cache.channel = capture->title;
    for (size_t i = 0; i < list.installed.providers.count; i++) {
        const struct schema_provider *schema = list.installed.providers.items[i]->schema;
        char guid[GUID_TEXT_SIZE];
        for (size_t k = 0; k < schema->channel_count; k++) {
            if (strcasecmp(schema->channels[k].name, channel->name) == 0)
                TRY(add_rule(rules, guid_format(&schema->guid, guid)));
        }
    }
    return NULL;
}

/* Manifests are read for each capture, since one may just have been edited. */
static pk_error *open_reader(struct capture *capture, const struct capture_request *request)
{
    static const struct symbolizer_options usual_symbols;
    struct event_cache *cache = &capture->list.cache;
    capture->manifests.uses_installed = true;
    for (size_t i = 0; i < request->manifest_count; i++)
        TRY(manifest_set_add(&capture->manifests, request->manifests[i]));
    struct reader_options options = {.manifests = &capture->manifests,
                                     .symbols = &usual_symbols,
                                     .prefers_providers = request->prefers_manifests};
    if (capture->log.name) {
        options.open = log_open;
        options.request = &capture->log;
    } else {
        options.live =
            (struct live_options){request->session ? request->session : capture->control.name,
                                  event_cache_publish, cache};
    }
    return reader_create(&options, &cache->reader);
}

pk_error *capture_create(const struct capture_request *request, struct capture **out)
{
    CLEANUP(capture_destroy) struct capture *capture = calloc(1, sizeof *capture);
    TRY_ALLOC(capture);
    capture->tether = -1;
    struct event_cache *cache = &capture->list.cache;
    struct rules rules = {0};
    if (request->session)
        TRY_ALLOC(capture->title = arena_printf(&capture->arena, "session %s", request->session));
    else if (request->channel)
        TRY(choose_channel(capture, request->channel, &rules));
    else
        TRY(choose_providers(capture, request, &rules));
    if (rules.count)
        TRY(start_session(capture));
    TRY(open_reader(capture, request));
    int64_t start = reader_totals(cache->reader).start;
    capture->list.json.origin = start ? start : clock_now(CLOCK_REALTIME);
    cache->size_limit = SIZE_LIMIT;
    TRY(event_cache_start(cache));
    /* Only now, so that what a provider writes on being enabled has a listener. */
    for (size_t i = 0; i < rules.count; i++) {
        rules.items[i].stacks = request->has_stacks;
        TRY(control_enable(&capture->control, &rules.items[i]));
    }
    *out = TAKE_POINTER(capture);
    return NULL;
}

void capture_stop(struct capture *capture)
{
    struct event_cache *cache = &capture->list.cache;
    if (capture->tether >= 0) {
        /* If it does not answer or is gone, the tether is enough. */
        error_destroy(control_stop(&capture->control));
        close(take_descriptor(&capture->tether));
        if (cache->is_running)
            event_cache_state(cache, LAST_EVENTS_PATIENCE);
    }
    event_cache_stop(cache);
}

void capture_destroy(struct capture **address)
{
    struct capture *capture = TAKE_POINTER(*address);
    if (!capture)
        return;
    capture_stop(capture);
    event_list_deinit(&capture->list);
    manifest_set_deinit(&capture->manifests);
    arena_deinit(&capture->arena);
    free(capture);
}
