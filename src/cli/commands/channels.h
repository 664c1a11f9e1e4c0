/* What the commands on manifests and logs share with wevtutil. Each says what it did. */
#pragma once

#include "base/buffer.h"
#include "record/channels/store.h"

pk_error *channels_install(const char *path, enum pk_scope scope);
/* By a manifest's path, or a provider's name or GUID. */
pk_error *channels_uninstall(const char *what, enum pk_scope scope);
pk_error *channels_change(const struct channel_list *list, const struct channel *channel,
                          struct channel_change change);
pk_error *channels_clear(const struct channel *channel, uid_t user);
/* `format` is "text" or "jsonl". */
pk_error *log_list_print(const struct channel_list *list, uid_t user, const char *format);

/* `option` is for the error. */
pk_error *channels_parse_size(const char *option, const char *text, uint64_t *out);

/* One line on standard output, with control characters shown as escapes. */
pk_error *print_line(const char *format, ...) PRINTF(1, 2);
