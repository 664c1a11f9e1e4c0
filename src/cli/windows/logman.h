/* What logman's files share. */
#pragma once

#include "cli/windows/windows_flags.h"
#include "record/control.h"
#include "schema/manifest_set.h"

/* A session as flags describe it. Later flags replace earlier ones. Start it zeroed. */
struct logman_plan {
    struct session_settings settings;
    ARRAY(struct pk_rule) rules; /* level 0 for a provider that --p removes */
    uint64_t buffer_kb, buffers;
    bool overwrites;
    /* The flags so far, each word ending in NUL, in a form that works from any folder. */
    struct buffer words;
    struct manifest_set installed;
    bool has_installed;
};

enum logman_flag {
    /* About the command. */
    LOGMAN_NAME,
    LOGMAN_ETS,
    LOGMAN_YES,
    LOGMAN_FLUSH,
    LOGMAN_PID,
    /* About the session. Only the first two can change while it runs. */
    LOGMAN_PROVIDER,
    LOGMAN_PROVIDER_FILE,
    LOGMAN_OUTPUT,
    LOGMAN_OVERWRITE,
    LOGMAN_REALTIME,
    LOGMAN_MAX,
    LOGMAN_FORMAT,
    LOGMAN_MODE,
    LOGMAN_NEW_FILE,
    LOGMAN_BUFFER_SIZE,
    LOGMAN_BUFFERS,
    LOGMAN_FLUSH_TIMER,
    LOGMAN_CLOCK,
    LOGMAN_VERSION,
    LOGMAN_FLAG_COUNT
};

/* logman_plan.c */

extern const struct windows_flag logman_flags[];

void logman_plan_deinit(struct logman_plan *plan);
/* Takes a flag about the session. */
pk_error *logman_plan_apply(struct logman_plan *plan, const struct given_flag *given);
/* After the last flag: fills in the name, and what was left to its default. */
pk_error *logman_plan_finish(struct logman_plan *plan, const char *name);

/* logman_providers.c */

/* The installed provider with this name or GUID, or NULL. */
pk_error *logman_find_installed(struct logman_plan *plan, const struct pk_rule *rule,
                                const struct schema_provider **out);
/* From NAME [KEYWORDS [LEVEL]]. */
pk_error *logman_read_provider(struct logman_plan *plan, const struct given_flag *given,
                               struct pk_rule *out);
/* Applies each line as -p. */
pk_error *logman_read_provider_file(struct logman_plan *plan, const char *path);

/* logman_collectors.c: the plans that "create" saves for a later "start". */

/* ENOENT if there is none. */
pk_error *logman_collector_load(const char *name, struct logman_plan *plan);
pk_error *logman_collector_save(const struct logman_plan *plan);
pk_error *logman_collector_delete(const char *name);
/* Appends their names, each ending in NUL. */
pk_error *logman_collector_list(struct buffer *out);

/* logman_query.c */

pk_error *logman_show_list(bool running_only);
/* `status` is NULL if the session is not running. */
pk_error *logman_show_session(const struct session_settings *settings, const struct pk_rule *rules,
                              size_t rule_count, const struct session_status *status);
/* All providers, or one by name or GUID, or those of a process. */
pk_error *logman_show_providers(struct logman_plan *plan, const char *name, pid_t pid);
