/* Sends events to a syslog daemon or to the journal, as datagrams on a local socket. */
#pragma once

#include "base/error.h"
#include "schema/event.h"

struct forwarder;

struct forwarder_options {
    const char *protocol; /* "syslog" or "journal" */
    const char *socket;   /* NULL for the protocol's usual one */
    const char *channel;
};

/* The options' strings must outlive it. */
pk_error *forwarder_create(const struct forwarder_options *options, struct forwarder **out);
void forwarder_destroy(struct forwarder **address);
/* Waits while the receiver is behind, and a few seconds for one that is restarting. */
pk_error *forwarder_write(struct forwarder *forwarder, const struct event *event);
