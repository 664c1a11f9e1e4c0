/*
 * What the agents for reference counts ask of the recorder. Each request is one packet on a new
 * connection to an abstract socket, starts with its kind, and is answered with one byte.
 */
#pragma once

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PK_REFS_SOCKET_VARIABLE "PIKES_REFS_DESK"
#define PK_WATCH_SITE_VARIABLE "PIKES_WATCH"
#define PK_WATCH_OFFSET_VARIABLE "PIKES_WATCH_OFFSET"

enum {
    PK_REFS_REQUEST_SIZE = 32 << 10
};

enum pk_refs_request {
    PK_REFS_NOTE = 'n', /* text for the user */
    /* These have frames, innermost first: an address in its module in 8 bytes, a path and a NUL. */
    PK_REFS_BLOCK = 'b',   /* is this allocation one to watch? */
    PK_REFS_GOBJECT = 'g', /* is this GObject? */
};

static inline socklen_t pk_refs_socket_address(const char *name, struct sockaddr_un *out)
{
    size_t length = strnlen(name, sizeof out->sun_path - 1);
    *out = (struct sockaddr_un){AF_UNIX};
    memcpy(out->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}
