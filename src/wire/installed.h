/*
 * Where manifests are installed, and the file that each installed provider has there: a header,
 * its channels, the manifest's path, and its compiled schema. docs/reference/log-format.md gives
 * the layout.
 */
#pragma once

#include <pikes/types.h>

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PK_INSTALLED_MAGIC "pikesins"
#define PK_PROVIDERS_FOLDER "providers"
#define PK_LOGS_FOLDER "logs"

/* A provider that is installed in both is taken from the first. */
enum pk_scope {
    PK_SCOPE_USER,
    PK_SCOPE_SYSTEM,
    PK_SCOPES
};

enum {
    PK_INSTALLED_VERSION = 1,
    PK_CHANNELS = 24,     /* of one provider: its own 16, and those that every manifest knows */
    PK_FOLDER_SIZE = 224, /* of the name of a channel's folder */
};

enum pk_channel_flag {
    PK_CHANNEL_ON = 1,
    PK_CHANNEL_ON_CHOSEN = 2, /* by a command, so that an upgrade keeps it */
    PK_CHANNEL_SIZE_CHOSEN = 4,
    PK_CHANNEL_IMPORTED = 8,
};

struct pk_installed_header {
    char magic[8];
    uint32_t version;
    uint32_t channel_count;
    struct pikes_guid guid;
    uint64_t schema_id;
    uint32_t schema_offset;
    uint32_t schema_size;
};

struct pk_installed_channel {
    uint8_t number; /* in the descriptors of its events */
    uint8_t level;  /* the highest that is logged */
    uint8_t type;
    uint8_t flags;
    uint32_t reserved;
    uint64_t gate;     /* each of its events that has keywords has one of these; never 0 */
    uint64_t keywords; /* those that are logged; never 0 */
    uint64_t max_size;
    char folder[PK_FOLDER_SIZE];
};

/* The start of the file. Only `channel_count` of the channels are there. */
struct pk_installed {
    struct pk_installed_header header;
    struct pk_installed_channel channels[PK_CHANNELS];
};

_Static_assert(sizeof(struct pk_installed) == 48 + 256 * PK_CHANNELS, "the stored layout");

static inline bool pk_installed_header_is_valid(const struct pk_installed_header *header)
{
    return memcmp(header->magic, PK_INSTALLED_MAGIC, sizeof header->magic) == 0 &&
           header->version == PK_INSTALLED_VERSION && header->channel_count <= PK_CHANNELS;
}

/* One name, which cannot lead out of the folder that holds it. */
static inline bool pk_folder_name_is_valid(const char name[PK_FOLDER_SIZE])
{
    return memchr(name, 0, PK_FOLDER_SIZE) && name[0] && name[0] != '.' && !strchr(name, '/');
}

/* Gives an absolute path. False if there is none: the user has no home, or it is too long. */
static inline bool pk_data_directory(enum pk_scope scope, char path[PATH_MAX])
{
    const char *base = secure_getenv("PIKES_DATA_DIR"), *rest;
    if (base && *base) {
        rest = scope == PK_SCOPE_SYSTEM ? "/system" : "";
    } else if (scope == PK_SCOPE_SYSTEM) {
        base = "/var/lib";
        rest = "/pikes";
    } else if ((base = secure_getenv("XDG_DATA_HOME")) && *base == '/') {
        rest = "/pikes";
    } else if ((base = secure_getenv("HOME")) && *base) {
        rest = "/.local/share/pikes";
    } else {
        return false;
    }
    char *end = path;
    if (*base != '/') {
        if (!getcwd(path, PATH_MAX - 1))
            return false;
        end = stpcpy(path + strlen(path), "/");
    }
    /* Leaves room for the longest name inside it. */
    if ((size_t)(end - path) + strlen(base) + strlen(rest) >= PATH_MAX - 2 * PK_FOLDER_SIZE)
        return false;
    stpcpy(stpcpy(end, base), rest);
    return true;
}
