/* The tracker's own bookkeeping of tallies and holders. */
#pragma once

#include "sources/refs/tables/tracker.h"

pk_error *ref_profile_add(struct ref_object *object, const struct ref_record *record,
                          bool is_birth);
/* Exchanges the object's open profile for a shared one. Another call opens it again. */
pk_error *ref_profile_close(struct ref_tracker *tracker, struct ref_object *object);
void ref_profile_discard(struct ref_object *object);

pk_error *holders_take(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record);
pk_error *holders_drop(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record);
void holders_deinit(struct ref_tracker *tracker);
