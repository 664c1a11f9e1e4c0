/* WPP messages. As in Windows, all have the same properties, such as FormattedString. */
#pragma once

#include "win/tdh/subject.h"

/* Replaces the subject's schema and payload, if the contexts lead to the message's format. */
ULONG subject_format_message(struct subject *subject, const EVENT_RECORD *record,
                             ULONG context_count, const TDH_CONTEXT *contexts);
