/* Each call is one connection, with one request and its answer. */
#include "record/control.h"

#include "base/cleanup.h"
#include "record/programs.h"
#include "record/protocol.h"
#include "record/session.h"
#include "record/sockets.h"
#include "trace/pikes/output.h"

#include <errno.h>

enum {
    LIST_PATIENCE_MS = 2000
};

pk_error *control_await(int fd, const char *name, int patience_ms, struct session_status *out)
{
    CLEANUP(link_message_deinit) struct link_message answer = {0};
    TRY(link_await(fd, name, patience_ms, &answer));
    if (answer.body.size != sizeof *out)
        return error_errno(EPROTO, "session \"%s\"", name);
    memcpy(out, answer.body.data, sizeof *out);
    out->settings.name[SESSION_NAME_MAX] = out->settings.path[PATH_MAX - 1] = 0;
    out->file[PATH_MAX - 1] = out->problem[sizeof out->problem - 1] = 0;
    out->rule_count = MIN(out->rule_count, PK_RULES);
    for (uint32_t i = 0; i < out->rule_count; i++) {
        struct pk_rule *rule = &out->rules[i];
        rule->pattern[PK_NAME_SIZE - 1] = 0;
        rule->id_count = MIN(rule->id_count, PK_RULE_IDS);
        rule->pid_count = MIN(rule->pid_count, PK_RULE_PIDS);
    }
    return NULL;
}

static pk_error *ask(struct control *control, enum link_kind kind, struct bytes body,
                     int descriptor)
{
    error_destroy(session_reap_killed());
    control->late_process = 0;
    AUTO_CLOSE int fd = -1;
    TRY(link_connect(control->name, &fd));
    /* If this fails, so does the wait, which knows better why. */
    link_send(fd, (struct link_header){.kind = kind, .serial = control->serial}, body, descriptor);
    return control_await(fd, control->name, LINK_PATIENCE_MS, &control->status);
}

pk_error *control_query(struct control *control)
{
    return ask(control, LINK_QUERY, (struct bytes){0}, -1);
}

pk_error *control_open(const char *name, struct control *out)
{
    char file[LINK_FILE_SIZE];
    TRY(link_file_name(name, file));
    *out = (struct control){.patience = CALLBACK_PATIENCE};
    strcpy(out->name, name);
    TRY(control_query(out));
    out->serial = out->status.serial;
    return NULL;
}

pk_error *control_open_serial(uint64_t serial, struct control *out)
{
    AUTO_ARRAY session_list list = {0};
    pk_error *error = control_list(&list, NULL);
    *out = (struct control){.patience = CALLBACK_PATIENCE};
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i].serial != serial)
            continue;
        out->serial = serial;
        out->status = list.items[i];
        strcpy(out->name, out->status.settings.name);
    }
    if (!error && !out->serial)
        return error_with_errnum(error_new("session %jx is not running", (uintmax_t)serial),
                                 ENOENT);
    return error;
}

struct listing {
    session_list *found;
    const struct warning_sink *warnings;
};

static pk_error *list_one(void *context, int fd)
{
    struct listing *listing = context;
    struct session_status status;
    link_send(fd, (struct link_header){.kind = LINK_QUERY}, (struct bytes){0}, -1);
    pk_error *error = control_await(fd, "", LIST_PATIENCE_MS, &status);
    if (!error) {
        TRY_ALLOC(ARRAY_PUSH(listing->found, status));
        return NULL;
    }
    if (error->errnum != ENOENT)
        warning_send(listing->warnings, "a session is left out: its recorder, process %d, %s",
                     link_peer(fd),
                     error->errnum == ETIMEDOUT ? "does not answer; it is stopped or stuck"
                                                : "belongs to another version of pikes");
    error_destroy(error);
    return NULL;
}

static int compare_starts(const void *first, const void *second)
{
    const struct session_status *a = first, *b = second;
    return COMPARE(a->start, b->start);
}

pk_error *control_list(session_list *out, const struct warning_sink *warnings)
{
    TRY(session_reap_killed());
    struct listing listing = {out, warnings};
    pk_error *error = sockets_visit(list_one, &listing);
    ARRAY_SORT(out, compare_starts);
    return error;
}

static pk_error *change(struct control *control, enum link_kind kind, const struct pk_rule *rule)
{
    TRY(ask(control, kind, bytes_of(rule, sizeof *rule), -1));
    /* A new process filter also concerns the processes that the old one took. */
    struct pk_rule everywhere = *rule;
    everywhere.pid_count = 0;
    control->late_process = programs_await_callbacks(&everywhere, 1, control->patience);
    return NULL;
}

pk_error *control_enable(struct control *control, const struct pk_rule *rule)
{
    return change(control, LINK_ENABLE, rule);
}

pk_error *control_disable(struct control *control, const struct pk_rule *providers)
{
    return change(control, LINK_DISABLE, providers);
}

pk_error *control_capture(struct control *control, const struct pk_rule *providers)
{
    return change(control, LINK_CAPTURE, providers);
}

pk_error *control_flush(struct control *control)
{
    return ask(control, LINK_FLUSH, (struct bytes){0}, -1);
}

pk_error *control_stop(struct control *control)
{
    TRY(ask(control, LINK_STOP, (struct bytes){0}, -1));
    control->late_process = programs_await_callbacks(control->status.rules,
                                                     control->status.rule_count, control->patience);
    return NULL;
}

pk_error *control_snapshot(struct control *control, const struct output *output)
{
    if (!output)
        return ask(control, LINK_SNAPSHOT, bytes_of(NULL, 0), -1);
    return ask(control, LINK_SNAPSHOT, bytes_of_string(output->path), output->fd);
}
