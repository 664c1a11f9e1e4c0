/* WPP's item types, as fields. */
#pragma once

#include "schema/wpp/formats.h"
#include "schema/wpp/styles.h"

/* Whether pikes knows how an argument of this type is laid out. */
bool wpp_item_is_known(const char *type);
/* The first of its types that is not; or NULL. */
const char *wpp_unknown_type(const struct wpp_format *format);

/*
 * Fills in all but the field's name; an unknown type takes the rest of the payload. `conversion` is
 * the printf letter that shows it, which tells whether it has a sign. `map` is room for its map.
 */
pk_error *wpp_item_field(const struct wpp_argument *argument, char conversion, struct arena *arena,
                         struct schema_map *map, struct schema_field *out, enum wpp_style *style);
