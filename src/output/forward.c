/* Formats an event as a line of RFC 3164, or as fields of the journal's native protocol. */
#include "output/forward.h"

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "schema/describe.h"
#include "schema/message.h"

#include <ctype.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

enum {
    LONGEST_MESSAGE = 32 << 10,
    LARGEST_DATAGRAM = 128 << 10,
    LONGEST_FIELD_NAME = 64,
    RESTART_SECONDS = 5,
};

struct forwarder {
    int fd;
    bool is_journal;
    bool has_sent;
    const char *channel;
    struct sockaddr_un address;
    struct decoded decoded;
    struct buffer text;
    struct buffer datagram;
};

pk_error *forwarder_create(const struct forwarder_options *options, struct forwarder **out)
{
    bool is_journal = strcmp(options->protocol, "journal") == 0;
    const char *usual = is_journal ? "/run/systemd/journal/socket" : "/dev/log";
    const char *path = options->socket ? options->socket : usual;
    struct sockaddr_un address = {AF_UNIX};
    if (!*path || strlen(path) >= sizeof address.sun_path)
        return error_usage("a socket's path has 1 to %zu bytes", sizeof address.sun_path - 1);
    stpcpy(address.sun_path, path);
    if (access(path, W_OK) != 0)
        return error_errno(errno, "%s", path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_errno(errno, "%s", path);
    TRY_ALLOC(*out = malloc(sizeof **out));
    **out = (struct forwarder){take_descriptor(&fd), is_journal, false, options->channel, address};
    return NULL;
}

void forwarder_destroy(struct forwarder **address)
{
    struct forwarder *forwarder = TAKE_POINTER(*address);
    if (!forwarder)
        return;
    close(forwarder->fd);
    decoded_deinit(&forwarder->decoded);
    buffer_deinit(&forwarder->text);
    buffer_deinit(&forwarder->datagram);
    free(forwarder);
}

static int severity_of(const struct event *event)
{
    static const int by_level[] = {LOG_INFO, LOG_CRIT, LOG_ERR, LOG_WARNING, LOG_INFO};
    unsigned level = event->type->descriptor.level;
    return level < COUNT_OF(by_level) ? by_level[level] : LOG_DEBUG;
}

/* The message, or else the event's name and its fields. */
static pk_error *make_text(struct forwarder *forwarder, const struct event *event,
                           const struct type_names *names, struct arena *arena)
{
    struct buffer *text = &forwarder->text;
    const struct message *message;
    TRY(message_of_type(event->type, arena, &message));
    buffer_clear(text);
    if (message)
        message_append(text, message, &forwarder->decoded);
    else
        buffer_append_string(text, names->event);
    for (size_t i = 0; !message && i < forwarder->decoded.field_count; i++) {
        buffer_printf(text, " %s=", forwarder->decoded.values.items[i].field->name);
        value_append_literal(text, &forwarder->decoded.values.items[i]);
    }
    if (text->size > LONGEST_MESSAGE) {
        text->size = LONGEST_MESSAGE;
        buffer_append_string(text, "...");
    }
    return buffer_check(text);
}

static void format_syslog(struct forwarder *forwarder, const struct event *event,
                          const struct type_names *names)
{
    struct buffer *out = &forwarder->datagram;
    time_t seconds = event->time / NS_PER_SECOND;
    struct tm local = {0};
    char stamp[32];
    localtime_r(&seconds, &local);
    strftime(stamp, sizeof stamp, "%b %e %H:%M:%S", &local);
    buffer_printf(out, "<%d>%s ", LOG_USER | severity_of(event), stamp);
    for (const char *at = names->provider; *at; at++)
        buffer_append_byte(out, isalnum((uint8_t)*at) || strchr("-.", *at) ? (uint8_t)*at : '_');
    buffer_printf(out, "[%u]: ", event->pid);
    escape_terminal(out, buffer_bytes(&forwarder->text));
}

/* Follows the field's name. A value with a line break is sized, so that it cannot add fields. */
static void put_value(struct buffer *out, struct bytes value)
{
    if (!value.data) {
        buffer_append_string(out, "=\n");
        return;
    }
    if (memchr(value.data, '\n', value.size)) {
        buffer_append_byte(out, '\n');
        buffer_append(out, &(uint64_t){value.size}, sizeof(uint64_t));
    } else {
        buffer_append_byte(out, '=');
    }
    buffer_append(out, value.data, value.size);
    buffer_append_byte(out, '\n');
}

static void put_event_field(struct forwarder *forwarder, const struct value *value)
{
    struct buffer *out = &forwarder->datagram;
    size_t start = out->size;
    buffer_append_string(out, "PIKES_FIELD_");
    for (const char *at = value->field->name; *at && out->size - start < LONGEST_FIELD_NAME; at++)
        buffer_append_byte(out, isalnum((uint8_t)*at) ? (uint8_t)toupper(*at) : '_');
    buffer_clear(&forwarder->text);
    value_append_display(&forwarder->text, value);
    put_value(out, buffer_bytes(&forwarder->text));
    if (out->size > LARGEST_DATAGRAM)
        out->size = start;
}

static void format_journal(struct forwarder *forwarder, const struct event *event,
                           const struct type_names *names)
{
    struct buffer *out = &forwarder->datagram;
    char time[TIMESTAMP_TEXT_SIZE];
    const char *const fields[][2] = {
        {"SYSLOG_IDENTIFIER", names->provider},
        {"PIKES_PROVIDER_GUID", names->provider_guid},
        {"PIKES_CHANNEL", forwarder->channel},
        {"PIKES_EVENT", names->event},
        {"PIKES_TIME", timestamp_format(event->time, time)},
    };
    buffer_append_string(out, "MESSAGE");
    put_value(out, buffer_bytes(&forwarder->text));
    buffer_printf(out, "PRIORITY=%d\nSYSLOG_PID=%u\nTID=%u\nPIKES_EVENT_ID=%u\n",
                  severity_of(event), event->pid, event->tid, event->type->descriptor.id);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_append_string(out, fields[i][0]);
        put_value(out, bytes_of_string(fields[i][1]));
    }
    for (size_t i = 0; i < forwarder->decoded.field_count; i++)
        put_event_field(forwarder, &forwarder->decoded.values.items[i]);
}

static pk_error *send_datagram(struct forwarder *forwarder)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + RESTART_SECONDS * NS_PER_SECOND;
    while (sendto(forwarder->fd, forwarder->datagram.data, forwarder->datagram.size, MSG_NOSIGNAL,
                  (const struct sockaddr *)&forwarder->address, sizeof forwarder->address) < 0) {
        bool may_return = forwarder->has_sent && (errno == ECONNREFUSED || errno == ENOENT);
        if (errno != EINTR && (!may_return || clock_now(CLOCK_MONOTONIC) > deadline))
            return error_errno(errno, "%s", forwarder->address.sun_path);
        nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_MS}, NULL);
    }
    forwarder->has_sent = true;
    return NULL;
}

pk_error *forwarder_write(struct forwarder *forwarder, const struct event *event)
{
    AUTO_ARENA struct arena arena = {0};
    struct type_names names;
    TRY_ALLOC(describe_type(event->type, &arena, &names));
    TRY(decode_event(event, &forwarder->decoded));
    TRY(make_text(forwarder, event, &names, &arena));
    buffer_clear(&forwarder->datagram);
    (forwarder->is_journal ? format_journal : format_syslog)(forwarder, event, &names);
    TRY(error_first(buffer_check(&forwarder->datagram), buffer_check(&forwarder->text)));
    return send_datagram(forwarder);
}
