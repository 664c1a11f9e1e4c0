/* One frame of a suppression in valgrind's form: "fun:NAME", "obj:PATH", "src:FILE:LINE" or "...".
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "query/own_frames.h"

enum frame_pattern_kind {
    PATTERN_ANY_FRAMES,
    PATTERN_FUNCTION,
    PATTERN_MODULE,
    PATTERN_SOURCE
};

struct frame_pattern {
    enum frame_pattern_kind kind;
    const char *glob;
    const char *file; /* of a function, or NULL */
    uint32_t line;    /* of a source, or 0 */
    /* Traces have no mangled names, so these say what such a glob means. Each may be NULL. */
    const char *scopes;    /* a glob over "ns::Class::method::" */
    const char *signature; /* "ns::f(int)", if the glob is a whole symbol */
};

/* A frame, with what is worked out once for all patterns. */
struct named_frame {
    const struct stack_frame *frame;
    char scopes[BARE_NAME_SIZE + 2]; /* "ns::Class::method::" */
};

/* After a function's "@" comes its source file if `has_files`, and else a symbol's version. */
pk_error *frame_pattern_parse(struct frame_pattern *out, const char *line, bool has_files,
                              struct arena *arena);
void named_frame_init(struct named_frame *named, const struct stack_frame *frame);
bool frame_pattern_matches(const struct frame_pattern *pattern, const struct named_frame *named);
/* Whether it matches one of these functions, as valgrind replaces them. The list ends with NULL. */
bool frame_pattern_matches_replaced(const struct frame_pattern *pattern,
                                    const char *const *symbols);
