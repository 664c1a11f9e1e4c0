/* What --calls and --usdt ask for: "[MODULE!]PATTERN[(NAME[:TYPE],...)]", with commas between. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "sources/calls/wire/points.h"

struct wished_value {
    const char *name;
    uint8_t size; /* at most, with a kind */
    int kind;     /* an enum pk_value_kind, or -1 for what its type gives */
};

struct wish {
    const char *text;   /* as it was typed, without the arguments */
    const char *module; /* a pattern, or NULL */
    const char *pattern;
    bool is_exact;
    bool has_list; /* of values, which may be empty */
    size_t value_count;
    struct wished_value values[PK_POINT_VALUES];
    struct wished_value result; /* its name is NULL unless "return" is listed */

    /* What the files that have been read have for it. */
    bool is_found;
    const char *nearest; /* a name that is like it, or NULL */
};

typedef ARRAY(struct wish) wish_list;

/* Adds to *out. `option` is for messages. */
pk_error *wishes_parse(const char *option, const char *text, struct arena *arena, wish_list *out);

/* With `in_any_scope`, "parse" also finds "json::reader::parse". */
bool wish_matches(const struct wish *wish, const char *module, const char *name, bool in_any_scope);

/* Of two that match one name, the one that says more. `earlier` may be NULL. */
struct wish *wish_prefer(struct wish *earlier, struct wish *later);
