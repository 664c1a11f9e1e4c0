/* The routes of the live view. A viewer has one capture at a time, which all its pages share. */
#include "viewer/live/live_routes.h"

#include "base/cleanup.h"
#include "base/guid.h"
#include "record/channels/channel.h"
#include "record/programs.h"
#include "viewer/live/capture.h"
#include "viewer/server/routes.h"

#include <errno.h>

#define EXTENSION ".pikes"

struct live {
    struct capture *capture; /* or NULL */
    int64_t serial;          /* of the capture, from 1 */
    const char *ending;      /* why it ended by itself, or NULL */
    uint64_t saved;          /* how many of its events are in a file */
};

static void deinit(void *state)
{
    capture_destroy(&((struct live *)state)->capture);
}

static const struct viewer_part part = {sizeof(struct live), deinit};

static pk_error *find_live(struct viewer *viewer, bool needs_capture, struct live **out)
{
    TRY_ALLOC(*out = viewer_part(viewer, &part));
    return needs_capture && !(*out)->capture ? error_usage("nothing is being watched") : NULL;
}

static void put_provider(struct json *out, const char *name, const struct pikes_guid *guid)
{
    char text[GUID_TEXT_SIZE];
    put_object(out, NULL);
    put_text(out, "name", name);
    put_text(out, "guid", guid_format(guid, text));
}

static pk_error *put_running(struct json *out)
{
    AUTO_ARRAY registered_providers running = {0};
    AUTO_ARRAY session_list sessions = {0};
    TRY(programs_list(&running));
    TRY(control_list(&sessions, NULL));
    put_array(out, "running");
    for (size_t i = 0; i < running.count; i++) {
        put_provider(out, running.items[i].name, &running.items[i].guid);
        put_text(out, "process", running.items[i].process);
        put_integer(out, "pid", running.items[i].pid);
        end_object(out);
    }
    end_array(out);
    put_array(out, "sessions");
    for (size_t i = 0; i < sessions.count; i++) {
        if (sessions.items[i].settings.is_realtime)
            put_text(out, NULL, sessions.items[i].settings.name);
    }
    end_array(out);
    return NULL;
}

pk_error *answer_live_choices(struct viewer *viewer, const struct request *request,
                              struct json *out)
{
    (void)viewer, (void)request;
    CLEANUP(channel_list_deinit) struct channel_list list = {0};
    TRY(channel_list_init(&list, NULL));
    put_object(out, NULL);
    TRY(put_running(out));
    put_array(out, "installed");
    for (size_t i = 0; i < list.installed.providers.count; i++) {
        const struct schema_provider *schema = list.installed.providers.items[i]->schema;
        put_provider(out, schema->name, &schema->guid);
        end_object(out);
    }
    end_array(out);
    put_array(out, "channels");
    for (size_t i = 0; i < list.channels.count; i++) {
        put_object(out, NULL);
        put_text(out, "name", list.channels.items[i].name);
        put_bool(out, "has_log", capture_reads_log(&list.channels.items[i]));
        end_object(out);
    }
    end_array(out);
    end_object(out);
    return NULL;
}

pk_error *answer_live(struct viewer *viewer, const struct request *request, struct json *out)
{
    (void)request;
    struct live *live;
    TRY(find_live(viewer, false, &live));
    struct capture *capture = live->capture;
    struct event_cache_state state = {0};
    struct event_cache *cache = capture ? &capture->list.cache : NULL;
    if (cache && (state = event_cache_state(cache, 0)).has_ended && cache->is_running) {
        capture_stop(capture);
        live->ending = capture->log.name                      ? "The log can no longer be followed"
                       : reader_totals(cache->reader).damaged ? "The session's recorder was killed"
                                                              : "The session was stopped";
    }
    AUTO_FREE char *folder = getcwd(NULL, 0);
    put_object(out, NULL);
    put_text(out, "state", !capture ? "idle" : state.has_ended ? "stopped" : "running");
    put_integer(out, "serial", live->serial);
    put_text(out, "title", capture ? capture->title : "");
    put_integer(out, "events", (int64_t)state.events);
    put_integer(out, "unsaved", (int64_t)(state.events - live->saved));
    put_integer(out, "lost", (int64_t)state.lost);
    put_text(out, "problem", state.problem ?: live->ending);
    put_text(out, "folder", folder);
    end_object(out);
    return NULL;
}

/* The events of an earlier capture stay if the new one cannot start. */
static pk_error *start(struct viewer *viewer, struct capture_request request)
{
    struct live *live;
    struct capture *capture;
    TRY(find_live(viewer, false, &live));
    if (live->capture && !event_cache_state(&live->capture->list.cache, 0).has_ended)
        return error_usage("%s is still being watched; stop that first", live->capture->title);
    if (live->capture)
        capture_stop(live->capture);
    request.manifests = viewer->manifests;
    request.manifest_count = viewer->manifest_count;
    request.prefers_manifests = viewer->prefers_manifests;
    TRY(capture_create(&request, &capture));
    capture_destroy(&live->capture);
    *live = (struct live){capture, live->serial + 1};
    return NULL;
}

pk_error *viewer_watch_session(struct viewer *viewer, const char *name)
{
    return start(viewer, (struct capture_request){.session = name});
}

uint64_t viewer_end_watching(struct viewer *viewer)
{
    struct live *live = viewer_part(viewer, &part);
    if (!live || !live->capture)
        return 0;
    capture_stop(live->capture);
    return event_cache_state(&live->capture->list.cache, 0).events - live->saved;
}

pk_error *viewer_save_watched(struct viewer *viewer, const char *path)
{
    struct live *live;
    TRY(find_live(viewer, true, &live));
    return capture_save(live->capture, path, &live->saved);
}

pk_error *answer_live_start(struct viewer *viewer, const struct request *request, struct json *out)
{
    const json_t *given = json_object_get(request->body, "providers");
    AUTO_FREE const char **providers = calloc(json_array_size(given) + 1, sizeof *providers);
    TRY_ALLOC(providers);
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (!(providers[i] = json_string_value(json_array_get(given, i))))
            return error_usage("providers takes a list of names");
    }
    const struct capture_request wanted = {
        json_string_value(json_object_get(request->body, "session")),
        json_string_value(json_object_get(request->body, "channel")), providers,
        json_array_size(given), json_is_true(json_object_get(request->body, "stacks"))};
    if (!!wanted.session + !!wanted.channel + !!wanted.provider_count > 1)
        return error_usage("choose providers, a channel or a session, not several of these");
    TRY(start(viewer, wanted));
    return answer_live(viewer, request, out);
}

pk_error *answer_live_stop(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct live *live;
    TRY(find_live(viewer, true, &live));
    capture_stop(live->capture);
    return answer_live(viewer, request, out);
}

/* Only a trace, and only in the folder where the viewer was started. */
pk_error *answer_live_save(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct live *live;
    TRY(find_live(viewer, true, &live));
    const char *name = json_string_value(json_object_get(request->body, "name"));
    if (!name || !*name || *name == '.' || strchr(name, '/') ||
        !escape_is_plain(bytes_of_string(name), ESCAPE_TERMINAL))
        return error_usage("give a file's name, with no folder and no dot at its start");
    AUTO_FREE char *folder = getcwd(NULL, 0);
    if (!folder)
        return error_errno(errno, "the current folder");
    const char *dot = strrchr(name, '.');
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/%s%s", folder[1] ? folder : "", name,
                  dot && strcmp(dot, EXTENSION) == 0 ? "" : EXTENSION);
    TRY(buffer_check(&path));
    TRY(viewer_save_watched(viewer, buffer_string(&path)));
    put_object(out, NULL);
    put_text(out, "path", buffer_string(&path));
    put_integer(out, "events", (int64_t)live->saved);
    end_object(out);
    return NULL;
}

pk_error *answer_live_events(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct live *live;
    TRY(find_live(viewer, true, &live));
    live->capture->list.where = viewer->where;
    return event_list_rows(&live->capture->list, request, 0, out);
}

pk_error *answer_live_event(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct live *live;
    TRY(find_live(viewer, true, &live));
    return event_list_detail(&live->capture->list, request, false, out);
}
