/*
 * Starts and steers named sessions. Each has a recorder process of its own, reached over a socket.
 *
 * An error's errnum says what went wrong:
 *   ENOENT     no such session             EEXIST     the name or the GUID is in use
 *   EINVAL     bad name or settings        ETIMEDOUT  the recorder does not answer
 *   ENOTSUP    not in this session's mode  ENODATA    the provider is not enabled
 *   EMFILE     too many sessions or rules  ENOEXEC    the pikes executable was not found
 *   EBUSY      another session writes the file
 * An error about a trace file keeps its own errnum, except that ENOENT becomes ENOTDIR.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "trace/live/link.h"
#include "wire/pool.h"
#include "wire/registry.h"

enum session_storage {
    STORAGE_NONE,     /* real time only */
    STORAGE_FILE,     /* with a size limit, the session stops when the file is full */
    STORAGE_CIRCULAR, /* needs a size limit */
    STORAGE_NEW_FILE, /* needs a size limit; a "%d" in the path is where the number goes */
    STORAGE_MEMORY,   /* for snapshots; with a path, also written there at the end */
};

enum {
    SESSION_MIN_FILE_SIZE = 64 << 10,
    SESSION_DEFAULT_BUFFER = 64 << 20,
};

struct session_settings {
    char name[SESSION_NAME_MAX + 1];
    char path[PATH_MAX]; /* or empty; control_start makes it absolute */
    uint32_t storage;    /* enum session_storage */
    uint32_t is_realtime;
    uint32_t on_full;       /* PK_ON_FULL_DROP or PK_ON_FULL_WAIT */
    uint32_t flush_ms;      /* the longest that events wait for the file; 0 or over 250 is 250 */
    uint64_t buffer_size;   /* 0 for the default */
    uint64_t size_limit;    /* of a file, in bytes; 0 for none */
    struct pikes_guid guid; /* zeros for a random one */
    uint32_t kept[8];       /* the controller's own: they only come back in the status */
};

/* Its size may not change: a recorder can be older or newer than its controller. */
struct session_status {
    /* Oldest first. One with level 0 disables what an earlier glob would enable. */
    struct pk_rule rules[PK_RULES];
    struct session_settings settings;
    uint64_t serial; /* random, odd, and the same for the session's whole life */
    int64_t start;   /* nanoseconds since 1970 */
    uint32_t pid;    /* the recorder's */
    uint32_t entry;  /* its index in the registry */
    uint64_t events; /* recorded; in memory, ever written */
    uint64_t lost;
    uint64_t dropped; /* of the recorded events: those that a circular file no longer has */
    uint64_t missed;  /* by live consumers, summed over all that there have been */
    uint64_t chunks_written;
    uint64_t chunks_missed;
    uint64_t file_size;
    uint32_t files; /* made so far */
    uint32_t consumers;
    uint32_t buffer_size; /* of each */
    uint32_t buffers;
    uint32_t free_buffers;
    uint32_t rule_count;
    char file[PATH_MAX]; /* the one being written */
    char problem[496];   /* why the file could not be written, or empty */
    uint64_t unobserved; /* notes of what was not checked */
    uint64_t lost_stacks;
};

/* A handle holds no resources, so it may be copied, and outlive its session. */
struct control {
    struct session_status status; /* as of the last call */
    char name[SESSION_NAME_MAX + 1];
    uint64_t serial;
    /* How long calls wait for enable callbacks to return, in nanoseconds. It starts at 3 s. */
    int64_t patience;
    pid_t late_process; /* after a call: one whose callback had not returned, or 0 */
};

struct control_start {
    struct session_settings settings;
    const struct pk_rule *rules;
    size_t rule_count;
    const char *user;       /* for root: whose session it is; or NULL */
    const char *executable; /* NULL: beside this code, at ../bin from it, or else on PATH */
    /* A pipe's reading end, or NULL. The session stops when the other end is closed. */
    const int *tether;
    char *const *words; /* the options of its sources, ending in NULL; or NULL */
};

/* Returns once the session is live. */
pk_error *control_start(const struct control_start *request, struct control *out);
pk_error *control_open(const char *name, struct control *out);
pk_error *control_open_serial(uint64_t serial, struct control *out);

typedef ARRAY(struct session_status) session_list;
/* Oldest first. Recorders that do not answer are left out, with a warning. */
pk_error *control_list(session_list *out, const struct warning_sink *warnings);

/* Each of these refreshes control->status. */
pk_error *control_query(struct control *control);
/* Replaces the rules for the same providers. The rule's level and any_keywords may not be 0. */
pk_error *control_enable(struct control *control, const struct pk_rule *rule);
/* These two use only the rule's guid and pattern. */
pk_error *control_disable(struct control *control, const struct pk_rule *providers);
pk_error *control_capture(struct control *control, const struct pk_rule *providers);
/* What was written before the call is in the file, and on its way to consumers. */
pk_error *control_flush(struct control *control);
/* The file is complete when it returns, and control->status holds the final counts. */
pk_error *control_stop(struct control *control);

struct output;
/*
 * Saves what a session in memory holds into a fresh output, which the caller then places. In
 * control->status, `events`, `lost` and `file_size` are the snapshot's. With no output it goes to
 * the session's own file.
 */
pk_error *control_snapshot(struct control *control, const struct output *output);
