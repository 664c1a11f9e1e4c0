/* Delivers the records that the survey has listed, by time, since a log is in order of writing. */
#include "trace/evtx/stream.h"

#include "base/file.h"
#include "trace/evtx/survey.h"
#include "trace/evtx/types.h"
#include "trace/evtx/values.h"
#include "trace/evtx/xml.h"

#include <unistd.h>

struct evtx_stream {
    struct trace_stream base;
    struct evtx_file file;
    struct sorter records;
    struct listed_record next;
    bool has_next;
    struct log_fields fields;
    struct log_types types;
    struct map texts; /* computers and users */
    struct buffer provider;
    struct buffer channel;
    struct buffer scratch;
    struct trace_property closed;
    struct pikes_guid activities[2];
    struct windows_entry entry;
    struct event event;
};

static void destroy(struct trace_stream *base)
{
    struct evtx_stream *log = CONTAINER_OF(base, struct evtx_stream, base);
    close(log->file.input.fd);
    evtx_file_deinit(&log->file);
    sorter_deinit(&log->records);
    log_fields_deinit(&log->fields);
    log_types_deinit(&log->types);
    map_deinit(&log->texts);
    buffer_deinit(&log->provider);
    buffer_deinit(&log->channel);
    buffer_deinit(&log->scratch);
    free(log);
}

static bool append_xml(const struct windows_entry *entry, struct buffer *out)
{
    const struct node *root =
        CONTAINER_OF(entry, struct evtx_stream, entry)->file.document.nodes.items;
    evtx_append_xml(out, root);
    return node_child(root, "RenderingInfo");
}

static uint64_t number_or(const struct node *node, uint64_t fallback)
{
    uint64_t number;
    return node_number(node, &number) ? number : fallback;
}

static const char *text_of(const struct node *node, struct buffer *room)
{
    buffer_clear(room);
    node_append_text(room, node);
    return buffer_string(room);
}

static pk_error *keep_text(struct evtx_stream *log, const struct node *node, const char **out)
{
    TRY_ALLOC(*out = map_intern(&log->texts, bytes_of_string(text_of(node, &log->scratch))));
    return buffer_check(&log->scratch);
}

static pk_error *read_type(struct evtx_stream *log, const struct node *system)
{
    const struct node *provider = node_child(system, "Provider");
    struct log_identity identity = {
        .descriptor = {.id = (uint16_t)number_or(node_child(system, "EventID"), 0),
                       .version = (uint8_t)number_or(node_child(system, "Version"), 0),
                       .level = (uint8_t)number_or(node_child(system, "Level"), 0),
                       .opcode = (uint8_t)number_or(node_child(system, "Opcode"), 0),
                       .task = (uint16_t)number_or(node_child(system, "Task"), 0),
                       .keywords = number_or(node_child(system, "Keywords"), 0)},
        .provider = text_of(node_child(provider, "Name"), &log->provider),
        .channel = text_of(node_child(system, "Channel"), &log->channel),
    };
    TRY_ALLOC(!log->provider.failed && !log->channel.failed);
    if (!node_guid(node_child(provider, "Guid"), &identity.guid))
        identity.guid = (struct pikes_guid){0};
    TRY(log_fields_read(&log->fields, log->file.document.nodes.items));
    return log_types_apply(&log->types, &identity, &log->fields, &log->event);
}

static pk_error *read_event(struct evtx_stream *log, uint64_t number)
{
    struct event *event = &log->event;
    const struct node *system = node_child(log->file.document.nodes.items, "System"),
                      *execution = node_child(system, "Execution"),
                      *correlation = node_child(system, "Correlation");
    event->pid = (uint32_t)number_or(node_child(execution, "ProcessID"), UNKNOWN_ID);
    event->tid = (uint32_t)number_or(node_child(execution, "ThreadID"), UNKNOWN_ID);
    event->cpu = (uint32_t)number_or(node_child(execution, "ProcessorID"), 0);
    struct pikes_guid *ids = log->activities;
    event->activity = node_guid(node_child(correlation, "ActivityID"), ids) ? ids : NULL;
    event->related_activity =
        node_guid(node_child(correlation, "RelatedActivityID"), ids + 1) ? ids + 1 : NULL;
    log->entry.record_id = number_or(node_child(system, "EventRecordID"), number);
    TRY(keep_text(log, node_child(system, "Computer"), &log->entry.computer));
    TRY(keep_text(log, node_child(node_child(system, "Security"), "UserID"), &log->entry.user));
    return read_type(log, system);
}

/* A chunk that is in the file twice gives records with the same time and number. */
static pk_error *advance(struct evtx_stream *log)
{
    struct sort_key last = log->next.order;
    do
        TRY(sorter_next(&log->records, &log->next, &log->has_next));
    while (log->has_next && log->next.order.key == last.key && log->next.order.rank == last.rank);
    return NULL;
}

static pk_error *next(struct stream *stream, const struct event **out)
{
    struct evtx_stream *log = CONTAINER_OF(stream, struct evtx_stream, base.events);
    const struct read_context *context = log->file.context;
    for (*out = NULL; log->has_next && log->next.order.key <= context->to;) {
        struct listed_record record = log->next;
        TRY(advance(log));
        if (record.order.key < context->from)
            continue;
        pk_error *error = evtx_file_record(&log->file, record.place, &(int64_t){0});
        if (!error) {
            log->event.time = record.order.key;
            *out = &log->event;
            return read_event(log, record.order.rank);
        }
        log->base.summary.unreadable++;
        TRY(evtx_file_skip_record(&log->file, error));
    }
    return NULL;
}

static pk_error *open_log(struct evtx_stream *log)
{
    bool was_closed;
    TRY(evtx_survey(&log->file, &log->records, &was_closed));
    log->closed = (struct trace_property){"closed", was_closed ? "yes" : "no"};
    log->base.summary.properties = &log->closed;
    log->base.summary.property_count = 1;
    return sorter_next(&log->records, &log->next, &log->has_next);
}

static pk_error *create(const struct trace_file *file, struct read_context *context,
                        struct trace_stream **out)
{
    struct evtx_stream *log = calloc(1, sizeof *log);
    if (!log) {
        close(file->fd);
        return error_no_memory();
    }
    log->base = (struct trace_stream){
        .events = {next},
        .summary = {.path = file->path, .format = "evtx", .size = file->size},
        .destroy = destroy,
    };
    log->file =
        (struct evtx_file){.input = *file, .context = context, .summary = &log->base.summary};
    log->records.item_size = sizeof(struct listed_record);
    log->types = (struct log_types){.catalog = &context->catalog, .path = file->path};
    log->entry.append_xml = append_xml;
    log->event = (struct event){.process_name = "", .thread_name = "", .entry = &log->entry};
    pk_error *error = open_log(log);
    if (error)
        destroy(&log->base);
    else
        *out = &log->base;
    return error;
}

bool evtx_starts(struct bytes head)
{
    return head.size >= EVTX_MAGIC_SIZE &&
           (memcmp(head.data, EVTX_FILE_MAGIC, EVTX_MAGIC_SIZE) == 0 ||
            memcmp(head.data, EVTX_CHUNK_MAGIC, EVTX_MAGIC_SIZE) == 0);
}

/* By its header, or if that is damaged, by one of its first chunks. */
static pk_error *recognize(const struct trace_file *file, bool *is_mine)
{
    enum {
        FARTHEST = 4 << 20
    };
    *is_mine = false;
    for (uint64_t at = 0; !*is_mine && at < MIN(file->size, FARTHEST);
         at += at ? EVTX_CHUNK_SIZE : EVTX_HEADER_SIZE) {
        uint8_t magic[EVTX_MAGIC_SIZE] = {0};
        TRY(file_read_at(file->fd, file->path, at, magic, sizeof magic, &(size_t){0}));
        *is_mine = at ? memcmp(magic, EVTX_CHUNK_MAGIC, sizeof magic) == 0
                      : evtx_starts(bytes_of(magic, sizeof magic));
    }
    return NULL;
}

const struct trace_format evtx_format = {recognize, create};
