/* Reads the payload directly, since there may be many millions. */
#include "sources/syscalls/tables/call.h"

#include "base/macros.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>

enum {
    HIGHEST_ERRNO = 4095,
    RECENT_SIGNATURES = 256,
};

bool is_system_call(const struct event_type *type)
{
    return type->schema && strcmp(type->provider_name, PK_SYSCALLS_PROVIDER) == 0;
}

static bool take_text(struct bytes *rest, struct bytes *out)
{
    const uint8_t *end = memchr(rest->data, 0, rest->size);
    if (!end)
        return false;
    *out = bytes_of(rest->data, (size_t)(end - rest->data));
    *rest = bytes_of(end + 1, rest->size - out->size - 1);
    return true;
}

static const struct pk_signature *find_signature(const struct event_type *type)
{
    static __thread const struct pk_signature *recent[RECENT_SIGNATURES];
    const struct pk_signature **known = &recent[type->index % RECENT_SIGNATURES];
    if (!*known || strcmp((*known)->name, type->schema->name) != 0)
        *known = pk_signature_named(type->schema->name);
    return *known;
}

bool system_call_read(const struct event *event, struct system_call *out)
{
    if (event->payload.size <= sizeof out->fixed)
        return false;
    out->name = event->type->schema->name;
    out->signature = find_signature(event->type);
    memcpy(&out->fixed, event->payload.data, sizeof out->fixed);
    memcpy(out->arguments, event->payload.data + offsetof(struct pk_syscall_event, arg0),
           sizeof out->arguments);
    struct bytes rest =
        bytes_of(event->payload.data + sizeof out->fixed, event->payload.size - sizeof out->fixed);
    return take_text(&rest, &out->path) && take_text(&rest, &out->texts[0]) &&
           take_text(&rest, &out->texts[1]);
}

int system_call_errno(const struct system_call *call)
{
    int64_t result = call->fixed.result;
    return result < 0 && result >= -HIGHEST_ERRNO ? (int)-result : 0;
}

bool path_is_peer(struct bytes path)
{
    if (!path.size || path.data[0] == '/' || !memchr(path.data, ':', path.size))
        return false;
    return path.data[0] == '[' || isdigit(path.data[0]) || bytes_start_with(path, "unix:") ||
           bytes_start_with(path, "socket:");
}
