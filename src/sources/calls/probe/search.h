/* What the searches for functions and for static probes in one file share. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "sources/calls/probe/wishes.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/bounds.h"
#include "symbols/module_symbols.h"

/* Why a wish is not met in full. Each is a clause that follows a list of names. */
enum shortfall {
    SHORTFALL_INLINED,
    SHORTFALL_PARTLY_INLINED,
    SHORTFALL_UNSAFE,
    SHORTFALL_CHOSEN_AT_LOAD,
    SHORTFALL_NO_DWARF,
    SHORTFALL_NO_SUCH_VALUE,
    SHORTFALL_UNREADABLE_VALUE,
    SHORTFALL_TOO_MANY,
    SHORTFALLS
};

enum {
    MOST_LISTED_NAMES = 5
};

struct name_list {
    size_t count;
    struct buffer first; /* a few of them */
    struct map seen;
};

struct point_search {
    struct elf_file *binary;
    struct code_module module;
    struct symbol_search *symbols;
    struct function_bounds bounds;
    struct arena *arena; /* it outlasts the search */
    size_t room;         /* for points */
    ARRAY(struct pk_point) points;
    struct name_list shortfalls[SHORTFALLS];
};

void point_search_deinit(struct point_search *search);
/* Sorts the points, and marks where jumps lead around them. */
void point_search_finish(struct point_search *search);
pk_error *point_search_fall_short(struct point_search *search, enum shortfall why,
                                  const char *name);

/* The file's bytes from an address to the end of its section. Empty if there are none. */
struct bytes point_search_code(const struct point_search *search, uint64_t address);

/* The next point. *out is NULL, and the shortfall is noted, if there is no room for it. */
pk_error *point_add(struct point_search *search, enum pk_point_kind kind, const char *provider,
                    const char *name, uint64_t site, struct pk_point **out);
void point_add_value(struct pk_point *point, const char *name, struct pk_value value);
void point_add_result(struct pk_point *point, struct pk_value value);

/* Gives a value the type that the user has asked for, if any. */
void value_apply_wish(struct pk_value *value, const struct wished_value *wished);
