/* Each entry is a sequence lock that nobody waits for: a reader that loses asks the kernel. */
#include "sources/syscalls/agent/descriptors.h"

#include "base/macros.h"
#include "runtime/region.h"
#include "wire/syscall.h"

#include <fcntl.h>
#include <string.h>

enum {
    MOST_DESCRIPTORS = 1 << 17,
    PIECE = 128,
};

static PK_PIECES(struct pk_descriptor_name, MOST_DESCRIPTORS, PIECE) table;
static bool has_stopped;

struct pk_descriptor_name *pk_descriptor_entry(int fd)
{
    return (unsigned)fd < MOST_DESCRIPTORS ? PK_ITEM_IF_MAPPED(table, (unsigned)fd) : NULL;
}

static struct pk_descriptor_name *make_entry(int fd)
{
    return (unsigned)fd < MOST_DESCRIPTORS && !LOAD(&has_stopped) ? PK_ITEM_MAP(table, (unsigned)fd)
                                                                  : NULL;
}

static uint32_t next_version(uint32_t version, unsigned state)
{
    return (version / PK_NAME_STATES + 1) * PK_NAME_STATES + state;
}

/* It does nothing if the entry has changed since `version`, for the name may then be outdated. */
static void fill(struct pk_descriptor_name *entry, uint32_t version, const struct pk_text *name)
{
    if (name->length > sizeof entry->text || version % PK_NAME_STATES == PK_NAME_WRITING ||
        !SWAP_IF(&entry->version, version, next_version(version, PK_NAME_WRITING)))
        return;
    version = next_version(version, PK_NAME_WRITING);
    entry->length = (uint16_t)name->length;
    memcpy(entry->text, name->bytes, name->length);
    /* Pairs with the readers' loads. It fails if the name was forgotten meanwhile. */
    if (!SWAP_IF(&entry->version, version, next_version(version, PK_NAME_KNOWN)))
        STORE_RELEASE(&entry->version, next_version(LOAD_RELAXED(&entry->version), 0));
}

bool pk_descriptor_ask_kernel(int fd, struct pk_text *out)
{
    long size = fd == AT_FDCWD ? PK_SYSCALL(SYS_getcwd, out->bytes, PATH_MAX) : 0;
    if (size > 1 && *out->bytes == '/') {
        out->length = (size_t)size - 1;
        return true;
    }
    /* A socket can be named even without /proc. */
    if (!pk_name_from_proc("thread-self", fd, out) || pk_name_is_socket(out))
        pk_name_socket(fd, out);
    return out->length;
}

bool pk_descriptor_name(int fd, struct pk_text *out)
{
    struct pk_descriptor_name *entry = make_entry(fd);
    uint32_t version = entry ? LOAD_ACQUIRE(&entry->version) : 0;
    if (version % PK_NAME_STATES == PK_NAME_KNOWN) {
        out->length = MIN(entry->length, sizeof entry->text);
        memcpy(out->bytes, entry->text, out->length);
        if (pk_descriptor_is_unchanged(entry, version))
            return true;
    }
    bool is_known = pk_descriptor_ask_kernel(fd, out);
    if (is_known && entry && version % PK_NAME_STATES == PK_NAME_UNKNOWN)
        fill(entry, version, out);
    return is_known;
}

void pk_descriptor_remember(int fd, const struct pk_text *name)
{
    struct pk_descriptor_name *entry = make_entry(fd);
    pk_descriptor_forget(fd);
    if (entry && name->length)
        fill(entry, LOAD_ACQUIRE(&entry->version), name);
}

/* One that is being written stays so, since its writer must be the only one. */
static void forget(struct pk_descriptor_name *entry)
{
    for (uint32_t version, state;;) {
        version = LOAD_RELAXED(&entry->version);
        state = version % PK_NAME_STATES == PK_NAME_WRITING ? PK_NAME_WRITING : PK_NAME_UNKNOWN;
        if (SWAP_IF(&entry->version, version, next_version(version, state)))
            return;
    }
}

void pk_descriptor_forget(int fd)
{
    struct pk_descriptor_name *entry = pk_descriptor_entry(fd);
    if (entry)
        forget(entry);
}

void pk_descriptors_forget_range(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= MIN(last, MOST_DESCRIPTORS); fd++) {
        struct pk_descriptor_name *entry = pk_descriptor_entry((int)fd);
        if (!entry)
            fd += PIECE - 1 - fd % PIECE;
        else if (LOAD_RELAXED(&entry->version))
            forget(entry);
    }
}

void pk_descriptors_stop_remembering(void)
{
    STORE(&has_stopped, true);
    pk_descriptors_forget_range(0, UINT_MAX);
}

uint32_t pk_descriptor_begin_close(struct pk_descriptor_name *entry)
{
    uint32_t version = LOAD_ACQUIRE(&entry->version);
    uint32_t closing = version - PK_NAME_KNOWN + PK_NAME_CLOSING;
    return version % PK_NAME_STATES == PK_NAME_KNOWN && SWAP_IF(&entry->version, version, closing)
               ? closing
               : PK_NAME_UNKNOWN;
}
