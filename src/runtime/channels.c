/* Reads a provider's installed file with no lock and little stack, and answers from it. */
#include "runtime/channels.h"

#include "base/cleanup.h"
#include "runtime/log_entry.h"
#include "runtime/registration.h"
#include "runtime/side_call.h"
#include "wire/hash.h"
#include "wire/log.h"
#include "wire/rules.h"

#include <errno.h>
#include <fcntl.h>

char pk_data_directories[PK_SCOPES][PATH_MAX];

void pk_channels_init(void)
{
    for (enum pk_scope scope = 0; scope < PK_SCOPES; scope++) {
        if (!pk_data_directory(scope, pk_data_directories[scope]))
            pk_data_directories[scope][0] = 0;
    }
}

static void name_file(const struct pikes_guid *guid, char *to)
{
    uint64_t last = __builtin_bswap64(load_u64(guid->data4));
    to = pk_put_hex(stpcpy(to, PK_PROVIDERS_FOLDER "/"), guid->data1, 8);
    to = pk_put_hex(stpcpy(to, "-"), guid->data2, 4);
    to = pk_put_hex(stpcpy(to, "-"), guid->data3, 4);
    to = pk_put_hex(stpcpy(to, "-"), last >> 48, 4);
    *pk_put_hex(stpcpy(to, "-"), last, 12) = 0;
}

static bool is_passing_shortage(int errnum)
{
    return errnum == EMFILE || errnum == ENFILE || errnum == ENOMEM || errnum == EINTR;
}

int pk_installed_open(const struct pikes_guid *guid, struct pk_installed_header *header,
                      enum pk_scope *scope)
{
    enum pk_scope denied = PK_SCOPES;
    for (*scope = 0; *scope < PK_SCOPES; ++*scope) {
        if (!pk_data_directories[*scope][0])
            continue;
        /* In two steps, because a handler's stack may have no room for a whole path. */
        AUTO_CLOSE int directory = open(pk_data_directories[*scope], O_PATH | O_CLOEXEC);
        char name[64];
        name_file(guid, name);
        AUTO_CLOSE int fd =
            directory < 0 ? -1 : openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 && is_passing_shortage(errno))
            return -1;
        if (fd < 0 && errno == EACCES)
            denied = MIN(denied, *scope);
        if (fd >= 0 && read(fd, header, sizeof *header) == sizeof *header &&
            pk_installed_header_is_valid(header))
            return take_descriptor(&fd);
    }
    *scope = denied;
    errno = denied < PK_SCOPES ? EACCES : ENOENT;
    return -1;
}

bool pk_installed_next_is_on(int fd, struct pk_installed_channel *channel)
{
    return read(fd, channel, sizeof *channel) == sizeof *channel &&
           (channel->flags & PK_CHANNEL_ON) && pk_folder_name_is_valid(channel->folder);
}

/* False if it has to be tried again later. */
static bool read_file(struct pk_channels *channels, const struct pikes_guid *guid)
{
    if (PK_HAS_ANY(&pk_sandbox()->fatal, SYS_openat, SYS_read, SYS_close))
        return true;
    struct pk_installed_header header;
    enum pk_scope scope;
    AUTO_CLOSE int fd = pk_installed_open(guid, &header, &scope);
    if (fd < 0 && is_passing_shortage(errno))
        return false;
    /* A program that has lost the right to the file keeps its channels, so that writes fail. */
    if (fd < 0 && errno == EACCES && scope == LOAD_RELAXED(&channels->scope))
        return true;
    STORE_RELAXED(&channels->scope, (uint8_t)scope);
    uint32_t count = 0;
    uint64_t hash = 0;
    for (uint32_t i = 0; fd >= 0 && i < header.channel_count; i++) {
        struct pk_installed_channel found;
        if (!pk_installed_next_is_on(fd, &found))
            continue;
        struct pk_channel *channel = &channels->on[count++];
        STORE_RELAXED(&channel->gate, found.gate);
        STORE_RELAXED(&channel->keywords, found.keywords);
        STORE_RELAXED(&channel->number, found.number);
        STORE_RELAXED(&channel->level, found.level);
        hash = pk_hash_word(pk_hash_word(hash, found.gate), found.level) | 1;
    }
    if (count)
        pk_drafts_prepare();
    STORE_RELAXED(&channels->revision, (uint32_t)hash);
    /* Pairs with each load of the count. */
    STORE_RELEASE(&channels->count, count);
    return true;
}

static void open_standing_gate(const struct pk_channels *channels, struct pk_slot *slot)
{
    struct pikes_enablement all = {0};
    pk_channels_add_to(channels, &all);
    STORE(&slot->standing_keywords, all.any_keywords);
    STORE(&slot->standing_level, all.level);
}

static uint32_t count_changes(const struct pikes_guid *guid)
{
    return pk_runtime.registry ? LOAD(pk_registry_channel_changes(pk_runtime.registry, guid)) : 0;
}

static void apply(const struct pikes_registration *registration, struct pk_slot *slot,
                  bool was_idle)
{
    if (slot != LOAD_RELAXED(&registration->slot)) {
        pk_slot_apply_alone(slot);
    } else if (!was_idle || LOAD(&slot->standing_keywords) || pk_slot_has_news(slot)) {
        ADD(&pk_runtime.registry->generation, 1);
        pk_slot_apply(pk_runtime.registry, slot);
    }
}

__attribute__((nonnull)) void pk_channels_read(struct pikes_registration *registration,
                                               struct pk_slot *slot)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool was_idle = !LOAD(&slot->standing_keywords) && !pk_slot_has_news(slot);
    uint32_t all_changes = count_changes(&registration->identity.guid);
    /* A thread that stored a stale answer sees that, and reads again. */
    uint32_t changes;
    do {
        changes = LOAD(&slot->channel_changes);
        bool is_read = read_file(&registration->channels, &registration->identity.guid);
        open_standing_gate(&registration->channels, slot);
        STORE(&slot->channel_changes_read, changes - !is_read);
        STORE(&registration->channels.changes_seen, all_changes - !is_read);
    } while (changes != LOAD(&slot->channel_changes));

    apply(registration, slot, was_idle && !changes);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void pk_channels_inherit(struct pikes_registration *registration, struct pk_slot *slot)
{
    const struct pk_channels *channels = &registration->channels;
    /* The author of a change counts it before looking for slots, and we claimed ours before. */
    if (channels->count || count_changes(&registration->identity.guid) != channels->changes_seen) {
        pk_channels_read(registration, slot);
        return;
    }
    open_standing_gate(channels, slot);
    apply(registration, slot, true);
}

struct reading {
    struct pikes_registration *registration;
    struct pk_slot *slot;
};

static void read_aside(void *argument)
{
    const struct reading *reading = argument;
    pk_channels_read(reading->registration, reading->slot);
}

const struct pk_channels *pk_channels_of(struct pikes_registration *registration,
                                         const struct pk_slot *slot)
{
    if (!registration || !slot)
        return NULL;
    if (UNLIKELY(pk_slot_has_news(slot)))
        pk_side_call(read_aside, &(struct reading){registration, (struct pk_slot *)slot});
    return LOAD_ACQUIRE(&registration->channels.count) ? &registration->channels : NULL;
}

static uint32_t count_of(const struct pk_channels *channels)
{
    return channels ? LOAD_ACQUIRE(&channels->count) : 0;
}

static bool passes(const struct pk_channel *channel, unsigned level, uint64_t keywords,
                   const uint64_t *wanted)
{
    return level <= LOAD_RELAXED(&channel->level) &&
           (!keywords || (keywords & LOAD_RELAXED(wanted)));
}

bool pk_channels_want(const struct pk_channels *channels, unsigned level, uint64_t keywords)
{
    for (uint32_t i = 0, count = count_of(channels); i < count; i++) {
        if (passes(&channels->on[i], level, keywords, &channels->on[i].gate))
            return true;
    }
    return false;
}

bool pk_channels_want_event(const struct pk_channels *channels,
                            const struct pikes_descriptor *descriptor)
{
    for (uint32_t i = 0, count = count_of(channels); i < count; i++) {
        const struct pk_channel *channel = &channels->on[i];
        if (LOAD_RELAXED(&channel->number) == descriptor->channel)
            return passes(channel, descriptor->level, descriptor->keywords, &channel->keywords);
    }
    return false;
}

void pk_channels_add_to(const struct pk_channels *channels, struct pikes_enablement *enablement)
{
    for (uint32_t i = 0, count = count_of(channels); i < count; i++) {
        uint8_t level = LOAD_RELAXED(&channels->on[i].level);
        enablement->any_keywords |= LOAD_RELAXED(&channels->on[i].gate);
        enablement->all_keywords = 0;
        enablement->level = MAX(enablement->level, level);
        enablement->sessions++;
    }
}
