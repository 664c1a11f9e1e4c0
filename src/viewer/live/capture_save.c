/* Writes a capture's events as a trace. */
#include "viewer/live/capture.h"

#include "base/timestamp.h"
#include "trace/pikes/copier.h"
#include "trace/pikes/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct saving {
    struct output output;
    struct writer writer;
    struct copier copier;
};

static void saving_deinit(struct saving *saving)
{
    copier_deinit(&saving->copier);
    writer_deinit(&saving->writer);
    output_deinit(&saving->output);
}

static pk_error *copy_batches(struct event_list *list, size_t count, struct copier *copier)
{
    for (size_t i = 0; i < count; i++) {
        const struct event_batch *batch = event_cache_batch(&list->cache, i);
        TRY(event_cache_open_batch(&list->cache, batch, &list->open));
        for (size_t k = 0; k < batch->count; k++) {
            struct event event;
            open_batch_event(&list->open, k, &event);
            TRY(copier_add(copier, &event));
        }
    }
    return NULL;
}

static pk_error *name_is_taken(const char *path)
{
    return error_usage("%s is already there; choose another name", path);
}

/* A file system has one of the two ways to name a file that fail if the name is taken. */
static pk_error *place(const struct output *output, const char *path)
{
    if (!output->temporary)
        return name_is_taken(path);
    if (renameat2(AT_FDCWD, output->temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
        (errno != EEXIST && link(output->temporary, path) == 0))
        return NULL;
    return errno == EEXIST ? name_is_taken(path) : error_errno(errno, "%s", path);
}

pk_error *capture_save(struct capture *capture, const char *path, uint64_t *count)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        return name_is_taken(path);
    struct event_list *list = &capture->list;
    struct event_cache_state state = event_cache_state(&list->cache, 0);
    int64_t start = list->json.origin, end = MAX(state.last_time, start);
    if (state.batches)
        start = MIN(start, event_cache_batch(&list->cache, 0)->first_time);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const struct trace_property properties[] = {{"host", host}};

    CLEANUP(saving_deinit) struct saving saving = {.output = {.fd = -1}};
    TRY(output_init(&saving.output, path));
    writer_init(saving.copier.writer = &saving.writer, &saving.output.sink);
    TRY(writer_session(&saving.writer, start, properties, COUNT_OF(properties)));
    TRY(copy_batches(list, state.batches, &saving.copier));
    if (state.lost)
        TRY(writer_loss(&saving.writer, &(struct trace_loss){state.lost, start, end}));
    TRY(writer_finish(&saving.writer));
    TRY(output_finish(&saving.output, end));
    TRY(place(&saving.output, path));
    *count = state.events;
    return NULL;
}
