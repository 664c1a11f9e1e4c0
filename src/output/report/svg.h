/* What the pictures share. They stand alone, and have no script. */
#pragma once

#include "output/report/words.h"

enum {
    SVG_WIDTH = 1200,
    SVG_MARGIN = 16,
    SVG_TOP = 68, /* below the title and the caption */
};

/* Up to the first shape. */
void svg_begin(struct buffer *out, const struct report *report, size_t height);
/* The group's label, shortened to so many pixels; nothing if there is no room. */
void svg_label(struct buffer *out, const struct plan *plan, const struct group *group, double x,
               double y, double room);
/* What shows when the pointer rests on the group. */
void svg_tip(struct buffer *out, const struct result *result, const struct group *group);

void svg_flame(struct buffer *out, const struct report *report);
void svg_timeline(struct buffer *out, const struct report *report);
