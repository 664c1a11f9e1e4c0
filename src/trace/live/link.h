/*
 * The socket between a named session's recorder and its controllers and consumers. It lies in the
 * runtime directory, and carries whole messages. A connection makes one request.
 */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>
#include <sys/un.h>

enum {
    SESSION_NAME_MAX = 1024,
    LINK_VERSION = 1,
    LINK_MESSAGE_MAX = 60 << 10,
    LINK_FILE_SIZE = 48,
    LINK_PATIENCE_MS = 5000,
};

#define LINK_FILE_PREFIX "session-"

enum link_kind {
    /* Answers. These numbers are the same in every version. */
    LINK_ERROR = 1, /* an int32_t errnum, then the message */
    LINK_DONE,      /* a session_status */
    LINK_WORKING,   /* the answer may take long */
    /* To a consumer, after LINK_DONE. */
    LINK_DATA,   /* the next bytes of a run of chunks */
    LINK_MISSED, /* a trace_loss: what comes next is the start of a chunk */
    LINK_END,    /* an int64_t: the time at which the session stopped */
    /* Requests. */
    LINK_START,
    LINK_SUBSCRIBE,
    LINK_QUERY,
    LINK_ENABLE,
    LINK_DISABLE,
    LINK_CAPTURE,
    LINK_FLUSH,
    LINK_SNAPSHOT,
    LINK_STOP,
};

struct link_header {
    uint32_t version;
    uint32_t kind;
    uint64_t serial; /* in a request: the session that is meant, or 0 for any of that name */
};

/* Start it zeroed. */
struct link_message {
    struct link_header header;
    struct buffer body;
    bool has_descriptor;
    int descriptor;
};

void link_message_deinit(struct link_message *message);

/* The socket's file name. Names that differ only in letter case get the same. */
pk_error *link_file_name(const char *session, char file[LINK_FILE_SIZE]);
/* Opens the runtime directory. ENOENT if there is none. */
pk_error *link_open_directory(int *out);
/* It works however long the directory's path is. */
struct sockaddr_un link_address(int directory, const char *file);

/* These return a descriptor that does not block, or a negative errno. */
int link_connect_file(int directory, const char *file);
pk_error *link_connect(const char *session, int *out);
/* The process at the other end, or -1 if that belongs to another user. */
pid_t link_peer(int fd);

/* These return 0 or an errno, and do not wait. `descriptor` goes along unless it is negative. */
int link_send(int fd, struct link_header header, struct bytes body, int descriptor);
/* ECONNRESET once the other end has closed. */
int link_receive(int fd, struct link_message *out);

/* The same, but it waits. ETIMEDOUT if nothing comes. */
int link_receive_within(int fd, int patience_ms, struct link_message *out);
/* Consumes the error. */
void link_send_error(int fd, pk_error *error);
/* Waits for LINK_DONE, and turns all else into an error. `what` names the session in those. */
pk_error *link_await(int fd, const char *what, int patience_ms, struct link_message *out);
