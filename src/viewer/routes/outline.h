/* A result as the lines of a table in which some groups are open. */
#pragma once

#include "base/json.h"
#include "viewer/routes/result_cache.h"

struct outline {
    const struct cached_result *answer;
    size_t grouped_count; /* of keys. Groups of the later keys are lines only at the last. */
    /* An only child starts open and any other group closed. These ids are the other way. */
    struct pair_map toggled;
};

struct line {
    const struct group *group; /* NULL after the last */
    size_t index;
    size_t depth;
};

/* `toggled` is a list of ids. Call outline_deinit regardless. */
pk_error *outline_init(struct outline *outline, const struct cached_result *answer,
                       const char *toggled);
void outline_deinit(struct outline *outline);

bool outline_is_open(const struct outline *outline, const struct group *group);
/* Whether the group of a tree gets a line once those above it are open. */
bool outline_has_line(const struct outline *outline, const struct group *group);
struct line outline_first(const struct outline *outline);
/* With `all`, closed groups are entered too. */
struct line outline_next(const struct outline *outline, struct line line, bool all);
/* The next line that is not under this one. */
struct line outline_skip(const struct outline *outline, struct line line);

/* Opens the groups above this one. */
pk_error *outline_reveal(struct outline *outline, const struct group *group);
void outline_append_toggled(const struct outline *outline, struct buffer *out);

/* Adds the route tree's keys to the object that is being written, as the saved page does too. */
void put_headings(struct json *out, const struct cached_result *answer);
/* The same for a line. `text` is for scratch. */
void put_line_keys(struct json *out, const struct outline *outline, struct line line,
                   struct buffer *text);

/* The largest group under it, unless its own share is larger still. NULL if there is none. */
const struct group *hot_path_next(const struct result *result, const struct group *group);
