/* Serves the page and its routes on loopback, to whoever knows the address. */
#pragma once

#include "viewer/server/viewer.h"

#define SECRET_LENGTH 32

struct server;

/* Requests are answered in threads of its own. Port 0 takes a free one. */
pk_error *server_create(struct viewer *viewer, uint16_t port, struct server **out);
/* Waits for the requests under way. It takes NULL. */
void server_destroy(struct server *server);

/* "http://127.0.0.1:PORT/TOKEN/" */
const char *server_address(const struct server *server);
/* An address that leads there only once: for a command line, which other users can read. */
const char *server_ticket(const struct server *server);

/* Random hexadecimal digits. */
pk_error *make_secret(char text[SECRET_LENGTH + 1]);
