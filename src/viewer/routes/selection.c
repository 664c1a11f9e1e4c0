/* Reads the selection from a request. */
#include "viewer/routes/selection.h"

#include <stdlib.h>

static bool take_id(const char **at, int32_t *out)
{
    char *end;
    long long value = strtoll(*at, &end, 10);
    bool is_valid = end != *at && value >= INT32_MIN && value <= UINT32_MAX;
    *at = end;
    *out = (int32_t)value;
    return is_valid;
}

pk_error *thread_set_read(const struct request *request, const char *name, struct thread_set *out)
{
    const char *text = request_text(request, name, "");
    out->count = 0;
    for (const char *at = text; *at; at += *at == ',') {
        if (out->count == SELECTION_MAX_THREADS)
            return error_usage("%s names more than %d threads", name, SELECTION_MAX_THREADS);
        struct thread_choice *choice = &out->items[out->count++];
        bool is_valid = take_id(&at, &choice->pid);
        choice->is_whole_process = *at != ':';
        if (*at == ':') {
            at++;
            is_valid &= take_id(&at, &choice->tid);
        }
        if (!is_valid || (*at && *at != ','))
            return error_usage("%s takes a list of PID or PID:TID, not \"%s\"", name, text);
    }
    return NULL;
}

static pk_error *read_time(const struct request *request, const char *name, int64_t origin,
                           int64_t *out)
{
    int64_t offset = -1;
    TRY(request_integer(request, name, 0, INT64_MAX, &offset));
    if (offset >= 0 && __builtin_add_overflow(origin, offset, out))
        *out = INT64_MAX;
    return NULL;
}

pk_error *selection_read(const struct request *request, int64_t origin, struct selection *out)
{
    out->from = INT64_MIN;
    out->to = INT64_MAX;
    TRY(read_time(request, "from", origin, &out->from));
    TRY(read_time(request, "to", origin, &out->to));
    if (out->from > out->to)
        return error_usage("from is later than to");
    TRY(thread_set_read(request, "hide", &out->hidden));
    return thread_set_read(request, "only", &out->only);
}

static bool holds(const struct thread_set *set, int32_t pid, int32_t tid)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct thread_choice *choice = &set->items[i];
        if (choice->pid == pid && (choice->is_whole_process || choice->tid == tid))
            return true;
    }
    return false;
}

bool selection_keeps_thread(const struct selection *selection, int32_t pid, int32_t tid)
{
    return !holds(&selection->hidden, pid, tid) &&
           (!selection->only.count || holds(&selection->only, pid, tid));
}
