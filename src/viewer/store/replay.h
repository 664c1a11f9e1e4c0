/* Sends the store's rows through a tap, as a scan would. */
#pragma once

#include "viewer/store/store.h"

/*
 * After tap_begin; it finishes the tap. Only the cells that the tap's view reads are filled in, and
 * those in `extra_cells`. A row's event has nothing but its type and stack.
 */
pk_error *replay_rows(const struct store *store, struct tap *tap, const bool *kept_owners,
                      uint64_t extra_cells);
