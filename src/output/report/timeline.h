/* What a timeline shows, whether in text or in a picture. */
#pragma once

#include "output/report/words.h"

struct lane {
    const struct group *group;
    size_t depth;
};

typedef ARRAY(struct lane) lane_list;

/* The groups that are shown, each before its children. False if memory ran out. */
bool timeline_lanes(const struct report *report, lane_list *out);

/*
 * The height of each run of `joined` intervals, and returns the greatest. Time is shown as a share
 * of the time that passed, so 1 is one busy thread. `values` has room for the axis's count.
 */
double timeline_read(const struct result *result, const struct group *group, size_t joined,
                     double *values);
/* What a full height stands for, given the greatest value. */
double timeline_top(const struct result *result, double greatest);
char *timeline_format(const struct result *result, double value, char *text);
