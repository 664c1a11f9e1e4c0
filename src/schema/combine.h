/* Joins two dumps of one provider: a manifest with its fields, and a listing with its messages. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "schema/schema.h"

/* Whether another description of the provider could add fields or messages to this one. */
bool schema_lacks_part(const struct schema_provider *provider);
/* Gives *newer the events or the listing that it lacks and `older` has. */
pk_error *schema_combine(const struct schema_provider **newer, const struct schema_provider *older,
                         struct arena *arena);
/* Gives each event that has no message the one in the provider's listing. */
pk_error *schema_apply_listing(const struct schema_provider **provider, struct arena *arena);
