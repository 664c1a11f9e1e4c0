/* Lines text up in columns. Widths are a terminal's columns, not bytes. */
#pragma once

#include "base/buffer.h"

size_t character_width(uint32_t character);
/* Of UTF-8 with no control characters. */
size_t text_width(struct bytes text);

void append_spaces(struct buffer *out, size_t count);
/* These escape the text for a terminal, and pad it to `width`. Longer text is not cut. */
void append_left(struct buffer *out, const char *text, size_t width);
void append_right(struct buffer *out, const char *text, size_t width);
