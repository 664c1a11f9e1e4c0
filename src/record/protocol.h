/* What a controller and a recorder share beyond the link: how a recorder is started. */
#pragma once

#include "base/timestamp.h"
#include "record/control.h"

#define CALLBACK_PATIENCE (3 * NS_PER_SECOND)

/* `pikes --recorder NAME [OPTION...]` reads a LINK_START from this descriptor, and answers on it.
 */
#define RECORDER_ARGUMENT "--recorder"

enum {
    RECORDER_DESCRIPTOR = 3
};

struct start_message {
    struct pk_rule rules[PK_RULES];
    struct session_settings settings;
    char user[256];
    uint32_t rule_count;
};

_Static_assert(sizeof(struct start_message) <= LINK_MESSAGE_MAX &&
                   sizeof(struct session_status) <= LINK_MESSAGE_MAX,
               "each is one message");

/* Takes the status from the answer to a request. */
pk_error *control_await(int fd, const char *name, int patience_ms, struct session_status *out);
