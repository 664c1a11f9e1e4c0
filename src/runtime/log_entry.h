/* Writes one event to its channel's log. */
#pragma once

#include "runtime/registration.h"

struct pk_draft;

/* Call it when a channel is found to be on. */
void pk_drafts_prepare(void);

/*
 * Returns room for the payload and points the write's lock at words that no one reads. NULL, with
 * the write's status set and the loss counted, if there is no room.
 */
uint8_t *pk_draft_begin(struct pikes_write *write, struct pikes_registration *registration,
                        const struct pikes_event *event, size_t size,
                        const struct pikes_guid *activities, size_t activity_count,
                        struct pk_draft **out);
/* Puts the entry in the log, and frees the draft. Returns 0 or the errno for the write's status. */
int pk_draft_commit(struct pk_draft *draft);
