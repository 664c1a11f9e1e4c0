/* Which of a provider's events go to a log, as its installed manifest says. */
#pragma once

#include "wire/installed.h"
#include "wire/registry.h"

/* A channel that is on. Threads that read the file at once store the same values. */
struct pk_channel {
    uint64_t gate;
    uint64_t keywords;
    uint8_t number;
    uint8_t level;
};

struct pk_channels {
    uint32_t count;
    uint32_t revision;     /* differs for each set of channels; 0 for none */
    uint32_t told;         /* the revision that the provider's callback last heard of */
    uint32_t changes_seen; /* pk_registry_channel_changes, before the file was last read */
    uint8_t scope;         /* the pk_scope that they were read from */
    struct pk_channel on[PK_CHANNELS];
    uint32_t unsaved[UINT8_MAX + 1]; /* by number: entries whose loss is not yet in the log */
};

/* Empty where there is none. */
extern char pk_data_directories[PK_SCOPES][PATH_MAX];

/* Call once. The environment may change later, and so may the working directory. */
void pk_channels_init(void);

/* Returns a descriptor, or -1 with errno: ENOENT if it is not installed, EACCES if `scope` is shut.
 */
int pk_installed_open(const struct pikes_guid *guid, struct pk_installed_header *header,
                      enum pk_scope *scope);
/* Reads the file's next channel. False if it is off or damaged. */
bool pk_installed_next_is_on(int fd, struct pk_installed_channel *channel);

/* Reads the installed file, and sets the slot's gate to match. Safe in a signal handler. */
void pk_channels_read(struct pikes_registration *registration, struct pk_slot *slot);
/* The same in a forked child. It opens no file unless a channel is on, or may have come on. */
void pk_channels_inherit(struct pikes_registration *registration, struct pk_slot *slot);
/* The provider's channels, read again if they have changed. NULL if none is on. */
const struct pk_channels *pk_channels_of(struct pikes_registration *registration,
                                         const struct pk_slot *slot);

/* These take NULL. */
bool pk_channels_want(const struct pk_channels *channels, unsigned level, uint64_t keywords);
bool pk_channels_want_event(const struct pk_channels *channels,
                            const struct pikes_descriptor *descriptor);
/* Each channel counts as a session. */
void pk_channels_add_to(const struct pk_channels *channels, struct pikes_enablement *enablement);
