/* Shows running sessions and registered providers. */
#pragma once

#include "base/buffer.h"
#include "record/control.h"
#include "record/programs.h"

void sessions_append_text(struct buffer *out, const session_list *sessions,
                          const registered_providers *providers);
void sessions_append_json(struct buffer *buffer, const session_list *sessions,
                          const registered_providers *providers);
