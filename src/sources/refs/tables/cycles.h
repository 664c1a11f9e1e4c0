/* Follows holds from each survivor to its owners. */
#pragma once

#include "sources/refs/tables/ownership.h"

/* Sets `cycle`, and passes `is_kept` on from owners to what they hold. */
pk_error *cycles_mark(struct live_object *survivors, size_t count);
