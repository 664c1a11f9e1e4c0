/* Prints the channels with their state and what their logs hold. */
#pragma once

#include "record/channels/channel.h"

/* `format` is "text" or "jsonl". */
pk_error *log_list_print(const struct channel_list *list, uid_t user, const char *format);
